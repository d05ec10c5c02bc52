"""Loading a market folder."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from config.errors import BadInputError
from market.arrays import Days, Floats, Ints, as_date
from market.filings import FURTHER_FIGURES, as_filed, yearly_as_filed
from market.io.columns import AUTO, Columns, Notation, Repeats
from market.io.french import read_french
from market.io.listings import listing_columns, read_securities
from market.io.price_table import read_prices
from market.io.swap import data_files, read_consistently
from market.io.tables import find_table, open_table
from market.records import Records
from market.securities import Securities
from market.sources.manifest import find_manifest
from market.store import SYNTHETIC_MARKER, Keep, in_memory, market_stamp
from market.vendors.registry import recognise
from market.view import Market


def load_market(
    folder: Path, renames: Mapping[str, str] | None = None, notation: Notation = AUTO, keep: Keep = in_memory
) -> Market:
    """`renames` maps "table.column" to the user's name for it. Nothing is written to the folder."""
    if not folder.is_dir():
        raise BadInputError(
            f"There is no market folder at {folder}. Run `decile sync`, or set market.folder."
        )
    try:
        return read_consistently(folder, lambda: _Folder(folder, renames or {}, notation).read(keep))
    except BadInputError as error:
        raise BadInputError(f"{error}{'' if renames else _import_hint(folder)}") from None


def last_price_day(folder: Path, renames: Mapping[str, str], notation: Notation) -> date:
    """The folder's last day, from the prices' dates alone."""
    with _Folder(folder, renames, notation).filled("prices") as table:
        return as_date(table.dates("date")[0].max())


@dataclass(frozen=True)
class _Folder:
    path: Path
    renames: Mapping[str, str]
    notation: Notation

    def read(self, keep: Keep) -> Market:
        synced = find_manifest(self.path) is not None
        with self.filled("securities") as table:
            securities = read_securities(table)
        factors = read_french(self.path)
        years = self._accounts("fundamentals", securities, None if synced else yearly_as_filed)
        quarters = self._accounts("quarters", securities, None if synced else as_filed)
        own, states = (self._series(name, securities) for name in ("characteristics", "states"))
        with self.filled("prices") as table:
            prices = read_prices(table, securities, keep, synced=synced)
        stamp = market_stamp(self.path, self.renames, self.notation.date_order, self.notation.decimal)
        synthetic = (self.path / SYNTHETIC_MARKER).exists()
        return Market(securities, prices, years, own, factors, synthetic, stamp, quarters, states)

    @contextmanager
    def filled(self, name: str) -> Iterator[Columns]:
        with open_table(self.path, name, self.renames, self.notation) as table:
            if not len(table):
                raise BadInputError(f"{table.sheet.path} has headings but no rows. Fill it.")
            yield table

    def _accounts(
        self, name: str, securities: Securities, checked: Callable[[Records, Path], Records] | None
    ) -> Records:
        """A synced table needs no check, and may be empty."""
        if not find_table(self.path, name):
            return Records.none()
        with (
            self.filled(name)
            if checked
            else open_table(self.path, name, self.renames, self.notation) as table
        ):
            if not len(table):
                return Records.none()
            filings = _records(
                table, _owners(table, securities), table.days("filed"), table.days("period_end")
            )
            return checked(filings, table.sheet.path) if checked else filings

    def _series(self, name: str, securities: Securities) -> Records:
        if not find_table(self.path, name):
            return Records.none()
        with self.filled(name) as table:
            column = (
                _owners(table, securities) if name == "characteristics" else np.zeros(len(table), np.intp)
            )
            known = table.days("date", sessions=True)
            return _records(table, column, known, known)


def _owners(table: Columns, securities: Securities) -> Ints:
    column = listing_columns(table, securities).astype(np.intp)
    if (column < 0).all():
        raise table.error(0, "id", "and no id here is in the securities table. Use the same ids in both.")
    return column


def _records(table: Columns, column: Ints, known: Days, period: Days) -> Records:
    """One record for each day, listing and period. Those of listings outside `securities` are left out."""
    are_accounts = "filed" in table.position
    problem = "which is before its period_end. Give the day on which the figures became public."
    table.refuse((known < period) & (column >= 0), "filed", problem)
    key = _record_key(known, column, period)
    key_name = " and ".join(name for name in ("id", "period_end", "filed", "date") if name in table.position)
    repeats, rows = Repeats.find(table, key, key_name), np.unique(key, return_index=True)[1]
    rows = rows[column[rows] >= 0]

    def series(name: str) -> Floats:
        values = table.numbers(name, rate=not are_accounts, lenient=are_accounts and name in FURTHER_FIGURES)
        values[np.isinf(values)] = np.nan
        return repeats.agreed(name, values)[rows]

    values = {name: series(name) for name in table.numeric if name in table.position}
    return Records(known[rows], column[rows], period[rows], values)


def _record_key(known: Days, column: Ints, period: Days) -> Ints:
    """Sorts by day known, listing and period. Rows of no listing get keys of their own, and so never conflict."""
    parts = [part - part.min() for part in (known.astype(np.intp), column, period.astype(np.intp))]
    key = np.ravel_multi_index(parts, [part.max() + 1 for part in parts])
    return np.where(column < 0, -1 - np.arange(len(column)), key)


def _import_hint(folder: Path) -> str:
    """Point to `decile import` if a vendor's download lies in a folder that does not load."""
    for path in data_files(folder):
        with suppress(BadInputError):
            if (kind := recognise(path)) and kind.is_vendors:
                return (
                    f" {path.name} looks like {kind.name}: convert it with `decile import FILE... --to DIR`."
                )
    return ""
