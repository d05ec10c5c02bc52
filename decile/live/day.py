"""A live day. Every tick goes through it, and what is due follows from the ledger, the clock and the data."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, timedelta

from config.clock import new_york_day
from config.errors import BadInputError, RefusedError
from config.months import Month
from config.spec import METHOD_VERSION
from decile.experiment.candidates import get_tracking_limits, track_beside
from decile.experiment.inputs import record_overrides, record_settings
from decile.experiment.restricted import record_restricted
from decile.experiment.tracker import Tracker
from decile.home import Home
from decile.live.backups import back_up
from decile.live.handover import take_over
from decile.live.session import LiveSession
from decile.live.sync_schedule import SyncSchedule
from decile.locks import interrupt_models_on_halt
from decile.snapshot.data_age import STALE_DAYS
from decile.snapshot.taking import require_broker
from execution.calendar import WINDOW_OPENS, TradingDay
from market.calendar import trading_days
from signals.user.interruption import interrupt_models_when
from state import events as ev
from state.journal import Journal
from state.kill_switch import KillSwitch
from state.seal import frozen_spec, require_same_spec, upgrade_due


@dataclass(frozen=True)
class LiveDay:
    """One tick's work on a home. A failure inside one `step` is noted, and the next step still runs."""

    home: Home
    journal: Journal
    data: SyncSchedule
    step: Callable[[str], AbstractContextManager[None]]

    def check_inputs(self) -> None:
        """Record each change of the inputs outside the spec, and report what would stop the next decision."""
        state = self.journal.state
        if waiting := upgrade_due(state):
            self.journal.notice(
                f"upgrade-{len(state.experiments)}-{METHOD_VERSION}", "Decisions wait", waiting
            )
        with self.step("reading overrides.toml"):
            record_overrides(self.home, self.journal)
        with self.step("reading restricted.csv"):
            record_restricted(self.home, self.journal)
        with self.step("checking the spec"):
            record_settings(self.home, self.journal)
            require_broker(state, self.home.settings)
            require_same_spec(state, self.home.settings)

    def on_paper(self, session: LiveSession, *, reconcile: bool) -> bool:
        """Keep the books, go on with a flatten, refit, and trade. Returns whether the books were kept."""
        kept = refitted = False
        if self.journal.state.paper:
            with self.step("keeping the books"):
                session.keep_books(reconcile=reconcile)
                kept = True
            if session.flattening:
                with self.step("flattening"):
                    session.flatten()
        with self.step("refitting"):
            self._replay(min(session.today, (session.next_month - 1).last_day))
            refitted = self._refit(session)
        with self.step("trading"):
            if today := session.window:
                self._trade(session, today, deciding=refitted and session.decision_is_due(today))
        return kept

    def simulated(self) -> None:
        """Replay whatever days the data has gained."""
        with self.step("replaying"):
            self._replay(date.max)
            today, prices = new_york_day(self.journal.clock.now()), self.data.coverage(self.home).prices
            if (today - prices).days > STALE_DAYS:
                body = f"The prices end on {prices}. The replay can go no further until they are updated."
                self.journal.notice(f"stale-{Month.of(today)}", "The market data is stale", body)

    def beside(self, session: LiveSession | None) -> None:
        """Track the twin and the candidates, unless the paper account is about to need the daemon."""
        state = self.journal.state
        candidates = get_tracking_limits(state)
        if state.frozen is None or not (candidates or frozen_spec(state.frozen).gate.enabled):
            return
        with self.step("tracking the candidates"):
            longest = timedelta(seconds=self.home.settings.limits.model_seconds) * len(candidates)
            if session and session.is_needed_within(longest):
                return
            through = min(self.data.coverage(self.home).prices, session.today if session else date.max)
            refitted = max(state.refits[ev.shadow_stream(state.frozen.experiment)])
            inputs = (
                through,
                refitted,
                state.frozen.experiment,
                candidates,
                state.method_version,
            )
            with (
                interrupt_models_on_halt(self.home),
                interrupt_models_when(lambda: _get_urgent_work(session)),
            ):
                self.data.attempt(
                    "beside", self.home, (*inputs, self.home.settings), lambda: self._beside(through)
                )

    def _beside(self, through: date) -> None:
        if problems := track_beside(self.home, self._tracker(), through):
            raise BadInputError(" ".join(f"{name}: {error}" for name, error in problems.items()))

    def _tracker(self) -> Tracker:
        return Tracker(self.home, self.journal, self.home.load_market())

    def _replay(self, limit: date) -> None:
        """Advance the replay. Until the handover it is the account, so a halt stops its trading from that day.

        While it is halted, prices that end before the month of the freeze wait for a resume, as under `decile track`.
        """
        state = self.journal.state
        replay, halted = (
            state.replay,
            state.paper is None and KillSwitch(self.home.flags, self.journal).halted(),
        )
        marked = replay.mark.day if replay and replay.mark else None
        if (replay and replay.closed) or (halted and not replay):
            return
        through = min(self.data.coverage(self.home).prices, limit)
        if halted and state.frozen and Month.of(through) < Month.of(state.frozen.day):
            return
        if marked and not (marked < through and trading_days(marked + timedelta(days=1), through)):
            return
        inputs = (through, halted, state.method_version, len(state.experiments), self.home.settings)
        try:
            self.data.attempt("replay", self.home, inputs, lambda: self._advance(through))
        except RefusedError:
            if not upgrade_due(state):
                raise

    def _advance(self, through: date) -> None:
        if waiting := self._tracker().advance(through):
            self.journal.notice(f"waiting-{waiting.day}", "The replay waits for a record", waiting.problem)

    def _refit(self, session: LiveSession) -> bool:
        """Keep the shadow books going, halted or not. Returns whether the month's refit is ready."""
        state, month = self.journal.state, Month.of(session.today)
        frozen = require_same_spec(state, self.home.settings)
        if upgrade_due(state):
            return False
        if month in state.refits[ev.shadow_stream(frozen.experiment)]:
            return True
        if session.clock.now() < session.calendar.rebalance_sessions(month)[0].close - WINDOW_OPENS:
            return False
        previous_close = session.calendar.before(month.first_day)[-1].day
        if staleness := self.data.coverage(self.home).staleness(month, previous_close):
            body = f"{staleness} Update the market folder."
            self.journal.notice(f"stale-{month}", "The market data is stale", body)
            return False
        inputs = (month, frozen.experiment, self.home.settings)
        self.data.attempt("refit", self.home, inputs, lambda: self._tracker().refit_through(month))
        return True

    def _trade(self, session: LiveSession, today: TradingDay, *, deciding: bool) -> None:
        require_broker(self.journal.state, self.home.settings)  # Nothing is traded on broken settings.
        tracker = self._tracker() if deciding else None
        if tracker:
            tracker.require_continuity()
            if not self.journal.state.taken_over:
                take_over(self.home, session, tracker, today)
        if self.journal.state.paper:
            before = session.account.cycle.finished
            session.trade(today, tracker.refits if tracker else None)
            finished = session.account.cycle.finished
            if finished and finished != before and finished.purpose == "rebalance":
                back_up(self.home, self.journal)


def _get_urgent_work(session: LiveSession | None) -> str | None:
    """A candidate that catches up on many months can run into the trading window, or into the next day."""
    if session and (session.is_needed_within(timedelta()) or session.is_outdated):
        return "the paper account needs the daemon"
    return None
