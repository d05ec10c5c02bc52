"""The group LASSO on a Gram matrix: minimise MSE / 2 + penalty x sum of weight x |block|.

Since t |b| is the least value of (|b|^2 / s + t^2 s) / 2 over s >= 0, the solution is a ridge regression
with one slack s a block. What is left is smooth and convex in the few slacks, and Newton's method
solves it in a handful of steps, where coordinate descent would need hundreds of sweeps.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv, dtrtrs

from market.arrays import Floats, Ints
from signals.slasso.moments import Moments, Solution

SHARES = tuple(np.logspace(0, -4, 21)[1:].tolist())
"""A path's penalties, as shares of the smallest that gives the empty model."""

TOLERANCE = 1e-6
"""The largest relative violation of the optimality conditions."""

MAX_STEPS = 100
MAX_HALVINGS = 30
DAMPING = 1e-9
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class BlockSystem:
    """The ridge regression for one vector of slacks."""

    slacks: Floats
    terms: Ints
    values: Floats
    cholesky: Floats
    covariance: Floats
    """Each term's covariance with the residual."""
    pull: Floats
    """Each block's norm of those. At the optimum it meets the block's threshold, or the slack is zero."""
    explained: float

    def objective(self, thresholds: Floats) -> float:
        return float(thresholds**2 @ self.slacks) - self.explained


class GroupLasso:
    """The problem on the terms of `blocks` alone."""

    def __init__(self, moments: Moments, blocks: Sequence[Ints], weights: Floats) -> None:
        self._terms, self._weights = np.concatenate(blocks), weights
        self._moments = moments.select(self._terms)
        self._owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])

    def path(self, shares: Iterable[float] = SHARES) -> Iterator[Solution]:
        """The empty model, then the solution at each share of its penalty."""
        ridge = self._ridge(np.zeros(len(self._weights)))
        top = float((ridge.pull / self._weights).max())
        yield Solution.empty(self._moments, top)
        least = self._moments.least_error()
        for share in shares if top else ():
            ridge, converged = self._solve(ridge, top * share * self._weights)
            terms, values = ridge.terms, ridge.values
            error = self._moments.variance - ridge.explained - float(values @ ridge.covariance[terms])
            yield Solution(top * share, share, self._terms[terms], values, error, least, converged)

    def _solve(self, ridge: BlockSystem, thresholds: Floats) -> tuple[BlockSystem, bool]:
        for _ in range(MAX_STEPS):
            excess = ridge.pull / thresholds - 1
            free = ((ridge.slacks > 0) | (excess > TOLERANCE)).nonzero()[0]
            if np.abs(excess[free]).max(initial=0.0) <= TOLERANCE:
                return ridge, True
            allowed = ridge.objective(thresholds) + ROUNDING * ridge.explained
            trials = map(self._ridge, self._proposals(ridge, excess[free], free))
            better = next((trial for trial in trials if trial.objective(thresholds) <= allowed), None)
            if better is None:
                break
            ridge = better
        return ridge, False

    def _proposals(self, ridge: BlockSystem, excess: Floats, free: Ints) -> Iterator[Floats]:
        """Slacks to try, boldest first.

        The first is Newton's step on 1 / pull, which is exact for orthonormal blocks. The rest shorten
        Newton's step on the objective, which is sure to descend.
        """
        hessian, pull = self._hessian(ridge, free), ridge.pull[free]
        slacks = ridge.slacks.copy()
        slacks[free] = _bounded_step(hessian, pull**2 * excess, ridge.slacks[free])
        yield slacks
        slacks[free] = _bounded_step(hessian, pull**2 * (1 - (1 + excess) ** -2) / 2, ridge.slacks[free])
        for halvings in range(MAX_HALVINGS):
            yield ridge.slacks + (slacks - ridge.slacks) / 2**halvings

    def _hessian(self, ridge: BlockSystem, free: Ints) -> Floats:
        pulls = (free[:, None] == self._owner) * ridge.covariance
        inside = pulls.any(axis=0).nonzero()[0]
        spread = pulls.take(inside, axis=1) @ self._moments.gram.take(inside, axis=0)
        hessian: Floats = spread @ pulls.T
        hessian.flat[:: len(free) + 1] *= 1 + DAMPING
        if len(ridge.terms):
            absorbed = dtrtrs(ridge.cholesky, spread.take(ridge.terms, axis=1).T, lower=1)[0]
            hessian -= absorbed.T @ absorbed
        return hessian

    def _ridge(self, slacks: Floats) -> BlockSystem:
        by_term = slacks[self._owner]
        terms = by_term.nonzero()[0]
        rows, cross = self._moments.gram.take(terms, axis=0), self._moments.cross[terms]
        cholesky, values = rows.take(terms, axis=1), cross
        if len(terms):
            cholesky.flat[:: len(terms) + 1] += 1 / by_term[terms]
            cholesky, values, _ = dposv(cholesky.T, cross, lower=1, overwrite_a=1)
        covariance = self._moments.cross - values @ rows
        pull = np.sqrt(np.bincount(self._owner, covariance * covariance))
        return BlockSystem(slacks, terms, values, cholesky, covariance, pull, float(values @ cross))


def adaptive_path(
    moments: Moments, blocks: Sequence[Ints], first: Solution, shares: Iterable[float] = SHARES
) -> Iterable[Solution]:
    """The path with each block weighted by 1 / its norm in `first`. A zero block stays out."""
    coefficients = first.dense(len(moments.cross))
    kept = [terms for terms in blocks if np.count_nonzero(coefficients[terms])]
    if not kept:
        return [Solution.empty(moments)]
    norms = np.array([np.linalg.norm(coefficients[terms]) for terms in kept])
    return GroupLasso(moments, kept, 1 / norms).path(shares)


def _bounded_step(hessian: Floats, descent: Floats, slacks: Floats) -> Floats:
    """Go down the local quadratic. A slack that reaches zero stays there, and the rest go on without it."""
    step = dposv(hessian, descent)[1]
    moved: Floats = slacks + step
    if moved.min() >= 0:
        return moved
    room = np.divide(slacks, -step, out=np.ones(len(step)), where=moved < 0)
    blocked, length = room.argmin(), room.min()
    rest = np.arange(len(step)) != blocked
    moved[:] = np.maximum(slacks + length * step, 0) * rest
    if rest.any():
        moved[rest] = _bounded_step(hessian[rest][:, rest], (1 - length) * descent[rest], moved[rest])
    return moved
