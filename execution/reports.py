"""From a broker's cumulative reports to what is new in them."""

from collections.abc import Iterable, Mapping

from execution.broker import OrderReport
from state.events import Fill, OrderUpdate, Reported
from state.orders import TRANSITIONS, OrderState


def new_fills(reports: Iterable[OrderReport], orders: Mapping[str, OrderState]) -> Reported | None:
    """A repeated or out-of-date report yields nothing."""
    updates, fills = [], []
    for client_id, report in {report.client_id: report for report in reports}.items():
        known = orders[client_id]
        order = known.order
        if abs(report.filled) > abs(known.filled):
            quantity = report.filled - known.filled
            price = report.average_price
            if known.filled:
                price = (report.filled * price - known.notional) / quantity
            commission = abs(quantity) * report.commission_per_share
            fills.append(Fill(client_id, report.day or order.day, order.id, quantity, price, commission))
        if report.status in TRANSITIONS[known.status]:
            submitted_on = None if report.submitted_on == order.day else report.submitted_on
            updates.append(
                OrderUpdate(client_id, report.status, report.broker_id, report.reason, submitted_on)
            )
    return Reported(updates, fills) if updates or fills else None
