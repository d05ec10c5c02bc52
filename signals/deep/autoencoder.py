"""Gu, Kelly and Xiu's conditional autoencoder: r = beta(z)'f + e.

The loadings are a net of the characteristics. The factors are a linear map of the month's managed portfolios.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from config.models import AutoencoderSettings
from signals.deep.nets import SEEDS, Net, fitted_months, new_net, on_host, padded, run_net
from signals.missing import filled_months
from signals.model import Sample
from signals.yearly import UNIT_VARIANCE, Trained, YearlyModel

PENALTY = 1e-5
"""On the sizes of the loadings' weights, where returns have a mean square of 1."""
LEARNING_RATE, DECAY = 0.01, 0.96
"""The rate falls by this factor each epoch."""
MAX_EPOCHS, PATIENCE = 100, 15
ADAM = optax.scale_by_adam()


class Parameters(NamedTuple):
    loadings: Net
    encoder: Any
    """Factors by managed portfolios."""


class Months(NamedTuple):
    z: Any
    returns: Any
    listed: Any
    managed: Any


class Autoencoder(YearlyModel):
    def __init__(self, settings: AutoencoderSettings) -> None:
        self._settings = settings

    def train(self, samples: Sequence[Sample]) -> Trained:
        """Each step learns from one month, and training stops on the error in the window's last year."""
        months, scale = as_months(samples)
        fits = [self._fit(seed, months) for seed in SEEDS]
        hosted = [on_host(parameters) for parameters, _ in fits]
        premia = [scale * each.encoder @ months.managed.mean(axis=0) for each in hosted]

        def predict(z: Any, _: object) -> Any:
            loadings = (run_net(each.loadings, UNIT_VARIANCE * z.T) for each in hosted)
            return np.mean([premium @ beta for premium, beta in zip(premia, loadings, strict=True)], axis=0)

        left = np.mean([float(_mean_error(parameters, months)) for parameters, _ in fits])
        return Trained(predict, {"r2": round(1 - float(left), 6), "epochs": [epochs for _, epochs in fits]})

    def _fit(self, seed: int, months: Months) -> tuple[Parameters, int]:
        rng, cut, factors = np.random.default_rng(seed), fitted_months(len(months.z)), self._settings.factors
        fitted, held = (
            Months(*(jnp.asarray(each[part]) for each in months)) for part in (np.s_[:cut], np.s_[cut:])
        )
        parameters = best = Parameters(
            new_net(rng, [months.z.shape[1], *self._settings.layers, factors], 0.1),
            rng.normal(0, 0.1, (factors, months.managed.shape[1])).astype(np.float32),
        )
        state, lowest, best_epoch = _start(parameters), np.inf, 0
        for epoch in range(MAX_EPOCHS):
            parameters, state = _epoch(
                parameters, state, fitted, rng.permutation(cut), LEARNING_RATE * DECAY**epoch
            )
            if (error := float(_mean_error(parameters, held))) < lowest:
                best, lowest, best_epoch = parameters, error, epoch
            elif epoch - best_epoch >= PATIENCE:
                break
        return best, epoch + 1


def as_months(samples: Sequence[Sample]) -> tuple[Months, float]:
    """The window, and the unit of its returns. Each managed portfolio has a mean square of 1."""
    scale = float(np.sqrt(np.mean(np.concatenate([sample.label for sample in samples]) ** 2)))
    ranks, returns = (
        [UNIT_VARIANCE * z.T for z in filled_months(samples)],
        [s.label / (scale or 1) for s in samples],
    )
    instruments = [np.vstack([np.ones(z.shape[1]), z]) for z in ranks]
    managed = np.array(
        [np.linalg.lstsq(z @ z.T, z @ r, 1e-9)[0] for z, r in zip(instruments, returns, strict=True)]
    )
    managed /= np.sqrt(np.mean(managed**2, axis=0)).clip(1e-6)
    listed = padded([np.ones(len(each)) for each in returns])
    return Months(padded(ranks), padded(returns), listed, managed.astype(np.float32)), scale


def _error(parameters: Parameters, month: Months) -> Any:
    fitted = parameters.encoder @ month.managed @ run_net(parameters.loadings, month.z)
    return jnp.sum((month.returns - fitted) ** 2 * month.listed) / month.listed.sum()


def _loss(parameters: Parameters, month: Months) -> Any:
    return _error(parameters, month) + PENALTY * sum(
        jnp.abs(weights).sum() for weights, _ in parameters.loadings
    )


_start = jax.jit(ADAM.init)


@jax.jit
def _mean_error(parameters: Parameters, months: Months) -> Any:
    return jnp.average(
        jax.lax.map(lambda month: _error(parameters, month), months), weights=months.listed.sum(axis=1)
    )


@jax.jit
def _epoch(parameters: Parameters, state: Any, months: Months, order: Any, rate: Any) -> Any:
    def step(carried: Any, at: Any) -> Any:
        parameters, state = carried
        direction, state = ADAM.update(
            jax.grad(_loss)(parameters, Months(*(each[at] for each in months))), state
        )
        return (jax.tree.map(lambda value, way: value - rate * way, parameters, direction), state), None

    return jax.lax.scan(step, (parameters, state), order)[0]
