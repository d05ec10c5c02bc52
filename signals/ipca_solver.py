"""IPCA's least squares, on each month's Z'Z and Z'r.

Given the loadings, each month's latent factors are a small regression, so only the loadings are searched.
If every month had the same Z'Z the answer would be one SVD. That SVD gives the first start, and the
curvature by which the search is scaled.
"""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from market.arrays import Floats
from signals.lbfgs import Trial, minimise
from signals.moments import whitener

RESTARTS = 2
ROUNDS = 12
STEPS = 25
"""Steps in a round, after which the search is scaled afresh."""
ROUGH, FINE = 1e-5, 1e-13
"""The squared gradients at which starts are compared, and a fit ends, as shares of what Z can explain."""
FLATTEST = 0.3
"""The least curvature assumed, since the SVD's is unreliable where two directions nearly tie."""


class Alternation(NamedTuple):
    loadings: Floats
    """Instruments by factors, the observed ones first."""
    factors: Floats
    """Months by factors: the observed ones, then the best latent ones for these loadings."""
    residual: Floats
    """Each month's Z'e."""
    explained: float
    """The fall in the sum of squares."""


class Solver:
    def __init__(self, zz: Floats, zr: Floats, observed: Floats, latent: int) -> None:
        """`observed` has orthonormal columns. There are fewer than `latent` if the data can't carry them."""
        self.zz, self.zr, self.observed = zz, zr, observed
        self.known = observed.shape[1]
        self.gram = zz.mean(axis=0)
        basis = whitener(self.gram)
        managed = zr @ basis
        self.total = float(np.vdot(managed, managed))
        self.slopes = basis @ (managed.T @ observed)
        rest = managed - observed @ (observed.T @ managed)
        power, directions = np.linalg.eigh(rest.T @ rest)
        self.basis, self.power = basis @ directions[:, ::-1], power[::-1].clip(0)
        self.count = min(latent, int((self.power > 1e-12 * self.total).sum()))

    def solve(self) -> tuple[Alternation, bool]:
        """With whether it converged. Months whose Z'Z differ make local optima, so seeded starts compete."""
        size = len(self.power)
        starts = [np.eye(size, self.count)]
        if 0 < self.count < size:
            # Rival optima swap directions of similar power, so the draws lean to the strong ones.
            weights = (self.power[:, None] / self.power[self.count - 1]).clip(0, 3) ** 2
            noise = np.random.default_rng(0).standard_normal((RESTARTS, size, self.count))
            starts.extend(np.linalg.qr(weights * noise).Q)
        profiled = (self._profile(np.hstack([self.slopes, self.basis @ start])) for start in starts)
        rough = (self._descend(solution, ROUGH)[0] for solution in profiled)
        return self._descend(max(rough, key=attrgetter("explained")), FINE)

    def _descend(self, solution: Alternation, tolerance: float) -> tuple[Alternation, bool]:
        for _ in range(ROUNDS):
            solution, converged = self._round(solution, tolerance)
            if converged:
                break
        return solution, converged

    def _round(self, solution: Alternation, tolerance: float) -> tuple[Alternation, bool]:
        start, power = self._standardise(solution)
        gain = np.ones((len(self.power), start.loadings.shape[1]))
        curvature = 1 - self.power[self.count :, None] / power
        gain[self.count :, self.known :] = np.maximum(curvature, FLATTEST) ** -0.5

        def judged(found: Alternation) -> Trial[Alternation]:
            ascent = self.basis.T @ (found.residual.T @ found.factors)
            return Trial(-found.explained / 2, (ascent * -gain).ravel(), found)

        def objective(move: Floats) -> Trial[Alternation]:
            return judged(self._profile(start.loadings + self.basis @ (move.reshape(gain.shape) * gain)))

        return minimise(objective, judged(start), tolerance * self.total, STEPS)

    def _standardise(self, solution: Alternation) -> tuple[Alternation, Floats]:
        """The same fit with all its factors orthonormal, and each latent one's power."""
        known, loadings, factors = self.known, solution.loadings.copy(), solution.factors.copy()
        on_latent, latent = loadings[:, known:], factors[:, known:]
        if known:
            slopes = self.observed.T @ latent
            loadings[:, :known] += on_latent @ slopes.T
            latent -= self.observed @ slopes
        root = np.linalg.cholesky(on_latent.T @ self.gram @ on_latent)
        rest = latent @ root
        power, rotation = np.linalg.eigh(rest.T @ rest)
        power = np.maximum(power, 1e-12 * self.total)
        on_latent[:] = on_latent @ np.linalg.solve(root.T, rotation * np.sqrt(power))
        latent[:] = rest @ (rotation / np.sqrt(power))
        return Alternation(loadings, factors, solution.residual, solution.explained), power

    def _profile(self, loadings: Floats) -> Alternation:
        known, weighted = self.known, self.zz @ loadings
        gram, cross = loadings[:, known:].T @ weighted, self.zr @ loadings
        rest = cross[:, known:] - np.vecdot(gram[..., :known], self.observed[:, None]) if known else cross
        latent = np.linalg.solve(gram[..., known:], rest[..., None])[..., 0]
        factors = np.concatenate([self.observed, latent], axis=1)
        residual = self.zr - (weighted @ factors[..., None])[..., 0]
        return Alternation(loadings, factors, residual, float(np.vdot(cross + residual @ loadings, factors)))
