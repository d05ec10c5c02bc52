"""What the strategy produces and the ledger keeps. A stored format: add fields with defaults, rename none."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct

from config.months import Month

Cause = Literal["cleared", "disabled", "cost", "history", "no_view", "stale_factors", "failed"]

FitSummary = dict[str, Any]
"""A model's own account of its fit, in JSON's types. `converged` and `picked` (term to size) are read."""


class Record(Struct, frozen=True, gc=False):
    """A part of an event."""


class Event(Struct, frozen=True):
    """One ledger entry's content. It is stored under its tag in `state.events.EVENT_TYPES`."""


class Gate(Record, frozen=True):
    """The gate's verdict on one month. Alpha, its error and the cost are monthly decimals per unit leg."""

    alpha: float | None
    se: float | None
    months: int
    turnover: float
    cost: float
    open: bool
    cause: Cause
    reason: str
    mean: float | None = None
    """The shadow book's mean return over the alpha's months, which is what an unhedged account earns."""
    low: float | None = None
    high: float | None = None
    """The alpha's 95% interval."""
    chance: float | None = None
    """That the true alpha clears the cost."""


class Substitution(Record, frozen=True):
    """A barred name, and the next in rank that took its place."""

    side: str
    skipped: str
    taken: str | None


class Restriction(Record, frozen=True):
    """One row of `restricted.csv`. Both of its days are included."""

    symbol: str
    first: date | None
    last: date | None
    side: Literal["long", "short", "both"]


class Regime(Record, frozen=True):
    """The break scan's last regime: its factor set, and their monthly premia."""

    factors: list[str]
    premia: dict[str, float]
    since: Month
    breaks: list[Month]
    log_ml: float
    notes: list[str]


class ShadowMonth(Record, frozen=True):
    """One model's shadow book in one month, per unit leg."""

    has_view: bool
    turnover: float
    spread: float | None
    """The forecast return of the targets."""
    earned: float | None
    """The book's return in the month before."""
    rank_correlation: float | None
    """Of the month before's forecasts with its returns."""
    unconfirmed: float = 0.0
    """The part of `earned` that is distributions of unknown value."""


class Refitted(Event, frozen=True):
    """The summary of a month's refit."""

    month: Month
    spec_hash: str
    method_version: int
    data_fingerprint: str
    french_edition: str
    factors_through: Month
    regime: Regime | None
    universe: int
    fits: dict[str, FitSummary]
    shadows: dict[str, ShadowMonth]
    notes: list[str]
    synthetic: bool
    lapsed: list[str] = []
    """The user's own characteristics that have stopped arriving."""


class ShadowBook(Record, frozen=True):
    """A shadow book's weights on unit legs."""

    held: dict[str, float]
    """At the last close before the month."""
    targets: dict[str, float]
    """Taken at the close of its first trading day. With none, the book is left as it is."""
    suspended: dict[str, float] = {}
    """Weights that could not be sold for lack of a price. Each takes its move when it trades again."""


class Forecasted(Event, frozen=True):
    """The bulk of a month's refit. The fold skips it; it is read when a month needs it."""

    month: Month
    ids: list[str]
    caps: list[float]
    forecasts: dict[str, list[float] | None]
    books: dict[str, ShadowBook]
    landmarks: dict[str, list[int]] = {}
    """By characteristic, the ranks in hundredths of an even sample of `ids`, by which a folder is recognised."""
    unscored: dict[str, list[str]] = {}
    """By model, the ids that had no value for any of its inputs. They are not traded."""
