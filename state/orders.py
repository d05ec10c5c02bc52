"""What we know of each order, and of the plan that it serves."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime

from msgspec import Struct

from state.events import Order, Planned, Purpose, Status

FINAL: tuple[Status, ...] = ("filled", "cancelled", "rejected")

TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "unknown": ("open", "unsent", *FINAL),
    "open": FINAL,
    # An order that we gave up as never placed must still be booked if it turns up.
    "unsent": ("open", *FINAL),
    "filled": (),
    "cancelled": ("filled",),
    "rejected": ("open", "filled", "cancelled"),
}


class OrderState(Struct, gc=False):
    order: Order
    intended_at: datetime
    status: Status = "unknown"
    broker_id: str = ""
    filled: int = 0
    notional: float = 0.0
    """Signed dollars filled."""
    filled_at: datetime | None = None
    """When we learned of its last fill."""
    filled_on: date = date.min
    """The broker's date of its last fill."""
    submitted_on: date | None = None
    """As `OrderUpdate.submitted_on`."""

    @property
    def day(self) -> date:
        """The broker's submission date. `order.day` is the date on which the order was sized."""
        return self.submitted_on or self.order.day

    def is_unsent(self, symbol: str, quantity: int) -> bool:
        """Whether this is just such an order, and never reached the broker."""
        return (self.status, self.order.symbol, self.order.quantity) == ("unsent", symbol, quantity)


@dataclass
class Plan:
    id: str
    purpose: Purpose
    day: date
    leg_dollars: float
    targets: dict[str, int] = field(default_factory=dict)
    deferred: dict[str, float] = field(default_factory=dict)
    decision_prices: dict[str, float] = field(default_factory=dict)
    sized_on: dict[str, date] = field(default_factory=dict)
    has_fills: bool = False
    unanswered: bool = False
    """The broker has acknowledged none of the orders that were last sent."""
    rejections: Counter[str] = field(default_factory=Counter)
    """By name, since the last resume."""
    failed_at: dict[str, datetime] = field(default_factory=dict)
    """When each name's latest order was rejected or cancelled."""

    def extend(self, planned: Planned) -> None:
        self.targets |= planned.targets
        self.sized_on |= dict.fromkeys(planned.targets, planned.day)
        self.deferred = dict(planned.deferred)
        self.decision_prices |= planned.decision_prices

    def split(self, id_: str, ratio: float, day: date) -> None:
        """What was sized on or after the split's day is in new shares already."""
        if id_ in self.targets and day > self.sized_on[id_]:
            self.targets[id_] = round(self.targets[id_] * ratio)
        if id_ in self.decision_prices and day > self.day:
            self.decision_prices[id_] /= ratio

    def answered(self, state: OrderState, at: datetime) -> None:
        """Take note of an order's new status."""
        if state.status != "unsent":
            self.unanswered = False
        if state.status in ("rejected", "cancelled") and state.order.plan == self.id:
            self.failed_at[state.order.id] = at
            if state.status == "rejected":
                self.rejections[state.order.id] += 1

    def drop(self, id_: str) -> None:
        self.targets.pop(id_, None)
        self.deferred.pop(id_, None)

    def unfilled(self, positions: dict[str, int]) -> list[str]:
        short_of_target = [id_ for id_, target in self.targets.items() if positions.get(id_, 0) != target]
        return short_of_target + list(self.deferred)
