"""Daily prices as matrices of days by listings."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date
from math import isnan
from typing import NamedTuple, Self

import numpy as np

from market.arrays import Bools, Days, Floats, Ints, count_through
from market.rulebook import Finding
from market.rulebook.endings import ExitValue

SILENT_DAYS = 5
"""A listing that has not traded for this many days has stopped."""
LONGEST_SUSPENSION = 63
"""Trading days. A holding that trades again within them takes its move. Later, its id may be another stock's."""


@dataclass(frozen=True)
class _ByRow:
    """Entries sorted by their row in the price matrices."""

    row: Ints
    column: Ints

    def rows(self, start: int, stop: int) -> Self:
        part = slice(*self.row.searchsorted([start, stop]))
        return type(self)(*(getattr(self, each.name)[part] for each in fields(self)))


@dataclass(frozen=True)
class Actions(_ByRow):
    """The days with a split or a payout."""

    split: Floats
    """New shares per old."""
    dividend: Floats
    """Cash per new share."""


@dataclass(frozen=True)
class ResolvedActions(Actions):
    """The splits and payouts that holders receive."""

    unvalued: Floats
    """The part of `dividend` that is a distribution of unknown value."""

    def between(self, start: int, stop: int) -> Iterator[tuple[int, int, float, float, float]]:
        """The row, column, split, dividend and unvalued part of each action in these rows."""
        part = slice(self.row.searchsorted(start), self.row.searchsorted(stop))
        return zip(*(getattr(self, each.name)[part].tolist() for each in fields(self)), strict=True)


@dataclass(frozen=True)
class Delistings(_ByRow):
    """The listings with a delisting return, each on the first day after its last trade."""

    value: Floats
    """Dollars a share."""
    disputed_value: Floats
    """What a merger's unconfirmed terms give instead, or NaN. A holder gets the worse of the two."""

    def get_exit_value(self, index: int) -> ExitValue:
        value, disputed_value = self.value.item(index), self.disputed_value.item(index)
        return ExitValue(value) if isnan(disputed_value) else ExitValue(value, disputed_value, "disputed")


@dataclass(frozen=True)
class WriteDowns(_ByRow):
    """Each presumed failure on its `SILENT_DAYS`th day with no trade, and its reversal on the next trade."""

    factor: Floats
    """What the value of a holding is multiplied by."""


class Remark(NamedTuple):
    """A finding of the rulebook, in a cell of the price matrices."""

    row: int
    column: int
    finding: Finding
    detail: str


@dataclass(frozen=True)
class Prices:
    """Read-only. NaN is missing. `market.returns.build_prices` makes one."""

    days: Days
    close: Floats
    volume: Floats
    shares: Floats
    returns: Floats
    """The holder's total return since the listing's previous trade, with its delisting return at the end."""
    suspect: Bools
    """A jump so large that the price may be junk. It is booked, but keeps the name out of the universe."""
    actions: ResolvedActions
    """As ruled, and so only on days with a trade."""
    delistings: Delistings
    write_downs: WriteDowns
    """They are not in `returns`, where they would count as the stock's volatility."""
    remarks: tuple[Remark, ...]
    """Oldest first."""

    def through(self, day: date) -> "Prices":
        stop = count_through(self.days, day)
        return Prices(
            self.days[:stop],
            self.close[:stop],
            self.volume[:stop],
            self.shares[:stop],
            self.returns[:stop],
            self.suspect[:stop],
            self.actions.rows(0, stop),
            self.delistings.rows(0, stop),
            self.write_downs.rows(0, stop),
            self.remarks[: bisect_left(self.remarks, (stop,))],
        )

    def get_holding_returns(self, rows: slice, columns: Ints, weights: Floats | None = None) -> Floats:
        """Return the daily `returns` of `columns` in `rows`, with write-downs and their reversals.

        With `weights`, one for each column, a disputed delisting has the return that is worse for their sign.
        """
        returns = self.returns[rows].take(columns, axis=1)
        write_downs = self.write_downs.rows(rows.start, rows.stop)
        for entry, index in np.argwhere(write_downs.column[:, None] == columns):
            cell = write_downs.row[entry] - rows.start, index
            returns[cell] = (1 + np.nan_to_num(returns[cell])) * write_downs.factor[entry] - 1
        if weights is not None:
            delistings = self.delistings.rows(rows.start, rows.stop)
            for entry, index in np.argwhere(delistings.column[:, None] == columns):
                row, last_close = delistings.row[entry], self.close[delistings.row[entry] - 1, columns[index]]
                worse_value = delistings.get_exit_value(entry).get_worse_value(weights[index])
                if worse_value != delistings.value[entry]:
                    returns[row - rows.start, index] = worse_value / last_close - 1
        return returns

    def traded(self, rows: int | slice, columns: Ints | slice = slice(None)) -> Bools:
        """A price with zero volume is no trade: vendors repeat the last close of a dead listing."""
        traded: Bools = np.isfinite(self.close[rows][..., columns]) & (self.volume[rows][..., columns] != 0)
        return traded

    def find_last_trade(self, row: int, column: int) -> int | None:
        """Return the latest row through `row` in which the listing traded."""
        rows = range(row, -1, -1)
        return next(
            (r for r in rows if self.close.item(r, column) > 0 and self.volume.item(r, column) != 0), None
        )

    def stopped(self, row: int, columns: Ints, days: int = SILENT_DAYS) -> Bools:
        """Which have been silent for so many `days` at that day's close."""
        stopped: Bools = ~np.any(self.traded(slice(max(0, row + 1 - days), row + 1), columns), axis=0)
        return stopped
