"""A home's strategies side by side: the traded one and every candidate, each with its ungated twin."""

from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict

from config.months import Month
from decile.analytics.breaches import LimitBreach
from decile.analytics.common_periods import (
    CommonPeriod,
    Difference,
    TrackedAccount,
    TrackedStrategy,
    compare_strategies,
    compute_difference,
)
from decile.analytics.plausibility import list_record_leak_warnings
from decile.analytics.records import TrackRecord
from decile.analytics.results import (
    AccountSummary,
    MonthResult,
    Results,
    account_summary,
    results,
    summarise_months,
)
from decile.analytics.strategies import (
    TRADED,
    CandidateLedger,
    LedgerState,
    Status,
    TwinLedger,
    get_candidate_status,
    get_tracking_state,
    read_candidate,
    read_twin,
)
from decile.home import Home
from market.factors import Factors
from state import events as ev
from state.seal import frozen_spec
from strategy.gate import net_alpha
from strategy.performance import drawdowns
from strategy.verdict import LEVEL


class Twin(Struct, frozen=True):
    """What trading every month would have earned, in simulated fills."""

    account: AccountSummary
    months: list[MonthResult]
    limit_breaches: list[LimitBreach]


class Strategy(Results, frozen=True, kw_only=True):
    """One strategy's whole record since the cutoff. To compare strategies, use a `CommonPeriod`."""

    name: str
    status: Status
    state: LedgerState = "tracked"
    problem: str | None
    """Why its twin's ledger can't be read."""
    frozen_on: date
    changes: list[str]
    """How its spec differs from the traded one."""
    limit_breaches: list[LimitBreach]
    leak_warnings: list[str]
    ungated: Twin | None
    ungated_state: LedgerState
    rank_correlation: float | None
    """In the last month that has one."""
    drawdown: float
    gate_distance: float | None
    """By how much its latest gate's trailing alpha clears the cost. Below zero, the gate is shut."""
    gate_decided_for: Month | None
    gate_window_months: int | None
    """The months behind `gate_distance`. They can reach back before the cutoff."""
    difference: Difference | None
    ungated_difference: Difference | None


class UnmeasuredStrategy(Struct, frozen=True):
    """A strategy that is untracked, or whose ledger is missing or damaged. It has every key of `Strategy`."""

    name: str
    status: Status
    state: LedgerState
    problem: str | None
    frozen_on: date
    changes: list[str]
    synthetic: bool
    spec_hash: str
    model: str
    first: None = field(default=None, name="from")
    last: None = field(default=None, name="to")
    account: None = None
    by_source: None = None
    months: None = None
    gate_months: None = None
    risk_controls: None = None
    closures: None = None
    would_halt: None = None
    shadows: None = None
    notes: None = None
    replay_parts: None = None
    limit_breaches: None = None
    leak_warnings: None = None
    ungated: None = None
    ungated_state: None = None
    rank_correlation: None = None
    drawdown: None = None
    gate_distance: None = None
    gate_decided_for: None = None
    gate_window_months: None = None
    difference: None = None
    ungated_difference: None = None


ListedStrategy = Strategy | UnmeasuredStrategy


class SideBySide(NamedTuple):
    strategies: list[ListedStrategy]
    """The traded strategy, then every candidate that the home has frozen."""
    common_periods: list[CommonPeriod]


def side_by_side(home: Home, traded: TrackRecord, factors: Factors | None) -> SideBySide:
    """List and compare the strategies. `traded` must be a frozen experiment's record."""
    assert traded.frozen is not None
    state = traded.journal.state
    level = LEVEL / state.experiments_seen
    tracked: dict[str, TrackedStrategy] = {}
    strategies: list[ListedStrategy] = []
    freezes: dict[str, ev.Frozen | ev.CandidateFrozen] = {TRADED: traded.frozen, **state.candidates}
    for name, frozen in freezes.items():
        if name == TRADED:
            ledger = CandidateLedger(get_tracking_state(traded.out_of_sample), traded)
        else:
            ledger = read_candidate(home, state.candidates[name])
        spec = frozen_spec(frozen)
        listed = UnmeasuredStrategy(
            name=name,
            status="traded" if name == TRADED else get_candidate_status(state, name),
            state=ledger.state,
            problem=ledger.problem,
            frozen_on=frozen.day,
            changes=spec.differences(traded.tried.spec),
            synthetic=traded.synthetic,
            spec_hash=frozen.spec_hash,
            model=spec.model.name,
        )
        if ledger.record is None or ledger.state == "untracked":
            strategies.append(listed)
            continue
        twin = read_twin(home, ledger.record)
        tracked[name] = TrackedStrategy(
            TrackedAccount(ledger.record, ledger.record.out_of_sample),
            TrackedAccount(ledger.record, twin.segments) if twin.segments else None,
        )
        benchmark = tracked.get(TRADED) if name != TRADED else None
        strategies.append(_measure_record(listed, tracked[name], twin, benchmark, factors, level))
    return SideBySide(strategies, compare_strategies(tracked, factors, level))


def _measure_record(
    listed: UnmeasuredStrategy,
    strategy: TrackedStrategy,
    twin_ledger: TwinLedger,
    benchmark: TrackedStrategy | None,
    factors: Factors | None,
    level: float,
) -> Strategy:
    account, twin, record = strategy.account, strategy.twin, strategy.account.record
    spec = record.spec
    own = results(account.segments, record.refits, factors, spec, record.frozen)
    gate_month = next((month for month in reversed(own.months) if month.gate), None)
    gate = gate_month.gate if gate_month else None
    correlations = [month.rank_correlation for month in own.months if month.rank_correlation is not None]
    return Strategy(
        **asdict(own),
        name=listed.name,
        status=listed.status,
        problem=twin_ledger.problem,
        frozen_on=listed.frozen_on,
        changes=listed.changes,
        limit_breaches=account.limit_breaches,
        leak_warnings=list_record_leak_warnings(record),
        ungated=Twin(
            account_summary(twin.segments),
            summarise_months(twin.segments, record.refits, spec, record.frozen),
            twin.limit_breaches,
        )
        if twin
        else None,
        ungated_state=twin_ledger.state,
        rank_correlation=correlations[-1] if correlations else None,
        drawdown=float(drawdowns(np.array([day.returned for day in account.days]))[-1]),
        gate_distance=net_alpha(gate.alpha, gate.se or 0, gate.cost, spec.gate)
        if gate and gate.alpha is not None
        else None,
        gate_decided_for=gate_month.month if gate_month else None,
        gate_window_months=gate.months if gate else None,
        difference=compute_difference(account, benchmark.account, level) if benchmark else None,
        ungated_difference=compute_difference(twin, benchmark.twin, level) if benchmark else None,
    )
