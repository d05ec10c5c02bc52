import numpy as np
import pytest
import statsmodels.api as sm

from strategy.paired import mean_gap, sharpe_gap


def test_the_error_of_a_mean_gap_is_statsmodels():
    first, second = np.random.default_rng(0).normal(size=(2, 64))
    fit = sm.OLS(first - second, np.ones(64)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 3, "use_correction": True}
    )
    gap = mean_gap(first, second)
    assert (gap.value, gap.se) == pytest.approx((fit.params[0], fit.bse[0]))


@pytest.mark.parametrize("test", [mean_gap, sharpe_gap])
def test_each_holds_its_level_and_finds_a_real_gap(test):
    random = np.random.default_rng(0)
    pairs = random.normal(0.01, 0.05, (1500, 1, 64)) + random.normal(0, 0.02, (1500, 2, 64))
    assert 0.03 < np.mean([test(a, b).p_value < 0.05 for a, b in pairs]) < 0.075
    assert np.mean([test(a + 0.015, b).p_value < 0.05 for a, b in pairs[:100]]) > 0.9
