"""Return, volatility and the Sharpe ratio with their errors, and the Sharpe ratio after a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import e, sqrt
from statistics import NormalDist

import numpy as np

from market.arrays import Floats
from strategy.alpha import newey_west

NORMAL = NormalDist()


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float


@dataclass(frozen=True)
class Estimates:
    """Annualised."""

    mean: Estimate
    volatility: Estimate
    sharpe: Estimate


@dataclass(frozen=True)
class Deflated:
    trials: int
    hurdle: float
    """The annual Sharpe ratio that the luckiest of `trials` worthless strategies is expected to show."""
    sharpe: float
    """What is left above the hurdle."""
    p_value: float
    """Of "no better than the hurdle". The paper's statistic is one less this."""


def fewest_returns(a_year: int) -> int:
    """To annualise less than a quarter, or fewer than six returns, would only magnify noise."""
    return max(6, a_year // 4)


def _is_enough(returns: Sequence[float], a_year: int) -> bool:
    return len(returns) >= fewest_returns(a_year) and max(returns) > min(returns)


def estimates(returns: Sequence[float], a_year: int) -> Estimates | None:
    """Errors by the delta method, so they allow for skew, fat tails and autocorrelation."""
    if not _is_enough(returns, a_year):
        return None
    mean, deviation = float(np.mean(returns)), float(np.std(returns, ddof=1))
    z, ratio, root = (np.array(returns) - mean) / deviation, mean / deviation, sqrt(a_year)
    return Estimates(
        mean=Estimate(mean * a_year, mean_error(z) * deviation * a_year),
        volatility=Estimate(deviation * root, mean_error(z**2 / 2) * deviation * root),
        sharpe=Estimate(ratio * root, mean_error(z - ratio * z**2 / 2) * root),
    )


def mean_error(series: Floats) -> float:
    return newey_west((series - series.mean()) / len(series), parameters=1)


def deflated_sharpe(returns: Sequence[float], a_year: int, trials: int) -> Deflated | None:
    """Bailey and López de Prado (2014), taking the trials as independent, which is the harsher reading."""
    if not _is_enough(returns, a_year):
        return None
    z = (np.array(returns) - np.mean(returns)) / np.std(returns)
    ratio, root = float(np.mean(returns) / np.std(returns, ddof=1)), sqrt(len(z) - 1)
    hurdle = expected_best(trials) / root
    spread = sqrt(1 - np.mean(z**3) * ratio + (np.mean(z**4) - 1) / 4 * ratio**2)
    p_value = NORMAL.cdf((hurdle - ratio) * root / spread)
    return Deflated(trials, hurdle * sqrt(a_year), (ratio - hurdle) * sqrt(a_year), p_value)


def expected_best(trials: int) -> float:
    """Approximately, the mean of the largest of `trials` standard normal draws."""
    if trials < 2:
        return 0.0
    gamma = np.euler_gamma
    return (1 - gamma) * NORMAL.inv_cdf(1 - 1 / trials) + gamma * NORMAL.inv_cdf(1 - 1 / (trials * e))
