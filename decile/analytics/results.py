"""What `backtest`, `freeze` and `track` report of an account and its shadow books."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from statistics import fmean

from msgspec import Struct, field
from msgspec.structs import replace

from config.months import Month
from config.spec import GateSettings, Spec
from decile.analytics import history
from decile.analytics.history import Segment, by_month, chained_days, events_of, is_forward
from decile.analytics.plausibility import list_leak_warnings
from market.calendar import is_last_session
from market.factors import Factors
from state import events as ev
from state.entitlements import CLOSURES
from state.records import Cause, Gate, ShadowMonth
from strategy.alpha import factor_alpha
from strategy.gate import trading_cost
from strategy.performance import DAYS_A_YEAR, performance
from strategy.uncertainty import fewest_returns


class AccountSummary(Struct, frozen=True):
    """An account's performance over a run of days. Volatility and the Sharpe ratio are annual."""

    total_return: float
    volatility: float
    sharpe: float | None
    max_drawdown: float
    fills: int
    equity: float
    days: int
    first: date | None = field(default=None, name="from")
    last: date | None = field(default=None, name="to")
    unconfirmed: float = 0.0
    """The signed dollars of its profit that are unconfirmed distributions of unknown value."""


class MonthResult(Struct, frozen=True):
    month: Month
    return_: float = field(name="return")
    source: str
    gate: Gate | None
    missed: str | None
    book: Month | None = None
    """The month whose targets the account last held in this one. None if it was in cash throughout."""
    forward: bool = False
    """It began after its strategy was frozen, and so is a forward test, even if its fills were simulated."""
    invested: bool = False
    whole: bool = True
    rank_correlation: float | None = None
    """Of the traded model's forecasts with this month's returns."""
    unconfirmed: float = 0.0


class ShadowSummary(Struct, frozen=True):
    """A shadow book's monthly means per unit leg."""

    months: int
    mean: float
    """Before costs."""
    alpha: float | None
    se: float | None
    alpha_months: int
    turnover: float
    cost: float
    net: float | None
    """Alpha less the gate's cost."""
    break_even: float | None
    """The cost per unit of turnover that would take the whole alpha."""
    forecast_spread: float | None
    months_with_view: int
    unconfirmed: float = 0.0
    """The sum of the parts of its monthly returns that are distributions of unknown value."""


class ReplayPart(Struct, frozen=True):
    """The `hindsight` or the `forward` months of a replay."""

    account: AccountSummary
    shadows: dict[str, ShadowSummary]


class Results(Struct, frozen=True, kw_only=True):
    """One spec's account and shadow books over one span."""

    synthetic: bool
    spec_hash: str
    model: str
    first: date = field(name="from")
    last: date = field(name="to")
    account: AccountSummary
    by_source: dict[str, AccountSummary]
    months: list[MonthResult]
    gate_months: dict[Cause, int]
    risk_controls: dict[str, int]
    closures: dict[str, int]
    would_halt: list[ev.WouldHalt]
    shadows: dict[str, ShadowSummary]
    notes: list[str]
    replay_parts: dict[str, ReplayPart] = field(default_factory=dict)
    """Empty unless the replay has forward months."""


def results(
    segments: Sequence[Segment],
    refits: Mapping[Month, ev.Refitted],
    factors: Factors | None,
    spec: Spec,
    frozen: ev.Frozen | None = None,
) -> Results:
    """Summarise an account's segments. `factors` must stop where the seal says."""
    days = chained_days(segments)
    months = list(by_month(days))
    gates = {decided.month: decided.gate for decided in events_of(segments, ev.Decided)}
    adjustments = Counter[str](
        each.kind for event in events_of(segments, ev.Adjusted) for each in event.adjustments if each.shares
    )
    return Results(
        synthetic=any(refit.synthetic for refit in refits.values()),
        spec_hash=spec.digest(),
        model=spec.model.name,
        first=days[0].day,
        last=days[-1].day,
        account=account_summary(segments),
        by_source={segment.source: account_summary([segment]) for segment in segments},
        months=summarise_months(segments, refits, spec, frozen),
        gate_months=dict(Counter(gate.cause for gate in gates.values())),
        risk_controls=_risk_controls(segments),
        closures={kind: adjustments[kind] for kind in CLOSURES},
        would_halt=events_of(segments, ev.WouldHalt),
        shadows=summarise_shadows(refits, months[:-1], factors, spec.gate),
        notes=[
            *_notes([refits[month] for month in months if month in refits]),
            *list_leak_warnings(spec.model.name, refits),
        ],
        replay_parts={
            name: ReplayPart(
                drop_short_sharpe(account_summary([part])),
                summarise_shadows(
                    refits,
                    [month for month in by_month(part.days()) if month < months[-1]],
                    factors,
                    spec.gate,
                ),
            )
            for segment in segments
            for name, part in history.split_replay(segment, frozen).items()
        },
    )


def summarise_months(
    segments: Sequence[Segment], refits: Mapping[Month, ev.Refitted], spec: Spec, frozen: ev.Frozen | None
) -> list[MonthResult]:
    days = chained_days(segments)
    returns, month_results = by_month(days), []
    gates = {decided.month: decided.gate for decided in events_of(segments, ev.Decided)}
    missed = {event.month: event.reason for event in events_of(segments, ev.Missed)}
    for month, month_days in history.group_by_month(days).items():
        last_day, next_refit = month_days[-1], refits.get(month + 1)
        whole = last_day is not days[-1] or is_last_session(last_day.day)
        month_results.append(
            MonthResult(
                month=month,
                return_=returns[month],
                source=last_day.source,
                gate=gates.get(month),
                missed=missed.get(month),
                book=history.get_last_book(month_days),
                forward=is_forward(month, last_day.source, frozen),
                invested=any(day.invested for day in month_days),
                whole=whole,
                rank_correlation=next_refit.shadows[spec.model.name].rank_correlation
                if next_refit and whole
                else None,
                unconfirmed=history.sum_unconfirmed(month_days),
            )
        )
    return month_results


def account_summary(segments: Sequence[Segment]) -> AccountSummary:
    days = chained_days(segments)
    found = performance([day.returned for day in days])
    fills = sum(len(segment.fills()) for segment in segments)
    equity = days[-1].mark.equity if days else segments[-1].opening_equity
    return AccountSummary(
        total_return=found.total_return,
        volatility=found.volatility,
        sharpe=found.sharpe,
        max_drawdown=found.max_drawdown,
        fills=fills,
        equity=equity,
        days=len(days),
        first=days[0].day if days else None,
        last=days[-1].day if days else None,
        unconfirmed=history.sum_unconfirmed(days),
    )


def drop_short_sharpe(summary: AccountSummary) -> AccountSummary:
    """Drop the Sharpe ratio of a few weeks, which would annualise to an absurd figure."""
    return summary if summary.days >= fewest_returns(DAYS_A_YEAR) else replace(summary, sharpe=None)


def shadow_summary(
    shadows: Mapping[Month, ShadowMonth], months: Sequence[Month], factors: Factors | None, gate: GateSettings
) -> ShadowSummary:
    """Summarise `months`, each of whose returns is recorded by the month after it."""
    returns = {month: shadows[month + 1].earned or 0.0 for month in months}
    alpha, turnover = (
        factor_alpha(returns, factors) if factors else None,
        fmean(shadows[month].turnover for month in months),
    )
    cost = trading_cost(turnover, gate)
    spreads = [spread for month in months if (spread := shadows[month].spread) is not None]
    return ShadowSummary(
        months=len(months),
        mean=fmean(returns.values()),
        alpha=alpha.value if alpha else None,
        se=alpha.se if alpha else None,
        alpha_months=alpha.months if alpha else 0,
        turnover=turnover,
        cost=cost,
        net=alpha.value - cost if alpha else None,
        break_even=break_even(alpha.value, turnover) if alpha else None,
        forecast_spread=fmean(spreads) if spreads else None,
        months_with_view=len(spreads),
        unconfirmed=sum(shadows[month + 1].unconfirmed for month in months),
    )


def break_even(alpha: float, turnover: float) -> float | None:
    """The cost per unit of turnover that would take the whole alpha."""
    return alpha / turnover if turnover else None


def _risk_controls(segments: Sequence[Segment]) -> dict[str, int]:
    """Count the plans that are no rebalance. A book expires once, however many days it takes to close."""
    counts, expired = Counter[str](), False
    for purpose in {event.plan: event.purpose for event in events_of(segments, ev.Planned)}.values():
        if purpose == "rebalance":
            expired = False
        elif purpose != "expiry" or not expired:
            counts[purpose] += 1
            expired |= purpose == "expiry"
    return dict(counts)


def summarise_shadows(
    refits: Mapping[Month, ev.Refitted], months: list[Month], factors: Factors | None, gate: GateSettings
) -> dict[str, ShadowSummary]:
    """Summarise each model's shadow book over those of `months` whose returns are recorded."""
    complete = [month for month in months if month in refits and month + 1 in refits]
    return {
        model: shadow_summary(
            {m: refit.shadows[model] for m, refit in refits.items()}, complete, factors, gate
        )
        for model in (refits[complete[0]].shadows if complete else ())
    }


def _notes(refits: list[ev.Refitted]) -> list[str]:
    """One line for the latest month that has any notes."""
    noted = [refit for refit in refits if refit.notes]
    if not noted:
        return []
    unconverged = [
        str(refit.month) for refit in noted if any(f.get("converged") is False for f in refit.fits.values())
    ]
    lines = [f"{len(noted)} month(s) have notes; the last is {noted[-1].month}: {' '.join(noted[-1].notes)}"]
    return lines + ([f"A fit did not converge in {', '.join(unconverged)}."] if unconverged else [])
