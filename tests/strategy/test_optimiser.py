"""The neutral book against cvxpy, and its risk model against the covariance that made the returns."""

from datetime import date

import cvxpy as cp
import numpy as np
import pytest

from config.spec import OptimiserSettings
from market.calendar import trading_days
from strategy.optimiser import Optimiser
from strategy.ranking import Ranking, standardise
from strategy.risk_model import RiskModel
from strategy.targets import UNBARRED, Barred, Problem, turnover
from tests.markets import make_market

DAYS = trading_days(date(2023, 1, 3), date(2024, 1, 31))


def world(names, seed=0):
    """A market with three factors, and its true monthly covariance."""
    rng = np.random.default_rng(seed)
    loadings = np.column_stack([rng.normal(1, 0.3, names), rng.normal(0, 0.5, (names, 2))]) * 0.01
    noise = rng.uniform(0.008, 0.02, names)
    returns = rng.normal(size=(len(DAYS), 3)) @ loadings.T + noise * rng.normal(size=(len(DAYS), names))
    market = make_market(np.array(DAYS, "M8[D]"), 50 * np.cumprod(1 + returns, axis=0))
    market.securities.industry[:] = np.arange(names) % 7
    return market, loadings, noise


def problem(market, seed, held=None, barred=UNBARRED):
    ids = market.securities.ids
    scores, caps = np.random.default_rng(seed).normal(size=len(ids)), np.ones(len(ids))
    model = RiskModel.fit(market, np.arange(len(ids)), caps)
    return Problem(Ranking(ids, caps, scores, scores), held or {}, barred, market, lambda: model)


def by_cvxpy(asked, settings):
    """The problem as the manual states it, on every name and with the whole covariance."""
    ids, z = asked.ranking.ids, standardise(asked.ranking.scores)
    count, risk = len(ids), asked.risk().exposures(np.arange(len(ids)))
    cap, held = 2 / (count // 10), np.array([asked.held.get(id_, 0.0) for id_ in ids])
    place = z.argsort().argsort()
    upper = np.where(place >= count - count // 10, cap, np.where(place >= count // 2, held.clip(0, cap), 0))
    lower = np.where(place < count // 10, -cap, np.where(place < count // 2, held.clip(-cap, 0), 0))
    upper[[id_ in asked.barred.long for id_ in ids]] = 0
    lower[[id_ in asked.barred.short for id_ in ids]] = 0
    w = cp.Variable(count)
    excess = cp.pos(cp.abs(risk.beta @ w) - 0.02)
    if settings.max_industry:
        groups = np.arange(7)[:, None] == asked.view.securities.industry
        excess += cp.sum(cp.pos(cp.abs(groups @ w) - settings.max_industry))
    covariance = risk.loadings @ risk.loadings.T + np.diag(risk.specific)
    goal = 0.003 * z @ w - 5 * cp.quad_form(w, covariance) - 0.0025 * cp.norm1(w - held) - 0.05 * excess
    legs = [(place >= count // 2) @ w == 1, (place < count // 2) @ w == -1]
    cp.Problem(cp.Maximize(1e3 * goal), [*legs, w <= upper, w >= lower]).solve(
        cp.OSQP, eps_abs=1e-9, eps_rel=1e-9, max_iter=200_000
    )
    return w.value


@pytest.mark.parametrize("max_industry", [0.0, 0.01])
def test_the_solution_is_cvxpys(max_industry):
    market, settings = world(200)[0], OptimiserSettings(max_industry=max_industry)
    rule, ids = Optimiser(settings, 10, 0.005), market.securities.ids
    held = rule.targets(problem(market, 1)).weights
    asked = problem(market, 2, held, Barred(ids[::11], ids[::7]))
    choice, expected = rule.choice(asked), by_cvxpy(asked, settings)
    exact = dict(zip(choice.ids, choice.side * rule.solve(choice), strict=True))
    assert [exact.get(id_, 0.0) for id_ in ids] == pytest.approx(expected, abs=2e-5)
    weights = np.array([rule.targets(asked).weights.get(id_, 0.0) for id_ in ids])
    assert weights == pytest.approx(expected, abs=0.01 * choice.cap)
    assert (weights.clip(0).sum(), weights.clip(None, 0).sum()) == pytest.approx((1, -1))
    assert np.abs(weights).max() <= choice.cap + 1e-9


def test_the_same_inputs_give_the_same_targets_whatever_was_solved_before():
    market, rule = world(150)[0], Optimiser(OptimiserSettings(), 10, 0.005)
    first = rule.targets(problem(market, 1))
    rule.targets(problem(market, 2, first.weights))
    assert rule.targets(problem(market, 1)) == first


def test_an_unchanged_ranking_trades_next_to_nothing():
    market, rule = world(300)[0], Optimiser(OptimiserSettings(), 10, 0.005)
    held = rule.targets(problem(market, 1)).weights
    assert turnover(rule.targets(problem(market, 1, held)).weights, held) < 0.002


@pytest.mark.parametrize("names", [100, 10_000])
def test_it_works_from_a_hundred_names_to_ten_thousand(names):
    market = world(names)[0]
    asked = problem(market, 1)
    weights = Optimiser(OptimiserSettings(), 10, 0.005).targets(asked).weights
    ids, columns = market.securities.find(weights)
    assert sum(map(abs, weights.values())) == pytest.approx(2)
    assert abs(asked.risk().exposures(columns).beta @ [weights[id_] for id_ in ids]) < 0.025


def test_a_leg_that_cannot_be_filled_is_a_failure_and_no_other_book():
    market = world(100)[0]
    found = Optimiser(OptimiserSettings(), 10, 0.005).targets(
        problem(market, 1, barred=Barred((), market.securities.ids))
    )
    assert (found.weights, "short leg" in found.failure) == ({}, True)


def test_the_risk_model_finds_the_covariance_and_betas_that_made_the_returns():
    market, loadings, noise = world(400)
    risk = RiskModel.fit(market, np.arange(400), np.ones(400)).exposures(np.arange(400))
    true = 21 * (loadings @ loadings.T + np.diag(noise**2))
    for book in (np.full(400, 1 / 400), np.sign(loadings[:, 1]) / 200, np.resize([0.005, -0.005], 400)):
        assert risk.volatility(book) == pytest.approx(np.sqrt(book @ true @ book), rel=0.2)
    assert np.corrcoef(risk.beta, true.mean(axis=1))[0, 1] > 0.9
    assert risk.beta.mean() == pytest.approx(1)


def test_a_young_stock_has_beta_one_and_a_high_volatility():
    market = world(100)[0]
    close = market.prices.close.copy()
    close[:-40, 0] = np.nan
    market = make_market(market.prices.days, close)
    risk = RiskModel.fit(market, np.arange(100), np.ones(100)).exposures(np.arange(100))
    volatilities = np.array([risk.volatility(book) for book in np.eye(100)])
    assert (risk.beta[0], volatilities[0]) == (1, pytest.approx(np.quantile(volatilities[1:], 0.9), rel=0.02))


def test_tied_and_unscored_stocks_are_neither_bought_nor_kept():
    market = world(100)[0]
    ids = market.securities.ids
    base = problem(market, 1, held={ids[20]: 1.0, ids[21]: -1.0, ids[0]: 1.0})
    optimiser = Optimiser(OptimiserSettings(), 10, 0.005)

    def solve(count_per_side):
        scores = np.zeros(100)
        scores[:count_per_side], scores[-count_per_side:] = 1, -1
        ranking = Ranking(ids, np.ones(100), scores, scores, frozenset([ids[0]]))
        return optimiser.targets(Problem(ranking, base.held, UNBARRED, market, base.risk))

    weights = solve(8).weights
    assert {id_ for id_, weight in weights.items() if weight > 0} <= set(ids[1:8])
    assert {id_ for id_, weight in weights.items() if weight < 0} <= set(ids[-8:])
    assert max(map(abs, weights.values())) <= 0.2 + 1e-6
    assert solve(3).weights == {}
    assert "too few stocks to fill the long leg" in solve(3).failure
