"""The folder that an import adds to: which files are its own, and what they hold."""

from pathlib import Path

import msgspec
import numpy as np
import pyarrow.parquet as pq

from config.errors import BadInputError, RefusedError
from market.io.columns import AUTO
from market.io.files import sheet_parts
from market.io.listings import read_securities
from market.io.swap import INCOMING, data_files, replace_tables, table_of
from market.io.tables import find_table, open_table
from market.sources.manifest import find_manifest
from market.vendors.download import Download, Table
from market.vendors.rows import Rows

RECORD = "import.json"
STORED: dict[Table, str] = {
    "listings": "import-listings",
    "links": "import-links",
    "fundamentals": "fundamentals",
    "quarters": "quarters",
    "characteristics": "characteristics",
}
"""The files from which a later import goes on, besides the prices."""


class Record(msgspec.Struct):
    """`import.json`."""

    ids: str = ""
    """Whose ids the prices come under."""
    tickers: dict[str, str] = {}
    """Ids by ticker, for a vendor whose rows have only tickers."""
    files: dict[str, int] = {}
    """The size of each file that an import wrote. Any other file is the user's."""


class Target:
    def __init__(self, folder: Path) -> None:
        if find_manifest(folder):
            raise RefusedError(
                f"{folder} is kept by `decile sync`, under ids of its own. Give --to another folder."
            )
        self.folder, self.record = folder, Record()
        if found := next(
            (path for path in (folder / INCOMING / RECORD, folder / RECORD) if path.is_file()), None
        ):
            try:
                self.record = msgspec.json.decode(found.read_bytes(), type=Record)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise BadInputError(f"{found} is damaged ({error}). Import into a new folder.") from None

    def require_ours(self, table: str) -> None:
        """Refuse to replace a table that no import wrote, or that has been changed since."""
        for path in data_files(self.folder):
            if table_of(path) == table.lower() and not self._is_ours(path):
                raise RefusedError(
                    f"{path} is not as an import left it, and would be replaced. Nothing was changed. Move it "
                    "away, or give --to a new folder."
                )

    def require_ids(self, ids: str) -> None:
        if self.record.ids not in ("", ids):
            raise RefusedError(
                f"One folder has one kind of id, and {self.record.ids}'s can't be mixed with {ids}'s. "
                "Give --to a new folder."
            )
        self.require_ours("prices")
        self.record.ids = ids

    def load(self, into: Download) -> None:
        """Start a download from the small tables that are there."""
        into.id_of_ticker |= self.record.tickers
        for table, name in STORED.items():
            if (path := find_table(self.folder, name)) and self._is_ours(path):
                frame = pq.read_table(path).to_pandas(date_as_object=False)
                frame["listing"] = [into.number(id_) for id_ in frame.pop("id").tolist()]
                into.tables[table].append(frame.assign(file=0))
        if (path := find_table(self.folder, "securities")) and not self._is_ours(path):
            with open_table(self.folder, "securities", {}, AUTO) as securities:
                for id_ in read_securities(securities).ids:
                    into.number(id_)

    def load_prices(self, into: Download) -> None:
        path = find_table(self.folder, "prices")
        for sheet, _ in sheet_parts(path, ()) if path and self._is_ours(path) else ():
            rows, listing = into.listed(Rows(sheet, AUTO), "id")
            day, (close, volume, shares) = rows.day("date"), map(rows.number, ("close", "volume", "shares"))
            into.add_prices(listing, day, close, volume, shares, np.full(len(day), np.nan))
            into.add_actions(listing, day, rows.number("split"), dividend=rows.number("dividend"))

    def publish(self, staging: Path, tickers: dict[str, str]) -> None:
        """Put the staged files in place, all or none."""
        for path in staging.iterdir():
            self.require_ours(table_of(path))
        self.record.files |= {path.name: path.stat().st_size for path in staging.iterdir()}
        self.record.tickers = tickers
        (staging / RECORD).write_bytes(msgspec.json.encode(self.record))
        replace_tables(self.folder, staging)

    def _is_ours(self, path: Path) -> bool:
        return self.record.files.get(path.name) == path.stat().st_size
