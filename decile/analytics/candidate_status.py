"""Each candidate's state for `decile status`. It reads only ledgers."""

from datetime import date

from msgspec import Struct

from decile.analytics.breaches import LimitBreach, find_limit_breaches
from decile.analytics.history import chained_days
from decile.analytics.plausibility import list_record_leak_warnings
from decile.analytics.strategies import LedgerState, Status, get_candidate_status, read_candidate, read_twin
from decile.home import Home
from state.fold import State


class CandidateStatus(Struct, frozen=True):
    """The last four fields are None unless `state` is `tracked`."""

    status: Status
    state: LedgerState
    problem: str | None
    tracked_to: date | None = None
    limit_breaches: list[LimitBreach] | None = None
    ungated_limit_breaches: list[LimitBreach] | None = None
    leak_warnings: list[str] | None = None


def read_candidate_statuses(home: Home, state: State) -> dict[str, CandidateStatus]:
    """Read the ledger of every candidate in `state`, the home's own."""
    statuses = {}
    for name, frozen in state.candidates.items():
        status, (ledger_state, record, problem) = (
            get_candidate_status(state, name),
            read_candidate(home, frozen),
        )
        if record is None or ledger_state != "tracked":
            statuses[name] = CandidateStatus(status, ledger_state, problem)
            continue
        twin = read_twin(home, record)
        statuses[name] = CandidateStatus(
            status,
            ledger_state,
            problem,
            tracked_to=chained_days(record.out_of_sample)[-1].day,
            limit_breaches=find_limit_breaches(record.journal, record.out_of_sample),
            ungated_limit_breaches=find_limit_breaches(record.journal, twin.segments)
            if twin.segments
            else None,
            leak_warnings=list_record_leak_warnings(record),
        )
    return statuses
