"""The further columns of Avramov's ledger: risks, legs, states, benchmarks and collinearity."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from config.months import Month
from decile.research.comparison import Benchmark, Collinearity, Leg, Risks, StateAlphas
from market.factors import Factors
from signals.panel import Panel
from strategy.alpha import factor_alpha, months_with_factors, regress
from strategy.performance import drawdowns
from strategy.trial import Outcome
from strategy.uncertainty import Estimate, estimates

MIN_STATE_MONTHS = 6
CLOSEST = 5


def risks(returns: Mapping[Month, float]) -> Risks:
    earned = np.array(list(returns.values()))
    centred = earned - earned.mean()
    skew = float(np.mean(centred**3) / np.mean(centred**2) ** 1.5) if np.ptp(earned) else None
    return Risks(float(earned.std(ddof=1)), float(drawdowns(earned).min()), skew, float(earned.min()))


def legs(
    panel: Panel, books: Mapping[Month, Mapping[str, float]], outcomes: Mapping[Month, Outcome]
) -> dict[str, Leg]:
    rows: dict[str, list[list[float]]] = {"long": [], "short": []}
    for month, outcome in outcomes.items():
        section = panel.section(month)
        weights = np.array([books[month].get(id_, 0.0) for id_ in section.ids])
        for side, sizes in (("long", weights.clip(0)), ("short", (-weights).clip(0))):
            if sizes.any():
                rows[side].append(sizes @ np.column_stack([outcome.returns, section.z + 0.5]) / sizes.sum())
    means = {side: np.mean(found, axis=0).tolist() for side, found in rows.items() if found}
    names = panel.spec.characteristics
    return {side: Leg(mean[0], dict(zip(names, mean[1:], strict=True))) for side, mean in means.items()}


def high_states(panel: Panel, last: Month) -> dict[str, dict[Month, bool]]:
    """For each state, whether it was high at each decision."""
    seen: dict[str, list[float]] = {}
    high: dict[str, dict[Month, bool]] = {}
    for month in panel.first_label.through(last):
        for name, value in panel.section(month).states.items():
            seen.setdefault(name, []).append(value)
            high.setdefault(name, {})[month] = bool(value > np.median(seen[name]))
    return high


def state_alphas(
    returns: Mapping[Month, float], states: Mapping[str, Mapping[Month, bool]], factors: Factors
) -> Iterator[tuple[str, StateAlphas]]:
    """One regression a state, with an intercept for its high months and one for its low."""
    for name, is_high in states.items():
        months = [month for month in months_with_factors(returns, factors) if month in is_high]
        high = np.array([is_high[month] for month in months], float)
        if min(high.sum(), len(high) - high.sum()) >= MIN_STATE_MONTHS:
            earned, rows = np.array([returns[month] for month in months]), factors.rows(months)
            apart = np.transpose(regress(np.column_stack([high, 1 - high, rows]), earned)).tolist()
            gap = np.transpose(regress(np.column_stack([high, np.ones(len(high)), rows]), earned)).tolist()[0]
            yield name, StateAlphas(Estimate(*apart[0]), Estimate(*apart[1]), Estimate(*gap), int(high.sum()))


def long_only(panel: Panel, outcomes: Mapping[Month, Outcome]) -> Iterator[tuple[str, Benchmark]]:
    """The universe less the bill rate, by market cap and at equal weights."""
    factors = panel.market.factors
    for name, power in (("market", 1), ("equal weights", 0)):
        returns = {
            month: float(np.average(outcome.returns, weights=panel.section(month).cap ** power))
            - factors.bill_rate(month)
            for month, outcome in outcomes.items()
        }
        yield name, benchmark(returns, None, factors)


def benchmark(returns: Mapping[Month, float], turnover: float | None, factors: Factors) -> Benchmark:
    earned, alpha = list(returns.values()), factor_alpha(returns, factors)
    sharpe = yearly.sharpe.value if (yearly := estimates(earned, 12)) else None
    value, se = (alpha.value, alpha.se) if alpha else (None, None)
    return Benchmark(float(np.mean(earned)), sharpe, value, se, turnover, risks(returns))


def collinearity(panel: Panel, months: Sequence[Month]) -> Collinearity:
    """The mean inflation is the lecture's ratio of trace (X'X)^-1 to that of uncorrelated predictors."""
    gram = np.sum([panel.section(month).z.T @ panel.section(month).z for month in months], axis=0)
    kept = np.flatnonzero(gram.diagonal())
    names, scale = [panel.spec.characteristics[at] for at in kept], np.sqrt(gram.diagonal()[kept])
    correlation = gram[np.ix_(kept, kept)] / np.outer(scale, scale)
    inflation = np.linalg.inv(correlation + 1e-9 * np.eye(len(kept))).diagonal().tolist()
    pairs = [(names[a], names[b], correlation.item(a, b)) for a, b in combinations(range(len(kept)), 2)]
    return Collinearity(
        {name: value if value < 1e6 else None for name, value in zip(names, inflation, strict=True)},
        sorted(pairs, key=lambda pair: -abs(pair[2]))[:CLOSEST],
    )
