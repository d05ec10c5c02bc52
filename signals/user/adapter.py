"""A scikit-learn regressor or a user's `Model`, as a model whose forecasts can be relied on."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from config.errors import BadInputError, ModelError
from config.registry import Entry
from market.arrays import Floats
from signals.missing import fillings, training_rows
from signals.model import CrossSection, Forecast, Model, Window

RESERVED_CHARACTERS = re.compile(r'[][{}<,:"]')


@dataclass(frozen=True)
class Adapted:
    """Whatever goes wrong in the user's code is a `ModelError`."""

    inner: Any

    def __post_init__(self) -> None:
        can = {name for name in ("forecast", "fit", "predict") if callable(getattr(self.inner, name, None))}
        if isinstance(self.inner, type) or not ("forecast" in can or {"fit", "predict"} <= can):
            raise BadInputError(
                f"A model is a scikit-learn regressor or a decile.Model, and not {self.inner!r:.80}."
            )

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        try:
            given = (
                self.inner.forecast(window, today)
                if hasattr(self.inner, "forecast")
                else self._regress(window, today)
            )
            values, summary = (given.values, given.summary) if isinstance(given, Forecast) else (given, {})
            summary = msgspec.json.decode(msgspec.json.encode(summary, enc_hook=lambda each: each.tolist()))
            if values is None:
                return Forecast(None, summary)
            values = np.asarray(values, float)
        except (Exception, SystemExit) as error:
            raise ModelError(f"it raised {type(error).__name__}: {error!s:.300}") from error
        if values.shape not in ((len(today.ids),), (len(today.ids), 1)):
            raise ModelError(f"it returned an array of shape {values.shape} for {len(today.ids):,} stocks")
        if bad := int((~np.isfinite(values)).sum()):
            raise ModelError(f"it returned NaN or infinity for {bad:,} of {len(today.ids):,} stocks")
        return Forecast.of(values.ravel(), summary)

    def _regress(self, window: Window, today: CrossSection) -> Floats:
        """Fit a fresh copy on the window's rows, and predict today's, with missing ranks handled as for `nn`."""
        from sklearn.base import clone

        x, y = training_rows(window.samples)
        rows = _frame(x, [sample.section for sample in window.samples])
        regressor = clone(self.inner, safe=False)
        regressor.fit(rows, pd.Series(y, rows.index))
        mean: Floats = np.mean([regressor.predict(_frame(z, [today])) for z in fillings(today)], axis=0)
        return mean


def object_entry(model: object) -> Entry[Callable[[Any], Model]]:
    """A registry entry for an object in this process, named by its class and parameters so that trials count.

    Its code can change unseen, so each entry has a version of its own, and shares no cached fit.
    """
    import joblib
    from sklearn.base import clone

    adapted = Adapted(model)
    try:
        fingerprint = joblib.hash(clone(model, safe=False))
    except (PicklingError, TypeError, AttributeError):  # As for a local class, or one that holds a lambda.
        fingerprint = secrets.token_hex(4)
    return Entry(f"{type(model).__name__}-{fingerprint[:8]}", lambda _: adapted, version=secrets.randbits(63))


def _frame(values: Floats, sections: list[CrossSection]) -> pd.DataFrame:
    months = pd.PeriodIndex([str(each.month) for each in sections], freq="M")
    levels = (
        months.repeat([len(each.ids) for each in sections]),
        [id_ for each in sections for id_ in each.ids],
    )
    return pd.DataFrame(
        values,
        pd.MultiIndex.from_arrays(levels, names=["month", "id"]),
        _make_feature_names(sections[0].names),
    )


def _make_feature_names(names: Sequence[str]) -> list[str]:
    """Replace the characters that LightGBM and XGBoost refuse with `_`, and keep the names distinct."""
    feature_names: list[str] = []
    for name in names:
        feature_name = RESERVED_CHARACTERS.sub("_", name)
        while feature_name != name and feature_name in (*names, *feature_names):
            feature_name += "_"
        feature_names.append(feature_name)
    return feature_names
