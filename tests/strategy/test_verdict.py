import numpy as np
import pytest
from scipy import integrate, stats

from strategy.verdict import LEVEL, MIN_MONTHS, PRIOR_MONTHS, months_needed, radius, verdict


def months(mean, count, deviation=0.02):
    return (mean + deviation * np.tile([-1, 1], count // 2)).tolist()


def ever_approved(returns, threshold):
    """The share of records that pass at some monthly look, where passing is mean > threshold x deviation."""
    count = np.arange(1, returns.shape[1] + 1)
    mean = returns.cumsum(axis=1) / count
    deviation = np.sqrt(np.maximum((returns**2).cumsum(axis=1) / count - mean**2, 0))
    looks = slice(MIN_MONTHS - 1, None)
    return (mean[:, looks] > threshold(count[looks]) * deviation[:, looks]).any(axis=1).mean()


def ours(counts):
    return np.array([radius(count, LEVEL) for count in counts])


@pytest.mark.parametrize("count", [12, 40, 120])
def test_the_edge_is_where_a_bayesian_t_test_reaches_twenty_to_one(count):
    t = radius(count, LEVEL) * (count - 1) ** 0.5
    prior = stats.norm(0, PRIOR_MONTHS**-0.5)
    mixed, _ = integrate.quad(lambda d: stats.nct.pdf(t, count - 1, d * count**0.5) * prior.pdf(d), -0.3, 1.8)
    assert mixed / stats.t.pdf(t, count - 1) == pytest.approx(1 / LEVEL, rel=1e-3)


def test_twenty_years_of_monthly_looks_seldom_approve_a_worthless_strategy():
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((4000, 240))
    assert ever_approved(normal, ours) < LEVEL / 2
    assert ever_approved(normal, lambda n: stats.t.ppf(0.975, n - 1) / np.sqrt(n - 1)) > 0.15
    assert ever_approved(rng.standard_t(3, normal.shape), ours) < LEVEL / 2
    assert ever_approved(4 - rng.gamma(4, size=normal.shape), ours) < LEVEL  # A skew of -1.


def test_the_months_needed_give_about_even_odds():
    sharpe = 1.2 / 12**0.5
    needed = months_needed(sharpe, LEVEL)
    records = np.random.default_rng(1).normal(sharpe, 1, (600, needed))
    findings = [verdict(record.tolist(), 0, [], 1).finding for record in records]
    assert findings.count("working") / 600 == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("returns", "cash", "before", "finding"),
    [
        ([], 0, 0.01, "no_months"),
        ([], 30, 0.01, "in_cash"),
        (months(0.5, 10), 0, 0.01, "too_early"),
        (months(0.005, 24), 0, 0.01, "too_early"),
        (months(0.02, 24), 0, 0.01, "working"),
        (months(0.02, 24), 0, 0.05, "weaker"),
        (months(-0.005, 24), 0, 0.02, "fell_short"),
        (months(-0.02, 24), 0, 0.01, "losing"),
        (months(-0.005, 24), 0, -0.05, "too_early"),
    ],
)
def test_findings(returns, cash, before, finding):
    assert verdict(returns, cash, months(before, 36), 1).finding == finding


def test_each_experiment_raises_the_bar():
    first, tenth = (verdict(months(0.016, 24), 0, months(0.01, 36), count) for count in (1, 10))
    assert (first.finding, tenth.finding) == ("working", "too_early")
    assert tenth.more_months.at_in_sample > first.more_months.at_in_sample


def test_months_already_seen_count_towards_those_needed():
    before = months(0.006, 36)
    fresh, later = (verdict(returns, 0, before, 1).more_months for returns in ([], months(0.001, 20)))
    assert fresh.at_in_sample - later.at_in_sample == 20
    assert verdict([], 0, months(-0.01, 36), 1).more_months.at_in_sample is None
