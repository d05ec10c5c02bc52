import numpy as np
import pytest
from sklearn import linear_model

from signals.challengers.linear import PENALTIES, Ols, Ridge
from signals.challengers.sdf import Sdf, discount_weights
from tests.signals.planted import factor_panel, ranks, section_of, window_of


def demeaned(months):
    return np.concatenate([month - month.mean(axis=0) for month in months])


def slopes(forecast):
    return np.array(list(forecast.summary["picked"].values()))


def test_ols_equals_a_regression_with_month_dummies():
    zs, labels, _, _ = factor_panel()
    zs = [z + month / 50 for month, z in enumerate(zs)]
    dummies = np.repeat(np.eye(30), [len(z) for z in zs], axis=0)
    peer = linear_model.LinearRegression(fit_intercept=False)
    peer.fit(np.hstack([np.vstack(zs), dummies]), np.concatenate(labels))
    forecast = Ols().forecast(window_of(zs, labels), section_of(zs[3]))
    assert forecast.values == pytest.approx(
        demeaned(zs[3:4]) @ peer.coef_[:6] + np.concatenate(labels).mean()
    )


def test_ridge_equals_scikit_learn_tuned_on_blocks_of_months():
    zs, labels, _, _ = factor_panel(months=32, noise=0.2)

    def fit(months, share):
        x, y = (demeaned([each[month] for month in months]) for each in (zs, labels))
        alpha = share * (demeaned(zs) ** 2).mean(axis=1).sum() * len(months) / 32
        return linear_model.Ridge(alpha, fit_intercept=False).fit(x, y)

    def error(share, start):
        net = fit([month for month in range(32) if not start <= month < start + 8], share)
        return ((demeaned(labels[start:][:8]) - net.predict(demeaned(zs[start:][:8]))) ** 2).sum()

    share = min(PENALTIES, key=lambda share: sum(error(share, start) for start in range(0, 32, 8)))
    assert PENALTIES[0] < share < PENALTIES[-1]
    forecast, peer = Ridge().forecast(window_of(zs, labels), section_of(zs[0])), fit(range(32), share)
    assert slopes(forecast) == pytest.approx(peer.coef_)
    assert forecast.summary["penalty"] == pytest.approx(peer.alpha)


def test_the_lectures_weight_shrinks_by_half():
    weights = discount_weights(np.array([[0.04]]), np.array([0.01]), 120, np.array([np.inf, 1 / 120]))
    assert weights[:, 0] == pytest.approx([0.25, 0.125])


def test_sdf_ranks_by_weight_and_forecasts_its_own_portfolio():
    zs, labels, _, _ = factor_panel()
    forecast = Sdf().forecast(window_of(zs, labels), section_of(zs[0]))
    managed = np.array([z.T @ r / len(r) for z, r in zip(zs, labels, strict=True)])
    covariance = np.cov(managed.T, ddof=0)
    penalty = covariance.trace() / (30 * forecast.summary["prior_sharpe"] ** 2 / 12)
    b = np.linalg.solve(covariance + penalty * np.eye(6), managed.mean(axis=0))
    weights = zs[0] @ b / len(zs[0])
    assert np.corrcoef(weights, forecast.values)[0, 1] == pytest.approx(1)
    assert weights @ forecast.values == pytest.approx(b @ covariance @ b)


def test_sdf_shrinks_noise_more_than_a_steady_premium():
    random = np.random.default_rng(0)
    zs = [ranks(random, 200, 5) for _ in range(48)]
    weak, strong = (
        Sdf().forecast(
            window_of(zs, [size * z[:, 2] + random.normal(0, 0.1, 200) for z in zs]), section_of(zs[0])
        )
        for size in (0, 0.03)
    )
    assert weak.summary["prior_sharpe"] < strong.summary["prior_sharpe"] / 3
    assert slopes(strong).argmax() == 2


@pytest.mark.parametrize("model", [Ols, Ridge, Sdf])
class TestEachModel:
    def test_duplicates_share_a_slope_and_constants_get_none(self, model):
        zs, labels, _, _ = factor_panel(count=1)
        zs = [np.column_stack([z, z, np.zeros(len(z)), np.full(len(z), 0.3)]) for z in zs]
        found = slopes(model().forecast(window_of(zs, labels), section_of(zs[0])))
        assert found[0] != 0
        assert found == pytest.approx([found[0], found[0], 0, 0], abs=1e-9)

    def test_blank_characteristics_give_no_view(self, model):
        zs, labels, _, _ = factor_panel()
        zs = [0 * z for z in zs]
        assert model().forecast(window_of(zs, labels), section_of(zs[0])).values is None

    def test_earlier_fits_leave_no_trace(self, model):
        zs, labels, _, _ = factor_panel()
        kept, window, today = model(), window_of(zs[3:], labels[3:]), section_of(zs[0])
        kept.forecast(window_of(zs[:-3], labels[:-3]), today)
        assert np.array_equal(kept.forecast(window, today).values, model().forecast(window, today).values)
