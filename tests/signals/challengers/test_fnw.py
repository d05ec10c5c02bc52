import numpy as np
import pytest
from scipy.interpolate import BSpline

from benchmarks.recovery import recovery_rates
from signals.challengers.fnw import Fnw, quadratic_splines
from tests.signals.slasso.panels import last, named_window, nothing, one_of_each, planted


def forecast(zs, labels, factors=None):
    window = named_window(zs, labels, factors)
    return Fnw().forecast(window, last(window))


def test_the_basis_spans_scipys_quadratic_splines():
    z = np.linspace(-0.49, 0.49, 99)
    expected = BSpline.design_matrix(z, [-0.5, -0.5, *np.linspace(-0.5, 0.5, 6), 0.5, 0.5], 2).toarray()
    ours = np.vstack([np.ones_like(z), quadratic_splines(4)(z)]).T
    assert ours.shape == expected.shape
    assert ours @ np.linalg.lstsq(ours, expected)[0] == pytest.approx(expected, abs=1e-9)


def test_even_a_line_enters_as_a_curve():
    def effect(size, a, b, *_):
        return 0.01 * a + 0.01 * np.cos(2 * b)

    zs, labels = planted(effect)
    result = forecast(zs, labels)
    assert set(result.summary["picked"]) == {"a:curve", "b:curve"}
    assert np.corrcoef(result.values, effect(*12**0.5 * zs[-1].T))[0, 1] > 0.98


def test_a_product_with_size_is_found():
    result = forecast(*planted(lambda size, a, *_: 0.004 * (a + 3**0.5) * (size + 3**0.5)))
    assert set(result.summary["picked"]) == {"a:surface"}


def test_noise_and_factor_exposure_give_no_view():
    zs, noise = planted(nothing)
    factors = np.random.default_rng(1).normal(0.03, 0.04, (len(zs), 1))
    labels = [y + z[:, 2] * g for z, y, g in zip(zs, noise, factors, strict=True)]
    assert forecast(zs, labels, factors).values is None
    assert "b:curve" in forecast(zs, labels).summary["picked"]


def test_a_fit_does_not_depend_on_earlier_fits_even_with_awkward_characteristics():
    zs, labels = planted(one_of_each)
    for z in zs:
        z[:, 3], z[:, 4] = z[:, 1], 0
    model = Fnw()
    for first in (0, 1, 4, 2):
        window = named_window(zs[first:][:24], labels[first:][:24])
        warm, cold = model.forecast(window, last(window)), Fnw().forecast(window, last(window))
        assert (warm.values.tobytes(), warm.summary) == (cold.values.tobytes(), cold.summary)
        assert warm.summary["converged"]


def test_a_surface_recovers_what_a_product_misses():
    """Eight draws of the recovery benchmark, with bounds loosened to suit so few."""
    rates = recovery_rates(8)
    assert rates["S-LASSO", "sin(x3 + x4)"] >= 0.75
    assert rates["FNW", "sin(x3 + x4)"] <= 0.25
    assert rates["S-LASSO", "x3 x4"] == rates["FNW", "x3 x4"] == 1
