"""Paired tests between two models over the same months. Pairing takes out the noise that they share."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from config.months import Month
from market.arrays import Floats
from market.factors import Factors
from strategy.alpha import factor_alpha, kernel_freedom
from strategy.uncertainty import fewest_returns, mean_error


class Gap(Struct, frozen=True):
    """The first's figure less the second's, its Newey-West error, and the two-sided p-value of no gap."""

    value: float
    se: float
    p_value: float


def mean_gap(first: Floats, second: Floats) -> Gap | None:
    """Of monthly forecast errors, this is Diebold and Mariano's test."""
    return _gap(float(np.mean(first - second)), mean_error(first - second), len(first))


def sharpe_gap(first: Floats, second: Floats) -> Gap | None:
    """Of yearly Sharpe ratios from monthly returns, by the delta method, as in Ledoit and Wolf."""
    if not (np.ptp(first) and np.ptp(second)):
        return None
    ratios = [each.mean() / each.std(ddof=1) for each in (first, second)]
    scores = [(each - each.mean()) / each.std(ddof=1) for each in (first, second)]
    one, other = (z - ratio * z**2 / 2 for z, ratio in zip(scores, ratios, strict=True))
    return _gap(float(ratios[0] - ratios[1]) * 12**0.5, mean_error(one - other) * 12**0.5, len(first))


def alpha_gap(
    first: Mapping[Month, float], second: Mapping[Month, float], cost: float, factors: Factors
) -> Gap | None:
    """Of net alphas, where the first pays `cost` a month more."""
    alpha = factor_alpha({month: earned - second[month] for month, earned in first.items()}, factors)
    return _gap(alpha.value - cost, alpha.se, alpha.months) if alpha else None


def _gap(value: float, se: float, months: int) -> Gap | None:
    from scipy.special import stdtr

    if not se > 0 or months < fewest_returns(12):
        return None
    return Gap(value, se, 2 * float(stdtr(kernel_freedom(months), -abs(value) / se)))
