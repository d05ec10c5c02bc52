import numpy as np
import pytest
import skglm
from sklearn.linear_model import Lasso, lars_path

from signals.slasso import group
from signals.slasso.group import GroupLasso
from signals.slasso.lasso import lasso_path
from signals.slasso.selection import Bic, choose
from tests.signals.slasso.panels import moments_of, regression

BLOCKS = np.split(np.arange(24), [1, 2, 5, 9, 18, 19])


def awkward(seed):
    """More terms than rows at times, with copies, sums, zeros and exact ties among them."""
    x, y = regression(seed, rows=(15, 40, 200)[seed % 3])
    if seed % 2:
        x, y = np.sign(x), np.round(y)
    x[:, 1], x[:, 7], x[:, 10], x[:, 18], x[:, 20] = x[:, 0], -x[:, 2], x[:, 3] + x[:, 4], 0, 0
    return x, y * 10.0 ** (seed % 9 - 4)


def test_the_lasso_path_is_scikit_learns_knot_for_knot():
    exits = 0
    for seed in range(10):
        x, y = regression(seed)
        penalties, _, expected = lars_path(x, y, method="lasso")
        path = list(lasso_path(moments_of(x, y), max_terms=24))
        assert [point.penalty for point in path] == pytest.approx(penalties, abs=1e-9)
        assert np.array([point.dense(24) for point in path]) == pytest.approx(expected.T, abs=1e-8)
        assert [point.error for point in path] == pytest.approx(((y[:, None] - x @ expected) ** 2).mean(0))
        exits += len(path) - 25
    assert exits > 5


def test_the_lasso_path_ends_where_it_is_told_to():
    x, y = regression(0)
    *_, end = lasso_path(moments_of(x, y), 24, last_share=0.03)
    expected = Lasso(0.03 * np.abs(y @ x).max() / len(y), fit_intercept=False, tol=1e-12).fit(x, y)
    assert end.dense(24) == pytest.approx(expected.coef_, abs=1e-8)
    assert end.unshrunk_error == pytest.approx(np.linalg.lstsq(x[:, end.terms], y)[1][0] / len(y))
    assert max(len(point.terms) for point in lasso_path(moments_of(x, y), 5)) == 5


@pytest.mark.parametrize("seed", range(30))
def test_the_lasso_is_optimal_on_awkward_designs(seed):
    x, y = awkward(seed)
    path = list(lasso_path(moments_of(x, y), 24, last_share=1e-4))
    assert path[-1].share == pytest.approx(1e-4)
    for point in path:
        covariance = (y - x @ point.dense(24)) @ x / len(y) / point.penalty
        assert np.abs(covariance).max() <= 1 + 1e-6
        assert covariance[point.terms] * point.values == pytest.approx(
            np.abs(point.values), rel=1e-6, abs=1e-9 * np.abs(y).max()
        )


def test_the_group_lasso_is_skglms():
    for seed in range(3):
        x, y = regression(seed)
        weights = np.random.default_rng(seed).uniform(0.3, 3, len(BLOCKS))
        for point in list(GroupLasso(moments_of(x, y), BLOCKS, weights).path())[:16:3]:
            peer = skglm.GroupLasso(
                [len(block) for block in BLOCKS], point.penalty, weights, tol=1e-10, fit_intercept=False
            )
            assert point.dense(24) == pytest.approx(peer.fit(x, y).coef_, abs=1e-5)
            assert point.error == pytest.approx(((y - x @ point.dense(24)) ** 2).mean())


@pytest.mark.parametrize("seed", range(30))
def test_the_group_lasso_is_optimal_on_awkward_designs(seed):
    x, y = awkward(seed)
    weights = 10 ** np.random.default_rng(seed).uniform(-1, 1, len(BLOCKS))
    weights[1] = weights[0]
    for point in GroupLasso(moments_of(x, y), BLOCKS, weights).path():
        assert point.converged
        b = point.dense(24)
        for block, weight in zip(BLOCKS, weights, strict=True):
            pull = (y - x @ b) @ x[:, block] / len(y) / (point.penalty * weight)
            assert np.linalg.norm(pull) <= 1 + 1e-5
            if b[block].any():
                assert pull == pytest.approx(b[block] / np.linalg.norm(b[block]), abs=1e-5)


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(group, "MAX_STEPS", 1)
    moments = moments_of(*regression(0))
    assert not choose(GroupLasso(moments, BLOCKS, np.ones(7)).path(), Bic(moments)).solution.converged
