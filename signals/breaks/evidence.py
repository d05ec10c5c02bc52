"""The exact marginal likelihood of every set of risk factors over a span of months.

Risk factors x are N(lambda, Omega_xx), and the others are priced by them, with no intercept. The prior is
Omega ~ IW(nu, S0) and lambda ~ N(m0_x, kappa Omega_xx). For n months with mean fbar, let

    A   = S0 + sum f f'
    Psi = A - n fbar fbar' + n / (1 + n kappa) (fbar - m0)(fbar - m0)'

With L of the K factors in x, the log marginal likelihood is a part common to all sets,

    -(nK/2) log pi + logG_K((nu + n)/2) - logG_K(nu/2) + (nu/2) log|S0| - ((nu + n)/2) log|A|

plus the set's own: -(L/2) log(1 + n kappa) - ((nu - K + L + n)/2) log(|Psi_xx| / |A_xx|).
"""

import math

import numpy as np

from market.arrays import Floats, Ints

KAPPA = 0.1
"""The prior variance of the premia, as a multiple of the factors' covariance."""

Positions = int | Ints


class Evidence:
    """Scores spans [start, end) of `returns`. The first `training` rows only set the prior.

    Set number s holds factor j if bit j of s + 1 is on.
    """

    def __init__(self, returns: Floats, training: int) -> None:
        self.returns = returns
        self.count = count = returns.shape[1]
        self.freedom = count + 3
        self.mean: Floats = returns[:training].mean(axis=0)
        self.scale: Floats = 2 * np.atleast_2d(np.cov(returns[:training], rowvar=False))
        self._sizes = np.bitwise_count(np.arange(1, 2**count))[:, None].astype(float)
        self._sums = _running(returns.T)
        self._products = _running(returns.T[:, None] * returns.T)
        self._constant = self._constants(len(returns))

    def members(self, number: int) -> list[int]:
        return [factor for factor in range(self.count) if (number + 1) >> factor & 1]

    def by_set(self, starts: Positions, ends: Positions) -> Floats:
        """Log marginal likelihoods: sets by spans."""
        common, own = self._parts(starts, ends)
        return own + common

    def score(self, starts: Positions, ends: Positions) -> Floats:
        """For each span, the log of the mean marginal likelihood over the sets."""
        common, own = self._parts(starts, ends)
        return common + log_mean(own)

    def premia(self, start: int, end: int) -> Floats:
        """The posterior mean of each factor's premium, were it a risk factor."""
        total: Floats = self._sums[:, end] - self._sums[:, start]
        return (self.mean / KAPPA + total) / (1 / KAPPA + end - start)

    def scatter(self, start: int, end: int) -> Floats:
        """Psi, the scale of the posterior of the factors' covariance."""
        span, n = self.returns[start:end], end - start
        mean = span.mean(axis=0)
        surprise = np.outer(mean - self.mean, mean - self.mean) * n / (1 + n * KAPPA)
        scatter: Floats = self.scale + (span - mean).T @ (span - mean) + surprise
        return scatter

    def _parts(self, starts: Positions, ends: Positions) -> tuple[Floats, Floats]:
        starts, ends = np.atleast_1d(starts), np.atleast_1d(ends)
        count, n = self.count, ends - starts
        mean = (self._sums.take(ends, -1) - self._sums.take(starts, -1)) / n
        bordered = np.zeros((count + 2, count + 2, len(n)))
        bordered[:count, :count] = self._products.take(ends, -1) - self._products.take(starts, -1)
        bordered[:count, :count] += self.scale[..., None]
        bordered[count, :count] = mean * np.sqrt(n)
        bordered[count + 1, :count] = (mean - self.mean[:, None]) * np.sqrt(n / (1 + n * KAPPA))
        log_det, ratio = _eliminate(bordered)
        common = self._constant[n] - (self.freedom + n) / 2 * log_det
        own = np.log(ratio, out=ratio)
        own *= (count - self.freedom - n) / 2 - self._sizes / 2
        own -= self._sizes * (np.log1p(n * KAPPA) / 2)
        return common, own

    def _constants(self, months: int) -> Floats:
        """The terms that depend only on the span's length, for each length."""
        halves = np.array([math.lgamma(twice / 2) for twice in range(1, self.freedom + months + 1)])
        n = np.arange(months + 1)
        gamma = sum((halves[self.freedom + n - 1 - factor] for factor in range(self.count)), np.zeros(len(n)))
        prior = self.freedom / 2 * np.linalg.slogdet(self.scale).logabsdet - gamma[0]
        constants: Floats = prior + gamma - n * self.count / 2 * math.log(math.pi)
        return constants


def log_mean(logs: Floats) -> Floats:
    """The log of the mean of exp(`logs`), down each column."""
    top = logs.max(axis=0)
    shares = logs - top
    means: Floats = top + np.log(np.exp(shares, out=shares).mean(axis=0))
    return means


def _running(values: Floats) -> Floats:
    """Sums of the first 0, 1, 2... entries along the last axis."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def _eliminate(bordered: Floats) -> tuple[Floats, Floats]:
    """log|A|, and |Psi_xx| / |A_xx| for every set, where Psi = A - uu' + vv'.

    `bordered` is the lower triangle of A with rows u and v below it, by spans. The ratio is a 2 x 2
    determinant in u'A_xx^-1 u, u'A_xx^-1 v and v'A_xx^-1 v, which Gaussian elimination of x leaves in the
    corner. Each factor in turn is skipped or eliminated, so sets share the work on their common factors.
    """
    count, spans = len(bordered) - 2, bordered.shape[-1]
    rows = [bordered[row, : row + 1, None] for row in range(count + 2)]  # Each is columns by sets by spans.
    log_det = np.zeros(spans)
    for factor in range(count):
        pivot, rows, sets = rows[0][0], rows[1:], 2**factor
        log_det += np.log(pivot[-1])
        multipliers = np.array([row[0] for row in rows]) / pivot
        for index, row in enumerate(rows):
            rows[index] = both = np.empty((index + 1, 2 * sets, spans))
            both[:, :sets] = row[1:]
            np.subtract(row[1:], multipliers[: index + 1] * row[0], out=both[:, sets:])
    (uu,), (uv, vv) = rows
    return log_det, ((1 + uu) * (1 - vv) + uv * uv)[1:]
