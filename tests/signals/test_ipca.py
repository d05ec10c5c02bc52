import json
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from config.models import IpcaSettings
from signals import ipca_solver
from signals.ipca import Ipca
from signals.lbfgs import Trial, minimise
from tests.signals.planted import factor_panel, instruments, section_of, window_of


def model(factors=3):
    return Ipca(IpcaSettings(factors=factors))


def alternating_least_squares(zs, labels, g, premia, latent):
    """The textbook algorithm, on the stocks themselves. Gives the objective and the forecast's slopes."""
    zs, y, known = [instruments(z) for z in zs], np.concatenate(labels), g.shape[1]
    gamma = np.random.default_rng(5).normal(size=(zs[0].shape[1], known + latent))
    for _ in range(60):
        f = np.array(
            [
                np.linalg.lstsq(z @ gamma[:, known:], r - z @ gamma[:, :known] @ month)[0]
                for z, r, month in zip(zs, labels, g, strict=True)
            ]
        )
        design = np.vstack([np.kron(z, month) for z, month in zip(zs, np.hstack([g, f]), strict=True)])
        gamma = np.linalg.lstsq(design, y)[0].reshape(gamma.shape)
    expected_f = np.append(1, premia) @ np.linalg.lstsq(instruments(g), f)[0]
    return ((y - design @ gamma.ravel()) ** 2).sum(), gamma @ np.append(premia, expected_f)


@pytest.mark.filterwarnings("ignore")
def test_with_regimes_off_it_equals_the_ipca_package():
    from ipca import ipca as package

    zs, labels, _, _ = factor_panel(missing=0.5)
    x, y = instruments(np.vstack(zs)), np.concatenate(labels)
    index = np.array([(stock, month) for month, z in enumerate(zs) for stock in range(len(z))])
    peer = package.InstrumentedPCA(3, iter_tol=1e-9).fit(x, y, index, data_type="portfolio")
    errors = y - (x @ peer.Gamma * peer.Factors.T[index[:, 1]]).sum(axis=1)
    fit = model().fit(window_of(zs, labels))
    assert fit.objective == pytest.approx(errors @ errors, rel=1e-9)
    assert fit.r2 == pytest.approx(1 - errors @ errors / (y @ y))
    assert fit.loadings == pytest.approx(peer.Gamma, abs=1e-5)
    assert fit.slopes == pytest.approx(peer.Gamma @ peer.Factors.mean(axis=1), abs=1e-7)


@pytest.mark.parametrize("known", [1, 2])
def test_with_regimes_on_it_equals_alternating_least_squares(known):
    zs, labels, returns, _ = factor_panel(seed=known, missing=0.5)
    g, premia = returns[:, :known] + 0.3 * returns[:, 2:], [0.03, -0.02][:known]
    objective, slopes = alternating_least_squares(zs, labels, g, premia, 3 - known)
    window = window_of(zs, labels, g, premia)
    fit, forecast = model().fit(window), model().forecast(window, section_of(zs[0]))
    assert (fit.converged, fit.latent) == (True, 3 - known)
    assert fit.objective == pytest.approx(objective, rel=1e-9)
    assert forecast.values == pytest.approx(instruments(zs[0]) @ slopes, abs=1e-7)
    fitted = np.hstack([g, fit.latent_factors]) @ fit.loadings.T
    errors = np.concatenate([r - instruments(z) @ b for z, r, b in zip(zs, labels, fitted, strict=True)])
    assert errors @ errors == pytest.approx(objective, rel=1e-9)


def test_contributions_add_up_to_the_forecast():
    zs, labels, _, _ = factor_panel()
    window, today = window_of(zs, labels), section_of(zs[0])
    parts, forecast = model().fit(window).contributions(today), model().forecast(window, today)
    picked = json.loads(json.dumps(forecast.summary))["picked"]
    assert parts.sum(axis=1) == pytest.approx(forecast.values)
    assert parts[:, :-1] == pytest.approx(today.z * [picked[name] for name in today.names])


def test_noiseless_data_gives_its_planted_forecast_and_no_spare_factor():
    zs, _, returns, loadings = factor_panel(factors=2)
    labels = [instruments(zs[0]) @ loadings @ month for month in returns]
    fit = model(5).fit(window_of([zs[0]] * 30, labels))
    assert (fit.latent, fit.r2) == (2, pytest.approx(1))
    assert fit.slopes == pytest.approx(loadings @ returns.mean(axis=0))


def test_duplicate_and_constant_characteristics_change_nothing():
    zs, labels, returns, _ = factor_panel()
    padded = [np.column_stack([z, z[:, 0], -z[:, 1], np.zeros(len(z)), np.full(len(z), 0.3)]) for z in zs]
    plain, full = (
        model().forecast(window_of(each, labels, returns[:, :1], [0.01]), section_of(each[0]))
        for each in (zs, padded)
    )
    assert full.summary["converged"]
    assert full.values == pytest.approx(plain.values, abs=1e-7)


def test_as_many_factors_as_instruments_is_a_regression_a_month():
    zs, labels, _, _ = factor_panel(count=2)
    fit = model(6).fit(window_of(zs, labels))
    monthly = [np.linalg.lstsq(instruments(z), r)[0] for z, r in zip(zs, labels, strict=True)]
    assert (fit.latent, fit.slopes) == (3, pytest.approx(np.mean(monthly, axis=0)))


def test_one_factor_stays_latent_even_beside_collinear_observed_ones():
    zs, labels, returns, _ = factor_panel()
    once = model(1).fit(window_of(zs, labels, returns[:, :1], [0.01]))
    twice = model(1).fit(window_of(zs, labels, returns[:, [0, 0]], [0.01, 0.01]))
    assert (once.latent, twice.slopes) == (1, pytest.approx(once.slopes, abs=1e-7))


def test_with_nothing_to_learn_there_is_no_view():
    zs, labels, _, _ = factor_panel()
    assert model().forecast(window_of(zs, [0 * r for r in labels]), section_of(zs[0])).values is None
    blank = [0 * z for z in zs]
    assert model().forecast(window_of(blank, labels), section_of(blank[0])).values is None


@pytest.mark.parametrize("seed", range(8))
def test_a_characteristic_that_starts_late_gets_no_wild_slope(seed):
    zs, labels, _, _ = factor_panel(seed, count=4, factors=1, noise=0.2)
    whole = model(4).fit(window_of(zs, labels))
    for z in zs[:20]:
        z[:, 0] = 0
    late = model(4).fit(window_of(zs, labels))
    assert late.converged
    assert abs(late.slopes[1] - whole.slopes[1]) < 0.04


def test_restarts_escape_local_optima(monkeypatch):
    windows = [window_of(*factor_panel(seed, factors=1, noise=0.2, missing=1)[:2]) for seed in range(30)]
    restarted = np.array([model().fit(window).objective for window in windows])
    monkeypatch.setattr(ipca_solver, "RESTARTS", 0)
    gains = [model().fit(window).objective for window in windows] - restarted
    assert gains.min() > -1e-8
    assert gains.max() > 1e-3


def test_non_convergence_is_reported(monkeypatch):
    monkeypatch.setattr(ipca_solver, "STEPS", 1)
    monkeypatch.setattr(ipca_solver, "ROUNDS", 1)
    zs, labels, _, _ = factor_panel(missing=0.8)
    assert model().forecast(window_of(zs, labels), section_of(zs[0])).summary["converged"] is False


def test_a_fit_does_not_depend_on_earlier_fits():
    zs, labels, _, _ = factor_panel(months=40)
    for z in zs[:10]:
        z[:, 0] = 0
    windows, kept = (
        [window_of(zs[start:][:24], labels[start:][:24]) for start in (0, 1, 16, 1, 1, 5)],
        model(),
    )
    for window in windows:
        assert np.array_equal(kept.fit(window).slopes, model().fit(window).slopes)


def test_months_that_left_the_window_are_forgotten():
    zs, labels, _, _ = factor_panel(months=96, count=40)
    windows, kept, held = [window_of(zs[s:][:24], labels[s:][:24]) for s in range(0, 96, 24)], model(), []
    tracemalloc.start()
    for window in windows:
        kept.fit(window)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.5 * held[0]


def test_the_optimiser_crosses_rosenbrocks_valley():
    def objective(move):
        point = move + np.array([0.0, 0.5])
        return Trial(rosen(point), rosen_der(point), point)

    point, converged = minimise(objective, objective(np.zeros(2)), 1e-14, 200)
    assert (converged, point) == (True, pytest.approx([1, 1]))
