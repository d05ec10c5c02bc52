"""Kozak, Nagel and Santosh's ridge discount factor, on one managed portfolio for each characteristic."""

import numpy as np

from market.arrays import Floats
from signals.challengers.linear import folds, linear_forecast
from signals.model import CrossSection, Forecast, Window
from signals.moments import RollingMoments

PRIOR_SHARPES = np.geomspace(0.05, 10, 24)
"""The candidates for the best yearly Sharpe ratio that the prior expects."""
NEGLIGIBLE = 1e-10


def discount_weights(
    covariance: Floats, mean: Floats, months: int, squared_sharpes: Floats, exponent: float = 2.0
) -> Floats:
    """b = (V + lambda V^(2 - eta))^-1 mu, with lambda = trace(V^(eta - 1)) / (T sigma^2): one row for each sigma^2.

    sigma^2 is the squared monthly Sharpe ratio that the prior expects. Infinity shrinks nothing.
    """
    values, vectors = np.linalg.eigh(covariance)
    values = values.clip(NEGLIGIBLE * (values.max() or 1))
    penalties = (
        (values ** (exponent - 1)).sum() / (months * squared_sharpes[:, None]) * values ** (2 - exponent)
    )
    weights: Floats = (mean @ vectors / (values + penalties)) @ vectors.T
    return weights


class Sdf:
    """Ranks stocks by their weight z b in the discount factor.

    The weights are scaled into returns so that the forecast for the discount factor's own portfolio is the
    return that it implies for itself, b'Vb.
    """

    def __init__(self, exponent: float = 2.0) -> None:
        self._exponent, self._moments = exponent, RollingMoments()

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        moments = self._moments.of(window)
        managed = moments.centred()[1] / moments.counts[:, None]
        errors = sum(
            _pricing_errors(managed[~held], managed[held], self._exponent) for held in folds(len(managed))
        )
        best = int(np.argmin(errors))
        weights = _path(managed, self._exponent)[best]
        spread = (today.z @ weights).var()
        scale = (managed @ weights).var() / spread if spread else 0.0
        return linear_forecast(moments, today, scale * weights, prior_sharpe=float(PRIOR_SHARPES[best]))


def _path(managed: Floats, exponent: float) -> Floats:
    return discount_weights(
        _covariance(managed), managed.mean(axis=0), len(managed), PRIOR_SHARPES**2 / 12, exponent
    )


def _pricing_errors(fitted: Floats, held: Floats, exponent: float) -> Floats:
    """For each prior, the squared distance of the held months' means from those that it implies, V b."""
    errors = held.mean(axis=0) - _path(fitted, exponent) @ _covariance(held)
    squares: Floats = np.vecdot(errors, errors)
    return squares


def _covariance(returns: Floats) -> Floats:
    return np.atleast_2d(np.cov(returns, rowvar=False, ddof=0))
