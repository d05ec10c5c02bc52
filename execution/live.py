"""The broker port over an outside venue: doubtful prices, and orders whose fate is unknown."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from math import prod

from config.clock import Clock, new_york_day
from config.errors import ServiceError
from config.settings import Settings
from execution.action_feed import ActionFeed
from execution.broker import OrderReport, Restrictions
from execution.calendar import Calendar
from execution.cancellation import cancel_orders
from execution.order_ids import drill_prefix, is_ours
from execution.venue import Venue, current_prices
from market.rulebook.actions import SHARE_KINDS
from market.rulebook.readings import usual_ratio
from state.account import Account
from state.events import Order
from state.fold import State
from state.journal import Journal
from state.orders import OrderState

CLOCK_SLACK = timedelta(minutes=5)
MAX_UNANSWERED_IN_A_ROW = 3
"""After this many, the rest of the batch is held back."""
CAUTIOUS_ORDERS = 2
"""Before each of a tick's first orders, we look for a copy of this home that has begun on the same plan.
Later, every poll does."""


@dataclass
class LiveBroker:
    """It lasts for one tick. What it remembers only ever makes it wait longer if it is lost."""

    venue: Venue
    journal: Journal
    calendar: Calendar
    settings: Settings
    batch_size = 50
    saw_foreign_orders: bool = False
    """An order that this ledger did not send has appeared."""
    cancel_errors: dict[str, str] = field(default_factory=dict)
    lookup_errors: dict[str, str] = field(default_factory=dict)
    """Each by client id, for the orders whose latest such request failed."""
    _sent: int = 0
    _absent_since: dict[str, datetime] = field(default_factory=dict)
    _references: dict[str, list[float]] = field(default_factory=dict)

    @property
    def _account(self) -> Account:
        assert self.journal.state.paper is not None
        return self.journal.state.paper

    @property
    def _clock(self) -> Clock:
        return self.journal.clock

    def restrictions(self, symbols: Mapping[str, str]) -> Restrictions:
        account, assets = self._account, self.venue.assets()
        owners = {account.symbol(id_): id_ for id_ in account.portfolio.positions}
        untradable, unborrowable = set(), set()
        for id_, listed_as in symbols.items():
            symbol = account.symbol(id_) if id_ in account.portfolio.positions else listed_as
            asset = assets.get(symbol)
            # One ticker is one position at the broker, so it goes to its holder, or else to the larger company.
            if (
                not (asset and asset.tradable)
                or owners.setdefault(symbol, id_) != id_
                or symbol in account.custody.excluded_shares
                or symbol == self.journal.state.drills.symbol
            ):
                untradable.add(id_)
            elif not asset.borrowable:
                unborrowable.add(id_)
        return Restrictions(frozenset(untradable), frozenset(unborrowable))

    def prices(self, symbols: Mapping[str, str]) -> dict[str, float]:
        session = self.calendar.on(new_york_day(self._clock.now()))
        if session is None or not symbols:
            return {}
        latest = current_prices(self.venue, set(symbols.values()), session.open)
        return {id_: latest[symbol] for id_, symbol in symbols.items() if symbol in latest}

    def quotes(self, symbols: Mapping[str, str]) -> dict[str, float]:
        prices, bound = self.prices(symbols), 1 + self.settings.limits.max_price_move
        self._fetch_references({symbols[id_] for id_ in prices} - self._references.keys())
        return {
            id_: price
            for id_, price in prices.items()
            if any(1 / bound <= price / reference <= bound for reference in self._references[symbols[id_]])
        }

    def room(self, ids: Collection[str]) -> dict[str, int]:
        """A paper broker fills any size."""
        return {}

    def splits(self, symbols: Mapping[str, str], since: date) -> dict[str, float]:
        today = new_york_day(self._clock.now())
        actions = self.venue.corporate_actions(set(symbols.values()), since, today)
        split = {action.symbol for action in actions if action.kind in SHARE_KINDS}
        feed = ActionFeed.fetch(self.venue, split, [a for a in actions if a.symbol in split], since, today)
        feed = feed.with_prices(self.prices({symbol: symbol for symbol in split}))
        return {
            id_: prod(ruling.split for ruling in feed.rulings(symbol) if ruling.day >= since)
            for id_, symbol in symbols.items()
            if symbol in split
        }

    def submit(self, orders: Sequence[Order], may_send: Callable[[], bool]) -> list[OrderReport]:
        reports, unanswered = list[OrderReport](), 0
        for order in orders:
            self._absent_since.pop(order.client_id, None)
            if self._sent < CAUTIOUS_ORDERS and may_send():
                self._look_for_a_copy(orders, reports)
            if unanswered >= MAX_UNANSWERED_IN_A_ROW or not may_send():
                reports.append(OrderReport(order.client_id, "unsent"))
                continue
            reports.append(self.venue.send(order, may_send))
            self._sent += 1
            unanswered = unanswered + 1 if reports[-1].status in ("unknown", "unsent") else 0
        return reports

    def poll(self, working: Sequence[OrderState]) -> list[OrderReport]:
        asked_at = self._clock.now()
        since = self._shortly_before(min(state.intended_at for state in working))
        listed = self._listed(since)
        found = {each.client_id: each for each in listed if not self._is_foreign(each)}
        reports, absent = [], []
        for state in working:
            name, lag = state.order.client_id, timedelta(seconds=self.settings.broker.lag_seconds)
            overdue = name in self._absent_since and asked_at - self._absent_since[name] > lag
            # A look-up costs a request, so an unknown order gets one when it goes missing, and one at the end.
            waiting = state.status == "unknown" and name in self._absent_since and not overdue
            self.lookup_errors.pop(name, None)
            try:
                report = found.get(name) or (None if waiting else self.venue.lookup(name))
            except ServiceError as error:
                self.lookup_errors[name] = str(error)
                continue
            if report:
                self._absent_since.pop(name, None)
                reports.append(report)
            elif state.status == "unknown":
                self._absent_since.setdefault(name, self._clock.now())
                absent += [state] if overdue else []
        try:
            reports += self._never_placed(absent, listed, since)
        except ServiceError as error:
            self.lookup_errors |= {state.order.client_id: str(error) for state in absent}
        return reports

    def cancel(self, working: Sequence[OrderState]) -> set[str]:
        broker_ids = {state.order.client_id: state.broker_id for state in working if state.broker_id}
        errors = cancel_orders(self.venue, broker_ids)
        for client_id in broker_ids:
            self.cancel_errors.pop(client_id, None)
        self.cancel_errors |= errors
        return set(errors)

    def _shortly_before(self, moment: datetime) -> datetime:
        return max(self._account.custody.bound_at, moment - CLOCK_SLACK)

    def _listed(self, since: datetime) -> list[OrderReport]:
        listed = self.venue.orders(since - timedelta(seconds=2))
        self.saw_foreign_orders |= any(map(self._is_foreign, listed))
        return listed

    def _is_foreign(self, report: OrderReport) -> bool:
        return is_foreign(report, self._account, self.journal.state.home_id)

    def _look_for_a_copy(self, batch: Sequence[Order], sent: Sequence[OrderReport]) -> None:
        """A copy's orders have the ids of ours, so one gives itself away by being there before we send it."""
        receipts = {report.client_id: report.broker_id for report in sent}
        to_come = {order.client_id for order in batch} - receipts.keys()
        with suppress(ServiceError):
            for each in self._listed(self._shortly_before(self._clock.now())):
                twice = receipts.get(each.client_id, "") not in ("", each.broker_id)
                self.saw_foreign_orders |= twice or each.client_id in to_come

    def _fetch_references(self, symbols: set[str]) -> None:
        """Each name's last close, and the same after each split on file for today, which may be false."""
        if not symbols:
            return
        today = new_york_day(self._clock.now())
        previous_close = self.calendar.before(today)[-1].day
        bars, actions = (
            self.venue.bars(symbols, previous_close, previous_close),
            self.venue.corporate_actions(symbols, today, today),
        )
        for symbol in symbols:
            ratios = [usual_ratio(a) for a in actions if a.symbol == symbol and a.kind in SHARE_KINDS]
            closes = [bar.close for bar in bars.get(symbol, {}).values()]
            self._references[symbol] = [close / ratio for close in closes for ratio in (1.0, *ratios)]

    def _never_placed(
        self, absent: list[OrderState], listed: list[OrderReport], since: datetime
    ) -> list[OrderReport]:
        """Of the orders that look-up and list have long denied, those that left no trace in fills or positions."""
        if not absent:
            return []
        account = self._account
        explained = {report.broker_id for report in listed} | {
            state.broker_id for state in account.blotter.orders.values()
        }
        traces = {each.symbol for each in self.venue.executions(since) if each.broker_id not in explained}
        positions = self.venue.positions()
        return [
            OrderReport(state.order.client_id, "unsent", reason="It never reached the broker.")
            for state in absent
            if state.order.symbol not in traces and agrees(account, state.order.id, positions)
        ]


def agrees(account: Account, id_: str, positions: Mapping[str, float]) -> bool:
    """The broker may have followed a split or ignored it, and shares that were set aside may stay or go."""
    symbol = account.symbol(id_)
    return any(
        abs(positions.get(symbol, 0.0) - ours - aside) < 1e-6
        for ours in (account.portfolio.positions.get(id_, 0), account.at_broker(id_))
        for aside in (0.0, account.custody.excluded_shares.get(symbol, 0.0))
    )


def is_exempt(report: OrderReport, account: Account, home_id: str) -> bool:
    """Whether an order is none of the account's business: a reviewer has accepted it, or a drill sent it."""
    return report.broker_id in account.custody.accepted_orders or report.client_id.startswith(
        drill_prefix(home_id)
    )


def positions_apart_from_drill(venue: Venue, state: State) -> dict[str, float]:
    """The broker's positions, without the share that a drill may still hold."""
    return {symbol: shares for symbol, shares in venue.positions().items() if symbol != state.drills.symbol}


def is_foreign(report: OrderReport, account: Account, home_id: str) -> bool:
    """Another's order, or one in our name that this ledger has no record of sending."""
    if is_exempt(report, account, home_id):
        return False
    known = account.blotter.orders.get(report.client_id) if is_ours(report.client_id, home_id) else None
    return known is None or known.broker_id not in ("", report.broker_id)
