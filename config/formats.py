"""Figures as text. What is unknown is a dash, and what rounds to zero has no sign."""

from datetime import datetime
from math import isnan

from config.clock import NEW_YORK

UNKNOWN = "-"


def _figure(value: float | None, style: str, *, plus: str = "", unit: str = "") -> str:
    if value is None or isnan(value):
        return UNKNOWN
    digits = format(abs(value), style)
    sign = "-" if value < 0 else plus
    return (sign if digits.strip("0.,%") else "") + unit + digits


def percent(value: float | None, places: int = 2) -> str:
    """A decimal as a percentage."""
    return _figure(value, f",.{places}%")


def gain(value: float | None, places: int = 2) -> str:
    """A decimal as a percentage with its sign."""
    return _figure(value, f",.{places}%", plus="+")


def number(value: float | None, places: int = 2) -> str:
    return _figure(value, f",.{places}f")


def dollars(value: float | None, places: int = 0) -> str:
    return _figure(value, f",.{places}f", unit="$")


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def join_truncated(items: list[str], max_count: int = 20) -> str:
    """The first `max_count` items, separated by commas, and the number of the rest."""
    omitted_count = len(items) - max_count
    return ", ".join(items[:max_count]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def moment(when: datetime | str | None) -> str:
    """A time, or its ISO text, on the exchange's clock."""
    if not when:
        return "an unknown time"
    time = datetime.fromisoformat(when) if isinstance(when, str) else when
    return f"{time.astimezone(NEW_YORK):%Y-%m-%d %H:%M} New York"
