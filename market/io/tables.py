"""The tables of a market folder: their columns, and how a user's file is matched to them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from config.errors import BadInputError
from market.filings import FURTHER_FIGURES, QUARTERLY_FIGURES, YEARLY_FIGURES
from market.io.columns import Columns, Notation, find_column, other_columns
from market.io.files import open_sheet
from market.io.numbers import holds_numbers
from market.io.sheets import TEXT, Sheet, heading_key
from market.io.swap import WORKBOOKS, find_file

DAY, NUMBER = pa.date32(), pa.float64()

MAX_RECORD_VALUES = 1_000_000_000


@dataclass(frozen=True)
class Layout:
    required: dict[str, pa.DataType]
    optional: dict[str, pa.DataType] = field(default_factory=dict)

    @property
    def types(self) -> dict[str, pa.DataType]:
        return self.required | self.optional


LAYOUTS = {
    "prices": Layout(
        {"date": DAY, "id": TEXT, "close": NUMBER, "volume": NUMBER, "shares": NUMBER},
        {"split": NUMBER, "dividend": NUMBER, "confirmed": NUMBER, "unvalued": NUMBER},
    ),
    "securities": Layout(
        {"id": TEXT, "symbol": TEXT, "name": TEXT, "kind": TEXT, "company": TEXT, "sic": NUMBER},
        {"delisting_return": NUMBER, "disputed_return": NUMBER},
    ),
    "fundamentals": Layout(
        {"id": TEXT, "period_end": DAY, "filed": DAY} | dict.fromkeys(YEARLY_FIGURES, NUMBER),
        dict.fromkeys(FURTHER_FIGURES, NUMBER),
    ),
    "quarters": Layout(
        {"id": TEXT, "period_end": DAY, "filed": DAY} | dict.fromkeys(QUARTERLY_FIGURES, NUMBER)
    ),
    "states": Layout({"date": DAY}),
    "characteristics": Layout({"date": DAY, "id": TEXT}),
}

OPEN_TABLES = ("characteristics", "states")
LOOKALIKES = {
    "split": "split",
    "dividend": "dividend|^divs?$|divamt|divcash",
    "delisting_return": "del.*ret|dlret",
}
"""Other names of the optional columns. To pass over such a column would change returns in silence."""

FACPR = "facpr"
WITNESSES = {
    "return": "ret|dlyret|return|totalreturn|dailyreturn",
    "adjusted_close": "adjclose|adjustedclose|closeadj",
}
"""The headings of a vendor's own figures in a prices table, which show the actions that it has no column for."""


def find_table(folder: Path, name: str) -> Path | None:
    """A workbook counts only where there is no other file, which would be its export."""
    return find_file(folder, name, (".parquet", ".csv")) or find_file(folder, name, WORKBOOKS)


@contextmanager
def open_table(folder: Path, name: str, renames: Mapping[str, str], notation: Notation) -> Iterator[Columns]:
    """`renames` maps "table.column" to the user's name for it. Only `OPEN_TABLES` keep other columns."""
    path, layout = find_table(folder, name), LAYOUTS[name]
    if path is None:
        raise BadInputError(f"{folder} has no {name} table. Add {name}.parquet, {name}.csv or {name}.xlsx.")
    _check_renames(renames)
    headings = {column: renames.get(f"{name}.{column}", column) for column in layout.types}
    with open_sheet(path, [headings[column] for column in layout.required]) as sheet:
        position = _match(sheet, name, headings)
        width = len(sheet.headings if name in OPEN_TABLES else position)
        if name != "prices" and len(sheet.rows) * width > MAX_RECORD_VALUES:
            raise BadInputError(
                f"{path} has more than {MAX_RECORD_VALUES:,} values. Keep fewer rows or columns."
            )
        if name in OPEN_TABLES:
            position |= _own_columns(sheet, position)
        numeric = tuple(
            column for column in layout.types | position if layout.types.get(column, NUMBER) == NUMBER
        )
        if name == "fundamentals":  # A column of notes may go by the name of one of the further figures.
            notes = [
                each
                for each in layout.optional
                if each in position and not holds_numbers(sheet, position[each])
            ]
            position = {column: at for column, at in position.items() if column not in notes}
        if name == "prices":
            position = _vendor_columns(sheet, position) | position
        yield Columns(sheet, position, numeric, notation)


def _check_renames(renames: Mapping[str, str]) -> None:
    known = [f"{name}.{column}" for name, layout in LAYOUTS.items() for column in layout.types]
    if unknown := sorted(set(renames) - set(known)):
        raise BadInputError(f"market.columns maps {unknown[0]}, which is none of: {', '.join(known)}.")


def _match(sheet: Sheet, name: str, headings: dict[str, str]) -> dict[str, int]:
    found = {column: find_column(sheet, heading) for column, heading in headings.items()}
    position = {column: at for column, at in found.items() if at is not None}
    spare = [sheet.headings[at] for at in other_columns(sheet, position)]
    absent = [column for column in headings if column not in position]
    if needed := [each for each in absent if each in LAYOUTS[name].required or headings[each] != each]:
        mapping = ", ".join(f'"{name}.{column}" = "your heading"' for column in needed)
        raise BadInputError(
            f"{sheet.path} has no column {' or '.join(headings[column] for column in needed)}, only "
            f"{', '.join(sheet.headings)[:200]!r}. Add what is missing, or map it in market.columns: {{ {mapping} }}."
        )
    for column in absent:
        pattern = LOOKALIKES.get(column)
        if alike := [heading for heading in spare if pattern and re.search(pattern, heading_key(heading))]:
            raise BadInputError(
                f"{sheet.path} has no column {column}, but has {alike[0]}. If that is it, map it in "
                f'market.columns: {{ "{name}.{column}" = "{alike[0]}" }}. If not, remove it.'
            )
    return position


def _vendor_columns(sheet: Sheet, taken: dict[str, int]) -> dict[str, int]:
    """The columns that are known by a vendor's heading, and need no mapping."""
    return {
        name: at
        for name, pattern in (WITNESSES | {"split": FACPR}).items()
        for at in other_columns(sheet, taken)
        if re.fullmatch(pattern, heading_key(sheet.headings[at])) and holds_numbers(sheet, at)
    }


def _own_columns(sheet: Sheet, taken: dict[str, int]) -> dict[str, int]:
    """The columns of numbers, named in lower case with underscores for spaces."""
    own: dict[str, int] = {}
    for at in other_columns(sheet, taken):
        name = "_".join(sheet.headings[at].lower().split())
        if name in own or name in taken:
            raise BadInputError(f"{sheet.path} has two columns that stand for {name}. Keep one.")
        own[name] = at
    return {name: at for name, at in sorted(own.items()) if holds_numbers(sheet, at)}
