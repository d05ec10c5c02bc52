"""Facts about listings that become known on a date: filings, and the user's own characteristics."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from market.arrays import Days, Floats, Ints, count_through


@dataclass(frozen=True)
class Records:
    """Sorted by the day on which each became known."""

    known: Days
    column: Ints
    period: Days
    """The day that the record describes, such as a fiscal year's end."""
    values: dict[str, Floats]

    @classmethod
    def none(cls) -> "Records":
        return cls(np.array([], "M8[D]"), np.array([], np.intp), np.array([], "M8[D]"), {})

    def through(self, day: date) -> "Records":
        stop = count_through(self.known, day)
        values = {name: series[:stop] for name, series in self.values.items()}
        return Records(self.known[:stop], self.column[:stop], self.period[:stop], values)

    def having(self, name: str, columns: Ints, since: date) -> "Records":
        """These listings' records from `since` that have a value for `name`."""
        start = int(self.known.searchsorted(np.datetime64(since, "D")))
        rows = start + np.flatnonzero(
            np.isin(self.column[start:], columns) & np.isfinite(self.values[name][start:])
        )
        return Records(
            self.known[rows], self.column[rows], self.period[rows], {name: self.values[name][rows]}
        )

    def latest(self, columns: Ints, oldest: Days, newest: Days) -> Ints:
        """For each listing, the last-known record of its latest period from `oldest` to `newest`, or -1."""
        found = np.full(len(columns), -1)
        # Nothing is known before the period that it describes, so older records can be skipped.
        start = int(self.known.searchsorted(oldest.min())) if len(columns) else len(self.known)
        slot = np.full(max(self.column[start:].max(initial=0), columns.max(initial=0)) + 1, -1)
        slot[columns] = np.arange(len(columns))
        rows = start + np.flatnonzero(slot[self.column[start:]] >= 0)
        owner, period = slot[self.column[rows]], self.period[rows]
        rows = rows[(period >= oldest[owner]) & (period <= newest[owner])]
        rows = rows[np.argsort(self.period[rows], kind="stable")[::-1]]
        owners, first = np.unique(slot[self.column[rows]], return_index=True)
        found[owners] = rows[first]
        return found

    def latest_between(self, columns: Ints, oldest: date, newest: date) -> Ints:
        """As `latest`, with the same span for every listing."""
        return self.latest(
            columns, *(np.full(len(columns), np.datetime64(day, "D")) for day in (oldest, newest))
        )

    def known_on(self, rows: Ints) -> Days:
        """NaT where the row is -1."""
        days = np.full(len(rows), "NaT", "M8[D]")
        days[rows >= 0] = self.known[rows[rows >= 0]]
        return days

    def take(self, name: str, rows: Ints) -> Floats:
        """NaN where the row is -1."""
        taken = np.full(len(rows), np.nan)
        taken[rows >= 0] = self.values[name][rows[rows >= 0]]
        return taken
