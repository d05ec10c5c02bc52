"""Pooled regressions of returns on characteristics, with a separate intercept for each month."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from market.arrays import Bools, Floats
from signals.model import CrossSection, Forecast, Window
from signals.moments import CrossMoments, RollingMoments, whitener

FOLDS = 4
PENALTIES = np.geomspace(1e-3, 1e3, 25)
"""Ridge's candidates, as multiples of the mean diagonal of z'z."""


class Ols:
    def __init__(self) -> None:
        self._moments = RollingMoments()

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        moments = self._moments.of(window)
        zz, zr = moments.centred()
        basis = whitener(zz.sum(axis=0))
        return linear_forecast(moments, today, basis @ (zr.sum(axis=0) @ basis))


class Ridge:
    """The penalty is the one that best forecasts each quarter of the window from the other three."""

    def __init__(self) -> None:
        self._moments = RollingMoments()

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        moments = self._moments.of(window)
        zz, zr = moments.centred()
        penalties = PENALTIES * (zz.mean(axis=0).diagonal().mean() or 1)
        errors = np.zeros(len(penalties))
        for held in folds(len(zz)):
            slopes = ridge_path(zz[~held].mean(axis=0), zr[~held].mean(axis=0), penalties)
            errors += np.vecdot(slopes @ zz[held].sum(axis=0) - 2 * zr[held].sum(axis=0), slopes)
        best = errors.argmin()
        slopes = ridge_path(zz.mean(axis=0), zr.mean(axis=0), penalties)[best]
        return linear_forecast(moments, today, slopes, penalty=float(penalties[best] * len(zz)))


def folds(months: int) -> Iterator[Bools]:
    """Which months are held out, in turn. They are consecutive, since neighbouring months are alike."""
    return (np.arange(months) * FOLDS // months == fold for fold in range(FOLDS))


def ridge_path(gram: Floats, target: Floats, penalties: Floats) -> Floats:
    """(gram + penalty I)^-1 target: one row a penalty."""
    values, vectors = np.linalg.eigh(gram)
    path: Floats = (target @ vectors / (values + penalties[:, None])) @ vectors.T
    return path


def linear_forecast(moments: CrossMoments, today: CrossSection, slopes: Floats, **summary: Any) -> Forecast:
    """Today's mean stock is expected to earn the window's mean return."""
    tilts = today.z @ slopes
    values = tilts - tilts.mean() + moments.zr[:, 0].sum() / moments.counts.sum()
    picked = dict(zip(today.names, slopes.tolist(), strict=True))
    return Forecast.of(values, {**summary, "picked": picked})
