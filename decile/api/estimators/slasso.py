"""The specification LASSO as an estimator."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from config.errors import BadInputError
from config.models import SlassoSettings
from config.settings import Settings
from decile.api.estimators.frames import to_sections, to_window
from signals.model import CrossSection
from signals.slasso import Slasso
from signals.slasso.dictionary import PARTNER

DEFAULTS = SlassoSettings()


class SLASSO(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Forecasts returns with each characteristic as a line, a curve, a surface with size, or not at all.

    Parameters
    ----------
    size : str or None
        The column that partners every surface. With None there are no surfaces.
    selection : {"bic", "validation"}
        How the penalties and the basis size are tuned.
    allow_empty : bool
        Whether the empty model, which means no view, may win.
    min_basis, max_basis : int
        The range of the basis size k.
    validation_months : int
        How many of the last months `validation` holds out.
    interactions : {"size", "all"}
        Surfaces with `size` alone, or between all pairs.
    rank : bool
        Rank each characteristic within its month to (-0.5, 0.5), with a missing one at 0.

    Attributes
    ----------
    blocks_ : DataFrame
        Each chosen block's characteristic, kind and norm. No rows means no view.
    k_, lasso_penalty_, group_penalty_, converged_
        The chosen basis size and penalties, and whether the solvers converged.
    fit_ : object
        Its `blocks` hold the coefficients, and evaluate a block at any ranks.
    """

    def __init__(
        self,
        size: str | None = PARTNER,
        *,
        selection: str = DEFAULTS.selection,
        allow_empty: bool = DEFAULTS.allow_empty,
        min_basis: int = DEFAULTS.min_basis,
        max_basis: int = DEFAULTS.max_basis,
        validation_months: int = DEFAULTS.validation_months,
        interactions: str = DEFAULTS.interactions,
        rank: bool = True,
    ) -> None:
        self.size = size
        self.selection = selection
        self.allow_empty = allow_empty
        self.min_basis = min_basis
        self.max_basis = max_basis
        self.validation_months = validation_months
        self.interactions = interactions
        self.rank = rank

    def fit(self, X: pd.DataFrame, y: pd.Series, factors: pd.DataFrame | None = None) -> Self:
        """`X` is indexed by (month, id), and holds what was known before the month. `y` is its excess return.

        `factors` holds observed factors' returns by month. The model then fits what they leave unexplained.
        """
        changes = {f"slasso.{key}": getattr(self, key) for key in SlassoSettings.model_fields}
        settings = Settings().changed(changes, "SLASSO").slasso
        window = to_window(X, y, factors, ranked=self.rank, size=self.size)
        for sample in window.samples:
            _require_ranks(sample.section)
        self.fit_ = fit = Slasso(settings, self.size).fit(window)
        if not fit.converged:
            warnings.warn(
                "S-LASSO did not converge. Try a smaller max_basis.", ConvergenceWarning, stacklevel=2
            )
        self.feature_names_in_ = np.array(window.samples[0].section.names, object)
        self.blocks_ = pd.DataFrame(
            [(block.characteristic, block.kind, block.norm) for block in fit.blocks],
            [block.label for block in fit.blocks],
            ["characteristic", "kind", "norm"],
        )
        self.k_, self.converged_ = fit.k, fit.converged
        self.lasso_penalty_, self.group_penalty_ = fit.lasso_penalty, fit.group_penalty
        return self

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """What each chosen block adds to each row's forecast."""
        check_is_fitted(self)
        sections = to_sections(X, list(self.feature_names_in_), ranked=self.rank, size=self.size)
        parts = np.empty((len(X), len(self.blocks_)))
        for rows, section in sections:
            _require_ranks(section)
            parts[rows] = self.fit_.contributions(section)
        return pd.DataFrame(parts, X.index, self.blocks_.index)

    def predict(self, X: pd.DataFrame) -> pd.Series:
        """Each row's expected return above the average of its month. With no view, all are 0."""
        return self.contributions(X).sum(axis=1).rename("forecast")


def _require_ranks(section: CrossSection) -> None:
    widest = np.abs(section.z).max(axis=0)
    if widest.max() > 0.5:
        raise BadInputError(
            f"The column {section.names[widest.argmax()]!r} of X is outside -0.5 to 0.5 in {section.month}, "
            "where S-LASSO's basis is not defined. Let the model rank X, with rank=True."
        )
