"""One tick's access to the paper account: the engine, wired to the broker and its calendar."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from config.clock import NEW_YORK, Clock, new_york_day
from config.errors import BadInputError, ServiceError
from config.months import Month
from config.settings import Settings
from decile.engine.handlers import Engine, Strategy
from decile.home import Home
from decile.live.bookkeeper import Bookkeeper
from decile.live.connection import usable_settings
from execution.calendar import FLATTEN_UNTIL, WINDOW_OPENS, Calendar, TradingDay
from execution.cancellation import format_order_errors
from execution.executor import Executor
from execution.flatten_alerts import queue_flatten_alert
from execution.live import LiveBroker
from execution.reconciliation import Reconciler, stuck_orders
from execution.supervisor import LiveSupervisor
from execution.venue import Venue
from market.sources.overrides import Override, parse_overrides
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.kill_switch import KillSwitch
from state.seal import frozen_spec, require_experiment


@dataclass(frozen=True)
class LiveSession:
    """One tick's access to the paper account. The caller holds the trading lock."""

    journal: Journal
    venue: Venue
    clock: Clock
    today: date
    calendar: Calendar
    settings: Settings
    switch: KillSwitch
    broker: LiveBroker
    executor: Executor
    engine: Engine
    bookkeeper: Bookkeeper
    stopping: Callable[[], bool]

    @property
    def account(self) -> Account:
        return self.executor.account

    @property
    def is_outdated(self) -> bool:
        """Whether the day has changed since it opened, as when the machine slept. The next tick catches up."""
        return new_york_day(self.clock.now()) != self.today

    @property
    def window(self) -> TradingDay | None:
        session = self.calendar.window(self.clock.now())
        return self.calendar.trading_day(session.day) if session and not self.is_outdated else None

    @property
    def next_window(self) -> datetime:
        """When the window opens in which the next month can be rebalanced on paper."""
        now = min(self.clock.now(), datetime.combine(self.today, time.max, NEW_YORK))
        return self.calendar.next_rebalance(now, self.journal.state.last_month_taken).close - WINDOW_OPENS

    @property
    def next_month(self) -> Month:
        return Month.of(new_york_day(self.next_window))

    @property
    def flattening(self) -> bool:
        return self.account.is_flattening

    def is_needed_within(self, span: timedelta) -> bool:
        """Whether a flatten is under way, or today's window is open or opens within `span`."""
        session, now = self.calendar.on(self.today), self.clock.now()
        if self.journal.state.paper and self.flattening:
            return True
        return session is not None and session.close - WINDOW_OPENS - span <= now < session.close

    def decision_is_due(self, today: TradingDay) -> bool:
        """Whether this window should decide the month, on the account as it is or after a handover."""
        if self.next_month != today.month:
            return False
        return (
            self.engine.decision_is_due(today) if self.journal.state.taken_over else not self.switch.halted()
        )

    def keep_books(self, *, reconcile: bool) -> None:
        """Settle the orders, mark each session that has closed, and compare with the broker."""
        self.settle_orders()
        if self.bookkeeper.unmarked() or reconcile or self.account.custody.reconciled is None:
            self.compare()

    def compare(self) -> list[ev.ReconciliationBreak]:
        self.bookkeeper.catch_up()
        return self.bookkeeper.reconcile()

    def trade(self, today: TradingDay, strategy: Strategy | None) -> None:
        """Trade in the day's window, if the books agree with the broker's. With `strategy`, decide first."""
        if self.switch.halted() or not (strategy or self.engine.has_work(today)):
            return
        breaks = self.compare()
        if breaks or self.switch.halted() or self.is_outdated:
            return
        if strategy:
            self.engine.on_decision(today, strategy)
        head = self.journal.head
        self._match_splits({})
        self.engine.on_window(today)
        self._after_trading(traded=self.journal.head != head)

    def start_flatten(self, plan_id: str, reason: str) -> None:
        """Replace the plan with a flatten, and work it. With the market closed, it is only reconciled."""
        self.engine.start_closing(self.today, "flatten", plan_id, reason)
        self.settle_orders()
        if self.switch.allows_flatten():
            self._work_flatten()
        self.end_stopped_flatten()

    def flatten(self) -> None:
        """Go on with the flatten plan, at any time of the session. It needs the trading API alone."""
        if self._may_flatten():
            self._work_flatten()
        self.end_stopped_flatten()

    def end_stopped_flatten(self) -> None:
        """Finish a flatten plan that a person has stopped. Call `settle_orders` first, to cancel its orders."""
        if self.flattening and not self.switch.allows_flatten():
            with self.journal.batch():
                self.executor.finish(self.today, cancelled=True)
                queue_flatten_alert(self.journal, self.account)

    def is_open_for_flatten(self) -> bool:
        session = self.calendar.open_at(self.clock.now(), FLATTEN_UNTIL)
        return session is not None and session.day == self.today

    def describe_order_errors(self) -> str:
        """Name the working orders whose last cancel or look-up failed. Empty if there are none."""
        if self.journal.state.paper is None:
            return ""
        symbols = {client_id: state.order.symbol for client_id, state in self.account.blotter.working.items()}
        messages = []
        for action, errors in (("cancel", self.broker.cancel_errors), ("look up", self.broker.lookup_errors)):
            if current_errors := {
                client_id: errors[client_id] for client_id in symbols if client_id in errors
            }:
                messages.append(format_order_errors(action, current_errors, symbols))
        return " ".join(messages)

    def overstated(self) -> list[str]:
        """Holdings of which the broker had less than our books. Closing them would open the other side."""
        account, held = self.account, self.account.portfolio.positions
        differences = account.custody.breaks
        theirs = {each.name: float(each.broker_value) for each in differences if each.kind == "quantity"}
        return [id_ for id_ in held if theirs.get(account.symbol(id_), held[id_]) / held[id_] < 1]

    def settle_orders(self) -> None:
        """Leave only the orders that may go on working. The rest are cancelled, and seen to end."""
        if not self.account.blotter.working or not self.bookkeeper.is_our_account():
            return
        plan = self.account.plan
        allowed = self._may_flatten() if self.flattening else self.engine.supervisor.may_send()
        obsolete_ids = {
            client_id
            for client_id, state in self.account.blotter.working.items()
            if not (allowed and plan and state.order.plan == plan.id and state.order.day == self.today)
        }
        if self.stopping() or not obsolete_ids:
            self.executor.poll()
            return
        timeout = timedelta(seconds=2 * self.settings.broker.lag_seconds)
        self.executor.cancel_orders(obsolete_ids, timeout, lambda: not self.stopping())
        if stuck := stuck_orders(self.account, self.today):
            body = " ".join(each.detail for each in stuck[:10]) + " `decile accept NAME` gives one up."
            self.journal.notice(f"stuck-{stuck[0].name}-{self.today:%Y-%m}", "Orders will not end", body)

    def _work_flatten(self) -> None:
        working_ids = set(self.account.blotter.working)
        is_caught_up = False
        with suppress(ServiceError):
            self.bookkeeper.catch_up()
            is_caught_up = True
        differences = self.bookkeeper.reconcile(is_caught_up=is_caught_up)
        if any(difference.kind == "account" for difference in differences):
            return
        if self.account.blotter.working.keys() - working_ids:  # Recovered from the broker, and still open.
            self.settle_orders()
        plan = self.account.plan
        assert plan is not None
        planned = self.engine.planner.close_all(plan.id, "flatten", self.today, "")
        if planned.targets.keys() - plan.targets.keys():  # Recovered since the plan was made.
            self.engine.record(planned)
        if not (planned.targets or self.account.custody.pending_split_shares):
            self.executor.finish(self.today)
        if self._may_flatten():
            self._match_splits(self.account.portfolio.prices)
        # One order that won't fill must not hold the lock, and so alerts and reviewers, for a whole session.
        timeout_seconds = 2 * self.settings.broker.lag_seconds
        self.executor.work(self.today, self._may_flatten, self.overstated(), timeout_seconds)
        self._after_trading(traded=True, is_caught_up=is_caught_up)

    def _match_splits(self, last_resort: Mapping[str, float]) -> None:
        if symbols := {id_: self.account.symbol(id_) for id_ in self.account.custody.pending_split_shares}:
            prices = dict(last_resort)
            with suppress(ServiceError):
                prices |= self.engine.broker.prices(symbols)
            self.bookkeeper.reconciler.match_ignored_splits(prices, self.today)

    def _after_trading(self, *, traded: bool, is_caught_up: bool = True) -> None:
        self.switch.record()
        self.settle_orders()
        if traded and not (self.stopping() or self.is_outdated):
            self.bookkeeper.reconcile(is_caught_up=is_caught_up)

    def _may_flatten(self) -> bool:
        return self.is_open_for_flatten() and not self.stopping() and self.switch.allows_flatten()


def open_session(
    home: Home, journal: Journal, venue: Venue, stopping: Callable[[], bool] = lambda: False
) -> LiveSession:
    """Ask the broker for its time and calendar, and wire the engine to it. `journal` goes by that time after."""
    frozen, paper = require_experiment(journal.state), journal.state.paper
    journal.clock = clock = venue.synchronize_clock()
    today = new_york_day(clock.now())
    since = (paper.mark or paper.opened).day if paper else today
    calendar = Calendar.fetch(venue, min(since, today), today)
    settings, switch = frozen_spec(frozen, usable_settings(home)), KillSwitch(home.flags, journal)
    broker = LiveBroker(venue, journal, calendar, settings)
    executor = Executor(journal, ev.PAPER, broker, clock, f"{journal.state.home_id}-{frozen.experiment}")
    supervisor = LiveSupervisor(switch, broker, stopping, today)
    engine = Engine(
        journal, ev.PAPER, broker, executor, supervisor, frozen.experiment, settings, settings.halts
    )
    reconciler = Reconciler(
        executor, venue, settings.broker.lag_seconds, lambda: home.load_market().securities.ids
    )
    bookkeeper = Bookkeeper(engine, reconciler, venue, clock, today, calendar, _overrides(journal))
    return LiveSession(
        journal,
        venue,
        clock,
        today,
        calendar,
        settings,
        switch,
        broker,
        executor,
        engine,
        bookkeeper,
        stopping,
    )


def _overrides(journal: Journal) -> dict[str, Override]:
    """As last recorded, so that a slip in the file undoes no correction."""
    with suppress(BadInputError):
        return parse_overrides(journal.state.overrides)
    return {}
