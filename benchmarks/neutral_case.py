"""The neutral book: its targets on the real data in sample, and its speed beside cvxportfolio's."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from statistics import fmean, median, stdev

import numpy as np

from benchmarks.bench import Bench
from benchmarks.peers.timing import RUNS, rolling
from benchmarks.processes import decile, peer, require
from benchmarks.tables import Row, budget, race
from config.presets import PRESETS
from config.settings import Settings
from config.spec import CUTOFF, OptimiserSettings
from decile.analytics.risk import calibration
from decile.engine.refits import Refits, shadow_months
from market.calendar import trading_days
from market.folder import load_market
from strategy.forecaster import Forecaster
from strategy.gate import shadow_returns
from strategy.optimiser import Optimiser
from strategy.ranking import Ranking, rank_by, standardise
from strategy.risk_model import RiskModel
from strategy.targets import UNBARRED, Problem
from tests.markets import make_market

NAMES, MONTHS = 1000, 7


def targets(bench: Bench) -> Iterator[Row]:
    """The blend's shadow book, per unit leg and month."""
    market, columns = load_market(bench.market).as_of(CUTOFF), {}
    for preset in ("default", "neutral"):
        columns[preset] = _measure(Forecaster(market, Settings().changed(PRESETS[preset])))
    for figure in columns["default"]:
        yield Row("The neutral book, in sample", {"": figure} | {k: v[figure] for k, v in columns.items()})


def _measure(forecaster: Forecaster) -> dict[str, str]:
    refits = Refits(forecaster)
    refits.extend(forecaster.market.latest_month)
    shadows = shadow_months(refits.summaries, "blend")
    returns, betas, scores, surprises = shadow_returns(shadows), [], [], []
    for month, earned in returns.items():
        book, ranking = refits.shadow_targets(month), rank_by("blend", refits.forecasts(month))
        ids, columns = forecaster.market.securities.find(book)
        risk, weights = forecaster.risk(month).exposures(columns), np.array([book[id_] for id_ in ids])
        betas.append(abs(risk.beta @ weights))
        scores.append(standardise(ranking.scores) @ [book.get(id_, 0.0) for id_ in ranking.ids])
        surprises.append(
            earned / risk.volatility(weights) / calibration(forecaster, refits.shadow_targets, month)
        )
    return {
        "Volatility": f"{stdev(returns.values()):.2%}",
        "Turnover": f"{fmean(shadows[month].turnover for month in returns):.3f}",
        "Mean size of beta": f"{fmean(betas):.3f}",
        "Exposure to the score": f"{fmean(scores):.2f}",
        "Realised over shown volatility": f"{stdev(surprises):.2f}",
    }


def backtest(bench: Bench) -> Iterator[Row]:
    pairs = [
        [
            decile(bench.home(bench.market, PRESETS[name]), "backtest").cpu_seconds
            for name in ("neutral", "default")
        ]
        for _ in range(RUNS)
    ]
    yield budget("A cold `neutral` backtest over the default's", median(a / b for a, b in pairs), 1.5, "x")


def run(bench: Bench) -> Iterator[Row]:
    """Synthetic returns. Each month has a fresh risk model of 252 days, and a solve from the last book."""
    rng, days = (
        np.random.default_rng(0),
        trading_days(date(2022, 1, 3), date(2023, 12, 29))[: 253 + 21 * MONTHS],
    )
    loadings = rng.normal([1, 0, 0, 0], 0.4, (NAMES, 4))
    returns = 0.01 * rng.normal(size=(len(days), 4)) @ loadings.T + rng.normal(0, 0.015, (len(days), NAMES))
    market = make_market(np.array(days, "M8[D]"), 50 * np.cumprod(1 + returns, axis=0))
    scores = rng.normal(size=(MONTHS, NAMES)).cumsum(axis=0) + 2 * rng.normal(size=NAMES)
    ids, caps, rule = market.securities.ids, np.ones(NAMES), Optimiser(OptimiserSettings(), 10, 0.005)

    def books() -> Iterator[list[float]]:
        held = {}
        for month, score in enumerate(scores):
            view = market.as_of(days[252 + 21 * month])
            risk = partial(RiskModel.fit, view, np.arange(NAMES), caps)
            held = rule.targets(Problem(Ranking(ids, caps, score, score), held, UNBARRED, view, risk)).weights
            yield [held.get(id_, 0.0) for id_ in ids]

    path = bench.folder() / "neutral.npz"
    np.savez(path, days=market.prices.days, returns=returns, scores=scores)
    own, theirs = rolling(books()), peer("cvxportfolio", path).json
    likeness = np.corrcoef(own["result"][-1], theirs["result"][-1])[0, 1]
    require(likeness > 0.9, f"cvxportfolio's last book correlates only {likeness:.2f} with ours.")
    yield race("A month's risk model and solve", "cvxportfolio", own["seconds"], theirs["seconds"], 5)
