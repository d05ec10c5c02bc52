"""Figures as the page prints them: with a true minus sign, and a dash for what is unknown."""

import re
from collections.abc import Callable
from typing import Protocol

from markupsafe import Markup, escape

from config import formats as plain
from decile.analytics.standing import describe_gate_distance, list_warnings
from decile.analytics.wording import describe_shadow_unconfirmed

MINUS, DASH = "\N{MINUS SIGN}", "\N{EN DASH}"

SOURCES = {"backtest": "In sample", "replayed": "Replayed", "paper": "Paper"}
PERIOD_LABELS = SOURCES | {"hindsight": "Replayed, hindsight", "forward": "Replayed, forward"}


class Measured(Protocol):
    @property
    def value(self) -> float | None: ...

    @property
    def se(self) -> float | None: ...


def _typeset(text: str) -> str:
    return DASH if text == plain.UNKNOWN else text.replace("-", MINUS)


def percent(value: float | None, places: int = 1) -> str:
    return _typeset(plain.percent(value, places))


def gain(value: float | None, places: int = 1) -> str:
    return _typeset(plain.gain(value, places))


def number(value: float | None, places: int = 2) -> str:
    return _typeset(plain.number(value, places))


def count(value: float | None) -> str:
    return number(value, 0)


def dollars(value: float | None, places: int = 0) -> str:
    return _typeset(plain.dollars(value, places))


def short_gain(value: float) -> str:
    """For an axis."""
    return _typeset(f"{round(value * 100, 6):+,g}%") if round(value, 8) else "0%"


def term_name(label: str) -> str:
    return label.replace(":", " · ")


def prose(text: str) -> Markup:
    """Our own sentences put commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def estimate(value: float | None, se: float | None, style: str = "gain", places: int = 1) -> Markup:
    """A value, and its standard error in a quieter voice."""
    if value is None:
        return Markup(DASH)
    error = (number if style == "number" else percent)(se, places)
    shape = Markup('{} <span class="error">±&nbsp;{}</span>' if se is not None else "{}")
    return shape.format(FILTERS[style](value, places), error)


def measured(found: Measured | None, style: str = "gain", places: int = 1) -> Markup:
    """As `estimate`, for a record with a value and its error."""
    return estimate(found.value, found.se, style, places) if found else Markup(DASH)


def heat(value: float | None, full: float) -> str:
    """The CSS class of a cell: one of four depths of colour, deepest from `full` on."""
    return f"{'up' if value > 0 else 'down'}{min(int(abs(value) / full * 3) + 1, 4)}" if value else "flat"


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each
    for each in (
        percent,
        gain,
        number,
        count,
        dollars,
        plain.plural,
        plain.moment,
        prose,
        estimate,
        measured,
        heat,
        describe_gate_distance,
        describe_shadow_unconfirmed,
        list_warnings,
    )
}
