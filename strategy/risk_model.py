"""A statistical risk model of the universe, from the year of daily returns up to a decision."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from market.arrays import Bools, Floats, Ints
from market.view import Market

DAYS = 252
HALF_LIFE = 126
CLIP = 5
"""A stock's returns are clipped at so many of its standard deviations."""
COMPONENTS = 15
LEAST_SPECIFIC = 0.2
"""Of a stock's variance."""
MIN_DAYS = 60
YOUNG_QUANTILE = 0.9
"""A stock with fewer days has beta 1, and this quantile of the universe's volatility."""
DAYS_A_MONTH = 21


@dataclass(frozen=True, eq=False)
class Exposures:
    """Some stocks' monthly covariance, which is `loadings @ loadings.T + diag(specific)`, and their betas."""

    loadings: Floats
    specific: Floats
    beta: Floats

    def marginal(self, weights: Floats) -> Floats:
        """The covariance times `weights`: each stock's covariance with that book."""
        covariances: Floats = self.loadings @ (weights @ self.loadings) + self.specific * weights
        return covariances

    def volatility(self, weights: Floats) -> float:
        return float(np.sqrt(weights @ self.marginal(weights)))


@dataclass(frozen=True, eq=False)
class RiskModel:
    """The universe's principal components and market return by day. Any stock can be set against them."""

    view: Market
    components: Floats
    """Days by components, with orthonormal columns."""
    market: Floats
    """Its daily returns, each times the square root of that day's weight."""
    young_variance: float

    @classmethod
    def fit(cls, view: Market, universe: Ints, caps: Floats) -> Self:
        """Estimate it on the last days of `view`, for the listings in the columns `universe`."""
        from scipy.linalg import eigh

        returns, coverage, seasoned = _weighted_returns(view, universe)
        variance = _variance(returns, coverage)
        standard = returns[:, seasoned] / np.sqrt(variance[seasoned])
        days = len(returns)
        wanted = (days - min(COMPONENTS, days), days - 1)
        components = eigh(standard @ standard.T, subset_by_index=wanted, check_finite=False)[1]
        young = float(np.quantile(variance[seasoned], YOUNG_QUANTILE)) if seasoned.any() else np.nan
        return cls(view, components, returns @ (caps / caps.sum()), young)

    def exposures(self, columns: Ints) -> Exposures:
        """The covariance and betas of the listings in `columns`, whether or not they are in the universe."""
        returns, coverage, seasoned = _weighted_returns(self.view, columns)
        variance = np.where(seasoned, _variance(returns, coverage), self.young_variance)
        loadings = np.where(seasoned[:, None], returns.T @ self.components, self.market @ self.components)
        beta = np.divide(
            self.market @ returns, self.market**2 @ (coverage > 0), out=np.ones(len(columns)), where=seasoned
        )
        specific = np.maximum(variance - (loadings**2).sum(axis=1), LEAST_SPECIFIC * variance)
        return Exposures(loadings * np.sqrt(DAYS_A_MONTH), specific * DAYS_A_MONTH, beta)


def _weighted_returns(view: Market, columns: Ints) -> tuple[Floats, Floats, Bools]:
    """Days by stocks: clipped returns times the root of each day's weight, and that weight where there is one.

    With them, which stocks have enough days.
    """
    returns = view.prices.returns[-DAYS:].take(columns, axis=1)
    known = np.isfinite(returns)
    returns[~known] = 0
    days = known.sum(axis=0)
    counted = np.maximum(days, 1)
    squares = np.einsum("dn,dn->n", returns, returns) / counted
    reach = CLIP * np.sqrt(np.maximum(squares - (returns.sum(axis=0) / counted) ** 2, 0))
    weights = 0.5 ** (np.arange(len(returns))[::-1, None] / HALF_LIFE)
    weights /= weights.sum()
    return returns.clip(-reach, reach) * np.sqrt(weights), weights * known, (days >= MIN_DAYS) & (reach > 0)


def _variance(returns: Floats, coverage: Floats) -> Floats:
    variance: Floats = np.einsum("dn,dn->n", returns, returns) / np.maximum(coverage.sum(axis=0), 1e-12)
    return variance
