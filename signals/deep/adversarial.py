"""Chen, Pelger and Zhu's adversarial discount factor: M = 1 - sum w(state, z) r.

The loss is the mean over stocks of the squared time-average of M r g(state, z). The adversary g picks the
instruments that w prices worst. Returns are taken about each month's mean, since the book is long and short.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from config.models import AdversarialSettings
from market.arrays import Floats
from signals.deep.nets import SEEDS, Net, fitted_months, new_net, on_host, padded, run_net
from signals.missing import filled_months
from signals.model import CrossSection, Sample
from signals.states import standardiser
from signals.yearly import UNIT_VARIANCE, Trained, YearlyModel

INSTRUMENTS = 8
STEPS, ADVERSARY_STEPS, CHECKED_EVERY = 100, 50, 5
ADAM = optax.adam(0.02, eps=1e-12)
STOCKS_PADDED_TO = 2048
LEVERAGE = 4
"""Returns are scaled to this deviation. As decimals, weights of absolute sum 1 leave M so near 1 that the loss
rewards only the mean return, and ends on a few lucky stocks."""

Inputs = Callable[[Floats, CrossSection], Floats]


class Months(NamedTuple):
    """Arrays of months by places, where a place is a stock's in its month."""

    inputs: Any
    returns: Any
    listed: Any
    stock: Any
    """Each stock's number in the whole window."""
    months_listed: Any
    """By that number."""


class Adversarial(YearlyModel):
    def __init__(self, settings: AdversarialSettings) -> None:
        self._settings = settings

    def train(self, samples: Sequence[Sample]) -> Trained:
        """Weights become returns so that the discount factor's own portfolio is forecast to earn its variance."""
        inputs = inputs_of(samples)
        fitted, held = split(samples, inputs)
        fits = [self._fit(seed, fitted, held) for seed in SEEDS]
        nets = [on_host(net) for net, _ in fits]

        def weights(z: Floats, section: CrossSection) -> Floats:
            each = np.array([run_net(net, inputs(z, section))[0] for net in nets])
            mean: Floats = (each / np.abs(each).sum(axis=1, keepdims=True).clip(1e-12)).mean(axis=0)
            mean -= mean.mean()
            return mean

        past = zip(filled_months(samples), samples, strict=True)
        variance = np.var([weights(z, sample.section) @ sample.label for z, sample in past])

        def predict(z: Floats, today: CrossSection) -> Floats:
            held = weights(z, today)
            values: Floats = held * variance / (held @ held or 1)
            return values

        return Trained(predict, {"held_out_sharpe": [round(sharpe * 12**0.5, 4) for _, sharpe in fits]})

    def _fit(self, seed: int, fitted: Months, held: Months) -> tuple[Net, float]:
        """Three rounds: w against g = 1, g against that w, and w against that g."""
        rng, width = np.random.default_rng(seed), fitted.inputs.shape[1]
        net = new_net(rng, [width, *self._settings.layers, 1])
        ones = np.ones((*fitted.returns.shape, 1), np.float32)
        best = _weights_round(net, ones, fitted, held)
        if self._settings.adversary:
            instruments = _adversarys_round(new_net(rng, [width, INSTRUMENTS], 0.1), best[0], fitted)
            best = max(
                best, _weights_round(best[0], instruments, fitted, held), key=lambda each: float(each[1])
            )
        return best[0], float(np.nan_to_num(best[1], neginf=0))


def inputs_of(samples: Sequence[Sample]) -> Inputs:
    """The characteristics and then the states, by stocks."""
    states = standardiser([sample.section for sample in samples])
    return lambda z, section: np.vstack(
        [UNIT_VARIANCE * z.T, np.repeat(states(section)[:, None], len(z), axis=1)]
    )


def split(samples: Sequence[Sample], inputs: Inputs) -> tuple[Months, Months]:
    """The months to fit on, and those that are held out."""
    cut = fitted_months(len(samples))
    unit = float(np.mean([sample.label.std() for sample in samples[:cut]])) / LEVERAGE or 1
    return as_months(samples[:cut], inputs, unit), as_months(samples[cut:], inputs, unit)


def as_months(samples: Sequence[Sample], inputs: Inputs, unit: float) -> Months:
    numbers: dict[str, int] = {}
    stocks = [
        np.array([numbers.setdefault(id_, len(numbers)) for id_ in each.section.ids]) for each in samples
    ]
    counts = np.bincount(
        np.concatenate(stocks), minlength=-(-len(numbers) // STOCKS_PADDED_TO) * STOCKS_PADDED_TO
    )
    arrays = (
        padded([inputs(z, each.section) for z, each in zip(filled_months(samples), samples, strict=True)]),
        padded([(each.label - each.label.mean()) / unit for each in samples]),
        padded([np.ones(len(each)) for each in stocks]),
        padded(stocks, np.int32),
        counts.astype(np.float32),
    )
    return Months(*map(jnp.asarray, arrays))


def pricing_loss(earned: Any, instruments: Any, months: Months) -> Any:
    """`earned` is 1 - M by month. Each stock counts by its share of the months."""
    errors = ((1 - earned)[:, None] * months.returns)[..., None] * instruments
    sums = jax.ops.segment_sum(
        errors.reshape(-1, errors.shape[-1]), months.stock.ravel(), len(months.months_listed)
    )
    by_stock = (sums**2).sum(axis=1) / (jnp.maximum(months.months_listed, 1) * len(earned))
    return by_stock.sum() / (months.months_listed > 0).sum()


def _month_earns(net: Net, inputs: Any, returns: Any, listed: Any) -> Any:
    weights = run_net(net, inputs)[0] * listed
    return weights @ returns / jnp.maximum(jnp.abs(weights).sum(), 1e-12)


def _earned(net: Net, months: Months) -> Any:
    """Month by month, and again for the gradient, since one month's layers fit in the processor's cache."""
    return jax.lax.map(jax.checkpoint(lambda month: _month_earns(net, *month)), months[:3])


def descend(loss: Callable[[Any], Any], parameters: Any, state: Any, steps: int) -> Any:
    """So many steps of Adam. Returns the parameters and its state."""

    def step(_: Any, carried: Any) -> Any:
        change, state = ADAM.update(jax.grad(loss)(carried[0]), carried[1])
        return optax.apply_updates(carried[0], change), state

    return jax.lax.fori_loop(0, steps, step, (parameters, state))


@jax.jit
def _weights_round(net: Net, instruments: Any, fitted: Months, held: Months) -> Any:
    """The net with the best Sharpe ratio in the `held` months, and that ratio."""

    def stretch(_: Any, carried: Any) -> Any:
        net, state, best, highest = carried
        net, state = descend(
            lambda net: pricing_loss(_earned(net, fitted), instruments, fitted), net, state, CHECKED_EVERY
        )
        earned = _earned(net, held)
        sharpe = earned.mean() / earned.std()
        kept = jax.tree.map(
            lambda new, old: jnp.where(sharpe > highest, new, old), (net, sharpe), (best, highest)
        )
        return net, state, *kept

    return jax.lax.fori_loop(
        0, STEPS // CHECKED_EVERY, stretch, (net, ADAM.init(net), net, jnp.float32(-jnp.inf))
    )[2:]


@jax.jit
def _adversarys_round(adversary: Net, net: Net, fitted: Months) -> Any:
    """The instruments, in (-1, 1), that `net` prices worst."""
    earned, rows = _earned(net, fitted), fitted.inputs.transpose(0, 2, 1)

    def instruments(adversary: Net) -> Any:
        ((weights, biases),) = adversary
        return jnp.tanh(rows @ weights.T + biases.T)

    def gain(adversary: Net) -> Any:
        return -pricing_loss(earned, instruments(adversary), fitted)

    return instruments(descend(gain, adversary, ADAM.init(adversary), ADVERSARY_STEPS)[0])
