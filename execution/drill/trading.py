"""The drill's second half: one share each way, and an order that is repeated, looked up and cancelled."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from execution.broker import OrderReport
from execution.drill.findings import Findings
from execution.drill.orders import DrillOrders
from execution.live import CLOCK_SLACK

T = TypeVar("T")

POLL_SECONDS = 0.5
TRADES = (("buy", 1, 1), ("sell", -1, 0), ("short", -1, -1), ("cover", 1, 0))
"""Each with its quantity, and the position after it."""
FAR_BELOW = 0.7
"""Of the price, for a limit that won't be reached."""
MAX_SLIPPAGE = 0.05


@dataclass(frozen=True)
class Rehearsal:
    orders: DrillOrders
    price: float
    found: Findings

    def run(self) -> None:
        """It stops at the first trade that goes wrong, and leaves the rest to `wind_up`."""
        if all(self._trade(*trade) for trade in TRADES):
            self._list_fills()
            self._rest_and_cancel()

    def _trade(self, step: str, quantity: int, after: int) -> bool:
        orders, found, sent_at = self.orders, self.found, self.orders.clock.now()
        receipt = orders.send(step, quantity)
        if not receipt.broker_id or receipt.status == "rejected":
            return found.check(step, False, f"The order was not taken ({receipt.status}): {receipt.reason}")
        end, filled_at = self._wait(lambda: self._ended(receipt)), orders.clock.now()
        if end is None or (end.status, end.filled, end.symbol) != ("filled", quantity, orders.drill.symbol):
            seen = (
                f"It was {end.status}, with {end.filled:+} {end.symbol}."
                if end
                else "It was not seen to fill in time."
            )
            return found.check(step, False, seen)
        found.fill_seconds[step] = took = (filled_at - sent_at).total_seconds()
        if not self._wait(lambda: orders.venue.positions().get(end.symbol, 0) == after):
            return found.check(step, False, f"It filled, but the position did not become {after:+}.")
        found.position_lag_seconds[step] = lag = (orders.clock.now() - filled_at).total_seconds()
        detail = (
            f"Filled at {end.average_price:.2f} in {took:.1f} s, against a last trade of {self.price:.2f}. "
            f"The position followed in {lag:.1f} s."
        )
        return found.check(step, abs(end.average_price / self.price - 1) <= MAX_SLIPPAGE, detail)

    def _list_fills(self) -> None:
        venue, since = self.orders.venue, self.orders.drill.began_at - CLOCK_SLACK
        ours = {order.broker_id for order in self.orders.listed()}
        listed = self._wait(lambda: ours <= {each.broker_id for each in venue.executions(since)})
        self.found.check(
            "fills", listed, f"The account's activities {'have' if listed else 'lack some of'} the fills."
        )

    def _rest_and_cancel(self) -> None:
        orders, venue, check = self.orders, self.orders.venue, self.found.check
        first = orders.send("rest", 1, FAR_BELOW * self.price)
        if first.status != "open":
            check("cancel", False, f"A limit order to cancel was not taken ({first.status}): {first.reason}")
            return
        again = orders.send("rest", 1, FAR_BELOW * self.price)
        refused = again.status == "unknown" and not again.broker_id
        # A gateway's error is `unknown` too, so only the broker's list can show that there is no second order.
        copies = (
            self._wait(lambda: [each for each in venue.orders(None) if each.client_id == first.client_id])
            or []
        )
        detail = f"The repeat was {again.status}, and {len(copies)} order(s) have the id. {again.reason}"
        check("repeated id", refused and len(copies) == 1, detail.strip())
        known, unknown = (
            self._wait(lambda: venue.lookup(first.client_id)),
            venue.lookup(f"{first.client_id}-unsent"),
        )
        is_right = known is not None and known.broker_id == first.broker_id and unknown is None
        detail = f"Our order: {known and known.status}. An unused id: {unknown.status if unknown else 'not found'}."
        check("look-up", is_right, detail)
        venue.cancel(first.broker_id)
        end = self._wait(lambda: self._ended(first))
        venue.cancel(first.broker_id)  # Too late must be no error.
        check(
            "cancel",
            end and end.status == "cancelled",
            f"The order is {end.status if end else 'still open'}.",
        )

    def _ended(self, sent: OrderReport) -> OrderReport | None:
        """From the broker's list, as a rebalance follows its orders."""
        listed = self.orders.venue.orders(self.orders.drill.began_at - CLOCK_SLACK)
        return next((o for o in listed if o.broker_id == sent.broker_id and o.status != "open"), None)

    def _wait(self, look: Callable[[], T]) -> T:
        """Look until there is something, for as long as the daemon allows the broker to lag."""
        clock = self.orders.clock
        deadline = clock.now() + timedelta(seconds=self.orders.settings.lag_seconds)
        while not (seen := look()) and clock.now() < deadline:
            clock.sleep(POLL_SECONDS)
        return seen
