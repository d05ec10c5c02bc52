"""Cboe's daily VIX, as the market folder's `states` table."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from config.errors import BadInputError, ServiceError
from config.sync import SyncSettings
from market.io.columns import Columns, Notation, find_column
from market.io.files import headings_of, read_csv
from market.io.tables import find_table
from market.sources.service import Service

LONGEST_SILENCE = 15
"""Seconds. Nothing that is traded by default needs it."""


class Cboe(Service):
    def __init__(self, settings: SyncSettings) -> None:
        brief = settings.model_copy(
            update={"timeout_seconds": min(settings.timeout_seconds, LONGEST_SILENCE)}
        )
        super().__init__("Cboe", brief, (2, 1), {}, "Check sync.vix_url.", "cboe.com")
        self._url = settings.vix_url

    def download(self, folder: Path, staging: Path) -> None:
        """Stage the table, unless the folder has one of the user's own."""
        held = find_table(folder, "states")
        if not self._url or (
            held and (held.suffix != ".parquet" or headings_of(held, ()) != ["date", "vix"])
        ):
            return
        try:
            sheet = read_csv(Path("VIX"), self.get(self._url), ("date", "close"))
            position = {
                name: at for name in ("date", "close") if (at := find_column(sheet, name)) is not None
            }
            if len(position) < 2 or not len(sheet.rows):
                raise BadInputError("It has no dates and closes.")
            table = Columns(sheet, position, ("close",), Notation("mdy"))
            by_day = dict(zip(table.days("date").tolist(), table.numbers("close").tolist(), strict=True))
        except BadInputError:
            raise ServiceError("Cboe sent a VIX file that can't be read.") from None
        pyarrow.parquet.write_table(
            pa.table({"date": [*by_day], "vix": [*by_day.values()]}), staging / "states.parquet"
        )
