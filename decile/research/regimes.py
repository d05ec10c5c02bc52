"""The break scan in full: what Chib and Smith report, on any factors."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from config.errors import BadInputError
from config.models import RegimeSettings
from config.months import Month
from decile.research.stock_pricing import NAMED_SETS, StockPricing
from market.factors import Factors
from signals.breaks import BreakScanner, Regime
from signals.breaks.averaging import averaged_paths, averaged_premia
from signals.breaks.evidence import Evidence, log_mean
from signals.breaks.partitions import Partitions, Span, likeliest
from signals.breaks.posterior import Posterior, premia_and_prices, tangency_weights
from signals.breaks.pricing import pricing_test
from signals.breaks.rolling import significant

BEST_SETS = 5
ROLLING_MONTHS = 60
LEAST_SPAN_CHANCE = 1e-6
LEAST_CHANCE = 1e-4
"""Less likely dates are left out of a break's posterior."""


class FactorSet(Struct, frozen=True):
    factors: list[str]
    log_ml: float
    probability: float
    name: str | None
    """Such as FF3."""


class Omitted(Struct, frozen=True):
    """Whether a set prices a factor that it leaves out: log marginal likelihoods, and the verdict."""

    with_intercept: float
    without_intercept: float
    difference: float
    verdict: str


class RegimeReport(Struct, frozen=True):
    first: Month
    last: Month
    months_scored: int
    factors: list[str]
    log_ml: float
    best_sets: list[FactorSet]
    sets: list[FactorSet]
    """All of them, the best first."""
    premia: dict[str, Posterior]
    averaged_premia: dict[str, float]
    """Over the dates that this regime may have had, given the number of breaks."""
    prices_of_risk: dict[str, Posterior]
    tangency_weights: dict[str, float]
    omitted: dict[str, Omitted]
    omitted_by_named: dict[str, Omitted]
    """The same tests for the set that `--price` names."""


class BreakCount(Struct, frozen=True):
    """The best dates for one number of breaks."""

    count: int
    log_ml: float
    breaks: list[Month]


class BreakDate(Struct, frozen=True):
    """One break's date, with its 95% interval."""

    month: Month
    probability: float
    lower: Month
    upper: Month
    posterior: dict[Month, float]


class Rolling(Struct, frozen=True):
    """The set chosen in each window with no breaks, under the window's last month."""

    window_months: int
    changes: int
    selected: dict[Month, list[str]]


class Path(Struct, frozen=True):
    """One factor, by month from the first, averaged over the break dates."""

    selected: list[float]
    premium: list[float]
    weight: list[float]


class ScanReport(Struct, frozen=True, omit_defaults=True):
    """What `decile regimes --json` prints. Returns are monthly decimals."""

    factors: list[str]
    edition: str
    first: Month
    last: Month
    trained_through: Month
    log_ml: float
    breaks: list[Month]
    regimes: list[RegimeReport]
    no_breaks: RegimeReport
    evidence: list[BreakCount]
    dates: list[BreakDate]
    runners_up: list[BreakCount]
    """The likeliest dates for this many breaks, the best first."""
    paths: dict[str, Path]
    rolling: Rolling
    rolling_t: Rolling
    named: list[str]
    notes: list[str]
    synthetic: bool | None = None
    stocks: StockPricing | None = None


def scan_report(
    factors: Factors,
    settings: RegimeSettings,
    *,
    breaks: int | None = None,
    at: Sequence[Month] | None = None,
    scanner: BreakScanner | None = None,
    price: str = "",
) -> ScanReport:
    """Scan for breaks, and work out all that follows. A `scanner` with these settings lends its table."""
    scanner = scanner or BreakScanner(settings)
    scan, partitions = scanner.scan(factors, breaks=breaks, at=at), scanner.partitions(factors)
    counts = range(min(max(settings.max_breaks, len(scan.breaks)), partitions.most_breaks) + 1)
    rivals = [scanner.scan(factors, breaks=count) for count in counts]
    spans, named = partitions.spans(len(scan.breaks), LEAST_SPAN_CHANCE), _named_set(price, factors)
    paths = np.round(averaged_paths(partitions.evidence, spans), 6).transpose(2, 0, 1).tolist()
    return ScanReport(
        factors=list(factors.names),
        edition=factors.edition,
        first=factors.first,
        last=factors.last,
        trained_through=factors.first + (partitions.origin - 1),
        log_ml=scan.log_ml,
        breaks=list(scan.breaks),
        regimes=[
            _regime(partitions, factors, *each, named) for each in zip(scan.regimes, spans, strict=True)
        ],
        no_breaks=_regime(partitions, factors, rivals[0].regimes[0], partitions.spans(0, 0)[0], named),
        evidence=[BreakCount(len(rival.breaks), rival.log_ml, list(rival.breaks)) for rival in rivals],
        dates=_dates(partitions, factors, scan.breaks),
        runners_up=[
            BreakCount(len(cuts), score, [factors.first + (cut - 1) for cut in cuts])
            for score, cuts in likeliest(spans, BEST_SETS)
        ],
        paths={name: Path(*its) for name, its in zip(factors.names, paths, strict=True)},
        rolling=_rolling(partitions, factors, by_t=False),
        rolling_t=_rolling(partitions, factors, by_t=True),
        named=[factors.names[member] for member in named],
        notes=list(scan.notes),
    )


def _named_set(text: str, factors: Factors) -> list[int]:
    """The columns of a set such as `FF3` or `MKT,SMB`."""
    known = {name.replace(" ", ""): members for name, members in NAMED_SETS.items()}
    columns = {name.upper(): at for at, name in enumerate(factors.names)}
    names = known.get(text.upper().replace(" ", "")) or text.upper().replace(",", " ").split()
    if unknown := [name for name in names if name not in columns]:
        raise BadInputError(
            f"There is no factor {unknown[0]}. Name some of {', '.join(factors.names)}, or one of {', '.join(known)}."
        )
    return sorted({columns[name] for name in names})


def _regime(
    partitions: Partitions, factors: Factors, regime: Regime, spans: list[Span], named: list[int]
) -> RegimeReport:
    evidence, members = partitions.evidence, [factors.names.index(name) for name in regime.factors]
    start = max(partitions.origin, regime.first.since(factors.first))
    end = regime.last.since(factors.first) + 1
    premia, prices = premia_and_prices(evidence, start, end, members)
    sets, averaged = _ranked_sets(evidence, factors, start, end), averaged_premia(evidence, spans)

    def omitted(kept: list[int]) -> dict[str, Omitted]:
        others = ((at, name) for at, name in enumerate(factors.names) if kept and at not in kept)
        return {name: _omitted(evidence, start, end, [*kept, at]) for at, name in others}

    return RegimeReport(
        first=regime.first,
        last=regime.last,
        months_scored=end - start,
        factors=list(regime.factors),
        log_ml=regime.log_ml,
        best_sets=sets[:BEST_SETS],
        sets=sets,
        averaged_premia={factors.names[member]: averaged.item(member) for member in members},
        premia=dict(zip(regime.factors, premia, strict=True)),
        prices_of_risk=dict(zip(regime.factors, prices, strict=True)),
        tangency_weights=dict(zip(regime.factors, tangency_weights(prices), strict=True)),
        omitted=omitted(members),
        omitted_by_named=omitted(named),
    )


def _names(evidence: Evidence, factors: Factors, number: int) -> list[str]:
    return [factors.names[member] for member in evidence.members(number)]


def _ranked_sets(evidence: Evidence, factors: Factors, start: int, end: int) -> list[FactorSet]:
    by_set = evidence.by_set(start, end)
    chances = np.exp(by_set - log_mean(by_set)) / len(by_set)
    ranked = {at: _names(evidence, factors, at) for at in np.argsort(-by_set[:, 0], kind="stable").tolist()}
    known = {frozenset(members): name for name, members in NAMED_SETS.items()}
    return [
        FactorSet(names, by_set.item(at), chances.item(at), known.get(frozenset(names)))
        for at, names in ranked.items()
    ]


def _omitted(evidence: Evidence, start: int, end: int, columns: list[int]) -> Omitted:
    test = pricing_test(evidence.returns[start:end, columns], evidence.scale[np.ix_(columns, columns)])
    return Omitted(test.with_intercept, test.without_intercept, test.difference, test.verdict)


def _dates(partitions: Partitions, factors: Factors, breaks: Sequence[Month]) -> list[BreakDate]:
    if not breaks:
        return []
    earliest, dates = factors.first + (partitions.first_cut - 1), []
    for month, chances in zip(breaks, partitions.posterior(len(breaks)), strict=True):
        lower, upper = chances.cumsum().searchsorted([0.025, 0.975]).tolist()
        likely = {earliest + i: chances.item(i) for i in np.flatnonzero(chances >= LEAST_CHANCE).tolist()}
        chance = chances.item(month.since(earliest))
        dates.append(BreakDate(month, chance, earliest + lower, earliest + upper, likely))
    return dates


def _rolling(partitions: Partitions, factors: Factors, *, by_t: bool) -> Rolling:
    evidence, ends = partitions.evidence, np.arange(partitions.origin + ROLLING_MONTHS, partitions.end + 1)
    if by_t:
        best = [significant(evidence.returns[end - ROLLING_MONTHS : end]) for end in ends.tolist()]
    else:
        best = [*map(evidence.members, evidence.by_set(ends - ROLLING_MONTHS, ends).argmax(axis=0).tolist())]
    selected = {
        factors.first + (end - 1): [factors.names[member] for member in members]
        for end, members in zip(ends.tolist(), best, strict=True)
    }
    return Rolling(ROLLING_MONTHS, sum(before != after for before, after in pairwise(best)), selected)
