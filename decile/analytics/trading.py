"""What an account held and did in each month, read from the ledger alone."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from config.months import Month
from decile.analytics.history import Segment
from state import events as ev
from state.account import Account
from state.fold import State
from state.journal import Journal
from state.portfolio import Portfolio


class Change(NamedTuple):
    """A fill, or an adjustment that added or removed shares."""

    day: date
    id: str
    shares: int
    is_fill: bool
    cause: str
    """The plan's purpose, or the adjustment's kind."""
    price: float
    arrival: float
    """When the order left. For an adjustment, the price at which the name was carried."""


@dataclass
class TradingMonth:
    opening_equity: float
    opening_book: dict[str, float]
    """Signed dollars at the last mark before the month."""
    changes: list[Change] = field(default_factory=list)
    closes: dict[date, dict[str, float]] = field(default_factory=dict)
    costs: float = 0.0
    rebalance: ev.Planned | None = None
    rebalance_end: date | None = None
    unfilled: list[str] = field(default_factory=list)
    rejected: set[str] = field(default_factory=set)


def trading_months(journal: Journal, segment: Segment) -> dict[Month, TradingMonth]:
    """An event belongs to the month of the mark that first shows it, as its effect on returns does."""
    walk = _Walk(segment.opening_equity, _inherited(journal, segment))
    month_ends = {Month.of(mark.day): mark for mark in segment.of(ev.Marked)}
    months = {}
    for event in segment.events:
        walk.take(event)
        if isinstance(event, ev.Marked) and event is month_ends[Month.of(event.day)]:
            months[Month.of(event.day)] = walk.month
            walk.month = TradingMonth(event.equity, walk.portfolio.values())
    return months


def closing_account(journal: Journal, segment: Segment, experiment: int) -> Account:
    """As the segment leaves it. A later experiment may have taken the paper account over since."""
    account = journal.state.accounts[segment.stream]
    return _paper_before(journal, experiment + 1) if (account.experiment or 0) > experiment else account


def opening_portfolio(journal: Journal, segment: Segment) -> Portfolio:
    """What the segment starts with: cash, or the book that an earlier experiment left."""
    inherited = _inherited(journal, segment)
    return inherited.portfolio if inherited else Portfolio(segment.opening_equity)


class _Walk:
    def __init__(self, equity: float, inherited: Account | None) -> None:
        self.portfolio = inherited.portfolio if inherited else Portfolio(equity)
        self.month = TradingMonth(equity, self.portfolio.values())
        self._orders = (
            {name: state.order for name, state in inherited.blotter.orders.items()} if inherited else {}
        )
        self._purposes: dict[str, str] = {}

    def take(self, event: ev.Event) -> None:
        month = self.month
        match event:
            case ev.Marked():
                self.portfolio.mark(event)
                month.closes[event.day] = event.prices
                month.costs += event.borrow_fee
            case ev.Intended():
                self._orders.update((order.client_id, order) for order in event.orders)
            case ev.Reported():
                for fill in event.fills:
                    self._fill(fill)
                rejected = (update.client_id for update in event.updates if update.status == "rejected")
                month.rejected.update(self._orders[name].id for name in rejected)
            case ev.Adjusted():
                for adjustment in event.adjustments:
                    self._adjust(adjustment, event.day)
            case ev.Planned():
                self._purposes[event.plan] = event.purpose
                if event.purpose == "rebalance":
                    month.rebalance = month.rebalance or event
            case ev.Finished(purpose="rebalance") if month.rebalance and month.rebalance.plan == event.plan:
                month.rebalance_end, month.unfilled = event.day, event.unfilled

    def _fill(self, fill: ev.Fill) -> None:
        order = self._orders[fill.client_id]
        cause = self._purposes.get(order.plan, "handover")
        change = Change(fill.day, fill.id, fill.quantity, True, cause, fill.price, order.arrival_price)
        self.month.changes.append(change)
        self.month.costs += fill.commission
        self.portfolio.fill(fill)

    def _adjust(self, each: ev.Adjustment, day: date) -> None:
        """A split changes no value, and a delisting return is part of the name's own."""
        if each.shares and each.kind not in ("split", "delisting"):
            # A presumed failure's write-down is also part of the name's own return.
            carried = (
                each.price
                if each.kind == "presumed_failed"
                else self.portfolio.prices.get(each.id, each.price)
            )
            self.month.changes.append(
                Change(day, each.id, each.shares, False, each.kind, each.price, carried)
            )
        self.portfolio.adjust(each)


def _inherited(journal: Journal, segment: Segment) -> Account | None:
    first = segment.events[0]
    return _paper_before(journal, first.experiment) if isinstance(first, ev.TookOver) else None


def _paper_before(journal: Journal, experiment: int) -> Account:
    """The paper account just before this experiment, or a later one, took it over."""
    state = State()
    for entry in journal.ledger.entries([ev.PAPER]):
        if isinstance(entry.event, ev.TookOver) and entry.event.experiment >= experiment:
            break
        state.apply(entry)
    return state.accounts[ev.PAPER]
