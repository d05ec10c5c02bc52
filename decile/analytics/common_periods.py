"""Comparing strategies over the days that their records have in common."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from math import inf
from statistics import fmean, pstdev

from msgspec import Struct, field
from msgspec.structs import asdict

from config.months import Month
from decile.analytics import history
from decile.analytics.breaches import LimitBreach, find_limit_breaches
from decile.analytics.history import Day, Segment
from decile.analytics.records import TrackRecord
from decile.analytics.results import (
    AccountSummary,
    ShadowSummary,
    account_summary,
    drop_short_sharpe,
    summarise_shadows,
)
from decile.analytics.strategies import TRADED
from market.calendar import is_last_session
from market.factors import Factors
from strategy.verdict import MIN_MONTHS, radius


@dataclass(frozen=True)
class TrackedAccount:
    """The out-of-sample segments of a strategy's account or of its twin. It has at least one mark."""

    record: TrackRecord
    segments: list[Segment]

    @cached_property
    def days(self) -> list[Day]:
        return history.chained_days(self.segments)

    @cached_property
    def limit_breaches(self) -> list[LimitBreach]:
        return find_limit_breaches(self.record.journal, self.segments)

    def get_whole_months(self, first: date, last: date) -> dict[Month, float]:
        """Return the monthly returns from `first` to `last`, without a month that has not ended by `last`."""
        returns = history.by_month([day for day in self.days if first <= day.day <= last])
        if not is_last_session(last):
            returns.pop(Month.of(last), None)
        return returns


@dataclass(frozen=True)
class TrackedStrategy:
    account: TrackedAccount
    twin: TrackedAccount | None


class Difference(Struct, frozen=True):
    """The mean monthly return less the traded strategy's, with an interval that survives monthly looking."""

    months: int
    mean: float
    low: float | None
    high: float | None


class AccountFigures(AccountSummary, frozen=True, kw_only=True):
    limit_breaches: list[LimitBreach]
    difference: Difference | None
    """None for the traded strategy, and without a whole month."""


class StrategyFigures(Struct, frozen=True):
    account: AccountFigures
    ungated: AccountFigures | None
    shadow: ShadowSummary | None
    """Of the strategy's own model, without the period's last month, whose return a retired one never records."""
    months: int
    forward_months: int


class CommonPeriod(Struct, frozen=True):
    """Strategies' figures, all computed on the days from `first` to `last`."""

    forward: bool
    """Whether the period is limited to the months that are a forward test for all of its strategies."""
    first: date = field(name="from")
    last: date = field(name="to")
    strategies: dict[str, StrategyFigures]


def compare_strategies(
    strategies: Mapping[str, TrackedStrategy], factors: Factors | None, level: float
) -> list[CommonPeriod]:
    """Compare each strategy with the traded one, since the cutoff and then in forward months only.

    Strategies with the same range of days share a period. The longest period of each kind comes first.
    """
    traded = strategies.get(TRADED)
    periods = []
    for forward in (False, True):
        names_by_range = defaultdict(list)
        for name, strategy in strategies.items():
            if day_range := _find_common_range([strategy, traded or strategy], forward=forward):
                names_by_range[day_range].append(name)
        for (first, last), names in sorted(names_by_range.items(), key=lambda item: item[0][0] - item[0][1]):
            figures = {
                name: _measure_strategy(
                    strategies[name], traded if name != TRADED else None, first, last, factors, level
                )
                for name in dict.fromkeys([TRADED, *names] if traded else names)
            }
            periods.append(CommonPeriod(forward, first, last, figures))
    return periods


def compute_difference(
    account: TrackedAccount | None,
    benchmark: TrackedAccount | None,
    level: float,
    first: date = date.min,
    last: date = date.max,
) -> Difference | None:
    """Pair the whole months that both accounts have, and apply the verdict's confidence sequence at `level`."""
    if account is None or benchmark is None:
        return None
    last = min(last, account.days[-1].day, benchmark.days[-1].day)
    returns, benchmark_returns = (
        account.get_whole_months(first, last),
        benchmark.get_whole_months(first, last),
    )
    gaps = [returns[month] - benchmark_returns[month] for month in returns if month in benchmark_returns]
    if not gaps:
        return None
    mean, half_width = fmean(gaps), radius(len(gaps), level) * pstdev(gaps)
    if len(gaps) < MIN_MONTHS or not 0 < half_width < inf:
        return Difference(len(gaps), mean, None, None)
    return Difference(len(gaps), mean, mean - half_width, mean + half_width)


def _find_common_range(strategies: Sequence[TrackedStrategy], *, forward: bool) -> tuple[date, date] | None:
    """Return the first and last days that the strategies' accounts and twins all cover, if there are any."""
    accounts = [
        account for strategy in strategies for account in (strategy.account, strategy.twin) if account
    ]
    last = min(account.days[-1].day for account in accounts)
    start = max(
        (history.find_forward_start(account.days, account.record.frozen) or date.max)
        if forward
        else account.days[0].day
        for account in accounts
    )
    first_days = [
        next((day.day for day in account.days if day.day >= start), date.max) for account in accounts
    ]
    return (min(first_days), last) if max(first_days) <= last else None


def _measure_strategy(
    strategy: TrackedStrategy,
    traded: TrackedStrategy | None,
    first: date,
    last: date,
    factors: Factors | None,
    level: float,
) -> StrategyFigures:
    def measure_account(account: TrackedAccount, benchmark: TrackedAccount | None) -> AccountFigures:
        summary = drop_short_sharpe(account_summary(history.slice_segments(account.segments, first, last)))
        return AccountFigures(
            **asdict(summary),
            limit_breaches=[breach for breach in account.limit_breaches if first <= breach.day <= last],
            difference=compute_difference(account, benchmark, level, first, last),
        )

    record, months = strategy.account.record, Month.of(first).through(Month.of(last))
    forward_start = history.find_forward_start(strategy.account.days, record.frozen) or date.max
    shadows = summarise_shadows(record.refits, months[:-1], factors, record.spec.gate)
    return StrategyFigures(
        account=measure_account(strategy.account, traded.account if traded else None),
        ungated=measure_account(strategy.twin, traded.twin if traded else None) if strategy.twin else None,
        shadow=shadows.get(record.spec.model.name),
        months=len(months),
        forward_months=sum(month.first_day >= forward_start for month in months),
    )
