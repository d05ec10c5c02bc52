"""Functions of a rank that are orthonormal when ranks are uniform on (-0.5, 0.5).

Raw Hermite functions can nearly reproduce a constant and a line over so short a range, which makes
the dictionary singular and lets a curve pass for a line. Gram-Schmidt removes both faults, and keeps
the bases nested: the first k functions are the same whatever the largest k.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.hermite import hermvander

from market.arrays import Floats

MAX_BASIS = 5
QUADRATURE_RANKS = 4096

Family = Callable[[Floats], Floats]
"""Maps a vector of ranks to one row for each of several functions."""


def line(z: Floats) -> Floats:
    """The rank scaled to unit variance."""
    return 12**0.5 * z


def hermite(z: Floats) -> Floats:
    """H_j(x) exp(-x^2 / 2) for j below `MAX_BASIS`, with x the line."""
    x = line(z)
    return np.asarray(hermvander(x, MAX_BASIS - 1).T * np.exp(-x * x / 2), float)


@dataclass(frozen=True, eq=False)
class Basis:
    """Orthonormal mixtures of a constant and a family of functions."""

    family: Family
    mixture: Floats
    """One row a basis function: the weight on the constant, then on each of the family."""

    @classmethod
    def of(cls, family: Family) -> Self:
        """Gram-Schmidt on the family, in order, after a constant."""
        z = (np.arange(QUADRATURE_RANKS) + 0.5) / QUADRATURE_RANKS - 0.5
        triangle = np.linalg.qr(np.vstack([np.ones_like(z), family(z)]).T / len(z) ** 0.5).R
        return cls(family, (np.linalg.inv(triangle) * np.sign(triangle.diagonal())).T[1:])

    def __call__(self, z: Floats) -> Floats:
        values = self.mixture[:, 1:] @ self.family(z.ravel())
        values += self.mixture[:, :1]
        return values.reshape(-1, *z.shape)


MAIN_EFFECTS = Basis.of(lambda z: np.vstack([line(z), hermite(z)]))
"""The line, then the curve's functions."""

TENSOR_FACTORS = Basis.of(hermite)
