from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from signals.breaks.evidence import KAPPA, Evidence
from signals.breaks.posterior import Posterior, premia_and_prices, tangency_weights
from signals.breaks.pricing import PricingTest, held_out_sharpes, pricing_test, tangency
from tests.signals.planted import regime_returns

TRAINING = 24


def chain_rule(returns, start, end, x):
    """The sum of one-month-ahead Student-t densities, which shares no algebra with the closed form."""
    count = returns.shape[1]
    y = [column for column in range(count) if column not in x]
    products = 2 * np.atleast_2d(np.cov(returns[:TRAINING].T))
    mean, weight, scatter = returns[:TRAINING, x].mean(axis=0), 1 / KAPPA, products[np.ix_(x, x)]
    total = 0.0
    for seen, f in enumerate(returns[start:end]):
        df = seen + 4
        total += stats.multivariate_t(mean, scatter * (1 + 1 / weight) / df, df).logpdf(f[x])
        scatter = scatter + np.outer(f[x] - mean, f[x] - mean) * weight / (weight + 1)
        mean, weight = (weight * mean + f[x]) / (weight + 1), weight + 1
        if y:
            inverse, cross, df = np.linalg.inv(products[np.ix_(x, x)]), products[np.ix_(y, x)], df + len(x)
            shape = (products[np.ix_(y, y)] - cross @ inverse @ cross.T) * (1 + f[x] @ inverse @ f[x]) / df
            total += stats.multivariate_t(cross @ inverse @ f[x], shape, df).logpdf(f[y])
        products = products + np.outer(f, f)
    return total


@pytest.mark.parametrize("count", [1, 2, 4])
def test_every_set_equals_the_chain_rule(count):
    returns = regime_returns([(60, [0], 0.03)], count)
    evidence = Evidence(returns, TRAINING)
    sets = [list(x) for size in range(count) for x in combinations(range(count), size + 1)]
    assert sorted(map(evidence.members, range(len(sets)))) == sorted(sets)
    expected = [chain_rule(returns, 30, 50, evidence.members(number)) for number in range(len(sets))]
    assert evidence.by_set(30, 50)[:, 0] == pytest.approx(expected, abs=1e-9)
    assert evidence.score(30, 50)[0] == pytest.approx(np.log(np.exp(expected).mean()), abs=1e-9)


def test_ten_factors_equal_the_chain_rule():
    returns = regime_returns([(60, [0], 0.03)], 10)
    evidence = Evidence(returns, TRAINING)
    for number in (0, 340, 777, 1022):
        expected = chain_rule(returns, 30, 50, evidence.members(number))
        assert evidence.by_set(30, 50)[number, 0] == pytest.approx(expected, abs=1e-8)


def test_posteriors_match_draws_from_scipy():
    returns, random, x = regime_returns([(54, [0, 2], 0.03)]), np.random.default_rng(1), [0, 2]
    # The prior's mean counts as 1 / kappa months.
    rows, weights = np.vstack([returns[:TRAINING, x].mean(axis=0), returns[TRAINING:, x]]), [10] + [1] * 30
    scatter = 2 * np.cov(returns[:TRAINING, x].T) + 40 * np.cov(rows.T, fweights=weights, ddof=0)
    omega = stats.invwishart(5 + 30, scatter).rvs(40_000, random)
    shocks = np.linalg.cholesky(omega / 40) @ random.normal(size=(40_000, 2, 1))
    premia = np.average(rows, axis=0, weights=weights)[:, None] + shocks
    found = premia_and_prices(Evidence(returns, TRAINING), TRAINING, 54, x)
    for estimates, both in zip(found, [premia, np.linalg.solve(omega, premia)], strict=True):
        for estimate, draws in zip(estimates, both[..., 0].T, strict=True):
            assert estimate.mean == pytest.approx(draws.mean(), abs=0.015 * draws.std())
            assert estimate.sd == pytest.approx(draws.std(), rel=0.03)
            interval = np.quantile(draws, [0.025, 0.975])
            assert [estimate.lower, estimate.upper] == pytest.approx(interval, abs=0.12 * draws.std())


def test_tangency_weights_keep_the_sign_of_a_net_short_portfolio():
    assert tangency_weights([Posterior(price, 0, 0, 0) for price in (1, -3)]) == [0.5, -1.5]


def test_the_pricing_test_equals_the_joint_student_t_density():
    returns = regime_returns([(64, [0, 1], 0.03)])
    scale, span = 2 * np.cov(returns[:TRAINING].T), returns[TRAINING:]
    x, y, inverse = span[:, :2], span[:, 2], np.linalg.inv(scale[:2, :2])
    residual, shape = scale[2, 2] - scale[2, :2] @ inverse @ scale[:2, 2], np.eye(40) + x @ inverse @ x.T
    expected = [
        stats.multivariate_t(x @ inverse @ scale[:2, 2], (shape + intercept) * residual / 6, 6).logpdf(y)
        for intercept in (KAPPA, 0)
    ]
    test = pricing_test(span, scale)
    assert [test.with_intercept, test.without_intercept] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("without", "verdict"), [(0.7, "priced"), (0.6, "undecided"), (-0.7, "unpriced")])
def test_a_verdict_takes_odds_of_two_to_one(without, verdict):
    assert PricingTest(0, without).verdict == verdict


def test_tangency_adds_only_the_stocks_with_alpha():
    random = np.random.default_rng(0)
    factors, noise = random.normal(0.01, 0.04, (600, 2)), random.normal(0, 0.05, (600, 8))
    stocks = factors @ random.normal(size=(2, 8)) + noise - noise.mean(axis=0)
    none = tangency(factors, stocks)
    assert (none.unpriced, none.sharpe) == (0, none.factors_sharpe)
    stocks[:, 0] -= 0.02
    stocks[:100, 1] = np.nan
    stocks[:, 2] = 0
    held = np.column_stack([factors, stocks[:, 0]])
    best = np.sqrt(12 * held.mean(axis=0) @ np.linalg.solve(np.cov(held.T), held.mean(axis=0)))
    found = tangency(factors, stocks)
    assert (found.unpriced, found.sharpe) == (1, pytest.approx(best))


def test_held_out_portfolios_keep_a_true_alpha_and_lose_a_lucky_one():
    random = np.random.default_rng(0)
    factors, stocks = random.normal(0.005, 0.04, (240, 1)), random.normal(0, 0.05, (240, 300))
    assert tangency(factors, stocks).sharpe > 1.5
    assert held_out_sharpes(factors, stocks, 60)[1] < 0.6
    stocks[:, :20] += 0.02
    assert held_out_sharpes(factors, stocks, 60)[1] > 3
