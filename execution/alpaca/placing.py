"""Placing an order at most once, and saying no more about the outcome than is certain."""

from collections.abc import Callable

from config.clock import Clock
from execution.alpaca.connection import BACKOFF, Connection
from execution.alpaca.replies import OrderRow
from execution.broker import OrderReport
from market.sources.alpaca_api import read_row
from market.sources.http import CallError
from state.events import Order, Status


def place(
    trading: Connection, clock: Clock, order: Order, may_send: Callable[[], bool], limit: float | None
) -> OrderReport:
    """Send an order. Only a 429 is followed by another request: it is certain that nothing was placed."""
    waits = iter(BACKOFF.after_throttling)
    while True:
        trading.http.limiter.wait()
        if not may_send():
            return _report(order, "unsent", "held back")
        try:
            return _receipt(order, trading.post("/v2/orders", order_request(order, limit)))
        except CallError as error:
            if error.status != 429 or (wait := next(waits, None)) is None:
                status = _outcome(error)
                return _report(order, status, error.message if status == "rejected" else str(error))
        clock.sleep(wait)


def order_request(order: Order, limit: float | None = None) -> dict[str, str]:
    """An order for the day, at the market unless it has a `limit`."""
    return {
        "client_order_id": order.client_id,
        "symbol": order.symbol,
        "side": "buy" if order.quantity > 0 else "sell",
        "qty": str(abs(order.quantity)),
        **({"type": "market"} if limit is None else {"type": "limit", "limit_price": f"{limit:.2f}"}),
        "time_in_force": "day",
    }


def _receipt(order: Order, reply: object) -> OrderReport:
    row = read_row(reply, OrderRow)
    if row.id and row.client_order_id == order.client_id:
        return row.report()
    return _report(order, "unknown", "Alpaca's reply does not describe this order.")


def _outcome(error: CallError) -> Status:
    if not error.left or error.status == 429:
        return "unsent"
    # Alpaca shares its codes between causes. A repeated id means that the order is there already.
    repeated = any(word in error.message.lower() for word in ("unique", "duplicate", "already"))
    if repeated or not error.message:
        return "unknown"
    if error.coded and error.status in (400, 403, 404, 422):
        return "rejected"
    # Refused keys are no fault of the order's.
    return "unsent" if error.status in (401, 403) else "unknown"


def _report(order: Order, status: Status, reason: str) -> OrderReport:
    return OrderReport(order.client_id, status, reason=reason, symbol=order.symbol, quantity=order.quantity)
