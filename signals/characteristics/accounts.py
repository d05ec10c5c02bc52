"""One period's accounts for each stock, as they stood at the decision."""

from dataclasses import dataclass, field

import numpy as np

from market.arrays import Floats, Ints
from market.records import Records


@dataclass(frozen=True)
class Accounts:
    records: Records
    columns: Ints
    rows: Ints
    """Each stock's record, or -1."""
    _earlier: dict[tuple[int, int], "Accounts"] = field(default_factory=dict)

    def __getitem__(self, figure: str) -> Floats:
        return self.records.take(figure, self.rows)

    def earlier(self, least_days: int, most_days: int) -> "Accounts":
        """The latest period that ended between so many days before this one."""
        if (least_days, most_days) not in self._earlier:
            rows, has = np.full(len(self.rows), -1), self.rows >= 0
            end = self.records.period[self.rows[has]]
            oldest, newest = (end - np.timedelta64(days, "D") for days in (most_days, least_days))
            rows[has] = self.records.latest(self.columns[has], oldest, newest)
            self._earlier[least_days, most_days] = Accounts(self.records, self.columns, rows)
        return self._earlier[least_days, most_days]

    def quarters_back(self, count: int) -> "Accounts":
        """Quarters run from 12 to 16 weeks."""
        return self.earlier(round(91.3 * count) - 35, round(91.3 * count) + 35) if count else self
