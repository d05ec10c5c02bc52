import numpy as np
import pytest

from config.models import NetSettings
from signals.challengers import net
from signals.challengers.linear import Ols
from tests.signals.planted import ranks, section_of, window_of


def truth(z):
    return 0.01 + 0.3 * z[:, 0] * z[:, 1]


def planted(seed, stocks):
    random = np.random.default_rng(seed)
    zs = [ranks(random, stocks, 3) for _ in range(24)]
    return window_of(zs, [truth(z) + random.normal(0, 0.03, stocks) for z in zs]), section_of(
        ranks(random, 500, 3)
    )


def test_it_learns_an_interaction_that_a_line_cannot():
    window, today = planted(0, 200)
    found, line = (model.forecast(window, today).values for model in (net.NeuralNet(NetSettings()), Ols()))
    assert np.std(found - truth(today.z)) < 0.3 * np.std(line - truth(today.z))
    assert found.mean() == pytest.approx(truth(today.z).mean(), abs=0.003)


def test_it_is_seeded_and_refitted_only_for_a_new_window(monkeypatch):
    fits, fit = [], net.NeuralNet.train
    monkeypatch.setattr(net.NeuralNet, "train", lambda *given: fits.append(1) or fit(*given))
    monkeypatch.setattr(net, "MAX_EPOCHS", 5)
    (first, today), (second, later), kept = planted(0, 30), planted(1, 30), net.NeuralNet(NetSettings())
    kept.forecast(first, today)
    kept.forecast(first, later)
    assert len(fits) == 1
    assert np.array_equal(
        kept.forecast(second, later).values, net.NeuralNet(NetSettings()).forecast(second, later).values
    )
