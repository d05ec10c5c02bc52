"""Keeping the paper account's books up to date: actions, marks and reconciliation, however long we were away."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from config.clock import Clock
from config.errors import ServiceError
from config.formats import dollars
from decile.engine.handlers import Closing, Engine
from execution.action_feed import MISDATED_BY, ActionFeed, fetch_actions
from execution.broker import OrderReport
from execution.calendar import Calendar
from execution.corporate import Ending, relist
from execution.paper_actions import Holding, renamed, watched
from execution.paper_endings import ListingStatus
from execution.reconciliation import Reconciler, account_difference
from execution.venue import Session, Venue, current_prices
from market.prices import SILENT_DAYS
from market.rulebook import WAIT_DAYS, CorporateAction, Ruling
from market.sources.overrides import Override
from state import events as ev
from state.entitlements import LATE_RECORDS

WAIT_FOR_CLOSES = timedelta(hours=12)
MIN_BOOKED_TO_JUDGE = 5
MIN_CLOSE_SAMPLE_SIZE = 5


@dataclass(frozen=True)
class Bookkeeper:
    engine: Engine
    reconciler: Reconciler
    venue: Venue
    clock: Clock
    today: date
    calendar: Calendar
    overrides: Mapping[str, Override]

    def is_our_account(self) -> bool:
        """Whether the keys still open the account that this home bound to. Another knows none of our orders."""
        return not account_difference(self.engine.account, self.venue.account())

    def unmarked(self) -> list[Session]:
        account = self.engine.account
        since = account.mark.day + timedelta(days=1) if account.mark else account.opened.day
        return [each for each in self.calendar.closed(since, self.clock.now()) if each.day <= self.today]

    def catch_up(self) -> ActionFeed:
        """Mark each unmarked session in turn, and book today's actions, before the books are compared or traded.

        Orders that this ledger lost are put back on their own days. Returns what was known.
        """
        sessions, is_ours = self.unmarked(), self.is_our_account()
        lost = self.reconciler.survey().lost if sessions and is_ours else []
        first = (sessions[0].day if sessions else self.today) - LATE_RECORDS
        actions = self._actions(first, lost)
        feed = self._feed(actions, first, lost)
        if is_ours:
            self._note_followed_splits(feed)
        for session in sessions:
            self._require_closes(session, feed)
            with self.engine.journal.batch():
                due = [report for report in lost if (report.day or self.today) <= session.day]
                self._recover(due)
                self._rename(actions)
                lost = lost[len(due) :]
                self._close(feed.through(session.day))
        self.book(feed)
        return feed

    def book(self, feed: ActionFeed) -> dict[str, list[Ruling]]:
        """Bring every recent holding in line with the rulebook. Returns the rulings, by id."""
        rulings, sessions = {}, self._get_closed_sessions(feed.last)
        with self.engine.journal.batch():
            for id_ in watched(self.engine.account).values():
                status = self._get_status(id_, feed, sessions)
                if status.is_closure_void():
                    self._restore(status)
                rulings[id_] = status.holding.rulings()
                self.engine.on_actions(id_, rulings[id_])
                if ending := status.find_ending():
                    self._end(ending)
        return rulings

    def holding(self, id_: str, feed: ActionFeed) -> Holding:
        return Holding(self.engine.account, id_, feed, self.overrides)

    def reconcile(self, *, is_caught_up: bool = True) -> list[ev.ReconciliationBreak]:
        """Record the differences from the broker, and halt for each kind.

        Unless `is_caught_up`, a split or a new ticker may explain a quantity, so that waits for the next comparison.
        """
        differences = self.reconciler.reconcile(self.today, self._recover)
        for kind in dict.fromkeys(difference.kind for difference in differences):
            if kind == "quantity" and not is_caught_up:
                continue
            details = [difference.detail for difference in differences if difference.kind == kind]
            more = f" And {len(details) - 5} more." if len(details) > 5 else ""
            self.engine.supervisor.trigger(self.today, kind, " ".join(details[:5]) + more)
        return differences

    def _recover(self, lost: list[OrderReport]) -> None:
        if not lost:
            return
        supervisor = self.engine.supervisor
        reason = f"The broker has {len(lost)} order(s) in this home's name that its ledger did not send."
        if supervisor.halted():
            supervisor.alert(
                f"recovered-{lost[0].broker_id}", "Orders were recovered", f"{reason} They are booked."
            )
        else:
            supervisor.trigger(self.today, "lost_orders", f"{reason} Is a copy of the home running?")
        self.reconciler.recover(lost, self.today)

    def _actions(self, first: date, lost: list[OrderReport]) -> list[CorporateAction]:
        """Ticker changes are booked at once."""
        account = self.engine.account
        symbols = {*watched(account), *account.tickers.former, *(each.symbol for each in lost)}
        actions = fetch_actions(self.venue, symbols, first, self.today)
        booked = sum(max(days) >= first for days in account.entitlements.booked.values())
        if not actions and booked >= MIN_BOOKED_TO_JUDGE:
            raise ServiceError(
                f"The broker lists no corporate action, though {booked} holdings lately had one."
            )
        self._rename(actions)
        return actions

    def _rename(self, actions: list[CorporateAction]) -> None:
        """One at a time, since a ticker can change twice."""
        for action in actions:
            if action.kind == "rename":
                self.engine.record(*renamed(self.engine.account, action, self.today))

    def _feed(self, actions: list[CorporateAction], first: date, lost: list[OrderReport]) -> ActionFeed:
        """During a session, the latest prices are the witnesses of its records."""
        account, today = self.engine.account, self.today
        symbols = {*watched(account), *(report.symbol for report in lost)}
        feed = ActionFeed.fetch(self.venue, symbols, actions, first, today)
        session, recent = self.calendar.on(today), today - MISDATED_BY
        if session is None or not session.open <= self.clock.now():
            return feed
        if self.calendar.closed(today, self.clock.now()):
            return feed
        handed_out = {action.other_symbol for action in actions if action.day >= recent} - {""}
        return feed.with_prices(
            current_prices(self.venue, symbols | handed_out, session.open) if symbols else {}
        )

    def _note_followed_splits(self, feed: ActionFeed) -> None:
        account, positions = self.engine.account, self.venue.positions()
        busy = {state.order.id for state in account.blotter.working.values()}
        for id_ in [id_ for id_ in account.portfolio.positions if id_ not in busy]:
            if shown := self.holding(id_, feed).split_by_broker(positions):
                self.engine.record(shown)

    def _close(self, feed: ActionFeed) -> None:
        engine, account, day = self.engine, self.engine.account, feed.last
        split_like = []
        for id_, rulings in self.book(feed).items():
            self._alert_to_doubts(id_, rulings)
            split_like += [id_ for each in rulings if (each.day, each.finding) == (day, "split-like move")]
        closes = {
            id_: close for symbol, id_ in watched(account).items() if (close := feed.close(symbol, day))
        }
        sessions = self._get_closed_sessions(day)
        statuses = {id_: self._get_status(id_, feed, sessions) for id_ in account.portfolio.positions}
        silent = {
            id_: status.compute_carrying_price() for id_, status in statuses.items() if status.is_silent
        }
        closing = Closing(closes, sessions[-WAIT_DAYS:], split_like, silent)
        engine.on_close(self.calendar.trading_day(day), closing)

    def _get_closed_sessions(self, day: date) -> list[date]:
        """The recent sessions through `day` that have closed."""
        sessions = [*self.calendar.before(day), *self.calendar.closed(day, self.clock.now())]
        return [session.day for session in sessions if session.day <= day]

    def _get_status(self, id_: str, feed: ActionFeed, closed_sessions: list[date]) -> ListingStatus:
        holding = self.holding(id_, feed)
        has_traded = any(
            feed.close(holding.symbol, day) for day in (feed.last, *closed_sessions[-SILENT_DAYS:])
        )
        return ListingStatus(holding, self.venue, is_silent=not has_traded)

    def _restore(self, status: ListingStatus) -> None:
        """Reverse a closure that has proved wrong."""
        account, id_, symbol = self.engine.account, status.holding.id, status.holding.symbol
        closure = account.entitlements.closures[id_]
        cause = "The record of its ending is withdrawn" if status.is_silent else "It has traded since"
        summary = f"{symbol} was closed on {closure.day} at {dollars(closure.price, 2)} a share. {cause}"
        if status.is_restorable():
            self.engine.record(*relist(account, id_))
            title = f"The position in {symbol} is restored"
            body = f"{summary}, so {closure.shares:,} shares are back in our books, with their move."
        elif closure.kind == "merger":
            title = f"The merger of {symbol} is in doubt"
            body = (
                f"{summary}, but the broker no longer holds the shares, so the price stands. To correct it: "
                f"`decile accept {symbol} --price P`."
            )
        else:
            return
        self.engine.supervisor.alert(f"void-{id_}-{closure.day}", title, body)

    def _end(self, ending: Ending) -> None:
        self.engine.end(ending)
        closure = self.engine.account.entitlements.closures.get(ending.id)
        # A stock merger has no price until the acquirer's close.
        is_priced_later = ending.day == self.today and self.today not in self._get_closed_sessions(self.today)
        if (
            not (closure and closure.kind == "merger" and ending.value and ending.value.doubt)
            or is_priced_later
        ):
            return
        symbol, disputed_value = self.engine.account.symbol(ending.id), ending.value.disputed_value
        problem = "Its terms have no price, so it is closed at its last close"
        if disputed_value is not None:
            problem = (
                f"Its terms give {dollars(disputed_value, 2)} a share, which its last trade does not confirm. It "
                "is closed at the value that is worse for this account"
            )
        body = (
            f"{symbol} ended in a merger on {ending.day}. {problem}, {dollars(closure.price, 2)}. To settle that: "
            f"`decile accept {symbol} --price P`."
        )
        # The key includes the price, so that a closure that is booked again at another price is alerted again.
        alert_key = f"merger-{ending.id}-{ending.day}-{closure.price:.2f}"
        self.engine.supervisor.alert(alert_key, "A merger can't be valued", body)

    def _alert_to_doubts(self, id_: str, rulings: list[Ruling]) -> None:
        account, symbol = self.engine.account, self.engine.account.symbol(id_)
        for each in rulings:
            if each.finding in ("dropped record", "unvalued distribution") and account.held_before(
                id_, each.day
            ):
                body = (
                    f"On {each.day}, {each.detail}. To correct that: `decile accept {symbol} --on {each.day}` with "
                    "--split or --dividend."
                )
                title = f"A corporate action of {symbol} is in doubt"
                self.engine.supervisor.alert(f"doubt-{id_}-{each.day}", title, body)

    def _require_closes(self, session: Session, feed: ActionFeed) -> None:
        """A mark is never redone, so wait for a day's bars rather than carry most of the book at old prices."""
        account = self.engine.account
        held = [account.symbol(id_) for id_ in account.portfolio.positions.keys() - account.unpriced()]
        priced = sum(feed.close(symbol, session.day) is not None for symbol in held)
        if 2 * priced >= len(held) or self.clock.now() >= session.close + WAIT_FOR_CLOSES:
            return
        # A flatten leaves only the stocks that don't trade, so the former holdings show whether the bars are out.
        if len(held) < MIN_CLOSE_SAMPLE_SIZE:
            symbols = watched(account)
            if 2 * sum(feed.close(symbol, session.day) is not None for symbol in symbols) > len(symbols):
                return
        raise ServiceError(f"Only {priced} of {len(held)} holdings have a close for {session.day} so far.")
