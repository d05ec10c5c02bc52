"""Every listing's raw bars: those in the folder, those that an interrupted sync left, and new ones."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from config.errors import BadInputError
from config.progress import Progress
from market.arrays import as_date
from market.io.sheets import release_memory
from market.sources.actions import CorporateActions
from market.sources.alpaca import BAR, NO_BARS, Alpaca, Bars, merge_bars
from market.sources.alpaca_api import bisect
from market.sources.days import FIRST_DAY
from market.sources.downloads import read_download, write_download
from market.sources.http import CallError
from market.sources.manifest import Listing

BATCH = 100
TOP_UP_BATCH = 400
"""A few days of this many symbols fit one page, and their list fits a URL."""
OVERLAP = timedelta(days=10)
"""The latest days are asked for again, for corrections and for bars that came late."""


@dataclass(frozen=True)
class Query:
    first: date
    asof: date | None


class _Download(msgspec.Struct):
    first: date
    through: date
    bars: dict[str, bytes]


class BarStore:
    """By listing id. Raw bars never need adjusting, so new days are simply added to the old."""

    def __init__(self, bars: dict[str, Bars], fetched: Mapping[str, date], cache: Path) -> None:
        self.bars = bars
        self.fetched = dict(fetched)
        self.failed: dict[str, str] = {}
        self._folder = cache / "bars"

    def last_days(self) -> dict[str, date]:
        return {id_: as_date(bars["day"][-1]) for id_, bars in self.bars.items() if len(bars)}

    def download(
        self,
        alpaca: Alpaca,
        listings: Sequence[Listing],
        actions: CorporateActions,
        through: date,
        progress: Progress,
    ) -> None:
        resumed = self._resume(through)
        batches = self._batches(listings, resumed, actions, through)
        jobs = [alpaca.start(self._fetch, alpaca, batch, query, through) for query, batch in batches]
        # Popped, so that each download is freed once it is stored.
        for _ in progress(batches, "Prices, by batch"):
            for download in jobs.pop(0).result():
                self._add(download)
            release_memory()

    def forget_downloads(self) -> None:
        """They are in the folder now, or are not to be trusted."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _resume(self, through: date) -> set[str]:
        """Take in what an interrupted sync left. Returns the listings that it brought up to date."""
        current: set[str] = set()
        for path in sorted(self._folder.glob("*.bars")):
            if download := read_download(path, _Download):
                # Only what carries on from the bars that we hold, without a hole.
                download.bars = {
                    id_: raw
                    for id_, raw in download.bars.items()
                    if download.first <= self.fetched.get(id_, FIRST_DAY) < download.through
                }
                self._add(download)
                current.update(download.bars if download.through == through else ())
        return current

    def _add(self, download: _Download) -> None:
        for id_, raw in download.bars.items():
            self.bars[id_] = merge_bars(self.bars.get(id_, NO_BARS), np.frombuffer(raw, BAR))
            self.fetched[id_] = download.through

    def _batches(
        self, listings: Sequence[Listing], done: set[str], actions: CorporateActions, through: date
    ) -> list[tuple[Query, list[Listing]]]:
        holders = defaultdict(list)
        for listing in listings:
            holders[listing.symbol].append(listing)
        last_days, groups = self.last_days(), defaultdict(list)
        for listing in listings:
            fetched, last = self.fetched.get(listing.id), last_days.get(listing.id)
            if listing.id in done or (fetched and fetched >= (listing.closed or date.max)):
                continue
            first = _first_wanted(fetched, last)
            shared = len(holders[listing.symbol]) > 1
            asof = through if listing.live else last or _dead_asof(listing, shared, actions, through)
            groups[Query(min(first, through), asof)].append(listing)
        return [
            (query, group[start : start + size])
            for query, group in groups.items()
            for size in [BATCH if query.first == FIRST_DAY else TOP_UP_BATCH]
            for start in range(0, len(group), size)
        ]

    def _fetch(self, alpaca: Alpaca, batch: list[Listing], query: Query, through: date) -> list[_Download]:
        """One bad symbol fails its whole batch, so a failed batch is split until that symbol stands alone."""
        try:
            found = alpaca.bars(sorted({one.symbol for one in batch}), query.first, through, query.asof)
        except CallError as error:
            if len(batch) == 1:
                if error.status == 400 and not batch[0].live:
                    return [_Download(query.first, through, {batch[0].id: b""})]
                self.failed[batch[0].id] = str(error)
                return []
            parts = bisect(batch, lambda one: one.symbol, error)
            return [download for part in parts for download in self._fetch(alpaca, part, query, through)]
        download = _Download(query.first, through, {one.id: found[one.symbol].tobytes() for one in batch})
        name = hashlib.sha256(" ".join(download.bars).encode()).hexdigest()[:16]
        write_download(self._folder / f"{through}-{name}.bars", download)
        return [download]


def _first_wanted(fetched: date | None, last: date | None) -> date:
    """Listings that have gone quiet are asked for from their last bar's month, so that they share requests."""
    if fetched is None or last is None:
        return FIRST_DAY
    return fetched - OVERLAP if last >= fetched - OVERLAP else last.replace(day=1)


def _dead_asof(listing: Listing, shared: bool, actions: CorporateActions, through: date) -> date | None:
    """A day on which the symbol was this listing's. Most need none of their own, and share a request."""
    renames = actions.renamed_to.get(listing.symbol)
    if listing.ended and (shared or renames or actions.given_up_after(listing.symbol, listing.ended)):
        return listing.ended - timedelta(1)
    if shared:
        return None
    return renames[-1].day if renames else through


def read_bars(path: Path) -> dict[str, Bars]:
    """From the prices that a sync wrote: each row group holds whole listings, one after another."""
    found: dict[str, Bars] = {}
    try:
        with pyarrow.parquet.ParquetFile(path, read_dictionary=["id"]) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, ["id", "date", "close", "volume"])
                rows = np.empty(len(table), BAR)
                rows["day"], rows["close"], rows["volume"] = (table[n].to_numpy() for n in (1, 2, 3))
                ids = table["id"].combine_chunks()
                starts = np.flatnonzero(np.diff(ids.indices.to_numpy(), prepend=-1))
                for id_, bars in zip(ids.take(starts).to_pylist(), np.split(rows, starts[1:]), strict=True):
                    found[id_] = merge_bars(found[id_], bars) if id_ in found else bars.copy()
                release_memory()
    except (pa.ArrowException, OSError):
        raise BadInputError(
            f"{path} is damaged. Restore it from a backup, or delete it and sync again: the ids are kept."
        ) from None
    return found
