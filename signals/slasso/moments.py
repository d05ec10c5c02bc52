"""A regression reduced to its second moments, and a candidate solution to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv

from market.arrays import Floats, Ints

JITTER = 1e-11
"""A ridge, relative to the largest diagonal entry, that lets Cholesky pass duplicated regressors."""

PERFECT_FIT = 1e-8
"""An error below this share of the variance is only rounding."""


def solve_normal(gram: Floats, right: Floats) -> Floats:
    """Solve normal equations that may be singular."""
    ridged = gram.copy()
    ridged.flat[:: len(gram) + 1] += JITTER * (gram.diagonal().max() or 1.0)
    solution: Floats = dposv(ridged.T, right, lower=1, overwrite_a=1)[1]
    return solution


@dataclass(frozen=True, eq=False)
class Moments:
    """X'X / n, X'y / n and y'y / n over n `rows`."""

    gram: Floats
    cross: Floats
    variance: float
    rows: int

    def leading(self, width: int) -> Self:
        return type(self)(self.gram[:width, :width], self.cross[:width], self.variance, self.rows)

    def select(self, terms: Ints) -> Self:
        gram = self.gram[terms].take(terms, axis=1)
        return type(self)(gram, self.cross[terms], self.variance, self.rows)

    def pooled(self, other: Self) -> Self:
        rows = self.rows + other.rows
        own, rest = self.rows / rows, other.rows / rows
        gram, cross = own * self.gram + rest * other.gram, own * self.cross + rest * other.cross
        return type(self)(gram, cross, own * self.variance + rest * other.variance, rows)

    def errors(self, coefficients: Floats) -> Floats:
        """The mean squared error of each row of coefficients."""
        change: Floats = np.vecdot(coefficients, coefficients @ self.gram - 2 * self.cross)
        return self.variance + change

    def least_error(self) -> float:
        """Mean squared error of least squares on all the terms."""
        if len(self.cross) >= self.rows:
            return 0.0
        return self.variance - float(self.cross @ solve_normal(self.gram, self.cross))


@dataclass(frozen=True, eq=False)
class Solution:
    """One point on a penalty path."""

    penalty: float
    share: float
    """The penalty over the smallest one that gives the empty model."""
    terms: Ints
    """The terms in the model."""
    values: Floats
    error: float
    """Mean squared error in the sample that was fitted."""
    unshrunk_error: float
    """The same for least squares on these terms, or on more."""
    converged: bool = True

    @classmethod
    def empty(cls, moments: Moments, penalty: float = 0.0) -> Self:
        return cls(penalty, 1.0, np.empty(0, np.intp), np.empty(0), moments.variance, moments.variance)

    def dense(self, width: int) -> Floats:
        coefficients = np.zeros(width)
        coefficients[self.terms] = self.values
        return coefficients
