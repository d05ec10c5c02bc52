"""The exact LASSO path on a Gram matrix: minimise MSE / 2 + penalty x sum |b|.

The solution is linear in the penalty between knots, where a term enters or leaves (Efron, Hastie,
Johnstone and Tibshirani's LARS). A knot costs one row of the Gram matrix.
"""

from collections.abc import Iterator

import numpy as np

from market.arrays import Floats, Ints
from signals.slasso.moments import Moments, Solution

COLLINEAR = 1e-7
"""A term stays out while the active ones leave less than this share of its variance unexplained."""

NEGLIGIBLE = 1e-14
MAX_KNOTS_PER_TERM = 20


class ActiveSet:
    """The terms in the model, held as an orthonormal basis of their span.

    A row of `_basis` is a unit vector: its product with every term, then its weights on the active ones.
    """

    def __init__(self, gram: Floats, capacity: int) -> None:
        self._gram, self._width, self.count = gram, len(gram), 0
        self._terms = np.empty(capacity, np.intp)
        self._signs = np.empty(capacity)
        self._basis = np.zeros((capacity, self._width + capacity))

    @property
    def terms(self) -> Ints:
        return self._terms[: self.count]

    @property
    def signs(self) -> Floats:
        return self._signs[: self.count]

    def add(self, term: int, sign: float) -> bool:
        """False, with nothing changed, if the active terms already span this one."""
        count, end = self.count, self._width + self.count
        shared, variance = self._basis[:count, term], self._gram[term, term]
        row = -shared @ self._basis[:count, : end + 1]
        if variance + row[term] <= COLLINEAR * variance:
            return False
        row[: self._width] += self._gram[term]
        row[end] = 1.0
        self._basis[count, : end + 1] = row / row[term] ** 0.5
        self._terms[count], self._signs[count] = term, sign
        self.count += 1
        return True

    def remove(self, place: int) -> None:
        """Reflect the basis so that only its last vector uses this term, and drop that vector."""
        basis = self._basis[: self.count, : self._width + self.count]
        mirror = basis[:, self._width + place].copy()
        mirror[-1] += np.copysign(np.linalg.norm(mirror), mirror[-1])
        basis -= np.outer(mirror, 2 / (mirror @ mirror) * mirror @ basis)
        for array in (basis[:, self._width :].T, self.terms, self.signs):
            array[place:-1] = array[place + 1 :]
        basis[-1] = basis[:, -1] = 0.0
        self.count -= 1

    def rates(self) -> tuple[Floats, Floats]:
        """As the penalty falls by one: the fall in every term's covariance, and the rise in coefficients."""
        basis = self._basis[: self.count, : self._width + self.count]
        rates = basis[:, self._width :] @ self.signs @ basis
        return rates[: self._width], rates[self._width :]


def lasso_path(moments: Moments, max_terms: int, last_share: float = 0.0) -> Iterator[Solution]:
    """The empty model, then every knot down to `last_share` of its penalty, or until `max_terms` are in."""
    top = float(np.abs(moments.cross).max())
    yield Solution.empty(moments, top)
    if top == 0 or last_share >= 1 or max_terms < 1:
        return
    # Work in units of the top penalty, so that tolerances don't depend on the target's scale.
    covariance, share, error = moments.cross / top, 1.0, moments.variance
    capacity = min(max_terms, len(covariance))
    active, values, outside = ActiveSet(moments.gram, capacity), np.zeros(capacity), np.ones(len(covariance))
    entering: int | None = int(np.abs(covariance).argmax())
    for _ in range(MAX_KNOTS_PER_TERM * (capacity + len(covariance))):
        if entering is not None:
            if active.count == capacity:
                return
            active.add(entering, np.sign(covariance[entering]))
            outside[entering] = 0.0
        slope, direction = active.rates()
        held = values[: active.count]
        entering, to_entry = _next_entry(covariance, slope, share, outside)
        leaving, to_exit = _first(-direction * active.signs / np.maximum(np.abs(held), NEGLIGIBLE))
        step = min(to_entry, to_exit, share - last_share)
        finished = step == share - last_share
        curvature = top * top * float(direction @ active.signs)
        error -= curvature * step * (2 * share - step)
        share -= step
        held += step * direction
        covariance -= step * slope
        if step == to_exit:
            active.remove(leaving)
            held[leaving:-1] = held[leaving + 1 :]
            held[-1], entering = 0.0, None
            outside.fill(1.0)
            outside[active.terms] = 0.0
        unshrunk = error - curvature * share * share
        yield Solution(top * share, share, active.terms.copy(), top * values[: active.count], error, unshrunk)
        if finished:
            return
    yield Solution(top * share, share, active.terms, top * values[: active.count], error, error, False)


def _next_entry(covariance: Floats, slope: Floats, share: float, outside: Floats) -> tuple[int, float]:
    """The outside term whose covariance with the residual first meets the falling penalty."""
    rising = (1 - slope) / np.maximum(share - covariance, NEGLIGIBLE)
    falling = (1 + slope) / np.maximum(share + covariance, NEGLIGIBLE)
    return _first(np.maximum(rising, falling) * outside)


def _first(speeds: Floats) -> tuple[int, float]:
    """Which gap closes first, and after how long, given the share of each that closes in unit time."""
    place = int(speeds.argmax())
    speed = float(speeds[place])
    return place, 1 / speed if speed > 0 else np.inf
