"""A drill's orders. Each is in the ledger before it leaves, so that any process can finish flat."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from config.clock import Clock, new_york_day
from config.errors import ServiceError
from config.operations import BrokerSettings
from execution.broker import OrderReport
from execution.cancellation import cancel_orders, format_order_errors
from execution.live import CLOCK_SLACK
from execution.venue import Venue
from state import events as ev
from state.drills import OpenDrill
from state.journal import Journal

POLL_SECONDS = 1.0
MAX_CLOSING_ORDERS = 3


@dataclass(frozen=True)
class DrillOrders:
    """The orders of the ledger's open drill. The caller holds the trading lock."""

    venue: Venue
    journal: Journal
    settings: BrokerSettings
    may_send: Callable[[], bool]
    _never_placed: set[str] = field(default_factory=set)

    @property
    def clock(self) -> Clock:
        return self.journal.clock

    @property
    def drill(self) -> OpenDrill:
        assert self.journal.state.drills.open is not None
        return self.journal.state.drills.open

    def send(self, step: str, quantity: int, limit: float | None = None) -> OrderReport:
        drill, today = self.drill, new_york_day(self.clock.now())
        name = f"{drill.prefix}-{step}"
        is_repeat = name in drill.ordered_at
        self.journal.record(ev.HOME, ev.DrillOrdered(name))
        order = ev.Order(name, "drill", today, drill.symbol, drill.symbol, quantity, 0.0, 0.0)
        report = self.venue.send(order, self.may_send, limit)
        if report.status in ("unsent", "rejected") and not is_repeat:
            self._never_placed.add(name)
        return report

    def listed(self) -> list[OrderReport]:
        """All of them that the broker knows, by its list or else by a look-up."""
        orders, lookup_errors = self._fetch_orders()
        self._raise_on_errors("look up", lookup_errors)
        return orders

    def wind_up(self, *, passed: bool = False) -> bool:
        """Cancel what is open, close what is held, and end the drill. False if that has to wait."""
        lag = timedelta(seconds=self.settings.lag_seconds + self.settings.timeout_seconds)
        changed_at, deadline, seen, closing = self.clock.now(), self.clock.now() + 3 * lag, None, list[str]()
        while (now := self.clock.now()) < deadline:
            orders, lookup_errors = self._fetch_orders()
            changed_at, seen = changed_at if orders == seen else now, orders
            net, waited = sum(order.filled for order in orders), now > changed_at + lag
            working = [order for order in orders if order.status == "open"]
            broker_ids = {
                order.client_id: order.broker_id
                for order in working
                if order.broker_id and (waited or order.client_id not in closing)
            }
            self._raise_on_errors("cancel", cancel_orders(self.venue, broker_ids))
            self._raise_on_errors("look up", lookup_errors)
            if not working and not self._may_yet_arrive(orders, lag):
                held = self.venue.positions().get(self.drill.symbol, 0.0)
                # Positions lag fills. A share that stays away was closed by hand, and must not be closed twice.
                if held == net == 0 or (waited and held * net <= 0):
                    cash = -sum(order.filled * order.average_price for order in orders)
                    self.journal.record(ev.HOME, ev.DrillEnded(passed, 0.0 if net else round(cash, 2)))
                    return True
                if net and (held == net or waited):
                    if len(closing) >= MAX_CLOSING_ORDERS or not self.may_send():
                        return False
                    closing.append(self.send(f"close{len(self.drill.ordered_at)}", -net).client_id)
            self.clock.sleep(POLL_SECONDS)
        return False

    def _fetch_orders(self) -> tuple[list[OrderReport], dict[str, str]]:
        """The orders that the broker knows, and the error of each look-up that failed, by client id."""
        drill, errors = self.drill, {}
        recent_orders = self.venue.orders(drill.began_at - CLOCK_SLACK)
        orders = [order for order in recent_orders if order.client_id in drill.ordered_at]
        missing_ids = drill.ordered_at.keys() - {order.client_id for order in orders} - self._never_placed
        for client_id in sorted(missing_ids):
            try:
                orders += filter(None, [self.venue.lookup(client_id)])
            except ServiceError as error:
                errors[client_id] = str(error)
        return orders, errors

    def _raise_on_errors(self, action: str, errors: dict[str, str]) -> None:
        if errors:
            raise ServiceError(format_order_errors(action, errors, dict.fromkeys(errors, self.drill.symbol)))

    def _may_yet_arrive(self, orders: list[OrderReport], lag: timedelta) -> bool:
        known = self._never_placed | {order.client_id for order in orders}
        return any(
            self.clock.now() <= at + lag for name, at in self.drill.ordered_at.items() if name not in known
        )
