"""Strategies that are tracked beside the traded one. Each has a ledger of its own, so none can harm the record."""

import re
from contextlib import AbstractContextManager
from datetime import date, timedelta
from pathlib import Path

from config.clock import new_york_day
from config.errors import BadInputError, DecileError, LedgerError, ModelInterruptedError, RefusedError
from config.file import write_spec
from config.months import Month
from config.progress import Progress, silent
from config.scratch import create_scratch_directory
from config.settings import Settings
from decile.analytics.strategies import TRADED, candidate_file, describe_read_error, read_candidate, twin_file
from decile.experiment.choice_history import ChoiceHistory, get_last_day_before
from decile.experiment.freeze import finish_replay, record_experiment
from decile.experiment.inputs import record_inputs, record_kinds
from decile.experiment.tracker import Tracker
from decile.experiment.upgrade import record_upgrade
from decile.home import Home
from decile.locks import hold, trading_lock
from decile.seams import resolve
from market.calendar import trading_days
from state import events as ev
from state.fold import State
from state.journal import Journal
from state.ledger import Ledger
from state.seal import count_spec, frozen_spec, require_experiment, upgrade_due

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
TWIN = "the ungated twin"


def strategies_lock(home: Home, wait_seconds: float = 10) -> AbstractContextManager[None]:
    """Held by whoever writes a candidate's or a twin's ledger. Trading never waits for it."""
    return hold(
        home, "strategies", "Another process is tracking the candidates. Try again soon.", wait_seconds
    )


def freeze_candidate(
    home: Home, name: str, settings: Settings, reason: str, progress: Progress = silent
) -> ev.Frozen:
    """Freeze a spec beside the traded one. From here on it counts in the correction for multiple testing."""
    if not NAME.fullmatch(name) or name == TRADED:
        raise BadInputError(
            f"{name!r} can't name a candidate. Use up to 40 lower-case letters, digits, - and _."
        )
    if settings.market != home.settings.market:
        raise BadInputError(
            "Candidates are tracked on the home's own market. Change [market] in decile.toml."
        )
    with strategies_lock(home):
        journal = home.journal()
        require_experiment(journal.state)
        if name in journal.state.candidates:
            raise RefusedError(
                f"This home has had a candidate {name}, and keeps its record. Choose another name."
            )
        with create_scratch_directory(home.path, ".candidate-") as scratch:
            own = Journal(scratch / "candidate.db", home.clock)
            frozen = record_experiment(home, own, settings, reason, progress)
            home.strategies.mkdir(exist_ok=True)
            Ledger(candidate_file(home, name)).adopt(own.ledger.path, own.head)
        with journal.batch():
            count_spec(journal, settings)
            record_inputs(home, journal)
            record_kinds(journal, home.load_market().securities)
            journal.record(
                ev.HOME, ev.CandidateFrozen(name, frozen.day, frozen.spec_hash, frozen.spec, frozen.reason)
            )
    return frozen


def retire(home: Home, name: str, by: str, reason: str) -> None:
    """Stop tracking a candidate from today. Its record stays."""
    journal = home.journal()
    _require_tracked(journal, name, reason)
    journal.record(ev.HOME, ev.Retired(name, new_york_day(home.clock.now()), by, home.redact(reason)))


def promote(home: Home, name: str, by: str, reason: str, progress: Progress = silent) -> ev.Frozen:
    """Make a candidate's spec the next experiment, and write it to `decile.toml`. Both records stay."""
    with trading_lock(home, wait_seconds=10):
        journal = home.journal()
        candidate = _require_tracked(journal, name, reason)
        settings = resolve(frozen_spec(candidate, home.settings), home.path)
        record = read_candidate(home, candidate).record
        if settings.differences((require_experiment(record.journal.state) if record else candidate).spec):
            raise RefusedError(
                f"The source of {settings.model.name} has changed since {name} was frozen. Put back the copy in "
                f"{home.strategies / candidate.spec_hash[:12]}."
            )
        finish_replay(home, journal, progress)
        with journal.batch():
            frozen = record_experiment(
                home, journal, settings, f"Promoted {name}: {reason}", progress, candidate
            )
            journal.record(ev.HOME, ev.Retired(name, frozen.day, by, home.redact(reason), frozen.experiment))
            write_spec(home.settings_file, settings)
    return frozen


def get_tracking_limits(state: State) -> dict[str, date]:
    """By candidate, the last day to replay.

    A retired candidate that had begun its forward months is replayed up to its retirement, so that retiring
    it can't leave out days that had already passed.
    """
    limits = dict.fromkeys(state.tracked_candidates, date.max)
    for recorded_at, event, _ in state.choice_log:
        if isinstance(event, ev.Retired) and (candidate := state.candidates.get(event.name)):
            last_day = min(get_last_day_before(recorded_at), event.day)
            if Month.of(last_day) > Month.of(candidate.day):
                limits.setdefault(event.name, last_day)
    return limits


def track_beside(
    home: Home, traded: Tracker, through: date, progress: Progress = silent
) -> dict[str, Exception]:
    """Advance the traded strategy's twin, then each candidate and its twin. Returns what stopped each."""
    problems: dict[str, Exception] = {}
    limits = get_tracking_limits(traded.journal.state)
    for name in [TWIN] * traded.settings.gate.enabled + list(limits):
        try:
            with strategies_lock(home):
                home.strategies.mkdir(exist_ok=True)
                if name == TWIN:
                    traded.advance_twin(_open_journal(home, twin_file(home, traded.frozen)), through)
                else:
                    _track_candidate(home, traded, name, min(through, limits[name]), progress)
        except ModelInterruptedError:
            raise
        except Exception as error:  # Whatever it is, the other strategies go on.
            problem = error if isinstance(error, DecileError | OSError) else DecileError(repr(error))
            if name not in traded.journal.state.retired:
                problems[name] = problem
            else:  # Retiring is the remedy for a candidate that fails, so this is reported only once.
                title = f"Candidate {name} could not be replayed up to its retirement"
                body = f"Its results may omit forward days through {limits[name]}. {problem}"
                traded.journal.notice(f"retired-{name}", title, home.redact(body))
    return problems


def _open_journal(home: Home, path: Path) -> Journal:
    try:
        return Journal(path, home.clock)
    except LedgerError as error:
        raise LedgerError(describe_read_error(path, error)) from None


def _track_candidate(home: Home, traded: Tracker, name: str, through: date, progress: Progress) -> None:
    own = _open_journal(home, candidate_file(home, name))
    if own.state.frozen is None:
        raise DecileError(f"Its ledger, {own.ledger.path}, is gone. Put it back, or retire the candidate.")
    state = traded.journal.state
    if retired := state.retired.get(name):
        mark = own.state.replay.mark if own.state.replay else None
        if mark and not trading_days(mark.day + timedelta(days=1), through):
            return
        if not upgrade_due(state):
            record_upgrade(own, new_york_day(home.clock.now()), retired.by, home)
    history = ChoiceHistory.for_candidate(state, name, own.state)
    tracker = Tracker(home, own, traded.market, traded.refits.forecaster, history)
    try:
        tracker.advance(through, progress)
    finally:
        tracker.advance_twin(own, through)
        for notice in list(own.state.undelivered.values()):
            traded.journal.notice(f"{name}-{notice.key}", f"Candidate {name}: {notice.title}", notice.body)
            own.record(ev.HOME, ev.Delivered(notice.key))


def _require_tracked(journal: Journal, name: str, reason: str) -> ev.CandidateFrozen:
    if not reason.strip():
        raise BadInputError("Give a reason for the record.")
    if name not in (tracked := journal.state.tracked_candidates):
        raise BadInputError(
            f"No candidate {name!r} is being tracked. This home has: {', '.join(tracked) or 'none'}."
        )
    return journal.state.candidates[name]
