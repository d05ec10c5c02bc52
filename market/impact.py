"""The square-root law of price impact."""

import numpy as np

from market.arrays import Floats, Ints
from market.prices import Prices

VOLATILITY_DAYS = 63


def price_impact(prices: Prices, row: int, columns: Ints, shares: Floats) -> Floats:
    """Daily volatility times the root of each trade's share of that day's volume. Zero where either is unknown."""
    returns = prices.returns[max(row - VOLATILITY_DAYS, 0) : row].take(columns, axis=1)
    variance = np.nansum(returns**2, axis=0) / np.maximum(np.isfinite(returns).sum(axis=0), 1)
    volume = prices.volume[row][columns]
    share = np.divide(np.abs(shares), volume, out=np.zeros(len(columns)), where=volume > 0)
    impact: Floats = np.sqrt(variance * share)
    return impact
