"""A user's own table of monthly factor returns."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from config.errors import BadInputError
from market.arrays import Floats
from market.factors import Factors
from market.io.columns import AUTO, Columns, Notation, find_column, other_columns
from market.io.files import open_sheet
from market.io.sheets import Sheet
from market.monthly import by_month

MAX_FACTORS = 10
MAX_BYTES = 20_000_000
MONTH_HEADINGS = ("month", "date")

MAX_TYPICAL_RETURN = 0.15
MAX_BILL_RATE = 0.02
"""A month's. The highest on record is 0.0135."""


def read_factor_file(path: Path, notation: Notation = AUTO) -> Factors:
    """A `month` or `date` column, up to ten factors as decimals, and optionally the bill rate as `RF`."""
    if not path.is_file():
        raise BadInputError(f"There is no factor file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BadInputError(f"{path} has more than {MAX_BYTES:,} bytes. Keep only the monthly factors.")
    with open_sheet(path, MONTH_HEADINGS) as source:
        sheet = _join_year_and_month(source, notation)
        position, names = _layout(sheet)
        table = Columns(sheet, position, (*names, "RF") if "RF" in position else names, notation)
        first, returns = by_month(table, {name: _decimals(table, name) for name in table.numeric})
    bill = returns[:, -1] if "RF" in position else np.zeros(len(returns))
    return Factors(first, names, returns[:, : len(names)], bill, path.name)


def _join_year_and_month(sheet: Sheet, notation: Notation) -> Sheet:
    """Return `sheet` with the year written into its `month` column, if that has only the month's number."""
    year_index, month_index = find_column(sheet, "year"), find_column(sheet, "month")
    if year_index is None or month_index is None:
        return sheet
    table = Columns(sheet, {"year": year_index, "month": month_index}, (), notation)
    pairs = zip(table.texts("year"), table.texts("month"), strict=True)
    months = pa.chunked_array(
        [[f"{year}-{month}" if len(month) <= 2 else month for year, month in pairs]], pa.string()
    )
    return replace(
        sheet,
        types=[pa.string() if index == month_index else type_ for index, type_ in enumerate(sheet.types)],
        cells=lambda index: months if index == month_index else sheet.cells(index),
        encoded=None,
    )


def _layout(sheet: Sheet) -> tuple[dict[str, int], tuple[str, ...]]:
    """Each column's position, and the factors' names."""
    found = {
        name: at for name in (*MONTH_HEADINGS, "year", "RF") if (at := find_column(sheet, name)) is not None
    }
    # pandas saves an index of dates with no heading.
    month = found.get("date", found.get("month", None if sheet.headings[0] else 0))
    if month is None:
        raise BadInputError(f"{sheet.path} has no column month or date. Add it, or give it that heading.")
    others = other_columns(sheet, found)
    if not 1 <= len(others) <= MAX_FACTORS:
        raise BadInputError(f"{sheet.path} has {len(others)} factors. Give from 1 to {MAX_FACTORS}.")
    factors = {sheet.headings[at]: at for at in others}
    if len(factors) < len(others):
        raise BadInputError(f"{sheet.path} has two factors with one heading. Rename or remove one.")
    if not len(sheet.rows):
        raise BadInputError(f"{sheet.path} has headings but no rows. Fill it.")
    return found | {"month": month} | factors, tuple(factors)


def _decimals(table: Columns, name: str) -> Floats:
    values = table.numbers(name, rate=True)
    size = np.abs(values)
    too_large = size > (MAX_BILL_RATE if name == "RF" else 1)
    if np.count_nonzero(size > MAX_TYPICAL_RETURN) > np.count_nonzero(size <= MAX_TYPICAL_RETURN):
        too_large |= size > MAX_TYPICAL_RETURN
    table.refuse(too_large, name, "which looks like percent. Give monthly decimals: 0.012 for 1.2%.")
    return values
