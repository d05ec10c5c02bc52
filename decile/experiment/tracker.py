"""Replaying one frozen strategy from the cutoff, day by day as the data grows."""

from datetime import date, timedelta

from config.cache import Cache
from config.errors import BadInputError, DecileError, LedgerError, RefusedError
from config.months import Month
from config.progress import Progress, silent
from config.settings import Settings
from config.spec import CUTOFF
from decile.analytics.history import is_forward
from decile.engine.refits import Refits
from decile.engine.replay import Replay
from decile.experiment.choice_history import ChoiceHistory, get_decision_day
from decile.experiment.continuity import require_continuity
from decile.experiment.inputs import record_kinds
from decile.home import Home
from market.arrays import as_date, digest
from market.completeness import Flaw, first_broken_day, first_missing_day
from market.rulebook import WAIT_DAYS
from market.view import Market
from signals.registry import is_users
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.seal import frozen_spec, require_experiment, require_frozen
from strategy.forecaster import Forecaster
from strategy.gate import factors_are_stale
from strategy.refit import failures


class Tracker:
    """The latest experiment of one ledger, on one loaded market. The caller holds that ledger's lock.

    It records nothing from a folder that breaks with the record, or from a day that is not whole.
    """

    def __init__(
        self,
        home: Home,
        journal: Journal,
        market: Market,
        shared: Forecaster | None = None,
        history: ChoiceHistory | None = None,
    ) -> None:
        """A candidate needs its `history`, since choices are recorded in the home's ledger and not in `journal`."""
        self.home, self.journal = home, journal
        self.frozen = require_experiment(journal.state)
        self._history = history or ChoiceHistory.for_experiment(journal.state, self.frozen.experiment)
        self.market = market = self._history.apply_kinds(market, journal.clock.now())
        if market.synthetic != self.frozen.synthetic:
            raise RefusedError(
                "This experiment can't mix synthetic and real data. Use a separate home for each."
            )
        self.stream = ev.replay_stream(self.frozen.experiment)
        self.settings = self._restore_model_timeout(frozen_spec(self.frozen, home.settings))
        if shared is None or shared.market.kinds_digest != market.kinds_digest:
            cache = shared.cache if shared else Cache(home.cache)
            shared = Forecaster(market, self.settings, cache, tolerates=True)
        self.refits = Refits(shared.under(self.settings), journal, self.frozen.experiment)

    def replay(self) -> Replay:
        timeline = self._history.build_timeline(self.settings)
        return Replay(self.journal, self.stream, self.frozen.experiment, self.settings, self.market, timeline)

    def refit_through(self, month: Month, progress: Progress = silent) -> None:
        """Raises unless the folder is sound up to the last close before the month."""
        self.require_continuity()
        if flaw := self._first_flaw(max(self.refits.summaries).first_day, (month - 1).last_day):
            raise BadInputError(flaw.problem)
        with self.journal.batch():
            self._record_kinds()
            self._refit(month, progress)

    def advance(
        self, through: date, progress: Progress = silent, *, wait: bool = True, is_superseded: bool = False
    ) -> Flaw | None:
        """Replay the days that are new. Through a halt, marks and shadow books go on.

        What stops it is raised once the days before it are recorded. With `wait`, it also stops short of a
        holding's split-like move that a record may yet explain, and returns why. With `is_superseded`,
        `decile.toml` may already hold the next experiment's spec.
        """
        account = self.journal.state.replay
        if account and account.closed:
            return None
        self.require_continuity()
        first = _next_day(account)
        stop, obstacle = self._first_obstacle(
            first, min(through, self.market.last_day), is_superseded=is_superseded
        )
        days = self.market.days(first, stop)
        with self.journal.batch():
            self._record_kinds()
            try:
                self._refit(Month.of(days[-1] if days else CUTOFF), progress)
            except DecileError as error:
                if isinstance(error, LedgerError) or not is_users(self.settings.model.name):
                    raise
                stop, obstacle = min(stop, self.refitted_through), error  # It can't be built, or has hung.
            waiting = self._replay(self.replay(), self.refits, first, stop, wait=wait)
        if obstacle and not waiting:
            raise obstacle
        return waiting

    def advance_twin(self, journal: Journal, through: date) -> None:
        """Replay the ungated twin in `journal`, as far as the months are refitted and the days are whole."""
        account = journal.state.accounts.get(ev.UNGATED)
        first, last = _next_day(account), min(through, self.market.last_day, self.refitted_through)
        if first > last or not self.settings.gate.enabled:
            return
        require_continuity(self.refits, account, account.cycle.decided if account else None)
        if flaw := self._first_flaw(first, last):
            last = flaw.day - timedelta(days=1)
        settings = self.settings.changed({"gate.enabled": False})
        timeline = self._history.without_halts().build_timeline(settings)
        with journal.batch():
            replay = Replay(journal, ev.UNGATED, self.frozen.experiment, settings, self.market, timeline)
            self._replay(replay, self.refits.under(settings), first, last, wait=True)

    @property
    def refitted_through(self) -> date:
        return max(self.refits.summaries).last_day

    def require_continuity(self) -> None:
        state = self.journal.state
        replay = state.replay if state.replay and not state.replay.closed else None
        account = state.paper if state.taken_over else replay
        require_continuity(self.refits, replay, account.cycle.decided if account else None)

    @property
    def _is_traded(self) -> bool:
        return self.journal.ledger.path == self.home.ledger_file

    def _record_kinds(self) -> None:
        if self._is_traded:
            record_kinds(self.journal, self.market.securities)

    def _restore_model_timeout(self, settings: Settings) -> Settings:
        """A timeout skips a month, so a lowered `limits.model_seconds` must not reach earlier forward months."""
        if not is_users(settings.model.name):
            return settings
        timeline = self._history.build_timeline(settings)
        first = max(self.journal.state.refits[ev.shadow_stream(self.frozen.experiment)]) + 1
        timeouts = [
            timeline.get_choices(get_decision_day(month)).model_seconds
            for month in first.through(Month.of(self.market.last_day))
            if is_forward(month, ev.source_of(self.stream), self.frozen)
        ]
        return settings.changed({"limits.model_seconds": max([settings.limits.model_seconds, *timeouts])})

    def _first_flaw(self, first: date, last: date) -> Flaw | None:
        missing = first_missing_day(self.market, first, last, self.settings.market.closed_days)
        span = first, missing.day if missing else last
        # Each candidate and twin asks about the same days.
        cache = self.refits.forecaster.cache.during(self.market.stamp)
        (broken,) = cache.get(
            digest("broken", *span), tuple[Flaw | None], lambda: (first_broken_day(self.market, *span),)
        )
        return broken or missing

    def _first_obstacle(
        self, first: date, last: date, *, is_superseded: bool
    ) -> tuple[date, DecileError | None]:
        """The last day that may be recorded, and what stops the next."""
        found: list[tuple[date, DecileError]] = []
        if first <= last and (flaw := self._first_flaw(first, last)):
            found.append((flaw.day, BadInputError(f"{flaw.problem} The record stops before that day.")))
        unfitted, factors = max(self.refits.summaries) + 1, self.market.factors
        try:
            checks_file = self._is_traded and not is_superseded
            require_frozen(self.journal.state, self.home.settings if checks_file else self.settings)
        except RefusedError as refusal:
            undecided = Month.of(first - timedelta(days=1)) + 1
            found.append((undecided.first_day, refusal))
        # Files that have been left behind would also decide the months before they count as stale.
        if factors_are_stale(factors, Month.of(self.market.last_day)):
            short = max(unfitted, factors.last + 3)
            stale = (
                f"The factors end in {factors.last}, and are stale, so {short} waits. Update French's files."
            )
            found.append((short.first_day, BadInputError(stale)))
        day, obstacle = min(found, key=lambda each: each[0], default=(date.max, None))
        return (day - timedelta(days=1), obstacle) if day <= last else (last, None)

    def _fresh_jumps(self, first: date, last: date) -> list[tuple[date, str, str]]:
        """The day, id and detail of each split-like move in the folder's last few days."""
        prices, ids = self.market.prices, self.market.securities.ids
        fresh = (each for each in prices.remarks if each.row >= len(prices.days) - WAIT_DAYS)
        jumps = [
            (as_date(prices.days[r]), ids[c], why) for r, c, kind, why in fresh if kind == "split-like move"
        ]
        return [jump for jump in jumps if first <= jump[0] <= last]

    def _replay(self, replay: Replay, refits: Refits, first: date, last: date, *, wait: bool) -> Flaw | None:
        """Replay from `first` to `last`. With `wait`, stop before a holding's fresh split-like move, and say why."""
        for day, id_, detail in self._fresh_jumps(first, last) if wait else ():
            replay.run(refits, first, day - timedelta(days=1))
            first = max(first, day)
            if (held := replay.account) and id_ in held.portfolio.positions:
                return Flaw(
                    day,
                    f"The replay waits before {day}. {held.symbol(id_)} may have split: {detail}. It goes on "
                    f"once the folder has the split, or {WAIT_DAYS} more trading days, or `confirmed` that day.",
                )
        replay.run(refits, first, last)
        return None

    def _refit(self, month: Month, progress: Progress) -> None:
        """Record the missing refits through `month`. One that raises leaves those before it to be recorded."""
        summaries = self.refits.summaries
        for each in progress((max(summaries) + 1).through(month), "Refitting months"):
            self.refits.record_through(each)
            for name in sorted({*summaries[each].lapsed} - {*summaries[each - 1].lapsed}):
                title = f"The characteristic {name} has stopped arriving"
                body = f"It counts as missing from {each} on. Update the characteristics table."
                self.journal.notice(f"lapsed-{name}-{each}", title, body)
            for why in failures(summaries[each]).values():
                self.journal.notice(
                    f"failed-{each}", f"{each} has no targets", f"Nothing is traded, since {why}."
                )
        self.refits.forecaster.cache.save()


def _next_day(account: Account | None) -> date:
    return account.mark.day + timedelta(days=1) if account and account.mark else CUTOFF
