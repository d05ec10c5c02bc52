"""Checking that the books balance, by a second count that shares no arithmetic with the fold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from config.errors import LedgerError
from config.months import Month
from state import events as ev
from state.ledger import Entry

TOLERANCE = 0.01


@dataclass
class _Tally:
    """Equity built up from its causes alone: price moves, payouts and costs."""

    equity: float
    shares: Counter[str] = field(default_factory=Counter)
    prices: dict[str, float] = field(default_factory=dict)
    orders: dict[str, int] = field(default_factory=dict)
    filled: Counter[str] = field(default_factory=Counter)
    months: set[Month] = field(default_factory=set)
    unmarked_fills: list[ev.Fill] = field(default_factory=list)

    def move(self, id_: str, price: float) -> None:
        self.equity += self.shares[id_] * (price - self.prices.get(id_, price))
        self.prices[id_] = price

    def problem(self, event: ev.Event) -> str | None:
        match event:
            case ev.Decided() if event.month in self.months:
                return f"{event.month} was decided twice"
            case ev.Decided():
                self.months.add(event.month)
            case ev.Intended():
                self.orders |= {order.client_id: order.quantity for order in event.orders}
            case ev.Reported():
                return next(filter(None, map(self._fill, event.fills)), None)
            case ev.Adjusted():
                return next(filter(None, map(self._adjust, event.adjustments)), None)
            case ev.Marked():
                return self._check_mark(event)
        return None

    def _check_mark(self, mark: ev.Marked) -> str | None:
        for id_, price in mark.prices.items():
            self.move(id_, price)
        self.equity -= mark.borrow_fee
        self.unmarked_fills = (
            [fill for fill in self.unmarked_fills if fill.day > mark.day] if mark.excludes_later_fills else []
        )
        expected_equity = self.equity - sum(
            fill.quantity * (self.prices[fill.id] - fill.price) - fill.commission
            for fill in self.unmarked_fills
        )
        if abs(expected_equity - mark.equity) > max(TOLERANCE, 1e-9 * abs(mark.equity)):
            return f"equity on {mark.day} is {mark.equity:,.2f}, but adds up to {expected_equity:,.2f}"
        return None

    def _fill(self, fill: ev.Fill) -> str | None:
        self.move(fill.id, fill.price)
        self.shares[fill.id] += fill.quantity
        self.equity -= fill.commission
        self.unmarked_fills.append(fill)
        self.filled[fill.client_id] += fill.quantity
        ordered = self.orders.get(fill.client_id, 0)
        if not ordered or not 0 < self.filled[fill.client_id] / ordered <= 1:
            return (
                f"order {fill.client_id} was for {ordered} shares, but filled {self.filled[fill.client_id]}"
            )
        return None

    def _adjust(self, change: ev.Adjustment) -> str | None:
        self.move(change.id, change.price)
        self.shares[change.id] += change.shares
        gain = change.shares * change.price + change.cash
        self.equity += gain
        if change.kind in ("match", "accepted") and abs(gain) > TOLERANCE:
            return f"matching the broker's quantity of {change.id} changed equity by {gain:,.2f}"
        return None


def audit(entries: Iterable[Entry]) -> int:
    """Raises at the first imbalance. Returns how many accounts it checked."""
    tallies: dict[str, _Tally] = {}
    for _, stream, event in entries:
        if isinstance(event, ev.Opened):
            tallies[stream] = _Tally(event.cash)
        elif stream in tallies and (problem := tallies[stream].problem(event)):
            raise LedgerError(f"The books of {stream} do not balance: {problem}.")
    return len(tallies)
