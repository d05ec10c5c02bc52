"""The user's own characteristics: each stock's latest value, until it is overdue."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from market.arrays import Bools, Floats, Ints, count_through
from market.records import Records

CADENCE_SPAN = timedelta(days=5 * 365)
CADENCE_SAMPLE = 50
CADENCE_QUANTILE = 0.9
"""Of the gaps between a stock's values, so that an irregular column is judged by its longer ones."""
OVERDUE_GAPS, GRACE_DAYS = 1.5, 10
"""A monthly value can stand in for one that is missed, and not for two."""


@dataclass(frozen=True)
class OwnColumns:
    """The `records` of the listings in `columns`, as of `today`. None from before `oldest` counts."""

    records: Records
    columns: Ints
    oldest: date
    today: date

    def values(self, name: str) -> Floats:
        values, overdue = self._latest(name)
        return np.where(overdue, np.nan, values)

    def has_lapsed(self, name: str) -> bool:
        """Whether most of the stocks that have a value are overdue for the next."""
        values, overdue = self._latest(name)
        return bool(2 * overdue.sum() > np.isfinite(values).sum())

    def _latest(self, name: str) -> tuple[Floats, Bools]:
        """A column's rows may be sparser than those of the others."""
        records, rows = self.records, self._newest_rows
        values, known = records.take(name, rows), records.known_on(rows)
        blank = np.isnan(values) & (rows >= 0)
        if blank.any():
            filled = records.having(name, self.columns[blank], self.oldest)
            rows = filled.latest_between(self.columns, self.oldest, self.today)
            values[blank], known[blank] = filled.take(name, rows)[blank], filled.known_on(rows)[blank]
        return values, known < np.datetime64(self._due_since(name))

    def _due_since(self, name: str) -> date:
        """The oldest day from which a value still counts, by the column's own cadence."""
        records = self.records
        rows = self._sample_rows[np.isfinite(records.values[name][self._sample_rows])]
        gaps = np.diff(records.known[rows]).astype(int)[np.diff(records.column[rows]) == 0]
        if not len(gaps):
            return self.oldest
        return self.today - timedelta(int(OVERDUE_GAPS * np.quantile(gaps, CADENCE_QUANTILE)) + GRACE_DAYS)

    @cached_property
    def _newest_rows(self) -> Ints:
        return self.records.latest_between(self.columns, self.oldest, self.today)

    @cached_property
    def _sample_rows(self) -> Ints:
        """The recent rows of an even sample of the listings, by listing and then by day."""
        records, sample = self.records, self.columns[:: max(1, len(self.columns) // CADENCE_SAMPLE)]
        start = count_through(records.known, self.today - CADENCE_SPAN)
        rows = start + np.flatnonzero(np.isin(records.column[start:], sample))
        return rows[np.argsort(records.column[rows], kind="stable")]
