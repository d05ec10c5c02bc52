"""What a regime's months say of its risk factors' premia and prices of risk."""

from dataclasses import dataclass

import numpy as np

from market.arrays import Floats
from signals.breaks.evidence import KAPPA, Evidence

DRAWS = 10_000


@dataclass(frozen=True)
class Posterior:
    """The mean is exact. The rest comes from seeded draws, and the interval holds 95% of them."""

    mean: float
    sd: float
    lower: float
    upper: float


def premia_and_prices(
    evidence: Evidence, start: int, end: int, members: list[int]
) -> tuple[list[Posterior], list[Posterior]]:
    """Posteriors of lambda, and of b = Omega^-1 lambda, the factors' weights in the discount factor.

    Given the span, Omega ~ IW(nu - K + L + n, Psi) and lambda ~ N(its mean, Omega / (1 / kappa + n)).
    """
    size, weight = len(members), 1 / KAPPA + end - start
    freedom = evidence.freedom - evidence.count + size + end - start
    mean, scatter = (
        evidence.premia(start, end)[members],
        evidence.scatter(start, end)[np.ix_(members, members)],
    )
    random = np.random.default_rng(0)

    marginal = freedom - size + 1
    spread = np.sqrt(scatter.diagonal() / (marginal * weight))
    premia = mean + spread * random.standard_t(marginal, (DRAWS, size))

    # Bartlett's decomposition: each `root` times its transpose is a draw of Omega^-1.
    precision = np.linalg.inv(scatter)
    bartlett = np.tril(random.standard_normal((DRAWS, size, size)), -1)
    bartlett[:, range(size), range(size)] = np.sqrt(
        random.chisquare(freedom - np.arange(size), (DRAWS, size))
    )
    root = np.linalg.cholesky(precision) @ bartlett
    shocks = mean @ root + random.standard_normal((DRAWS, size)) / np.sqrt(weight)
    prices = np.vecdot(root, shocks[:, None])
    return _estimates(mean, premia), _estimates(freedom * precision @ mean, prices)


def tangency_weights(prices: list[Posterior]) -> list[float]:
    """The mean prices of risk scaled to add up to 1, or to -1 where the best portfolio is net short."""
    total = abs(sum(price.mean for price in prices))
    return [price.mean / total for price in prices]


def _estimates(means: Floats, draws: Floats) -> list[Posterior]:
    columns = np.vstack([means, draws.std(axis=0), np.quantile(draws, [0.025, 0.975], axis=0)])
    return [Posterior(*column) for column in columns.T.tolist()]
