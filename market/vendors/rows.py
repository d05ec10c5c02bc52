"""A part of a vendor's file, read by the vendor's own headings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from config.errors import BadInputError
from market.arrays import Bools, Days, Floats, Ints
from market.io.columns import Columns, Notation
from market.io.numbers import decimal_mark
from market.io.sheets import Sheet, heading_key


@dataclass(frozen=True)
class Rows:
    """A column is asked for as `a|b`: the first of these headings that the file has."""

    sheet: Sheet
    notation: Notation

    def __len__(self) -> int:
        return len(self.sheet.rows)

    def has(self, names: str) -> bool:
        return not self._position.keys().isdisjoint(names.split("|"))

    def only(self, keep: Bools) -> "Rows":
        return Rows(self.sheet.only(keep), self.notation)

    def at(self, rows: Ints) -> "Rows":
        """These rows, which are in rising order."""
        return Rows(self.sheet.take(rows), self.notation)

    def with_decimal_mark(self, *headings: str) -> "Rows":
        """Return these rows with the decimal mark that the columns under `headings` show together."""
        names = (name for heading in headings for name in heading.split("|"))
        indexes = [self._position[name] for name in names if name in self._position]
        mark = decimal_mark(self.sheet, indexes, self.notation.decimal)
        return Rows(self.sheet, replace(self.notation, decimal=mark))

    def number(self, names: str, *, coded: bool = False) -> Floats:
        """NaN where missing. In a `coded` column, a letter stands for why it is."""
        return (
            self._column(names).numbers(names, lenient=coded)
            if self.has(names)
            else np.full(len(self), np.nan)
        )

    def day(self, names: str, *, blanks: bool = False, sessions: bool = False) -> Days:
        if blanks and not self.has(names):
            return np.full(len(self), "NaT", "M8[D]")
        return self._column(names).days(names, blanks=blanks, sessions=sessions)

    def labels(self, names: str) -> tuple[list[str], Ints]:
        """The column's different texts, and which of them each row has."""
        return self._column(names).labels(names)

    def text(self, names: str) -> NDArray[Any]:
        """None where missing."""
        if not self.has(names):
            return np.full(len(self), None)
        labels, codes = self.labels(names)
        return np.array([label or None for label in labels], object)[codes]

    def among(self, names: str, *values: str) -> Bools:
        """Which rows have one of `values`. All do, if the file lacks the column."""
        return (
            self.where(names, lambda text: text.upper() in values)
            if self.has(names)
            else np.ones(len(self), bool)
        )

    def where(self, names: str, test: Callable[[str], object]) -> Bools:
        return self._column(names).where(names, test) if self.has(names) else np.zeros(len(self), bool)

    def _column(self, names: str) -> Columns:
        at = next((self._position[name] for name in names.split("|") if name in self._position), None)
        if at is None:
            raise BadInputError(
                f"{self.sheet.path} has no column {names.replace('|', ' or ')}. Download it too."
            )
        return Columns(self.sheet, {names: at}, (names,), self.notation)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {heading_key(heading): at for at, heading in reversed(list(enumerate(self.sheet.headings)))}


def latest_rows(listing: Ints, day: Days) -> Ints:
    """The rows that hold each listing's last day."""
    numbers = day.view(np.int64)
    newest = np.full(listing.max(initial=0) + 1, np.iinfo(np.int64).min)
    np.maximum.at(newest, listing, numbers)
    return np.flatnonzero(numbers == newest[listing])
