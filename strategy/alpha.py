"""Six-factor alpha, with its Newey-West error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from config.months import Month
from market.arrays import Floats
from market.factors import Factors


@dataclass(frozen=True)
class Alpha:
    value: float
    """The intercept, as a monthly decimal."""
    se: float
    months: int
    loadings: dict[str, float]


def months_with_factors(returns: Mapping[Month, float], factors: Factors) -> list[Month]:
    return sorted(month for month in returns if factors.first <= month <= factors.last)


def factor_alpha(returns: Mapping[Month, float], factors: Factors, latest: int | None = None) -> Alpha | None:
    """Over the `latest` months that have factors. None if they leave under three degrees of freedom."""
    months = months_with_factors(returns, factors)[-(latest or 0) :]
    if len(months) < len(factors.names) + 4:
        return None
    design = np.column_stack([np.ones(len(months)), factors.rows(months)])
    coefficients, errors = regress(design, np.array([returns[month] for month in months]))
    loadings = dict(zip(factors.names, coefficients[1:].tolist(), strict=True))
    return Alpha(float(coefficients[0]), float(errors[0]), len(months), loadings)


def alpha_odds(
    returns: Mapping[Month, float], factors: Factors, months: Sequence[Month], hurdle: float
) -> tuple[float, float, float]:
    """The alpha's 95% interval over `months`, and the chance that the true alpha is above `hurdle`.

    Newey-West errors run small in a few years of months. So each residual is that of a fit without its month
    (HC3), and Student's t has the fewer degrees of freedom that the kernel's width leaves.
    """
    from scipy.special import stdtr, stdtrit

    design = np.column_stack([np.ones(len(months)), factors.rows(list(months))])
    outcome, projection = np.array([returns[month] for month in months]), np.linalg.pinv(design)
    coefficients, leverage = projection @ outcome, np.einsum("tk,kt->t", design, projection)
    left_out = (outcome - design @ coefficients) / np.maximum(1 - leverage, 1e-6)
    alpha, error = float(coefficients[0]), max(newey_west(projection[0] * left_out, parameters=0), 1e-12)
    freedom = kernel_freedom(len(months))
    reach = float(stdtrit(freedom, 0.975)) * error
    return alpha - reach, alpha + reach, float(stdtr(freedom, (alpha - hurdle) / error))


def kernel_freedom(count: int) -> float:
    """The degrees of freedom of Student's t for a Newey-West error over so many periods."""
    return 1.5 * count / _width(count)


def _width(count: int) -> int:
    return int(4 * (count / 100) ** (2 / 9)) + 1


def regress(design: Floats, outcome: Floats) -> tuple[Floats, Floats]:
    """Least-squares coefficients, and their Newey-West errors."""
    projection = np.linalg.pinv(design)
    coefficients = projection @ outcome
    influences = projection * (outcome - design @ coefficients)
    return coefficients, np.array([newey_west(each, len(coefficients)) for each in influences])


def newey_west(influence: Floats, parameters: int) -> float:
    """The error of an estimate to which each period adds its `influence`.

    Bartlett weights over 4 (T / 100)^(2/9) lags, with the T / (T - parameters) correction.
    """
    count, width = len(influence), _width(len(influence))
    # Squared moving sums give each pair of terms its Bartlett weight, in time linear in T.
    sums = np.convolve(influence, np.ones(width))
    return float(np.sqrt(sums @ sums / width * count / (count - parameters)))
