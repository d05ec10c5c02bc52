"""Limited-memory BFGS for small, well-scaled problems.

SciPy's costs more to import, and more a step, than a whole fit takes here.
"""

from collections import deque
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from market.arrays import Floats

T = TypeVar("T")

MEMORY = 8


class Trial(NamedTuple, Generic[T]):
    value: float
    gradient: Floats
    product: T
    """Whatever else the objective worked out at that point."""


def minimise(
    objective: Callable[[Floats], Trial[T]], best: Trial[T], tolerance: float, steps: int
) -> tuple[T, bool]:
    """Search from zero, where `objective` gives `best`. Its Hessian should be near I.

    Returns the last point's product, and whether the squared gradient fell to `tolerance`.
    """
    point = np.zeros_like(best.gradient)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        if best.gradient.dot(best.gradient) <= tolerance:
            break
        step = _direction(best.gradient, history)
        for _ in range(20):
            trial = objective(point + step)
            if trial.value <= best.value + 1e-4 * best.gradient.dot(step):
                break
            step /= 3
        else:
            break
        change = trial.gradient - best.gradient
        if (curvature := change.dot(step)) > 0:
            history.append((step, change, curvature))
        point, best = point + step, trial
    return best.product, bool(best.gradient.dot(best.gradient) <= tolerance)


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    direction, weights = -gradient, []
    for step, change, curvature in reversed(history):
        weights.append(step.dot(direction) / curvature)
        direction -= weights[-1] * change
    for step, change, curvature in history:
        direction += (weights.pop() - change.dot(direction) / curvature) * step
    return direction
