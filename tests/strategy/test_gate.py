import numpy as np
import pytest
import statsmodels.api as sm

from config.months import Month
from config.spec import GateSettings
from market.factors import SIX_FACTORS, Factors
from state.records import ShadowMonth
from strategy.alpha import alpha_odds, factor_alpha
from strategy.gate import judge, strategy_turnover
from strategy.targets import Targets
from tests.markets import random_factors

MONTH = Month.parse("2024-07")
FACTORS = random_factors().through(MONTH - 2)
EXPOSURE = np.array([1.0, 0.5, 0.5, 0.5, 0.5, 1.0])


def shadow(alpha, months=60, noise=0.0, seed=1):
    past = (MONTH - (months + 1)).through(MONTH - 2)
    errors = noise * np.random.default_rng(seed).standard_normal(months)
    return dict(zip(past, (alpha + FACTORS.rows(past) @ EXPOSURE + errors).tolist(), strict=True))


def gate(returns, turnover=1.0, factors=FACTORS, has_targets=True, **settings):
    shadows = {month + 1: ShadowMonth(True, 0.3, None, earned, None) for month, earned in returns.items()}
    targets = Targets({"a": 1.0, "b": -1.0} if has_targets else {})
    return judge(MONTH, shadows, factors, targets, turnover, GateSettings(**settings))


@pytest.mark.parametrize(
    ("alpha", "turnover", "opens"),
    [(0.00613, 1.130, True), (0.00312, 0.869, False), (0.00548, 1.625, False), (0.00387, 1.478, False)],
)
def test_the_lectures_four_cases(alpha, turnover, opens):
    result = gate(shadow(alpha), turnover)
    assert (result.open, result.alpha, result.cost) == (
        opens,
        pytest.approx(alpha),
        pytest.approx(turnover * 0.005),
    )
    assert ("clears the cost of 0.565%" in result.reason and "by 4.8 bp" in result.reason) == opens


@pytest.mark.parametrize(("months", "lags"), [(36, 3), (120, 4)])
def test_alpha_and_its_error_match_statsmodels(months, lags):
    returns = shadow(0.004, months, noise=0.02)
    design = sm.add_constant(FACTORS.rows(list(returns)))
    theirs = sm.OLS(list(returns.values()), design).fit(
        cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": True}
    )
    ours = factor_alpha(returns, FACTORS)
    assert (ours.value, ours.se) == pytest.approx((theirs.params[0], theirs.bse[0]), rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_alpha_opens_it_and_factor_exposure_does_not(seed):
    exposure_only = shadow(0.0, 120, noise=0.01, seed=seed)
    assert np.mean(list(exposure_only.values())) > 0.005, "the raw return alone would clear the cost"
    assert not gate(exposure_only).open
    assert gate(shadow(0.01, 120, noise=0.01, seed=seed)).open


def test_only_the_latest_months_with_factors_count():
    returns = shadow(1.0, 150) | shadow(0.002, 120) | {MONTH - 1: 1.0}
    assert (gate(returns).months, gate(returns).alpha) == (120, pytest.approx(0.002))


def test_a_margin_asks_for_standard_errors_to_spare():
    returns = shadow(0.009, noise=0.02)
    plain = gate(returns)
    spare = (plain.alpha - plain.cost) / plain.se
    assert gate(returns, margin=spare * 0.99).open
    assert not gate(returns, margin=spare * 1.01).open


def test_each_other_cause():
    assert [gate(shadow(0.05, months)).cause for months in (35, 36)] == ["history", "cleared"]
    assert gate({}, enabled=False).open
    assert gate(shadow(0.05), has_targets=False, enabled=False).cause == "no_view"
    assert gate(shadow(0.05), factors=FACTORS.through(MONTH - 6)).open
    stale = gate(shadow(0.05), factors=FACTORS.through(MONTH - 7), enabled=False)
    assert (stale.open, stale.cause) == (False, "stale_factors")


def test_the_strategys_turnover_is_the_shadows_mean_without_its_entry():
    first = Month.parse("2020-01")
    shadows = {
        first + n: ShadowMonth(True, turned, None, 0.0, None) for n, turned in enumerate([1.0, 0.2, 0.4, 9])
    }
    assert strategy_turnover(shadows, first.through(first + 2)) == pytest.approx(0.3)


@pytest.mark.parametrize("persistence", [0.0, 0.15])
def test_the_alphas_interval_holds_its_level_in_54_months(persistence):
    """With fat tails, and a volatility that wanders and is shared by the factors."""
    rng, first, covered, approved = np.random.default_rng(1), Month.parse("2019-01"), 0, 0
    months = first.through(first + 53)
    for _ in range(1500):
        scale = np.exp(0.12 * rng.normal(size=54).cumsum())[:, None]
        shocks = scale * rng.standard_t(6, (54, 7)) * 0.02
        shocks[1:, 0] += persistence * shocks[:-1, 0]
        factors = Factors(first, SIX_FACTORS, shocks[:, 1:] + 0.003, np.zeros(54), "")
        returns = dict(zip(months, 0.004 + shocks[:, 0] + 0.5 * factors.returns[:, 0], strict=True))
        low, high, chance = alpha_odds(returns, factors, months, 0.004)
        covered, approved = covered + (low <= 0.004 <= high), approved + (chance > 0.9)
    assert 0.935 <= covered / 1500 <= 0.975
    assert 0.07 <= approved / 1500 <= 0.12
