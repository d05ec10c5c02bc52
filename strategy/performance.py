"""An account's performance. Cash earns nothing, so every return is an excess return."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from market.arrays import Floats

DAYS_A_YEAR = 252


@dataclass(frozen=True)
class Performance:
    total_return: float
    volatility: float
    """Of daily returns, annualised."""
    sharpe: float | None
    """None for an account that never left cash."""
    max_drawdown: float
    """Zero or negative."""


def performance(daily_returns: Sequence[float]) -> Performance:
    returns = np.array(daily_returns, dtype=float)
    deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
    return Performance(
        total_return=float(np.prod(1 + returns) - 1),
        volatility=deviation * DAYS_A_YEAR**0.5,
        sharpe=float(returns.mean()) / deviation * DAYS_A_YEAR**0.5 if deviation else None,
        max_drawdown=float(drawdowns(returns).min(initial=0)),
    )


def drawdowns(returns: Floats) -> Floats:
    """From the running peak, which starts at the opening equity."""
    wealth = np.cumprod(1 + returns)
    fall: Floats = wealth / np.maximum(np.maximum.accumulate(wealth), 1) - 1
    return fall


def rank_correlation(first: Floats, second: Floats) -> float | None:
    """The correlation of two sets of centred ranks. None if either is constant."""
    scale = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / scale) if scale else None
