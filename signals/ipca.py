"""Instrumented principal components (Kelly, Pruitt and Su), with the regime's factors as observed ones.

With Z = [1, z], g the regime's factors and f latent ones: r = Z (Gamma_g g + Gamma_f f) + e, by least squares.
"""

from dataclasses import dataclass

import numpy as np

from config.models import IpcaSettings
from market.arrays import Floats
from signals.ipca_solver import Solver
from signals.model import CrossSection, Forecast, Window
from signals.moments import RollingMoments, whitener


@dataclass(frozen=True, eq=False)
class IpcaFit:
    names: tuple[str, ...]
    """The characteristics. Rows of `loadings` and `slopes` are the constant, then these."""
    factor_names: tuple[str, ...]
    loadings: Floats
    """Instruments by factors: the regime's, then the latent ones, whose columns are orthonormal."""
    latent_factors: Floats
    """Months by latent factors, the largest first, each uncorrelated with the regime's."""
    premia: Floats
    """For each column of `loadings`: the regime's premia, then the latent factors' means."""
    objective: float
    """The sum of squared errors."""
    r2: float
    """The share of squared returns that the factors explain, in the window."""
    converged: bool

    @property
    def latent(self) -> int:
        return int(self.latent_factors.shape[1])

    @property
    def columns(self) -> list[str]:
        """A name for each column of `loadings`."""
        return [*self.factor_names, *(f"latent {number + 1}" for number in range(self.latent))]

    @property
    def slopes(self) -> Floats:
        return self.loadings @ self.premia

    def contributions(self, today: CrossSection) -> Floats:
        """Stocks by `names`, then a last column for the constant. Each row adds up to the stock's forecast."""
        slopes = self.slopes
        return np.column_stack([today.z * slopes[1:], np.full(len(today.z), slopes[0])])


class Ipca:
    def __init__(self, settings: IpcaSettings) -> None:
        self.settings = settings
        self._moments = RollingMoments()

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        fit = self.fit(window)
        values = fit.contributions(today).sum(axis=1)
        picked = dict(zip(fit.names, fit.slopes[1:].tolist(), strict=True))
        summary = {"converged": fit.converged, "latent": fit.latent, "r2": fit.r2, "picked": picked}
        return Forecast.of(values, summary)

    def fit(self, window: Window) -> IpcaFit:
        moments = self._moments.of(window)
        _fill_gaps(moments.zz)
        mix = whitener(window.factors.T @ window.factors)
        wanted = max(1, self.settings.factors - len(window.factor_names))
        best, converged = Solver(moments.zz, moments.zr, window.factors @ mix, wanted).solve()
        known = mix.shape[1]
        on_observed, on_latent = best.loadings[:, :known] @ mix.T, best.loadings[:, known:]
        loadings, latent = _identify(on_observed, on_latent, window.factors, best.factors[:, known:])
        total = float(moments.rr.sum())
        return IpcaFit(
            names=window.samples[0].section.names,
            factor_names=window.factor_names,
            loadings=loadings,
            latent_factors=latent,
            premia=np.append(window.premia, latent.mean(axis=0)),
            objective=total - best.explained,
            r2=best.explained / total if total else 0.0,
            converged=converged,
        )


def _fill_gaps(zz: Floats) -> None:
    """Take a characteristic to have earned nothing in a month in which no stock has it.

    Least squares leaves that return free, and can then put any number in it: slopes of 70% a month on real
    data. The small ridge keeps a month solvable if it is singular for another reason.
    """
    diagonals = np.einsum("tii->ti", zz)
    diagonals += diagonals.mean(axis=0) * np.where(diagonals == 0, 1, 1e-12)


def _identify(
    on_observed: Floats, on_latent: Floats, observed: Floats, latent: Floats
) -> tuple[Floats, Floats]:
    """The one among equally good fits whose latent factors are uncorrelated with the observed ones.

    Least squares can't tell a latent factor from itself plus an observed one, but the forecast can, because
    the regime's premia are not the window's means. Rotation and signs are then fixed as in the paper.
    """
    slopes = np.linalg.lstsq(observed - observed.mean(axis=0), latent)[0]
    orthonormal, triangle = np.linalg.qr(on_latent)
    rest = (latent - observed @ slopes) @ triangle.T
    rotation = np.linalg.eigh(rest.T @ rest).eigenvectors[:, ::-1]
    rotation = rotation * np.where((rest @ rotation).mean(axis=0) < 0, -1, 1)
    return np.hstack([on_observed + on_latent @ slopes.T, orthonormal @ rotation]), rest @ rotation
