"""A sheet's columns under our names, as days, numbers and labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from config.errors import BadInputError
from market.arrays import Bools, Days, Floats, Ints
from market.io.dates import read_dates
from market.io.numbers import decimal_mark, holds_numbers, is_missing, parse_numbers
from market.io.sheets import TEXT, Sheet, as_floats, distinct, heading_key

WHOLE = re.compile(r"\d+[.,]00?")
ROW_NAMES = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
"""The headings under which pandas and R save row numbers."""


@dataclass(frozen=True)
class Notation:
    """How to read a file that could be read in two ways. With `auto`, such a file is refused."""

    date_order: str = "auto"
    decimal: str = "auto"


AUTO = Notation()


@dataclass(frozen=True)
class Columns:
    """Each column is read when it is asked for, so that a large table is never in memory twice."""

    sheet: Sheet
    position: dict[str, int]
    numeric: tuple[str, ...]
    notation: Notation

    def __len__(self) -> int:
        return len(self.sheet.rows)

    def dates(self, name: str, *, sessions: bool = False) -> tuple[Days, Ints]:
        """The column's different values, and which of them each row has."""
        return read_dates(self.sheet, self.position[name], self.notation.date_order, sessions=sessions)

    def days(self, name: str, *, sessions: bool = False, blanks: bool = False) -> Days:
        """Each row's day. With `blanks`, an empty cell is NaT."""
        if blanks:
            filled, days = (
                self.where(name, lambda text: not is_missing(text)),
                np.full(len(self), "NaT", "M8[D]"),
            )
            if filled.any():
                days[filled] = replace(self, sheet=self.sheet.only(filled)).days(name, sessions=sessions)
            return days
        days, codes = self.dates(name, sessions=sessions)
        return days[codes]

    def labels(self, name: str) -> tuple[list[str], Ints]:
        """As `dates`. A missing label is empty, and 10001.0 is 10001."""
        values, codes = distinct((self.sheet.encoded or self.sheet.cells)(self.position[name]))
        texts = (
            "" if value is None or value != value else str(value).strip() for value in values.to_pylist()
        )
        return [text.rstrip("0")[:-1] if WHOLE.fullmatch(text) else text for text in texts], codes

    def where(self, name: str, test: Callable[[str], object]) -> Bools:
        """The rows whose label passes `test`."""
        labels, codes = self.labels(name)
        return np.array([bool(test(label)) for label in labels], bool)[codes]

    def texts(self, name: str) -> list[str]:
        labels, codes = self.labels(name)
        return [labels[code] for code in codes.tolist()]

    def numbers(self, name: str, *, rate: bool = False, lenient: bool = False) -> Floats:
        """NaN is missing, as is all of an absent column. A `rate` may be written as 5% or as TRUE.

        With `lenient`, so is any text that is no number, such as the letters among CRSP's returns.
        """
        if name not in self.position:
            return np.full(len(self), np.nan)
        at = self.position[name]
        if self.sheet.types[at] == TEXT:
            return parse_numbers(self.sheet, at, self._mark, rate=rate, lenient=lenient)
        if not holds_numbers(self.sheet, at):
            raise self.error(0, name, "which is not a number. Convert the column, or remove it.")
        return as_floats(self.sheet.cells(at))

    def refuse(self, wrong: Bools, name: str, problem: str) -> None:
        """Name the first row that is `wrong`, if there is one."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), name, problem)

    def error(self, row: int, name: str, problem: str) -> BadInputError:
        return self.sheet.error(row, self.position[name], problem)

    @cached_property
    def _mark(self) -> str:
        present = [self.position[name] for name in self.numeric if name in self.position]
        return decimal_mark(self.sheet, present, self.notation.decimal)


@dataclass(frozen=True)
class Repeats:
    """The rows of a table that share their key with another. They may repeat or complete each other."""

    table: Columns
    rows: Ints
    group: Ints
    key_name: str

    @classmethod
    def find(cls, table: Columns, key: Ints, key_name: str) -> "Repeats":
        ordered = np.sort(key)
        shared = ordered[1:][ordered[1:] == ordered[:-1]]
        rows = np.flatnonzero(np.isin(key, shared)) if len(shared) else np.array([], np.intp)
        return cls(table, rows, np.unique(key[rows], return_inverse=True)[1], key_name)

    def agreed(self, name: str, values: Floats) -> Floats:
        """`values`, changed in place so that the rows of one key are equal. Two that differ are refused."""
        stated, highest = values[self.rows], np.full(len(self.rows), np.nan)
        np.fmax.at(highest, self.group, stated)
        highest = highest[self.group]
        if (lower := stated < highest).any():
            at = lower.argmax()
            rival = self.rows[(self.group == self.group[at]) & (stated == highest)][0]
            problem = (
                f"but row {self.table.sheet.rows[rival]} has {highest[at]:.10g} for the same {self.key_name}. "
                "Make one row of the two."
            )
            raise self.table.error(self.rows[at], name, problem)
        values[self.rows] = highest
        return values


def find_column(sheet: Sheet, heading: str) -> int | None:
    """The position of `heading`, whatever its letter case, spaces and punctuation."""
    found = [at for at, theirs in enumerate(sheet.headings) if heading_key(theirs) == heading_key(heading)]
    if len(found) > 1:
        raise BadInputError(f"{sheet.path} has {len(found)} columns named {heading}. Keep one.")
    return found[0] if found else None


def other_columns(sheet: Sheet, taken: dict[str, int]) -> list[int]:
    """The positions of the columns that are neither `taken` nor row numbers."""
    return [
        at
        for at, heading in enumerate(sheet.headings)
        if at not in taken.values() and not ROW_NAMES.fullmatch(heading)
    ]
