"""An account's orders, and what is known of each."""

from dataclasses import dataclass, field
from datetime import date, datetime

from state import events as ev
from state.orders import TRANSITIONS, OrderState


@dataclass
class Blotter:
    """The recent orders by client id."""

    orders: dict[str, OrderState] = field(default_factory=dict)
    working: dict[str, OrderState] = field(default_factory=dict)
    """Those that are open, or whose fate is unknown."""
    last_fill_day: date = date.min

    def fills_since(self, id_: str, day: date) -> list[OrderState]:
        """The orders in `id_` that have a fill dated `day` or later."""
        if day > self.last_fill_day:
            return []
        return [state for state in self.orders.values() if state.order.id == id_ and state.filled_on >= day]

    def intend(self, order: ev.Order, at: datetime) -> None:
        self.orders[order.client_id] = self.working[order.client_id] = OrderState(order, at)

    def fill(self, fill: ev.Fill, at: datetime) -> None:
        state = self.orders[fill.client_id]
        state.filled_at, state.filled_on = at, max(state.filled_on, fill.day)
        self.last_fill_day = max(self.last_fill_day, fill.day)
        state.filled += fill.quantity
        state.notional += fill.quantity * fill.price

    def update(self, update: ev.OrderUpdate) -> bool:
        """Move an order to its new status. Returns False for a report that is out of date."""
        state = self.orders[update.client_id]
        state.broker_id = update.broker_id or state.broker_id
        state.submitted_on = update.submitted_on or state.submitted_on
        if update.status not in TRANSITIONS[state.status]:
            return False
        state.status = update.status
        if update.status == "open":
            self.working[update.client_id] = state
        else:
            self.working.pop(update.client_id, None)
        return True

    def forget_before(self, horizon: date) -> None:
        self.orders = {key: state for key, state in self.orders.items() if state.order.day >= horizon}
        self.orders |= self.working
