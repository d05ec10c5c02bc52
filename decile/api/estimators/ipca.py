"""Instrumented principal components as an estimator."""

import warnings
from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from config.models import IpcaSettings
from config.settings import Settings
from decile.api.estimators.frames import to_sections, to_window
from signals.ipca import Ipca
from signals.threads import one_thread

DEFAULTS = IpcaSettings()


class IPCA(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Forecasts returns from factor betas that are linear in characteristics.

    Parameters
    ----------
    n_factors : int
        Observed and latent factors together. One at least is latent.
    rank : bool
        Rank each characteristic within its month to (-0.5, 0.5), with a missing one at 0.

    Attributes
    ----------
    loadings_, latent_factors_ : DataFrame
        Instruments by factors, and months by latent factors.
    premia_, coef_, intercept_
        The factors' premia, and the linear forecast that follows from them.
    objective_, r2_, converged_
        The sum of squared errors, the total R-squared, and whether the solver converged.
    """

    def __init__(self, n_factors: int = DEFAULTS.factors, *, rank: bool = True) -> None:
        self.n_factors = n_factors
        self.rank = rank

    def fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        factors: pd.DataFrame | None = None,
        premia: Mapping[str, float] | pd.Series | None = None,
    ) -> Self:
        """`X` is indexed by (month, id), and holds what was known before the month. `y` is its excess return.

        `factors` holds observed factors' returns by month. Their `premia` default to their means.
        """
        settings = Settings().changed({"ipca.factors": self.n_factors}, "IPCA's n_factors").ipca
        window = to_window(X, y, factors, premia, ranked=self.rank)
        with one_thread():
            self.fit_ = fit = Ipca(settings).fit(window)
        if not fit.converged:
            warnings.warn("IPCA did not converge. Try fewer factors.", ConvergenceWarning, stacklevel=2)
        months = pd.PeriodIndex([str(sample.section.month) for sample in window.samples], freq="M")
        self.loadings_ = pd.DataFrame(fit.loadings, ["constant", *fit.names], fit.columns)
        self.latent_factors_ = pd.DataFrame(fit.latent_factors, months, fit.columns[len(fit.factor_names) :])
        self.premia_ = pd.Series(fit.premia, self.loadings_.columns)
        self.intercept_, self.coef_ = float(fit.slopes[0]), pd.Series(fit.slopes[1:], list(fit.names))
        self.objective_, self.r2_, self.converged_ = fit.objective, fit.r2, fit.converged
        return self

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """What each characteristic, and the constant, adds to each row's forecast."""
        check_is_fitted(self)
        sections = to_sections(X, self.fit_.names, ranked=self.rank)
        parts = np.empty((len(X), len(self.fit_.names) + 1))
        for rows, section in sections:
            parts[rows] = self.fit_.contributions(section)
        return pd.DataFrame(parts, X.index, [*self.fit_.names, "constant"])

    def predict(self, X: pd.DataFrame) -> pd.Series:
        """Each row's expected monthly excess return."""
        return self.contributions(X).sum(axis=1).rename("forecast")
