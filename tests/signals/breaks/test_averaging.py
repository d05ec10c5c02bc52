"""What is averaged over break dates, against a list of every partition."""

from itertools import combinations, pairwise

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax

from config.models import RegimeSettings
from decile.research.regimes import scan_report
from signals.breaks.evidence import Evidence
from tests.signals.planted import FIRST, factors_of, regime_returns

RETURNS = regime_returns([(55, [0], 0.01), (25, [1], 0.015), (25, [0, 2], 0.01)])
SETTINGS = RegimeSettings(min_months=12, training_months=24)


@pytest.fixture(scope="module")
def report():
    return scan_report(factors_of(RETURNS), SETTINGS, breaks=2, price="b, c")


def test_runners_up_and_averaged_premia(report):
    evidence = Evidence(RETURNS, 24)
    edges = [[24, a, b, 105] for a, b in combinations(range(36, 94), 2) if b - a >= 12]
    scores = np.array([evidence.score(np.array(each[:-1]), np.array(each[1:])).sum() for each in edges])
    best = [[FIRST + (cut - 1) for cut in edges[at][1:3]] for at in np.argsort(-scores)[:5]]
    assert [each.breaks for each in report.runners_up] == best

    last = softmax(scores) @ [evidence.premia(each[2], 105) for each in edges]
    assert report.regimes[-1].averaged_premia == pytest.approx({"A": last[0], "C": last[2]}, rel=1e-3)
    in_month = [next(evidence.premia(a, b)[1] for a, b in pairwise(each) if b > 56) for each in edges]
    assert report.paths["B"].premium[56] == pytest.approx(softmax(scores) @ in_month, rel=1e-3)


def test_every_set_is_ranked_and_a_named_one_is_tested(report):
    regime = report.regimes[-1]
    assert (len(regime.sets), sum(each.probability for each in regime.sets)) == (7, pytest.approx(1))
    assert (list(regime.omitted_by_named), regime.omitted_by_named["A"].verdict) == (["A"], "unpriced")


def test_the_t_selector_is_ols(report):
    for month, chosen in report.rolling_t.selected.items():
        window = RETURNS[: month.since(FIRST) + 1][-60:]
        t = {
            name: sm.OLS(window[:, at], sm.add_constant(window[:, 0])).fit().tvalues[0]
            for at, name in ((1, "B"), (2, "C"))
        }
        assert chosen == ["A", *(name for name in t if t[name] > 3)]
