"""Ken French's two monthly files, as downloaded or as saved again by a spreadsheet."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from config.errors import BadInputError
from market.arrays import Floats
from market.factors import SIX_FACTORS, Factors
from market.io.columns import AUTO, Columns, find_column
from market.io.files import read_csv, workbook_as_csv
from market.io.sheets import Sheet
from market.io.swap import WORKBOOKS, find_file, read_consistently
from market.monthly import by_month

FIVE_FACTORS = "F-F_Research_Data_5_Factors_2x3"
MOMENTUM = "F-F_Momentum_Factor"
HEADINGS = {FIVE_FACTORS: ("Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF"), MOMENTUM: ("Mom",)}
ENDINGS = (".csv", "_csv.zip", ".zip")
MISSING = (-99.99, -999.0)
MAX_BYTES = 20_000_000
AGAIN = "Download the monthly file from Ken French's library, and leave it as it is."
US_ONLY = f"Decile needs the US factors. {AGAIN}"
ABROAD_SOURCE = b"Bloomberg"
ABROAD_STARTS = ("1989-07", "1990-07", "1990-11")


def read_french(folder: Path) -> Factors:
    """The months that both files cover."""
    return read_consistently(folder, lambda: _combine(folder))


def _combine(folder: Path) -> Factors:
    five, momentum = (read_file(_find(folder, name), names) for name, names in HEADINGS.items())
    months = max(five.first, momentum.first).through(min(five.last, momentum.last))
    if not months:
        raise BadInputError(f"The two factor files in {folder} share no month. Download both again.")
    table = np.hstack([five.rows(months), momentum.rows(months)])
    edition = "/".join(dict.fromkeys([five.edition, momentum.edition]))
    return Factors(months[0], SIX_FACTORS, table[:, [0, 1, 2, 3, 4, 6]], table[:, 5], edition)


def _find(folder: Path, name: str) -> Path:
    # A zip often lies beside what was unpacked from it. That is fine while the two agree.
    paths = [path for ending in ENDINGS if (path := find_file(folder, name, (ending,)))]
    paths = paths or [*filter(None, [find_file(folder, name, WORKBOOKS)])]
    if not paths:
        daily = find_file(folder, f"{name}_daily", ENDINGS)
        raise BadInputError(f"{folder} has no {name}.csv{', only the daily file' if daily else ''}. {AGAIN}")
    for other in paths[1:]:
        if unpacked(other).split() != unpacked(paths[0]).split():
            raise BadInputError(
                f"{folder} has both {paths[0].name} and {other.name}, which differ. Keep one."
            )
    return paths[0]


def unpacked(path: Path) -> bytes:
    """A factor file's text."""
    if path.suffix.lower() in WORKBOOKS:
        return workbook_as_csv(path, [name for names in HEADINGS.values() for name in names])
    try:
        if path.suffix.lower() != ".zip":
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        else:
            with zipfile.ZipFile(path) as archive:
                name = min((name for name in archive.namelist() if name.lower().endswith(".csv")), key=len)
                with archive.open(name) as member:
                    content = member.read(MAX_BYTES + 1)
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise BadInputError(f"{path} can't be opened, or holds no CSV file. {AGAIN}") from None
    if len(content) > MAX_BYTES:
        raise BadInputError(f"{path} holds more than {MAX_BYTES:,} bytes. {AGAIN}")
    return content


def read_file(path: Path, names: tuple[str, ...]) -> Factors:
    content = unpacked(path)
    if ABROAD_SOURCE in content.replace(b"\0", b""):
        raise BadInputError(
            f"{path} is built from Bloomberg's database, as only other regions' are. {US_ONLY}"
        )
    sheet = _monthly_rows(read_csv(path, content, names, prose=True))
    position = {name: at for name in names if (at := find_column(sheet, name)) is not None}
    if lacking := [name for name in names if name not in position]:
        raise BadInputError(f"{path} has no column {lacking[0]}. {AGAIN}")
    table = Columns(sheet, {"month": 0, **position}, names, AUTO)
    first, percent = by_month(table, {name: _percent(table, name) for name in names})
    if len(percent) >= 24 and 0.001 < percent[:, 0].std() < 0.2:
        raise BadInputError(f"{path} holds decimals, where French's files hold percent. {AGAIN}")
    built = re.search(rb"(\d{4})(\d{2}) CRSP", content.replace(b"\0", b""))
    if not built and str(first) in ABROAD_STARTS:
        raise BadInputError(f"{path} starts in {first}, as other regions' files do. {US_ONLY}")
    edition = b"-".join(built.groups()).decode() if built else "unknown"
    return Factors(first, names, percent / 100, np.zeros(len(percent)), edition)


def _monthly_rows(sheet: Sheet) -> Sheet:
    """Without the notes, and the table of years that follows the months."""
    keys = [(key or "").strip().removesuffix(".0") for key in sheet.cells(0).to_pylist()]
    if any(re.fullmatch(r"\d{8}", key) for key in keys):
        raise BadInputError(f"{sheet.path} has daily returns. {AGAIN}")
    monthly = np.array([bool(re.fullmatch(r"\d{4}-?\d\d", key)) for key in keys], bool)
    if not monthly.any():
        raise BadInputError(f"{sheet.path} has no rows that start with a month, such as 202406. {AGAIN}")
    return sheet.only(monthly)


def _percent(table: Columns, name: str) -> Floats:
    values = table.numbers(name)
    return np.where(np.isin(values, MISSING), np.nan, values)
