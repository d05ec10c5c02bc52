"""Finding and reading the ledgers of a home's strategies: the traded one, its candidates and their twins."""

from pathlib import Path
from typing import Literal, NamedTuple

from config.errors import BadInputError, DecileError, LedgerError
from decile.analytics import history
from decile.analytics.history import Segment
from decile.analytics.records import TrackRecord, experiment_record, find_record
from decile.home import Home
from state import events as ev
from state.database import REMEDY
from state.fold import State
from state.journal import Reading

TRADED = "traded"
STRATEGY_LEDGER_REMEDY = "Put a backup in place with `decile restore --repair`."

Status = Literal["traded", "candidate", "retired", "promoted"]
LedgerState = Literal["tracked", "untracked", "missing", "damaged"]


class CandidateLedger(NamedTuple):
    state: LedgerState
    record: TrackRecord | None = None
    """None if the ledger is missing or damaged."""
    problem: str | None = None


class TwinLedger(NamedTuple):
    state: LedgerState
    segments: list[Segment]
    """Empty unless `state` is `tracked`."""
    problem: str | None = None


def candidate_file(home: Home, name: str) -> Path:
    return home.strategies / f"candidate-{name}.db"


def twin_file(home: Home, frozen: ev.Frozen) -> Path:
    """An experiment's twin. The spec's hash keeps it apart from one that a restore has taken out."""
    return home.strategies / f"ungated-{frozen.experiment}-{frozen.spec_hash[:12]}.db"


def describe_read_error(path: Path, error: Exception) -> str:
    """Describe why a candidate's or twin's ledger can't be read.

    `REMEDY` is replaced, because a restore without `--repair` rewinds the home's ledger and halts trading.
    """
    return f"Cannot read {path}: {str(error).replace(REMEDY, STRATEGY_LEDGER_REMEDY)}"


def get_candidate_status(state: State, name: str) -> Status:
    if (retired := state.retired.get(name)) is None:
        return "candidate"
    return "promoted" if retired.promoted_to else "retired"


def get_tracking_state(segments: list[Segment]) -> LedgerState:
    return "tracked" if history.events_of(segments, ev.Marked) else "untracked"


def read_candidate(home: Home, candidate: ev.CandidateFrozen) -> CandidateLedger:
    """Verify and read a candidate's ledger. A failure is returned as a state, and not raised."""
    path = candidate_file(home, candidate.name)
    if not path.exists():
        return CandidateLedger("missing", problem=f"{path} is gone. {STRATEGY_LEDGER_REMEDY}")
    try:
        journal = Reading(path, home.clock)
    except (DecileError, OSError) as error:
        return CandidateLedger("damaged", problem=describe_read_error(path, error))
    if journal.state.frozen is None or journal.state.frozen.spec_hash != candidate.spec_hash:
        problem = f"{path} does not hold the frozen spec {candidate.spec_hash[:12]}."
        return CandidateLedger("damaged", problem=problem)
    record = experiment_record(journal, 1)
    return CandidateLedger(get_tracking_state(record.out_of_sample), record)


def read_twin(home: Home, record: TrackRecord) -> TwinLedger:
    """Read a record's ungated twin. A strategy with no gate is its own."""
    if record.frozen is None or not record.spec.gate.enabled:
        segments = record.out_of_sample
    elif record.journal.ledger.path != home.ledger_file:
        segments = history.stream_of(record.journal, ev.UNGATED)
    else:
        path = twin_file(home, record.frozen)
        try:
            segments = history.stream_of(Reading(path, home.clock), ev.UNGATED)
        except (DecileError, OSError) as error:
            return TwinLedger("damaged" if path.exists() else "missing", [], describe_read_error(path, error))
    state = get_tracking_state(segments)
    return TwinLedger(state, segments if state == "tracked" else [])


def select_account(
    home: Home,
    *,
    experiment: int | None = None,
    candidate: str | None = None,
    ungated: bool = False,
    backtest: bool = False,
    in_sample: bool = False,
) -> tuple[TrackRecord, list[Segment]]:
    """Return the record and the segments that `export` and `open_home` read for these options."""
    if candidate:
        record: TrackRecord | None = _require_candidate(home, candidate, in_sample=in_sample or backtest)
    else:
        record = find_record(home, experiment, backtest=backtest)
    if record is None:
        raise BadInputError(
            f"{home.path} has no record yet, so there is nothing to export. Run `decile backtest`, or "
            "`freeze` and `track`."
        )
    if not ungated:
        return record, record.in_sample if in_sample or backtest else record.out_of_sample or record.in_sample
    twin = read_twin(home, record)
    if twin.problem:
        raise LedgerError(f"The ungated twin's ledger is {twin.state}. {twin.problem}")
    if twin.state == "untracked":
        raise BadInputError("The ungated twin has not been tracked. Run `decile track` in a frozen home.")
    return record, twin.segments


def _require_candidate(home: Home, name: str, *, in_sample: bool) -> TrackRecord:
    state = home.reading().state
    if name not in state.candidates:
        raise BadInputError(
            f"There is no candidate {name!r}. This home has: {', '.join(state.candidates) or 'none'}."
        )
    ledger = read_candidate(home, state.candidates[name])
    if ledger.record is None:
        raise LedgerError(f"The ledger of the candidate {name} is {ledger.state}. {ledger.problem}")
    # In a tracked home, falling back to the in-sample run would pass it off as out of sample.
    if ledger.state == "untracked" and state.account and not in_sample:
        raise BadInputError(
            f"The candidate {name} has not been tracked, so it has no day after the cutoff. Run `decile track`, "
            "or use `decile export --in-sample` for its in-sample run."
        )
    return ledger.record
