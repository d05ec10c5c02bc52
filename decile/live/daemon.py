"""The tick: do whatever is due, let no failed step stop the others, and say how it went."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import TypeVar

import msgspec

from config.clock import new_york_day
from config.errors import BadInputError, DecileError, LedgerError, RefusedError, ServiceError
from config.files import file_stamp
from config.secrets import WatchedSecrets
from decile.home import Home
from decile.live.alerts import Notifier
from decile.live.archive import archive_if_due
from decile.live.connection import connect, keep_settings, usable_settings
from decile.live.day import LiveDay
from decile.live.drills import finish_drill
from decile.live.failures import Failures
from decile.live.halting import cancel_our_orders, read_state_or_empty
from decile.live.outcome import Outcome
from decile.live.preflight import account_problems
from decile.live.session import LiveSession, open_session
from decile.live.summary import deliver, summarise
from decile.live.sync_schedule import SyncSchedule
from decile.locks import trading_lock
from decile.snapshot.daemon_status import read_daemon_status, write_daemon_status
from decile.snapshot.steps import last_step
from decile.snapshot.taking import check_health
from execution.brokers import SIMULATED
from execution.venue import Venue
from signals.user.interruption import interrupt_models_when
from state.database import REMEDY
from state.journal import Journal
from state.kill_switch import KillSwitch, get_flatten_request, halts_in_force
from state.seal import require_same_spec

T = TypeVar("T")

log = logging.getLogger("decile")

PATIENCE = timedelta(minutes=15)
"""How long a service may fail before anyone is told."""

ARCHIVE_TIME = timedelta(minutes=15)
LOCK_SECONDS = 30
ONCE_ATTEMPTS = 3
ONCE_PAUSE = timedelta(seconds=2)


LEDGER_STEP = "using the ledger"


class Daemon:
    """The unattended process. Apart from its status file, all that it remembers between ticks only saves work."""

    def __init__(
        self,
        home: Home,
        notifier: Notifier,
        stopping: Callable[[], bool] = lambda: False,
        venue: Venue | None = None,
        patience: timedelta = PATIENCE,
    ) -> None:
        self._home, self._notifier, self._stopping, self._venue = home, notifier, stopping, venue
        self._patience, self._data, self._secrets = patience, SyncSchedule(), WatchedSecrets(home.path)
        self._status, self._failures = read_daemon_status(home), Failures()
        self._journal: Journal | None = None
        self._verified: tuple[date, object] | None = None
        self._connection: tuple[object, Venue] | None = None
        self._reconciled_on: date | None = None
        self._logged_step = ""

    def check(self) -> None:
        """Refuse to start what has nothing to watch, and could never trade.

        Once there is an account, a fault in the settings or keys is for the ticks to report, while marks and
        halts go on. A broker that is down may come back, and is no reason either.
        """
        home = self._home
        try:
            state = home.journal().state
        except LedgerError:
            self.tick()  # It halts, cancels our orders, and alerts.
            raise
        if state.account is None:
            require_same_spec(state, home.settings)
        self._note(busy_since=home.clock.now())
        if state.paper is None and usable_settings(home).broker.kind != SIMULATED:
            venue = self._connected(home)
            with suppress(ServiceError, BadInputError):
                if problems := account_problems(venue, state, home.settings, home.load_market()):
                    raise RefusedError(" ".join(problems))

    def tick(self) -> list[Exception]:
        """Do what is due. Returns what went wrong, which is logged, and alerted to if it calls for that."""
        home, self._failures = replace(self._home), Failures()  # A new Home reads the settings again.
        self._note(busy_since=home.clock.now())
        try:
            with self._failures.step(LEDGER_STEP), interrupt_models_when(self._get_stop_reason):
                self._work(home)
        except LedgerError as error:
            self._journal = None
            self._failures.add(LEDGER_STEP, error)
            self._halt_on_damage(error)
        errors = list(self._failures.by_step.values())
        if any(not isinstance(error, ServiceError) for error in errors):
            self._cancel_if_halted(home)
        self._report(home)
        return errors

    def tick_to_the_end(self) -> list[Exception]:
        """For `run --once`, which has no next tick to outlast a service's hiccup."""
        for _ in range(ONCE_ATTEMPTS - 1):
            failures = self.tick()
            if self._stopping() or not any(isinstance(error, ServiceError) for error in failures):
                return failures
            self._home.clock.sleep(ONCE_PAUSE.total_seconds())
        return self.tick()

    def _work(self, home: Home) -> None:
        step = self._failures.step
        with step("reading the settings"):
            keep_settings(home)
        with step("syncing"):  # Outside the trading lock, so that a long sync never keeps `flatten` waiting.
            self._data.sync(home, home.clock.now(), self._until_stopped)
        with ExitStack() as held:
            try:
                held.enter_context(trading_lock(home, LOCK_SECONDS))
            except RefusedError as error:
                raise ServiceError(str(error)) from None  # It will pass, so no one is told at once.
            journal = self._open(home)
            KillSwitch(home.flags, journal).record()
            day = LiveDay(home, journal, self._data, step)
            session = self._day(day)
            self._log_progress(journal)
            KillSwitch(home.flags, journal).record()
        notifier = self._notifier if self._secrets.alert_urls else None
        with step("sending alerts"):
            deliver(journal, notifier)
        day.beside(session)
        with step("summarising"):
            if summarise(home, journal):
                deliver(journal, notifier)
        with step("writing the month's archive"):
            if not (session and session.is_needed_within(ARCHIVE_TIME)):
                archive_if_due(home, journal)
        self._verified = _edition(home)

    def _day(self, day: LiveDay) -> LiveSession | None:
        home, journal, session = day.home, day.journal, None
        day.check_inputs()
        if journal.state.drills.open:
            with day.step("finishing a drill"):
                finish_drill(
                    home,
                    journal,
                    self._connected(home),
                    lambda: not (self._stopping() or KillSwitch(home.flags, journal).halted()),
                )
        if journal.state.paper is None and usable_settings(home).broker.kind == SIMULATED:
            day.simulated()
            return None
        with day.step("reaching the broker"):
            session = open_session(home, journal, self._connected(home), self._stopping)
            # On starting, and as each window opens, so that a split is repaired on its own day.
            due = session.today if session.window else self._reconciled_on or date.min
            if day.on_paper(session, reconcile=due != self._reconciled_on):
                self._reconciled_on = due
            self._note(next_window=session.next_window)
        with day.step("settling orders"):
            if session and (message := session.describe_order_errors()):
                raise ServiceError(message)
        return session

    def _get_stop_reason(self) -> str | None:
        return "the daemon was told to stop" if self._stopping() else None

    def _until_stopped(self, items: Sequence[T], label: str, /) -> Iterator[T]:
        for item in items:
            if self._stopping():
                raise ServiceError("The daemon was told to stop.")
            yield item

    def _log_progress(self, journal: Journal) -> None:
        if (step := last_step(journal.state)) != self._logged_step:
            log.info("%s", step)
            self._logged_step = step

    def _open(self, home: Home) -> Journal:
        """The whole chain is verified each day, and whenever anyone else has written to its file."""
        before, self._journal = self._journal, None
        journal = before if before and self._verified == _edition(home) else home.journal()
        journal.refresh()
        if before and journal.head.seq < before.head.seq:
            raise LedgerError(f"The ledger has lost entries while Decile was running. {REMEDY}")
        self._journal = journal
        return journal

    def _connected(self, home: Home) -> Venue:
        """New keys, as after an account's reset, need no restart."""
        if self._venue:
            return self._venue
        terms = home.secrets, usable_settings(home).broker
        if self._connection is None or self._connection[0] != terms:
            self._connection = terms, connect(home)
        return self._connection[1]

    def _cancel_if_halted(self, home: Home) -> None:
        """With a ledger that can't be written, the session can't cancel its open orders."""
        if home.flags.raised() and (halts := halts_in_force(home.flags, read_state_or_empty(home))):
            keep_flatten_orders = get_flatten_request(halts) is not None
            try:
                cancel_our_orders(home, Outcome(), self._venue, keep_flatten_orders=keep_flatten_orders)
            except (DecileError, OSError) as error:
                log.error("Open orders could not be cancelled. %s", error)

    def _halt_on_damage(self, error: LedgerError) -> None:
        flags, now = self._home.flags, self._home.clock.now()
        if all(halt.trip != "ledger" for halt in flags.read()):
            flags.set(now, "decile", "ledger", str(error))
            body = str(error)
            if get_flatten_request(flags.read()):
                body += " The daemon cannot go on with a flatten. If positions are open, run `decile flatten --yes`."
            if self._notifier.send("Decile: Trading is halted (ledger)", body):
                self._status.alerted[LEDGER_STEP] = new_york_day(now)

    def _report(self, home: Home) -> None:
        now, journal = home.clock.now(), self._journal
        self._status = self._failures.report(self._status, now, self._patience, self._notifier, self._secrets)
        self._note()
        self._notifier.beat(check_health(home, (lambda: journal) if journal else None, self._status).ok)

    def _note(self, **changes: datetime) -> None:
        """Update the status file. On a full disk the daemon still knows its own."""
        self._status = msgspec.structs.replace(self._status, **changes)
        with suppress(OSError):
            write_daemon_status(self._home, self._status)


def _edition(home: Home) -> tuple[date, object]:
    return new_york_day(home.clock.now()), file_stamp(home.ledger_file)
