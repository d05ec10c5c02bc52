"""The break scan as an estimator."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from config.codec import to_builtins
from config.errors import BadInputError
from config.models import RegimeSettings
from config.settings import Settings
from decile.api.estimators.frames import require_frame, to_months, to_returns
from decile.research.regimes import scan_report
from market.factors import Factors

DEFAULTS = RegimeSettings()


class BreakScan(BaseEstimator):  # type: ignore[misc]
    """Finds when the set of risk factors changed, and the set in each regime.

    A break is named by the last month of the regime that it ends.

    Parameters
    ----------
    max_breaks : int
        It weighs every number of breaks from 0 to this.
    min_months : int
        The shortest regime.
    training_months : int
        The first months, which only train the prior.
    n_breaks : int, optional
        Fixes the number of breaks.
    at : sequence of months, optional
        Fixes their dates.

    Attributes
    ----------
    breaks_ : PeriodIndex
    regimes_ : DataFrame
    factors_, premia_
        The last regime's.
    log_ml_, notes_, report_
        The log marginal likelihood, any warnings, and what `decile regimes --json` prints.
    """

    def __init__(
        self,
        max_breaks: int = DEFAULTS.max_breaks,
        *,
        min_months: int = DEFAULTS.min_months,
        training_months: int = DEFAULTS.training_months,
        n_breaks: int | None = None,
        at: Sequence[object] | None = None,
    ) -> None:
        self.max_breaks = max_breaks
        self.min_months = min_months
        self.training_months = training_months
        self.n_breaks = n_breaks
        self.at = at

    def fit(self, X: pd.DataFrame, y: None = None) -> Self:
        """`X` has a row for each of consecutive months, and a column of decimal returns for each factor."""
        limits = {
            f"regimes.{key}": getattr(self, key) for key in ("max_breaks", "min_months", "training_months")
        }
        settings = Settings().changed(limits, "BreakScan").regimes
        if not isinstance(self.n_breaks, int | np.integer | None):
            raise BadInputError(f"n_breaks must be a whole number or None, not {self.n_breaks!r}.")
        at = None if self.at is None else to_months(pd.Index(np.atleast_1d(np.array(self.at, object))))
        self.report_ = to_builtins(scan_report(_factors(X), settings, breaks=self.n_breaks, at=at))
        regimes = pd.DataFrame(self.report_["regimes"], columns=["first", "last", "factors", "log_ml"])
        self.regimes_ = regimes.astype({"first": "period[M]", "last": "period[M]"})
        self.breaks_ = pd.PeriodIndex(self.report_["breaks"], freq="M")
        self.log_ml_, self.notes_ = self.report_["log_ml"], self.report_["notes"]
        latest = self.report_["regimes"][-1]
        self.factors_ = latest["factors"]
        self.premia_ = pd.Series({name: estimate["mean"] for name, estimate in latest["premia"].items()})
        return self

    def predict(self, X: pd.DataFrame) -> pd.Series:
        """The row of `regimes_` in which each month of `X` falls. Later months are in the last."""
        check_is_fitted(self)
        months = pd.PeriodIndex([str(month) for month in to_months(require_frame(X, "X").index)], freq="M")
        return pd.Series(self.breaks_.searchsorted(months), X.index, name="regime")


def _factors(frame: pd.DataFrame) -> Factors:
    months = to_months(require_frame(frame, "X").index)
    names, returns = to_returns(frame, min(months).through(max(months)))
    return Factors(min(months), names, returns, np.zeros(len(returns)), "your own")
