"""The regime in each month, what each model picked, and how well it ranked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, stdev

from msgspec import Struct

from config.months import Month
from decile.analytics.periods import Period
from market.factors import SIX_FACTORS
from state import events as ev
from state.records import Regime

MOST_PICKS = 14


class RegimeHistory(Struct, frozen=True):
    months: list[Month]
    chosen: dict[str, list[bool]]
    latest: Regime


class RankCorrelation(Struct, frozen=True):
    value: float
    se: float | None
    months: int


class Pick(Struct, frozen=True):
    term: str
    times: int
    latest: float
    sizes: list[float]


class Picks(Struct, frozen=True):
    months: list[Month]
    terms: list[Pick]
    others: int


class ModelReport(Struct, frozen=True):
    name: str
    traded: bool
    months: int
    months_with_view: int
    rank_correlation: dict[str, RankCorrelation | None]
    picks: Picks | None


def regime_section(refits: Mapping[Month, ev.Refitted]) -> RegimeHistory | None:
    """As each month's scan saw it, with no later data."""
    seen = {month: refit.regime for month, refit in refits.items() if refit.regime}
    if not seen:
        return None
    chosen = {name: [name in regime.factors for regime in seen.values()] for name in SIX_FACTORS}
    return RegimeHistory(list(seen), chosen, seen[max(seen)])


def models_section(
    refits: Mapping[Month, ev.Refitted], periods: Sequence[Period], traded: str
) -> list[ModelReport]:
    if not refits:
        return []
    labelled = {
        label: part for period in periods for label, part in {period.source: period, **period.parts}.items()
    }
    return [
        ModelReport(
            name=name,
            traded=name == traded,
            months=len(refits),
            months_with_view=sum(refit.shadows[name].has_view for refit in refits.values()),
            rank_correlation={
                label: _rank_correlation(refits, name, period) for label, period in labelled.items()
            },
            picks=_picks(refits, name),
        )
        for name in refits[max(refits)].shadows
    ]


def _rank_correlation(
    refits: Mapping[Month, ev.Refitted], name: str, period: Period
) -> RankCorrelation | None:
    """A month's is recorded by the next month's refit."""
    recorded = (refits[month + 1].shadows[name].rank_correlation for month in period.shadow_returns())
    values = [value for value in recorded if value is not None]
    if not values:
        return None
    se = stdev(values) / sqrt(len(values)) if values[1:] else None
    return RankCorrelation(fmean(values), se, len(values))


def _picks(refits: Mapping[Month, ev.Refitted], name: str) -> Picks | None:
    """The terms picked most often, and among those the largest, with their size in every month."""
    monthly: list[dict[str, float]] = [
        refit.fits.get(name, {}).get("picked", {}) for refit in refits.values()
    ]
    times = Counter(term for picked in monthly for term, size in picked.items() if size)
    if not times:
        return None
    sizes = {term: [picked.get(term, 0.0) for picked in monthly] for term in times}
    order = sorted(times, key=lambda term: (not sizes[term][-1], -times[term], -sum(map(abs, sizes[term]))))
    terms = [Pick(term, times[term], sizes[term][-1], sizes[term]) for term in order[:MOST_PICKS]]
    return Picks(list(refits), terms, len(order[MOST_PICKS:]))
