"""Choosing a point on a penalty path, by BIC or by error on held-out months."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from signals.slasso.moments import PERFECT_FIT, Moments, Solution

PATIENCE = 10
"""BIC gives a path up once it would lose even with no shrinkage and this many terms for free."""


class Criterion(Protocol):
    def scores(self, path: Iterable[Solution], allow_empty: bool) -> tuple[list[Solution], list[float]]:
        """The points that were walked, and their scores. Lower is better, and a barred point's is infinite."""


@dataclass(frozen=True, eq=False)
class Bic:
    """n log(MSE) + log(n) for each coefficient that is not zero."""

    moments: Moments

    def scores(self, path: Iterable[Solution], allow_empty: bool) -> tuple[list[Solution], list[float]]:
        walked, scores, best = [], [], math.inf
        for solution in path:
            terms = len(solution.terms)
            walked.append(solution)
            scores.append(self._bic(solution.error, terms) if terms or allow_empty else math.inf)
            best = min(best, scores[-1])
            if self._bic(solution.unshrunk_error, terms - PATIENCE) > best:
                break
        return walked, scores

    def _bic(self, error: float, terms: int) -> float:
        rows, variance = self.moments.rows, self.moments.variance
        unexplained = max(error / variance, PERFECT_FIT) if variance > 0 else 1.0
        return rows * math.log(unexplained) + terms * math.log(rows)


@dataclass(frozen=True, eq=False)
class HeldOutError:
    moments: Moments

    def scores(self, path: Iterable[Solution], allow_empty: bool) -> tuple[list[Solution], list[float]]:
        walked = list(path)
        coefficients = np.array([solution.dense(len(self.moments.cross)) for solution in walked])
        used = np.flatnonzero(coefficients.any(axis=0))
        errors = self.moments.select(used).errors(coefficients[:, used])
        return walked, np.where(coefficients.any(axis=1) | allow_empty, errors, np.inf).tolist()


@dataclass(frozen=True, eq=False)
class Choice:
    solution: Solution
    score: float


def choose(path: Iterable[Solution], criterion: Criterion, allow_empty: bool = True) -> Choice:
    """The best point, and the earliest of equals. It counts as converged only if its rivals did too."""
    walked, scores = criterion.scores(path, allow_empty)
    best = walked[scores.index(min(scores))]
    return Choice(replace(best, converged=all(solution.converged for solution in walked)), min(scores))


def most_terms(moments: Moments) -> int:
    """Step 1 ends at a term for every three rows. Nearer to a perfect fit, BIC falls without limit."""
    return moments.rows // 3
