"""Does a forecast pick stocks, or industries? Avramov's split of its payoff."""

from dataclasses import dataclass

import numpy as np

from market.arrays import Floats, Ints


@dataclass(frozen=True)
class Split:
    within: float
    across: float

    @property
    def payoff(self) -> float:
        return self.within + self.across


def industry_split(forecasts: Floats, returns: Floats, industry: Ints) -> Split:
    """The payoff of holding each stock by its forecast's gap from the mean, on unit legs.

    The gap is the stock's from its industry's mean, plus the industry's from the market's.
    """
    gaps = forecasts - forecasts.mean()
    weights = gaps / (np.abs(gaps).sum() / 2)
    group = np.unique(industry, return_inverse=True)[1]
    across = (np.bincount(group, weights) / np.bincount(group))[group]
    return Split(float((weights - across) @ returns), float(across @ returns))
