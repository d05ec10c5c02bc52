"""The range of outcomes that in-sample returns predict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, stdtrit

from market.arrays import Floats

COVERAGE = 0.90
MIN_MONTHS = 12


@dataclass(frozen=True)
class PredictedRange:
    """At each horizon: the growth of 1, and the drawdown that only one path in twenty is below."""

    low: list[float]
    middle: list[float]
    high: list[float]
    drawdown: list[float]


def predicted_range(monthly_returns: Sequence[float], horizons: Sequence[float]) -> PredictedRange | None:
    """Horizons are in months. Log returns are taken as independent and normal, with unknown mean and variance."""
    count = len(monthly_returns)
    if count < MIN_MONTHS or not -1 < min(monthly_returns) < max(monthly_returns):
        return None
    logs, ahead, tail = np.log1p(monthly_returns), np.array(horizons), (1 - COVERAGE) / 2
    # The second term is the error in the in-sample mean, which rules the long horizons.
    drift, spread = ahead * logs.mean(), logs.std(ddof=1) * np.sqrt(ahead + ahead**2 / count)
    reach = stdtrit(count - 1, 1 - tail) * spread
    low, middle, high = np.exp([drift - reach, drift, drift + reach]).tolist()
    return PredictedRange(low, middle, high, np.expm1(-_deep_fall(drift, spread, tail)).tolist())


def _deep_fall(drift: Floats, spread: Floats, chance: float) -> Floats:
    """The fall from its peak that a Brownian motion exceeds with this chance, by bisection."""
    spread = np.maximum(spread, 1e-12)
    low, high = np.zeros_like(drift), np.abs(drift) + 6 * spread
    for _ in range(40):
        fall = (low + high) / 2
        reflected = np.exp(log_ndtr((drift - fall) / spread) - 2 * drift * fall / spread**2)
        too_likely = ndtr(-(fall + drift) / spread) + reflected > chance
        low, high = np.where(too_likely, fall, low), np.where(too_likely, high, fall)
    return low
