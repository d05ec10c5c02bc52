import numpy as np
import pytest
from scipy.stats import spearmanr

from strategy.tear_sheet import decay, quantiles_of, select_legs


def test_decay_is_scipys_spearman_through_ties_and_gaps():
    random = np.random.default_rng(0)
    scores, returns = random.integers(0, 6, (2, 7, 40)).astype(float)
    for each in (scores, returns):
        each[random.random(each.shape) < 0.2] = np.nan
    for lag, found in enumerate(decay(scores, returns, 4)):
        pairs = zip(scores, returns[lag:], strict=False)
        assert found == pytest.approx([spearmanr(*pair, nan_policy="omit").statistic for pair in pairs])


def test_tied_scores_share_a_middle_quantile_and_never_both_legs():
    groups = quantiles_of(np.array([[-1.0, *[0.0] * 18, 1.0], [0.0] * 20, [np.nan] * 20]), 5)
    assert groups.tolist() == [[1, *[3] * 18, 5], [3] * 20, [0] * 20]
    top, bottom = select_legs(groups)
    assert np.argwhere(top).tolist() == [[0, 19]]
    assert np.argwhere(bottom).tolist() == [[0, 0]]
