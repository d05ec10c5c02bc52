"""The snapshot. None stands for what can't be known, and never for empty."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from config.months import Month
from state.events import Halted, Purpose
from state.records import Gate

Tone = Literal["good", "plain", "warn", "bad"]


class Answer(Struct, frozen=True):
    """A few words, their colour, and the sentences behind them."""

    answer: str
    tone: Tone
    lines: list[str]


class DaemonState(Struct, frozen=True):
    running: bool | None
    last_tick: datetime | None
    busy_since: datetime | None
    stalled: bool


class PendingTrades(Struct, frozen=True):
    """An unfinished plan, and the orders whose fills are not all confirmed."""

    purpose: Purpose | None
    """None if orders have outlived their plan."""
    unacknowledged_orders: int
    """Sent or about to be sent, with no reply recorded. They may have filled."""
    acknowledged_orders: int
    """Open at the broker when it was last asked. They may have filled since."""
    names_off_target: int

    @property
    def order_count(self) -> int:
        return self.unacknowledged_orders + self.acknowledged_orders


class Drawdown(Struct, frozen=True):
    """The fall from the peak at the last mark, as decimals that are zero or negative."""

    since_cutoff: float
    for_limit: float | None
    """As the paper account's loss limit counts it, which a resume can reset. None for a simulated account."""
    limit: float
    """The setting `halts.drawdown`, which is positive."""


class Health(Struct, frozen=True):
    """What `/health` says: no figures, names or reasons, since it needs no token."""

    ok: bool
    state: Literal["running", "halted"]
    daemon: DaemonState
    problems: int
    data_age_days: int | None


class Snapshot(Struct, frozen=True):
    """Where the home stands at one instant. It is what `decile status --json` prints."""

    at: datetime
    state: Literal["running", "halted"]
    """Whether trading is allowed. `daemon` says whether anything is there to do it."""
    activity: Answer
    """Is it running?"""
    healthy: bool
    """Trading is allowed, a daemon is ticking, nothing is failing, and the data is fresh."""
    halts: list[Halted]
    flatten: str | None
    problems: list[str]
    concerns: list[str]
    """What a person should look at, in the operation and in the results."""
    daemon: DaemonState
    broker: str | None
    readable: bool
    """Whether the ledger verifies. If not, nothing of the account is known."""
    synthetic: bool
    experiment: int | None
    spec_hash: str | None
    method_version: int | None
    frozen_on: date | None
    source: str | None
    """The account that trades: `replayed` or `paper`."""
    account_experiment: int | None
    """Whose record it is. A paper account stays with an experiment until the next one takes it over."""
    last_step: str
    next_step: str
    next_window: datetime | None
    data_through: date | None
    data_age_days: int | None
    equity: float | None
    """At the last mark, or else as the account opened."""
    marked_on: date | None
    traded_on: date | None
    positions: int | None
    """After the latest confirmed fill. While `open_orders` is not zero, the broker's count is unknown."""
    open_orders: int | None
    needs_order_recovery: bool
    """Whether the ledger was restored, and may lack orders that the broker has filled."""
    pending: PendingTrades | None
    """None if nothing is pending, or if the ledger is not `readable`."""
    drawdown: Drawdown | None
    book_month: Month | None
    holding: str | None
    questions: list[str]
    """The price exceptions."""
    month: Month | None
    gate: Gate | None
    undelivered_alerts: int
    head: str | None
