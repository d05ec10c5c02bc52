"""A column of numbers. Arrow reads plain ones and Babel the rest, with the one decimal mark that fits the file."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from market.arrays import Floats
from market.io.sheets import TEXT, Sheet, as_floats, distinct

MISSING = ("", ".", "na", "n/a", "#na", "#n/a", "<na>", "nan", "null", "none", "\\n")
"""How R, pandas, Excel, SAS and databases write a missing value, in lower case."""
BLANK = f"(?i:^({'|'.join(map(re.escape, MISSING))})$)"
LOCALES = {".": "en", ",": "de"}
ORNAMENTS = re.compile(r"\s*\$\s*|(?<=\d)[\s'’](?=\d{3}(?!\d))")  # noqa: RUF001
"""A dollar sign, and the spaces and apostrophes that stand between thousands with either mark."""


def decimal_mark(sheet: Sheet, columns: Collection[int], setting: str) -> str:
    """The mark that the numbers in `columns` show. `setting` settles a file with only the likes of 1.234."""
    texts = {at: sheet.cells(at) for at in columns if sheet.types[at] == TEXT}
    if sheet.separator == "," and not (sheet.may_quote and any(map(_has_comma, texts.values()))):
        return "."
    unclear = None
    for at, cells in texts.items():
        values, codes = distinct(cells)
        for code, text in enumerate(values.to_pylist()):
            point, comma = (_number(text, mark, rate=True) for mark in LOCALES)
            if (point is None) != (comma is None):
                return "," if point is None else "."
            if unclear is None and str(point) != str(comma):
                unclear = int((codes == code).argmax()), at
    if setting != "auto" or unclear is None:
        return "," if setting == "," else "."
    problem = 'where the mark could set off decimals or thousands. Set market.decimal to "." or ",".'
    raise sheet.error(*unclear, problem)


def holds_numbers(sheet: Sheet, at: int) -> bool:
    """False for a column of words or dates, in which not one cell is a number."""
    if sheet.types[at] != TEXT:
        return not pa.types.is_temporal(sheet.types[at]) and not pa.types.is_nested(sheet.types[at])
    has_words = False
    for text in (each.as_py() for chunk in sheet.cells(at).chunks for each in chunk.unique()):
        if not is_missing(text):
            if any(_number(text, mark, rate=True) is not None for mark in LOCALES):
                return True
            has_words = True
    return not has_words


def is_missing(text: str | None) -> bool:
    return (text or "").strip().lower() in MISSING


def parse_numbers(sheet: Sheet, at: int, mark: str, *, rate: bool, lenient: bool = False) -> Floats:
    """A column of text as numbers, NaN where missing. A `rate` may be written as 5% or as TRUE."""
    cells = sheet.cells(at)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return as_floats(cells)
        with suppress(pa.ArrowInvalid):
            blanks = pc.match_substring_regex(cells, f"{BLANK}|^[A-Z]$" if lenient else BLANK)
            return as_floats(pc.utf8_trim_whitespace(pc.if_else(blanks, pa.nulls(len(cells), TEXT), cells)))
    values, codes = distinct(cells)
    read = [_number(text, mark, rate=rate) for text in values.to_pylist()]
    if None in read and not lenient:
        problem = f"which is not a number like 1234{mark}5. Correct it, or leave it empty if it is missing."
        raise sheet.error(int((codes == read.index(None)).argmax()), at, problem)
    numbers: Floats = np.array(read, float)[codes]
    return numbers


@lru_cache(maxsize=1024)
def _number(cell: str | None, mark: str, *, rate: bool) -> float | None:
    """None if it is no number."""
    from babel.numbers import parse_decimal

    if cell is None or is_missing(cell):
        return nan
    text = re.sub(r"^\((.+)\)$", r"-\1", ORNAMENTS.sub("", cell.strip()).replace("\N{MINUS SIGN}", "-"))
    if rate and text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    percent = rate and text.endswith("%")
    try:
        number = parse_decimal(text[:-1] if percent else text, LOCALES[mark], strict=True)
        return float(number / 100 if percent else number)
    except (ValueError, ArithmeticError):
        return None


def _has_comma(cells: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring(cells, ",")).as_py())
