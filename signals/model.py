"""What every model takes and gives."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from config.months import Month
from market.arrays import Bools, Floats, Ints

FitSummary = dict[str, Any]
"""A small account of a fit in JSON's types, kept in the ledger."""


@dataclass(frozen=True, eq=False)
class CrossSection:
    """The universe for `month`, as known at the last close before it. Largest company first."""

    month: Month
    ids: tuple[str, ...]
    columns: Ints
    """Each name's column in the market's matrices."""
    cap: Floats
    industry: Ints
    """The two-digit SIC group, or -1."""
    names: tuple[str, ...]
    z: Floats
    """Stocks by `names`: ranks in (-0.5, 0.5), with 0 for missing."""
    missing: Bools
    """Which of `z` stand for no value."""
    size: Floats
    """The rank of market cap, whether or not `size` is among `names`."""
    digest: str
    """Equal digests mean equal contents, `states` apart."""
    states: dict[str, float] = field(default_factory=dict)
    """The market's trailing return and volatility, and the latest of each series in the `states` table."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A past cross-section with what its stocks went on to earn."""

    section: CrossSection
    label: Floats
    """The month's total return less the bill rate, winsorised."""
    digest: str


@dataclass(frozen=True, eq=False)
class Window:
    """Consecutive months to fit on, oldest first. With regimes off there are no factors."""

    samples: tuple[Sample, ...]
    factor_names: tuple[str, ...]
    factors: Floats
    """The regime set's returns: one row a sample, one column a factor."""
    premia: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    values: Floats | None
    """Expected monthly return of each stock, or None for no view."""
    summary: FitSummary

    @classmethod
    def of(cls, values: Floats, summary: FitSummary) -> "Forecast":
        """A forecast, which is no view if it is the same for every stock."""
        return cls(values if np.ptp(values) > 0 else None, summary)


class Model(Protocol):
    """A forecaster of each stock's return. It may keep work between calls, but its result may not depend on it."""

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        """Forecast one month.

        Parameters
        ----------
        window : Window
            The past months to fit on, oldest first.
        today : CrossSection
            The stocks to forecast, as known at the last close before their month.

        Returns
        -------
        Forecast
            A user's model may also return a plain array with one number a stock, or None for no view.
        """
