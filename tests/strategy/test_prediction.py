import numpy as np
import pytest
import statsmodels.api as sm

from strategy.prediction import predicted_range


def test_one_month_ahead_is_statsmodels_prediction_interval():
    returns = np.random.default_rng(0).normal(0.004, 0.03, 40)
    interval = sm.OLS(np.log1p(returns), np.ones(40)).fit().get_prediction([1]).conf_int(obs=True, alpha=0.1)
    found = predicted_range(returns.tolist(), [0, 1])
    assert np.log([found.low[1], found.high[1]]) == pytest.approx(interval[0])
    assert (found.low[0], found.high[0], found.drawdown[0]) == pytest.approx((1, 1, 0), abs=1e-9)


def test_nine_futures_in_ten_are_inside_even_far_ahead():
    logs = np.random.default_rng(1).normal(0.005, 0.03, (1500, 24 + 60))
    inside = []
    for path in logs:
        found = predicted_range(np.expm1(path[:24]).tolist(), [60])
        inside.append(found.low[0] < np.exp(path[24:].sum()) < found.high[0])
    assert np.mean(inside) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("drift", [-0.004, 0.006])
def test_one_path_in_twenty_is_below_the_drawdown(drift):
    history = np.expm1(drift + 0.02 * np.tile([-1, 1], 5000))
    paths = np.random.default_rng(2).normal(drift / 21, 0.02 / 21**0.5, (4000, 21 * 24)).cumsum(axis=1)
    falls = np.expm1(paths[:, -1] - np.maximum(paths.max(axis=1), 0))
    assert np.mean(falls < predicted_range(history.tolist(), [24]).drawdown[0]) == pytest.approx(
        0.05, abs=0.012
    )


@pytest.mark.parametrize("returns", [[0.0] * 40, [0.01, -0.01] * 5, [0.01] * 20 + [-1.0]])
def test_cash_a_short_history_and_ruin_predict_nothing(returns):
    assert predicted_range(returns, [1]) is None
