"""In sample beside out of sample, for the account and for its shadow book."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal

import numpy as np
from msgspec import Struct, field

from config.months import Month
from decile.analytics.findings import count_months, list_prediction_basis
from decile.analytics.history import sum_unconfirmed
from decile.analytics.periods import IN_SAMPLE, Period
from market.factors import Factors
from strategy.alpha import Alpha, factor_alpha
from strategy.performance import DAYS_A_YEAR, drawdowns, performance
from strategy.prediction import COVERAGE, predicted_range
from strategy.uncertainty import Deflated, Estimate, deflated_sharpe, estimates

Returns = Sequence[tuple[date, str, float]]
"""Each return with its last day and its source."""


class Figures(Struct, frozen=True):
    """One series' statistics. All but the totals and the monthly alpha are annual."""

    total_return: float
    max_drawdown: float
    annual_return: float | None
    """Compounded, where `mean` is the arithmetic mean that the Sharpe ratio uses."""
    mean: Estimate | None
    volatility: Estimate | None
    sharpe: Estimate | None
    deflated: Deflated | None
    alpha: Alpha | None


class PeriodStatistics(Struct, frozen=True):
    source: str
    first: date = field(name="from")
    last: date = field(name="to")
    months: int
    invested_months: int
    history_months: int
    with_history: Figures | None
    """Without the months that were shut for lack of history."""
    account: Figures
    shadow: Figures | None
    """The net shadow book: at the account's leg, less the gate's cost of its turnover."""
    shadow_months: int
    """The months whose shadow return is recorded."""
    unconfirmed: float
    """The signed dollars of the account's profit that are unconfirmed distributions of unknown value."""
    shadow_unconfirmed: float
    """The same for the net shadow book, as a sum of monthly returns."""
    parts: dict[str, "PeriodStatistics"]
    """For a replay with forward months: the statistics of its `hindsight` and its `forward` months."""


class RangeNow(Struct, frozen=True):
    return_: float = field(name="return")
    low: float
    high: float


class Range(Struct, frozen=True):
    """The growth and drawdown that the in-sample months predict after the cutoff."""

    low: list[float]
    middle: list[float]
    high: list[float]
    days: list[date]
    drawdown: list[float]
    coverage: float
    basis_months: int
    now: RangeNow
    position: Literal["below", "inside", "above"]


class Curve(Struct, frozen=True):
    start: date
    days: list[date]
    sources: list[str]
    growth: list[float]
    drawdown: list[float]
    range: Range | None


class CalendarCell(Struct, frozen=True):
    return_: float = field(name="return")
    whole: bool
    invested: bool


class CalendarRow(Struct, frozen=True):
    year: int
    source: str
    months: list[CalendarCell | None]
    return_: float = field(name="return")


def statistics(period: Period, factors: Factors | None, trials: int) -> PeriodStatistics:
    """Measure a period: the account by its days, as in `backtest` and `track`, and the shadow by its months."""
    shadow, whole = period.shadow_returns(), [month for month in period.months if month.whole]
    daily = [day.returned for day in period.days]
    early = {each.month for each in period.months if each.lacked_history}
    later = [day.returned for day in period.days if Month.of(day.day) not in early]
    with_history = _figures(later, DAYS_A_YEAR, {}, None, trials)
    return PeriodStatistics(
        source=period.source,
        first=period.days[0].day,
        last=period.days[-1].day,
        months=len(whole),
        invested_months=sum(month.invested for month in whole),
        history_months=sum(month.lacked_history for month in whole),
        with_history=with_history if early and with_history.mean else None,
        account=_figures(daily, DAYS_A_YEAR, period.account_returns(), factors, trials),
        shadow=_figures(list(shadow.values()), 12, shadow, factors, trials) if shadow else None,
        shadow_months=len(shadow),
        unconfirmed=sum_unconfirmed(period.days),
        shadow_unconfirmed=sum(month.shadow_unconfirmed for month in period.months),
        parts={name: statistics(part, factors, trials) for name, part in period.parts.items()},
    )


def account_curve(periods: Sequence[Period]) -> Curve | None:
    returns = [(day.day, day.source, day.returned) for period in periods for day in period.days]
    basis = list_prediction_basis(periods)
    return _curve(returns, basis, periods) if any(returned for *_, returned in returns) else None


def shadow_curve(periods: Sequence[Period]) -> Curve | None:
    returns = [
        (month.last_day, period.source, month.shadow_net)
        for period in periods
        for month in period.months
        if month.shadow_net is not None
    ]
    basis = [returned for _, source, returned in returns if source == IN_SAMPLE]
    return _curve(returns, basis, periods) if any(returned for *_, returned in returns) else None


def calendar(periods: Sequence[Period]) -> list[CalendarRow]:
    """A row for each year of each period, so that no total mixes two kinds of evidence."""
    rows = []
    for period in periods:
        for year in dict.fromkeys(each.month.year for each in period.months):
            inside = {each.month.number: each for each in period.months if each.month.year == year}
            cells = [
                CalendarCell(each.returned, each.whole, each.invested) if each else None
                for each in map(inside.get, range(1, 13))
            ]
            total = performance([each.returned for each in inside.values()]).total_return
            rows.append(CalendarRow(year, period.source, cells, total))
    return rows


def _figures(
    returns: list[float], a_year: int, monthly: Mapping[Month, float], factors: Factors | None, trials: int
) -> Figures:
    overall, found = performance(returns), estimates(returns, a_year)
    return Figures(
        total_return=overall.total_return,
        max_drawdown=overall.max_drawdown,
        annual_return=max(1 + overall.total_return, 0) ** (a_year / len(returns)) - 1 if found else None,
        mean=found.mean if found else None,
        volatility=found.volatility if found else None,
        sharpe=found.sharpe if found else None,
        deflated=deflated_sharpe(returns, a_year, trials),
        alpha=factor_alpha(monthly, factors) if factors and any(monthly.values()) else None,
    )


def _curve(returns: Returns, basis: list[float], periods: Sequence[Period]) -> Curve:
    """Growth is chained throughout. Drawdown starts afresh at the cutoff, as the tracked account does."""
    days, sources, values = (list(column) for column in zip(*returns, strict=True))
    cut, series = sources.count(IN_SAMPLE), np.array(values)
    growth = np.cumprod(1 + series)
    falls = np.concatenate([drawdowns(series[:cut]), drawdowns(series[cut:])])
    predicted = _range(days[cut - 1 :], growth[cut - 1 :].tolist(), basis) if 0 < cut < len(days) else None
    return Curve(
        periods[0].days[0].day, days, sources, growth.round(6).tolist(), falls.round(6).tolist(), predicted
    )


def _range(days: list[date], growth: list[float], basis: list[float]) -> Range | None:
    """From the last in-sample point. About a hundred points draw it smoothly."""
    shown = sorted({*days[:: len(days) // 100 + 1], days[-1]})
    found = predicted_range(basis, [count_months(days[0], day) for day in shown])
    if found is None or not growth[0] or count_months(days[0], days[-1]) < 1:
        return None
    earned = growth[-1] / growth[0]
    low, middle, high = ([growth[0] * x for x in edge] for edge in (found.low, found.middle, found.high))
    now = RangeNow(earned - 1, found.low[-1] - 1, found.high[-1] - 1)
    return Range(
        low,
        middle,
        high,
        shown,
        found.drawdown,
        COVERAGE,
        len(basis),
        now,
        position="below" if earned < found.low[-1] else "above" if earned > found.high[-1] else "inside",
    )
