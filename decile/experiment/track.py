"""`decile track`: every frozen strategy, replayed from the cutoff to the latest data."""

from datetime import date

from config.errors import BadInputError, RefusedError
from config.progress import Progress, silent
from config.spec import CUTOFF
from decile.analytics.breaches import LimitBreach
from decile.analytics.common_periods import CommonPeriod
from decile.analytics.promotion import describe_promotion
from decile.analytics.records import experiment_record
from decile.analytics.results import Results
from decile.analytics.side_by_side import ListedStrategy, Strategy, Twin, side_by_side
from decile.analytics.strategies import LedgerState
from decile.experiment.candidates import track_beside
from decile.experiment.corrections import Correction, list_corrections
from decile.experiment.inputs import record_inputs
from decile.experiment.tracker import Tracker
from decile.home import Home
from decile.locks import trading_lock
from decile.snapshot.data_age import data_stamp, note_last_day
from state.kill_switch import KillSwitch
from state.seal import require_frozen, require_same_spec


class Tracked(Results, frozen=True):
    """What `decile track --json` prints."""

    experiment: int
    experiments_seen: int
    frozen_on: date
    promotion: str | None
    """For a promoted candidate, when it was first frozen and when it was chosen."""
    specs_tried: int
    waiting: str | None
    limit_breaches: list[LimitBreach]
    ungated: Twin | None
    ungated_state: LedgerState
    candidates: dict[str, ListedStrategy]
    common_periods: list[CommonPeriod]
    problems: list[str]
    """Why a candidate or a twin is behind."""
    corrections: list[Correction]


def track(home: Home, through: date | None, progress: Progress = silent) -> Tracked:
    """Replay the traded strategy to the latest data, and then its twin and the candidates."""
    if through and through < CUTOFF:
        raise BadInputError(f"Tracking starts at the cutoff, so --through can't be before {CUTOFF}.")
    with trading_lock(home, wait_seconds=2):
        journal = home.journal()
        require_same_spec(journal.state, home.settings)
        if KillSwitch(home.flags, journal).halted():
            raise RefusedError("Trading is halted. See `decile review`, then `decile resume`.")
        stamp, tracker = data_stamp(home), Tracker(home, journal, home.load_market())
        record_inputs(home, journal)
        waiting = tracker.advance(through or date.max, progress)
        note_last_day(home, stamp, tracker.market.last_day)
        require_frozen(journal.state, home.settings)
    problems = track_beside(home, tracker, through or date.max, progress)
    record = experiment_record(journal, tracker.frozen.experiment)
    (traded, *candidates), common_periods = side_by_side(home, record, tracker.market.factors)
    if not isinstance(traded, Strategy):
        raise BadInputError(f"The prices have no day from {CUTOFF} on. Bring the market folder up to date.")
    return Tracked(
        **{name: getattr(traded, name) for name in Results.__struct_fields__},
        experiment=record.experiment,
        experiments_seen=journal.state.experiments_seen,
        frozen_on=tracker.frozen.day,
        promotion=describe_promotion(tracker.frozen),
        specs_tried=len(journal.state.specs_tried),
        waiting=waiting.problem if waiting else None,
        limit_breaches=traded.limit_breaches,
        ungated=traded.ungated,
        ungated_state=traded.ungated_state,
        candidates={candidate.name: candidate for candidate in candidates},
        common_periods=common_periods,
        problems=[f"{name}: {error}" for name, error in problems.items()],
        corrections=list_corrections(journal.state, record.experiment),
    )
