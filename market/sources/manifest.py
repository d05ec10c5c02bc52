"""`sync.json`: what a sync hands on to the next one, and to `check`. It is published with the tables."""

from datetime import date
from pathlib import Path

import msgspec

from config.errors import BadInputError
from market.io.swap import INCOMING
from market.rulebook import Finding

MANIFEST = "sync.json"


class Filer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A company whose SEC filings describe a listing."""

    cik: int
    since: date | None = None
    """When it took over from the filer before it. By default, with its first report."""


class Listing(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    symbol: str
    name: str = ""
    assets: tuple[str, ...] = ()
    """Alpaca's ids for it. A new one can come with a new CUSIP."""
    filers: tuple[Filer, ...] = ()
    """Oldest first."""
    closed: date | None = None
    """From when a sync has known it to be off the exchanges. None while it is listed."""
    ended: date | None = None
    """The day of the merger or removal that ended it, where Alpaca has one."""

    @property
    def live(self) -> bool:
        return self.closed is None

    @property
    def cik(self) -> int | None:
        return self.filers[-1].cik if self.filers else None


class Ruled(msgspec.Struct, frozen=True):
    """A day on which the rulebook did not take Alpaca's records as filed."""

    id: str
    day: date
    finding: Finding
    detail: str


class Manifest(msgspec.Struct, frozen=True):
    through: date
    """The last day asked for."""
    listings: list[Listing]
    fetched: dict[str, date]
    """By id, the day through which a listing's bars have been received."""
    remarks: dict[str, str]
    """By id, why a listing is no common stock, or what is wrong with its share count."""
    warnings: list[str]
    """What the latest sync could not get."""
    rulings: list[Ruled] = []


def find_manifest(folder: Path) -> Path | None:
    """Once a swap is committed its files count, even if a crash left them on their way into place."""
    return next((path for path in (folder / INCOMING / MANIFEST, folder / MANIFEST) if path.is_file()), None)


def read_manifest(folder: Path) -> Manifest | None:
    path = find_manifest(folder)
    try:
        return None if path is None else msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInputError(
            f"{path} is damaged ({error}). It holds the listings' ids: run `decile restore --repair`. With no "
            "backup, move the directory away and sync from the start."
        ) from None
