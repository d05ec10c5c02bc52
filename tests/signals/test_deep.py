"""The autoencoder and the adversarial discount factor, on panels whose truth is known."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from config.models import AdversarialSettings, AutoencoderSettings, IpcaSettings
from market.arrays import digest
from signals.deep import adversarial
from signals.deep.adversarial import Adversarial
from signals.deep.autoencoder import Autoencoder
from signals.ipca import Ipca
from signals.model import Sample, Window
from tests.homes import make_home
from tests.signals.planted import instruments, ranks, section_of

NAMES, COUNT = 400, 6
MODELS = {
    "autoencoder": lambda: Autoencoder(AutoencoderSettings()),
    "adversarial": lambda: Adversarial(AdversarialSettings()),
}


def panel(earn, seed=0, names=NAMES, months=48):
    """`months` to fit on, and 120 to judge on. Each stock keeps most of its ranks, and a state is 1 or -1."""
    random, samples = np.random.default_rng(seed), []
    lasting = ranks(random, names, COUNT)
    for _ in range(months + 120):
        z = (lasting + 0.3 * ranks(random, names, COUNT)).argsort(axis=0).argsort(axis=0) / names - 0.5
        section = replace(section_of(z), states={"state": random.choice([-1.0, 1.0])})
        label = earn(z, random, *section.states.values()) + random.normal(0, 0.08, names)
        samples.append(Sample(section, label, digest(label)))
    return Window(tuple(samples[:months]), (), np.empty((months, 0)), np.empty(0)), samples[months:]


def later_spreads(model, window, later):
    ordered = [each.label[model.forecast(window, each.section).values.argsort()] for each in later]
    return np.array([each[-(len(each) // 10) :].mean() - each[: len(each) // 10].mean() for each in ordered])


def test_with_no_hidden_layer_the_autoencoder_fits_as_ipca_does():
    loadings = np.random.default_rng(1).normal(size=(COUNT + 1, 5))
    window, later = panel(lambda z, random, state: instruments(z) @ loadings @ random.normal(0.01, 0.03, 5))
    ours = Autoencoder(AutoencoderSettings(layers=())).forecast(window, later[0].section)
    assert ours.summary["r2"] == pytest.approx(Ipca(IpcaSettings(factors=5)).fit(window).r2, rel=0.01)


def test_the_autoencoder_beats_ipca_on_nonlinear_loadings():
    def earn(z, random, state):
        return np.column_stack([z[:, 0], 6 * z[:, 1] * z[:, 2], 6 * z[:, 3] ** 2]) @ random.normal(
            0.02, 0.03, 3
        )

    window, later = panel(earn)
    gains = later_spreads(MODELS["autoencoder"](), window, later) - later_spreads(
        Ipca(IpcaSettings()), window, later
    )
    assert gains.mean() > 3 * gains.std() / len(gains) ** 0.5


def test_linear_weights_with_the_characteristics_as_instruments_give_the_closed_form():
    window, _ = panel(lambda z, random, state: z @ random.normal(0.03, 0.1, COUNT))
    months = adversarial.as_months(window.samples, lambda z, _: z.T, 1)
    z, r = (
        np.array([s.section.z for s in window.samples]),
        np.array([s.label - s.label.mean() for s in window.samples]),
    )
    managed, moments = np.einsum("tn,tnk->tk", r, z) / 10, (r[..., None] * z).reshape(48, -1)
    closed = np.linalg.lstsq(moments.T @ managed, moments.sum(axis=0))[0]

    def loss(slopes):
        return adversarial.pricing_loss(managed @ slopes, months.inputs.transpose(0, 2, 1), months)

    start = np.zeros(COUNT, np.float32)
    found = adversarial.descend(loss, start, adversarial.ADAM.init(start), 5000)[0]
    assert np.asarray(found) == pytest.approx(closed, abs=0.01 * np.abs(closed).max())


def test_the_adversarys_rounds_beat_the_first_alone_on_an_interaction_with_a_state():
    """With far more stocks than months, g = 1 already pins every month's M, and the adversary adds little."""
    gains = []
    for seed in range(3):
        window, later = panel(
            lambda z, random, state: 0.05 * z[:, 0] * state + z[:, 1:] @ random.normal(0.01, 0.03, 5),
            seed,
            60,
            360,
        )
        whole, first = (
            later_spreads(Adversarial(AdversarialSettings(adversary=each)), window, later)
            for each in (True, False)
        )
        gains.append(whole - first)
    assert np.mean(gains) > 2 * np.std(gains) / np.size(gains) ** 0.5


@pytest.mark.parametrize("name", MODELS)
def test_a_planted_alpha_is_found_again_alike_and_none_where_there_is_none(name):
    def earn(alpha):
        return lambda z, random, state: (
            random.normal(0.01, 0.04) + alpha / 0.9 * z[:, 0] + z @ random.normal(0, 0.01, COUNT)
        )

    window, later = panel(earn(0.02))
    found, again = (later_spreads(MODELS[name](), window, later) for _ in range(2))
    assert found.mean() > 0.015
    assert found.tolist() == again.tolist()
    window, later = panel(earn(0.0))
    none = later_spreads(MODELS[name](), window, later)
    assert abs(none.mean()) < 3 * none.std() / len(none) ** 0.5


def test_without_the_extra_only_asking_for_one_fails(small_market, tmp_path):
    script = "import sys; sys.modules['jax'] = None; from decile.cli import main; main()"
    home = make_home(tmp_path, small_market, regimes__enabled=False)
    codes = {}
    for model in ("ols", "adversarial"):
        words = [sys.executable, "-c", script, "compare", "--models", model, "--home", home.path]
        codes[model] = (run := subprocess.run(words, capture_output=True, text=True)).returncode
    assert (codes, '".[deep]"' in run.stderr) == ({"ols": 0, "adversarial": 2}, True)
