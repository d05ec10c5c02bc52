import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.sandwich_covariance import S_hac_simple

from strategy.performance import performance
from strategy.uncertainty import deflated_sharpe, estimates, expected_best, mean_error


def skewed_returns(count, seed=0):
    shocks = np.random.default_rng(seed).gamma(2, size=count + 1) - 2
    return 0.001 - 0.006 * (shocks[1:] + 0.4 * shocks[:-1])


@pytest.mark.parametrize(("count", "lags"), [(20, 2), (100, 4), (2500, 8)])
def test_the_error_of_a_mean_is_statsmodels(count, lags):
    returns = skewed_returns(count)
    fit = sm.OLS(returns, np.ones(count)).fit(
        cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": True}
    )
    assert mean_error(returns) == pytest.approx(fit.bse[0])


def test_errors_are_los_gmm_errors():
    """Lo (2002): the gradient in (mean, variance), about the long-run covariance of their moment conditions."""
    returns = skewed_returns(1000)
    mean, variance = returns.mean(), returns.var()
    moments = np.column_stack([returns - mean, (returns - mean) ** 2 - variance])
    covariance = S_hac_simple(moments, nlags=6) / 1000 / 999
    gradients = {
        "mean": [252, 0],
        "volatility": [0, (252 / variance) ** 0.5 / 2],
        "sharpe": [(252 / variance) ** 0.5, -(252**0.5) * mean / variance**1.5 / 2],
    }
    found = estimates(returns.tolist(), 252)
    for name, gradient in gradients.items():
        assert getattr(found, name).se == pytest.approx(np.sqrt(gradient @ covariance @ gradient), rel=2e-3)
    plain = performance(returns.tolist())
    assert (found.volatility.value, found.sharpe.value) == pytest.approx((plain.volatility, plain.sharpe))


def test_errors_match_the_spread_between_samples():
    found = [estimates(skewed_returns(750, seed).tolist(), 252) for seed in range(400)]
    for name in ("mean", "volatility", "sharpe"):
        values, errors = np.array([[getattr(each, name).value, getattr(each, name).se] for each in found]).T
        assert errors.mean() == pytest.approx(values.std(), rel=0.12)


@pytest.mark.parametrize("returns", [[], [0.0] * 300, [0.01, -0.01] * 20])
def test_cash_and_a_few_days_are_not_annualised(returns):
    assert estimates(returns, 252) is None
    assert deflated_sharpe(returns, 252, 3) is None


@pytest.mark.parametrize("trials", [2, 10, 200])
def test_the_hurdle_is_near_the_mean_of_the_luckiest(trials):
    best = np.random.default_rng(0).standard_normal((5000, trials)).max(axis=1).mean()
    assert expected_best(trials) == pytest.approx(best, abs=0.06)


def test_the_deflated_ratio_is_the_papers_formula():
    returns = skewed_returns(1250)
    ratio, skew, kurtosis = (
        1 / stats.variation(returns, ddof=1),
        stats.skew(returns),
        stats.kurtosis(returns) + 3,
    )
    hurdle = (
        0.42278 * stats.norm.ppf(1 - 1 / 100) + 0.57722 * stats.norm.ppf(1 - 1 / 100 / np.e)
    ) / 1249**0.5
    z = (ratio - hurdle) * 1249**0.5 / np.sqrt(1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2)
    found = deflated_sharpe(returns.tolist(), 252, 100)
    assert found.p_value == pytest.approx(stats.norm.sf(z), rel=1e-4)
    assert found.sharpe == pytest.approx((ratio - hurdle) * 252**0.5, rel=1e-4)
    assert deflated_sharpe(returns.tolist(), 252, 1).sharpe == pytest.approx(ratio * 252**0.5)


def test_the_best_of_many_worthless_strategies_deflates_to_nothing():
    searches = np.random.default_rng(1).normal(0, 0.01, (200, 50, 250))
    winners = [search[(search.mean(axis=1) / search.std(axis=1)).argmax()].tolist() for search in searches]
    assert np.mean([deflated_sharpe(each, 252, 1).p_value < 0.05 for each in winners]) > 0.8
    assert np.mean([deflated_sharpe(each, 252, 50).p_value < 0.05 for each in winners]) < 0.05
