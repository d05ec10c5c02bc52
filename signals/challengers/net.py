"""Gu, Kelly and Xiu's three-layer net, as a small seeded ensemble."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from sklearn.neural_network import MLPRegressor

from config.models import NetSettings
from market.arrays import Floats
from signals.missing import filled_months
from signals.model import CrossSection, Sample
from signals.states import standardiser
from signals.yearly import UNIT_VARIANCE, Trained, YearlyModel

LAYERS = (32, 16, 8)
SEEDS = (0, 1, 2)
BATCH = 500
LEARNING_RATE = 0.003
PENALTY = 0.1
MAX_EPOCHS = 100
PATIENCE = 5
"""Training stops after this many epochs without a better forecast of the window's last quarter."""


class NeuralNet(YearlyModel):
    """Learns returns about each month's mean."""

    def __init__(self, settings: NetSettings) -> None:
        self._settings = settings

    def train(self, samples: Sequence[Sample]) -> Trained:
        split, sections = len(samples) * 3 // 4, [sample.section for sample in samples]
        states, groups = (
            standardiser(sections),
            np.unique(np.concatenate([each.industry for each in sections])),
        )

        def inputs(z: Floats, section: CrossSection) -> Floats:
            parts = [z * UNIT_VARIANCE]
            if self._settings.state_interactions:
                parts += [parts[0] * state for state in states(section)]
            if self._settings.industries:
                parts.append(1.0 * (section.industry[:, None] == groups[groups >= 0]))
            return np.hstack(parts)

        def stack(part: Sequence[Sample]) -> tuple[Floats, Floats]:
            rows = [inputs(z, sample.section) for z, sample in zip(filled_months(part), part, strict=True)]
            return np.vstack(rows), np.concatenate([sample.label - sample.label.mean() for sample in part])

        (x, y), (held_x, held_y) = stack(samples[:split]), stack(samples[split:])
        scale = float(y.std())
        nets = [_train(seed, x, y / (scale or 1), held_x, held_y / (scale or 1)) for seed in SEEDS]
        return Trained(
            lambda z, today: scale * np.mean([net.predict(inputs(z, today)) for net in nets], axis=0),
            {"epochs": [len(net.loss_curve_) for net in nets]},
        )


def _train(seed: int, x: Floats, y: Floats, held_x: Floats, held_y: Floats) -> MLPRegressor:
    """scikit-learn's own early stopping holds out random rows, which share their months with the rest."""
    net = MLPRegressor(
        hidden_layer_sizes=LAYERS,
        alpha=PENALTY,
        batch_size=min(BATCH, len(y)),
        learning_rate_init=LEARNING_RATE,
        random_state=np.random.RandomState(seed),
    )
    best, lowest, best_epoch = net, np.inf, 0
    for epoch in range(MAX_EPOCHS):
        error = (held_y - net.partial_fit(x, y).predict(held_x)).var()
        if error < lowest:
            best, lowest, best_epoch = deepcopy(net), error, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best
