import numpy as np
import pandas as pd
import pytest

from decile.analytics.results import break_even
from strategy.industry import industry_split
from strategy.ranking import Ranking
from strategy.trial import Outcome


def ranking(forecasts):
    values = np.array(forecasts, float)
    return Ranking([str(n) for n in range(len(values))], np.ones(len(values)), values, values)


def test_the_lectures_three_stocks_split_8_into_2_and_6():
    split = industry_split(np.array([0.04, 0.02, 0]), np.array([0.05, 0.01, -0.03]), np.array([1, 1, 2]))
    assert (split.payoff, split.within, split.across) == pytest.approx((0.08, 0.02, 0.06))


def test_the_lectures_break_evens():
    ledger = [(0.00312, 0.869), (0.00548, 1.625), (0.00613, 1.130), (0.00387, 1.478)]
    assert [round(100 * break_even(*row), 3) for row in ledger] == [0.359, 0.337, 0.542, 0.262]


def test_the_split_agrees_with_a_groupby():
    rng = np.random.default_rng(0)
    forecasts, returns, industry = rng.normal(size=200), rng.normal(size=200), rng.choice([-1, 7, 73], 200)
    means = pd.Series(forecasts).groupby(industry).transform("mean")
    half = np.abs(forecasts - forecasts.mean()).sum() / 2
    split = industry_split(forecasts, returns, industry)
    assert split.within == pytest.approx((forecasts - means) @ returns / half)
    assert split.across == pytest.approx((means - forecasts.mean()) @ returns / half)


def test_a_forecast_is_neither_paid_nor_charged_for_the_markets_return():
    outcome = Outcome(np.array([0.12, 0.10, 0.08]), np.zeros(3, bool), np.zeros(3, int))
    assert outcome.squared_error(ranking([0.02, 0, -0.02])) == pytest.approx(0)
    assert outcome.squared_error(ranking([0.52, 0.5, 0.48])) == pytest.approx(0)
    assert outcome.squared_error(None) == pytest.approx(2 * 0.02**2 / 3)


def test_an_impossible_price_is_no_forecast_error_but_its_loss_counts():
    outcome = Outcome(np.array([30.0, 0.01, -0.01]), np.array([True, False, False]), np.zeros(3, int))
    assert outcome.squared_error(None) == pytest.approx(0.01**2)
    assert outcome.split(ranking([-1, 0, 1])).payoff == pytest.approx(-30.01)
