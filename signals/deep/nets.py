"""What the deep models share: a ReLU net, and a window as padded arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from market.arrays import Floats

Net = list[tuple[Any, Any]]
"""Each layer's weights, as outputs by inputs, and its biases."""

SEEDS = (0, 1, 2)
HELD_OUT_MONTHS = 12
PADDED_TO = 64
"""JAX compiles again for each new shape, so the stocks are padded to a multiple of this."""


def new_net(rng: np.random.Generator, sizes: Sequence[int], last_scale: float = 1.0) -> Net:
    """He's initial weights. The last layer's are scaled by `last_scale`."""
    shapes = list(pairwise(sizes))
    scales = [(2 / inputs) ** 0.5 for inputs, _ in shapes]
    scales[-1] *= last_scale
    return [
        (rng.normal(0, scale, (outputs, inputs)).astype(np.float32), np.zeros((outputs, 1), np.float32))
        for (inputs, outputs), scale in zip(shapes, scales, strict=True)
    ]


def run_net(net: Net, inputs: Any) -> Any:
    """From inputs by stocks to outputs by stocks, in JAX's arrays or NumPy's."""
    for weights, biases in net[:-1]:
        inputs = weights @ inputs + biases
        inputs = inputs * (inputs > 0)
    return net[-1][0] @ inputs + net[-1][1]


def padded(months: Sequence[Floats | NDArray[Any]], dtype: type = np.float32) -> NDArray[Any]:
    """One array of months, with zeros after each one's last stock. Stocks are on the last axis."""
    width = -(-max(each.shape[-1] for each in months) // PADDED_TO) * PADDED_TO
    stacked: NDArray[Any] = np.zeros((len(months), *months[0].shape[:-1], width), dtype)
    for row, each in zip(stacked, months, strict=True):
        row[..., : each.shape[-1]] = each
    return stacked


def fitted_months(count: int) -> int:
    """The months before those that are held out, which are at most half of a short window."""
    return count - min(HELD_OUT_MONTHS, count // 2)


def on_host(parameters: Any) -> Any:
    return jax.tree.map(lambda each: np.asarray(each, float), parameters)
