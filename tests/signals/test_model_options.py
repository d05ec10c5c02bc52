"""The papers' further options, each on an effect that only it can find."""

from dataclasses import replace

import numpy as np
import pytest

from config.models import NetSettings, SlassoSettings
from signals.challengers.net import NeuralNet
from signals.challengers.sdf import discount_weights
from signals.slasso import Slasso
from signals.slasso.irrepresentable import irrepresentable
from signals.slasso.moments import Solution
from tests.signals.planted import ranks, window_of
from tests.signals.slasso.panels import last, moments_of, named_window, planted


def test_all_pairs_find_an_interaction_that_has_no_size_in_it():
    def effect(size, a, b, c, d):
        return 0.02 * a * b

    window = named_window(*planted(effect))
    fit = Slasso(SlassoSettings(interactions="all", max_basis=3)).fit(window)
    assert max(fit.blocks, key=lambda block: block.norm).label == "a*b:surface"
    assert np.corrcoef(fit.forecast(last(window)).values, effect(*last(window).z.T))[0, 1] > 0.8


def test_zhao_and_yus_example_fails_the_irrepresentable_condition():
    x1, x2, noise = np.random.default_rng(0).normal(size=(3, 50_000))
    moments = moments_of(np.column_stack([x1, x2, (2 * x1 + 2 * x2 + noise) / 3]), x1)
    for values, largest in (([2.0, 3.0], 4 / 3), ([-2.0, 3.0], 0)):
        found = irrepresentable(moments, Solution(0, 0, np.arange(2), np.array(values), 0, 0))
        assert (found.largest, found.share) == (pytest.approx(largest, abs=0.02), largest < 1)


@pytest.mark.parametrize("exponent", [1, 2, 3])
def test_the_discount_factors_weights_are_the_posterior_of_its_prior(exponent):
    returns = np.random.default_rng(0).normal(0.01, [0.02, 0.04, 0.08], (120, 3))
    v, mean, power = np.cov(returns.T), returns.mean(axis=0), np.linalg.matrix_power
    prior = 0.01 * power(v, exponent) / power(v, exponent - 1).trace()
    posterior = prior @ np.linalg.solve(prior + v / 120, mean)
    assert discount_weights(v, mean, 120, np.array([0.01]), exponent)[0] == pytest.approx(
        np.linalg.solve(v, posterior)
    )


@pytest.mark.parametrize("option", ["state_interactions", "industries"])
def test_the_nets_further_inputs(option):
    random = np.random.default_rng(0)
    zs, industry = [ranks(random, 200, 2) for _ in range(24)], np.arange(200) % 4
    truths = [
        z[:, 0] * (-1) ** n if option == "state_interactions" else industry / 3 for n, z in enumerate(zs)
    ]
    window = window_of(zs, [0.1 * each + random.normal(0, 0.03, 200) for each in truths])
    samples = [
        replace(each, section=replace(each.section, industry=industry, states={"vix": n % 2}))
        for n, each in enumerate(window.samples)
    ]
    window = replace(window, samples=tuple(samples))
    forecast = NeuralNet(NetSettings(**{option: True})).forecast(window, last(window)).values
    assert np.corrcoef(forecast, truths[-1])[0, 1] > 0.9
