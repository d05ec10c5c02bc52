"""One listing's traded days, and how far it ordinarily moves."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from math import log
from statistics import median

import numpy as np

from market.arrays import Days, Floats, as_date

RANGE_DAYS = 60
MIN_RANGE_DAYS = 5
LEAST_DEVIATION, DEFAULT_DEVIATION = 0.01, 0.02
MEDIAN_TO_DEVIATION = 1.4826
ORDINARY_DEVIATIONS = 3
FAR_FROM, FAR_BY = 0.05, 0.08
"""A move is never far outside the range below the first, and always is above the second."""
HEAVY_TRADING = 3
"""Times the usual, in both shares and dollars. News brings that, and a split does not."""
FIRST_TRADE = timedelta(days=7)
"""Shares that are handed out are valued at their first close within this time."""

FirstClose = Callable[[str, date], float | None]
"""A ticker's `History.first_close`."""


@dataclass(frozen=True)
class Range:
    """A stock's ordinary daily move. Like every move in the rulebook, it is a log return."""

    deviation: float

    @property
    def inside(self) -> float:
        return ORDINARY_DEVIATIONS * self.deviation

    @property
    def far(self) -> float:
        return min(max(self.inside, FAR_FROM), FAR_BY)

    @property
    def still(self) -> float:
        """A price that fell by no more than this did not move."""
        return min(self.inside, FAR_FROM)


@dataclass(frozen=True, eq=False)
class History:
    """Raw closes on the days that a listing traded, oldest first. A position in it is called a bar."""

    days: Days
    close: Floats
    volume: Floats
    shares: Floats | None = None
    """The company's count, where the source has one of its own."""

    @classmethod
    def traded(cls, days: Days, close: Floats, volume: Floats, shares: Floats | None = None) -> "History":
        """Without the days that have no close or zero volume."""
        kept = np.isfinite(close) & (volume != 0)
        return cls(days[kept], close[kept], volume[kept], None if shares is None else shares[kept])

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def moves(self) -> Floats:
        """By bar, the raw move from the close before. The first has none, and is 0."""
        return np.diff(np.log(self.close), prepend=np.log(self.close[:1]))

    @cached_property
    def count_ratios(self) -> Floats:
        """By bar, the share count over the one before. NaN where either is unknown."""
        ratios = np.full(len(self), np.nan)
        if self.shares is not None:
            known = np.flatnonzero(self.shares > 0)
            ratios[known[1:]] = self.shares[known[1:]] / self.shares[known[:-1]]
        return ratios

    def day(self, bar: int) -> date:
        return as_date(self.days[bar])

    def bar_from(self, day: date) -> int:
        """The first on or after `day`, or the length if there is none."""
        return int(self.days.searchsorted(np.datetime64(day, "D")))

    def first_close(self, day: date) -> float | None:
        """On `day`, or within `FIRST_TRADE` of it."""
        bar = self.bar_from(day)
        return float(self.close[bar]) if bar < len(self) and self.day(bar) <= day + FIRST_TRADE else None

    def range_before(self, bar: int) -> Range:
        """From a median, so that earlier splits and crashes leave it alone."""
        sizes = np.abs(self.moves[max(1, bar - RANGE_DAYS) : bar]).tolist()
        if len(sizes) < MIN_RANGE_DAYS:
            return Range(DEFAULT_DEVIATION)
        return Range(max(MEDIAN_TO_DEVIATION * median(sizes), LEAST_DEVIATION))

    def traded_heavily(self, bar: int) -> bool:
        earlier = self.volume[max(0, bar - RANGE_DAYS) : bar]
        known = earlier[earlier > 0].tolist()
        if not known:
            return False
        in_shares = self.volume[bar] / median(known)
        in_dollars = in_shares * self.close[bar] / self.close[bar - 1]
        return bool(in_shares > HEAVY_TRADING and in_dollars > HEAVY_TRADING)

    def count_shows(self, bar: int, split: float) -> bool:
        """Whether the share count changed that day by most of the split."""
        return split != 1 and abs(log(self.count_ratios[bar] / split)) < abs(log(split)) / 10
