"""Comparing our books with the broker's. A difference is named, and never adopted in silence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from config.clock import NEW_YORK, new_york_day
from config.errors import ServiceError
from execution import actions
from execution.broker import OrderReport
from execution.executor import Executor
from execution.live import agrees, is_exempt, is_foreign, positions_apart_from_drill
from execution.order_ids import PLAIN_LENGTH, is_ours, name_token, plan_and_token
from execution.venue import BrokerAccount, Venue
from state import events as ev
from state.account import Account

LOOK_BACK = timedelta(days=3)
RECHECK_SECONDS = 15.0


@dataclass(frozen=True)
class Survey:
    """The broker's orders since the last reconciliation."""

    known: list[OrderReport]
    lost: list[OrderReport]
    """In our name but not in this ledger, as after a restore. Oldest first."""
    foreign: list[OrderReport]


def recent_orders(venue: Venue, account: Account) -> list[OrderReport]:
    """Everyone's orders that are open, or were sent since shortly before the last reconciliation."""
    since = account.custody.bound_at
    if reconciled := account.custody.reconciled:
        since = max(since, datetime.combine(reconciled.day - LOOK_BACK, time(), NEW_YORK))
    return list({each.broker_id: each for each in venue.orders(None) + venue.orders(since)}.values())


def survey(orders: Iterable[OrderReport], account: Account, home_id: str) -> Survey:
    """Sort the broker's orders by whose they are."""
    found = Survey([], [], [])
    for report in orders:
        if is_exempt(report, account, home_id):
            continue
        if not is_foreign(report, account, home_id):
            found.known.append(report)
        elif is_ours(report.client_id, home_id) and report.client_id not in account.blotter.orders:
            found.lost.append(report)
        else:
            found.foreign.append(report)
    found.lost.sort(key=lambda report: report.day or date.max)
    return found


def account_difference(account: Account, theirs: BrokerAccount) -> list[ev.ReconciliationBreak]:
    if theirs.id == account.custody.account_id:
        return []
    detail = f"The broker's account is {theirs.id}, and this home is bound to {account.custody.account_id}."
    return [ev.ReconciliationBreak("account", "account", detail, theirs.id)]


def order_differences(foreign_orders: Iterable[OrderReport]) -> list[ev.ReconciliationBreak]:
    return [
        ev.ReconciliationBreak(
            "foreign_order",
            report.symbol,
            f"An order for {report.quantity:+} {report.symbol} ({report.status}) was not sent by this home.",
            report.broker_id,
        )
        for report in foreign_orders
    ]


def quantity_differences(
    account: Account, positions: dict[str, float], today: date
) -> list[ev.ReconciliationBreak]:
    """A name with an order in flight today is left for the next look."""
    ids = {
        account.symbol(id_): id_
        for id_ in (*account.custody.pending_split_shares, *account.portfolio.positions)
    }
    in_flight = {state.order.symbol for state in account.blotter.working.values() if state.day == today}
    differences = []
    for symbol in sorted({*ids, *positions} - in_flight):
        theirs, id_ = positions.get(symbol, 0.0), ids.get(symbol)
        if not (
            agrees(account, id_, positions)
            if id_
            else abs(theirs - account.custody.excluded_shares.get(symbol, 0)) < 1e-6
        ):
            ours = account.portfolio.positions.get(id_, 0) if id_ else 0
            detail = f"The broker has {theirs:,.10g} {symbol}, and our books have {ours:,}."
            differences.append(ev.ReconciliationBreak("quantity", symbol, detail, repr(theirs)))
    return differences


def stuck_orders(account: Account, today: date) -> list[ev.ReconciliationBreak]:
    """Day orders that have outlived their day. They bar their names, and halt nothing."""
    return [
        ev.ReconciliationBreak(
            "stuck_order",
            account.symbol(state.order.id),
            f"Our order for {state.order.quantity:+} {state.order.symbol} of {state.day} has not ended.",
            state.broker_id,
        )
        for state in account.blotter.working.values()
        if state.day < today
    ]


@dataclass(frozen=True)
class Reconciler:
    executor: Executor
    venue: Venue
    lag_seconds: float
    listed_ids: Callable[[], Iterable[str]]
    """The market's ids. Only a lost order in a name with an awkward id needs them."""

    def survey(self) -> Survey:
        account = self.executor.account
        return survey(recent_orders(self.venue, account), account, self.executor.journal.state.home_id)

    def recover(self, lost: list[OrderReport], today: date) -> None:
        """Book orders of ours that this ledger has no record of. Their reference prices are gone."""
        if not lost:
            return
        orders = []
        for report in lost:
            plan, token = plan_and_token(report.client_id)
            day = report.submitted_on or report.day or today
            orders.append(
                ev.Order(
                    report.client_id, plan, day, self._id(token), report.symbol, report.quantity, 0.0, 0.0
                )
            )
        with self.executor.journal.batch():
            self.executor.journal.record(self.executor.stream, ev.Intended(orders))
            self.executor.apply_reports(lost)

    def reconcile(
        self, today: date, recover: Callable[[list[OrderReport]], None]
    ) -> list[ev.ReconciliationBreak]:
        """Record and return the differences. Lost orders go to `recover` first."""
        executor, lag = self.executor, timedelta(seconds=self.lag_seconds)
        if differences := account_difference(executor.account, self.venue.account()):
            return self._record(today, differences, {})
        known = executor.account.custody.breaks
        deadline, since = executor.clock.now() + 3 * lag, dict[str, datetime]()
        while True:
            orders = self.survey()
            executor.apply_reports(orders.known)
            recover(orders.lost)
            positions, now = (
                positions_apart_from_drill(self.venue, executor.journal.state),
                executor.clock.now(),
            )
            if new_york_day(now) != today:
                raise ServiceError("The day changed while the books were being compared with the broker's.")
            self._release_excluded(positions, today)
            self._match_splits(positions, today, {})
            quantities = quantity_differences(executor.account, positions, today)
            # Positions lag fills, so each new difference must last before it counts.
            since = {each.name: since.get(each.name, now) for each in quantities}
            if now >= deadline or all(each in known or now - since[each.name] >= lag for each in quantities):
                return self._record(today, order_differences(orders.foreign) + quantities, self._cash())
            executor.clock.sleep(RECHECK_SECONDS)

    def match_ignored_splits(self, prices: Mapping[str, float], today: date) -> None:
        """Only just before trading, at fresh `prices`. Until then our books carry the true exposure."""
        self._match_splits(self.venue.positions(), today, prices)

    def _match_splits(self, positions: dict[str, float], today: date, prices: Mapping[str, float]) -> None:
        """Take the broker's quantity where it ignored a split, or followed it with other rounding."""
        account, events = self.executor.account, list[ev.Event]()
        busy = {state.order.id for state in account.blotter.working.values()}
        for id_ in (id_ for id_ in account.custody.pending_split_shares if id_ not in busy):
            symbol, ours = account.symbol(id_), account.portfolio.positions.get(id_, 0)
            theirs = positions.get(symbol, 0.0) - account.custody.excluded_shares.get(symbol, 0.0)
            ignored, awaits_repair = theirs == account.at_broker(id_), id_ in account.custody.repairs
            if (id_ in prices or not awaits_repair) if ignored else abs(theirs - ours) <= 1:
                price = prices.get(id_, account.portfolio.prices[id_])
                events.append(ev.Adjusted(today, [actions.exchange("match", id_, int(theirs) - ours, price)]))
                if theirs != int(theirs):
                    events.append(
                        ev.SetAside(today, symbol, positions[symbol] - int(theirs), "A split's fraction.")
                    )
        self.executor.journal.record(self.executor.stream, *events)

    def _release_excluded(self, positions: dict[str, float], today: date) -> None:
        """Once the shares that were set aside have left the broker, their ticker can be traded again."""
        account = self.executor.account
        ours = {account.symbol(id_): quantity for id_, quantity in account.portfolio.positions.items()}
        gone = [
            symbol
            for symbol in account.custody.excluded_shares
            if positions.get(symbol, 0) == ours.get(symbol, 0)
        ]
        events = [ev.SetAside(today, symbol, 0, "Gone from the broker.") for symbol in gone]
        self.executor.journal.record(self.executor.stream, *events)

    def _cash(self) -> dict[str, float]:
        account = self.executor.account
        activities = self.venue.cash_activities(account.opened.day)
        items = {f"ours only: {kind}": -amount for kind, amount in account.portfolio.off_broker.items()}
        for kind, amount in activities.items():
            items[f"broker only: {kind}"] = amount - account.opened.broker_activities.get(kind, 0.0)
        items["broker only: drills"] = self.executor.journal.state.drills.cash_since(account.custody.bound_at)
        items["unexplained"] = self.venue.account().cash - account.portfolio.cash - sum(items.values())
        return {cause: round(amount, 2) for cause, amount in items.items() if round(amount, 2)}

    def _record(
        self, today: date, differences: list[ev.ReconciliationBreak], cash: dict[str, float]
    ) -> list[ev.ReconciliationBreak]:
        reconciled = ev.Reconciled(today, differences, cash)
        is_changed = reconciled != self.executor.account.custody.reconciled
        if is_changed or self.executor.journal.state.needs_order_recovery:
            self.executor.journal.record(self.executor.stream, reconciled)
        return differences

    def _id(self, token: str) -> str:
        if len(token) <= PLAIN_LENGTH:
            return token
        known = next((id_ for id_ in self.executor.account.tickers.current if name_token(id_) == token), None)
        return known or next((id_ for id_ in self.listed_ids() if name_token(id_) == token), token)
