"""The selector of Bessembinder, Burt and Hrdlicka, which Chib and Smith set their scan against."""

import numpy as np

from market.arrays import Floats

THRESHOLD = 3.0


def significant(returns: Floats) -> list[int]:
    """The first factor, which is the market, and those whose OLS intercept on it has a t-statistic above 3."""
    design = np.column_stack([np.ones(len(returns)), returns[:, 0]])
    projection = np.linalg.pinv(design)
    coefficients = projection @ returns[:, 1:]
    variance = ((returns[:, 1:] - design @ coefficients) ** 2).sum(axis=0) / (len(returns) - 2)
    errors = np.sqrt(variance * (projection[0] @ projection[0]))
    return [0, *(np.flatnonzero(coefficients[0] > THRESHOLD * errors) + 1).tolist()]
