"""Everything that the ledger can hold. These are a stored format: add fields with defaults, and rename none.

Each event belongs to a stream: the home's, an experiment's shadow books, or an account.
Quantities are signed shares, and returns are decimals.
"""

from datetime import date
from typing import Any, Literal

from msgspec import field

from config.months import Month
from state.records import Event as Event
from state.records import Forecasted as Forecasted
from state.records import Gate, Record, Restriction, Substitution
from state.records import Refitted as Refitted

HOME = "home"
PAPER = "paper"
UNGATED = "ungated"
"""The stream of a strategy's twin account, which ignores the gate."""

Purpose = Literal["rebalance", "trim", "expiry", "repair", "flatten", "handover", "restriction"]
Status = Literal["unknown", "open", "filled", "cancelled", "rejected", "unsent"]
Outcome = Literal["done", "incomplete", "missed", "cancelled"]
AdjustmentKind = Literal[
    "split",
    "dividend",
    "distribution",
    "merger",
    "delisting",
    "vanished",
    "presumed_failed",
    "suspect",
    "written_off",
    "relisted",
    "match",
    "accepted",
]


def shadow_stream(experiment: int) -> str:
    return f"shadow-{experiment}"


def backtest_stream(experiment: int) -> str:
    return f"backtest-{experiment}"


def replay_stream(experiment: int) -> str:
    return f"replayed-{experiment}"


def source_of(stream: str) -> str:
    """`backtest`, `replayed` or `paper`."""
    return stream.partition("-")[0]


# The home


class HomeCreated(Event, frozen=True):
    home_id: str


class DrillBegan(Event, frozen=True):
    prefix: str
    """Of its orders' client ids."""
    symbol: str


class DrillOrdered(Event, frozen=True):
    client_id: str


class DrillEnded(Event, frozen=True):
    """None of the drill's orders is open, and it holds nothing."""

    passed: bool
    cash: float
    """What its trades made or lost at the broker."""


class SpecTried(Event, frozen=True):
    spec_hash: str
    spec: dict[str, Any]


class Frozen(Event, frozen=True):
    """Starts an experiment. Its in-sample account and shadow books are recorded just before it."""

    experiment: int
    day: date
    spec_hash: str
    spec: dict[str, Any]
    data_fingerprint: str
    in_sample: dict[str, Any]
    reason: str
    synthetic: bool
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions that it was frozen with."""
    forward_after: date | None = None
    """For a candidate that was promoted, the day on which it was first frozen."""


class CandidateFrozen(Event, frozen=True):
    """A spec that is tracked beside the traded one, in a ledger of its own."""

    name: str
    day: date
    spec_hash: str
    spec: dict[str, Any]
    reason: str


class Retired(Event, frozen=True):
    """A candidate is tracked no further. It still counts as having seen the sealed period."""

    name: str
    day: date
    by: str
    reason: str
    promoted_to: int | None = None
    """The experiment that it became."""


class Upgraded(Event, frozen=True):
    """From this day the experiment goes on under a newer method. What it has recorded stands."""

    experiment: int
    day: date
    from_version: int
    to_version: int
    spec_hash: str
    """Under the new method."""
    first_month: Month
    """The first to be refitted under it."""
    by: str
    added_source: dict[str, str] = field(default_factory=dict)
    """The modules that a user's model imports and that its freeze did not record. They are frozen from this day."""


class Forgotten(Event, frozen=True):
    """An experiment that a restore took out of the ledger. It has still seen the sealed period."""

    experiment: int
    day: date
    spec_hash: str
    frozen_at: str


class Halted(Event, frozen=True):
    halt_id: str
    at: str
    by: str
    trip: str
    """`manual`, or the name of the automatic trip."""
    reason: str
    flatten: bool = False
    """A flatten was to follow."""


class Resumed(Event, frozen=True):
    halt_ids: list[str]
    by: str
    reason: str


class OverridesChanged(Event, frozen=True):
    text: str


class RestrictionsChanged(Event, frozen=True):
    """The restricted list as it now stands. It applies from the first close after it was recorded."""

    day: date
    rows: list[Restriction]


class SettingsChanged(Event, frozen=True):
    """The settings outside the spec that a replay reads, as they now stand."""

    drawdown: float
    daily_loss: float
    model_seconds: float
    closed_days: list[date]


class KindsChanged(Event, frozen=True):
    """The listings that are new in the market directory, or whose status as common stock has changed."""

    is_common: dict[str, bool]


class Noticed(Event, frozen=True):
    """Something that a person should hear of, once for each key."""

    key: str
    title: str
    body: str


class Delivered(Event, frozen=True):
    key: str


# Accounts


class Opened(Event, frozen=True):
    day: date
    cash: float
    broker_account: str | None = None
    broker_activities: dict[str, float] = field(default_factory=dict)
    """The day's deposits and fees that `cash` already includes."""


class TookOver(Event, frozen=True):
    """From this day the paper account is the experiment's record."""

    day: date
    experiment: int


class Closed(Event, frozen=True):
    day: date


class Decided(Event, frozen=True):
    month: Month
    day: date
    experiment: int
    spec_hash: str
    targets: dict[str, float]
    substitutions: list[Substitution]
    spread: float | None
    gate: Gate
    symbols: dict[str, str]
    prices: dict[str, float]
    """Of the targets and the holdings, at the last close before the month."""
    restricted: list[str] = field(default_factory=list)
    """The names in the universe that the restricted list barred from a side."""


class Missed(Event, frozen=True):
    """The month's window passed with no plan made."""

    month: Month
    reason: str


class Planned(Event, frozen=True):
    """Starts a plan, or sizes names that the plan of the same id had deferred."""

    plan: str
    purpose: Purpose
    day: date
    reason: str
    leg_dollars: float
    targets: dict[str, int]
    """Shares to end with. A name that is not here is left alone."""
    deferred: dict[str, float]
    """The weights of names that had no trustworthy price."""
    decision_prices: dict[str, float]


class Denied(Event, frozen=True):
    """A pre-trade limit stopped a plan before its first order."""

    plan: str
    day: date
    reasons: list[str]


class Order(Record, frozen=True):
    client_id: str
    plan: str
    day: date
    id: str
    symbol: str
    quantity: int
    decision_price: float
    arrival_price: float


class Intended(Event, frozen=True):
    """Durable before any of its orders leaves."""

    orders: list[Order]


class OrderUpdate(Record, frozen=True, omit_defaults=True):
    client_id: str
    status: Status
    broker_id: str = ""
    reason: str = ""
    submitted_on: date | None = None
    """The date of the broker's submission timestamp, if it differs from `Order.day`."""


class Fill(Record, frozen=True):
    client_id: str
    day: date
    id: str
    quantity: int
    price: float
    commission: float


class Reported(Event, frozen=True):
    updates: list[OrderUpdate]
    fills: list[Fill]


class Finished(Event, frozen=True):
    plan: str
    purpose: Purpose
    day: date
    outcome: Outcome
    unfilled: list[str]


class Adjustment(Record, frozen=True):
    """A change to a holding that is no trade."""

    kind: AdjustmentKind
    id: str
    shares: int
    cash: float
    price: float
    """The name's carrying price afterwards."""
    ratio: float = 1.0
    """New shares per old."""
    unconfirmed: float = 0.0
    """The signed dollars that it adds to the day's distribution of unknown value. A confirmation or a
    correction carries the opposite sign."""


class Adjusted(Event, frozen=True):
    day: date
    """When they took effect."""
    adjustments: list[Adjustment]


class Corrected(Event, frozen=True):
    """A person's or the broker's word on a holding's day, which wins over the vendor's. None leaves it to them."""

    day: date
    id: str
    split: float | None
    dividend: float | None
    by: str


class Renamed(Event, frozen=True):
    day: date
    id: str
    symbol: str
    key: str


class Marked(Event, frozen=True, omit_defaults=True):
    """A day's close. A later mark of the same day replaces it."""

    day: date
    equity: float
    long: float
    short: float
    """Positive."""
    borrow_fee: float
    prices: dict[str, float]
    """Of every name held or traded that day."""
    excludes_later_fills: bool = False
    """Fills dated after `day` precede this event in the ledger, and `equity`, `long` and `short` omit them."""


class WouldHalt(Event, frozen=True):
    day: date
    trip: str
    reason: str


class Questioned(Event, frozen=True):
    """A holding whose price is in doubt can only be reduced. An empty reason ends the question."""

    day: date
    id: str
    reason: str
    price: float | None = None
    """The close to which it jumped from `carried`. None for a holding with no price."""
    carried: float = 0.0


class ReconciliationBreak(Record, frozen=True):
    kind: Literal["quantity", "foreign_order", "account", "price", "stuck_order"]
    name: str
    """What `decile accept` takes: a symbol, or `account`."""
    detail: str
    broker_value: str
    """The broker's quantity, order id or account id."""


class Reconciled(Event, frozen=True):
    day: date
    differences: list[ReconciliationBreak]
    cash: dict[str, float]
    """The broker's cash less ours, by cause."""


class Accepted(Event, frozen=True):
    day: date
    difference: ReconciliationBreak
    by: str
    reason: str


class SetAside(Event, frozen=True):
    """Shares at the broker that are not ours to trade."""

    day: date
    symbol: str
    quantity: float
    reason: str


EVENT_TYPES: dict[str, type[Event]] = {
    "HomeCreated": HomeCreated,
    "DrillBegan": DrillBegan,
    "DrillOrdered": DrillOrdered,
    "DrillEnded": DrillEnded,
    "SpecTried": SpecTried,
    "Frozen": Frozen,
    "CandidateFrozen": CandidateFrozen,
    "Retired": Retired,
    "Upgraded": Upgraded,
    "Forgotten": Forgotten,
    "Halted": Halted,
    "Resumed": Resumed,
    "OverridesChanged": OverridesChanged,
    "RestrictionsChanged": RestrictionsChanged,
    "SettingsChanged": SettingsChanged,
    "KindsChanged": KindsChanged,
    "Noticed": Noticed,
    "Delivered": Delivered,
    "Refitted": Refitted,
    "Forecasted": Forecasted,
    "Opened": Opened,
    "TookOver": TookOver,
    "Closed": Closed,
    "Decided": Decided,
    "Missed": Missed,
    "Planned": Planned,
    "Denied": Denied,
    "Intended": Intended,
    "Reported": Reported,
    "Finished": Finished,
    "Adjusted": Adjusted,
    "Corrected": Corrected,
    "Renamed": Renamed,
    "Marked": Marked,
    "WouldHalt": WouldHalt,
    "Questioned": Questioned,
    "Reconciled": Reconciled,
    "Accepted": Accepted,
    "SetAside": SetAside,
}
"""By the tag under which each is stored. A tag never changes, whatever its class is called."""

TAGS = {kind: tag for tag, kind in EVENT_TYPES.items()}
