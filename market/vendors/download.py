"""What the files of one import have given so far, in Decile's units."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.arrays import Bools, Days, Floats, Ints
from market.io.listings import unpadded
from market.vendors.rows import Rows

Table = Literal[
    "listings", "actions", "counts", "bases", "fundamentals", "quarters", "characteristics", "links"
]
Mapping = Callable[[Rows, "Download"], None]
"""Adds a part of one vendor's file to a download."""

DAILY = {
    "listing": np.int32,
    "day": np.int32,
    "close": np.float64,
    "volume": np.float64,
    "shares": np.float64,
    "witness": np.float32,
    "file": np.uint16,
}


@dataclass
class Download:
    """Each listing has a number, which is its place in `ids`."""

    signals: Collection[str] = ()
    """The only ones that are wanted, if any are named."""
    ids: list[str] = field(default_factory=list)
    id_of_ticker: dict[str, str] = field(default_factory=dict)
    """From a vendor that names rows by ticker, and has permanent ids too."""
    file: int = 0
    """The number of the file that is being read. What the folder held before is 0."""
    witness: Literal["return", "adjusted close"] = "adjusted close"
    """What the vendor gives to check our returns by."""
    counts_by_class: bool = False
    lacks_counts: bool = False
    files_without_actions: set[int] = field(default_factory=set)
    """The files whose actions all come from their adjusted close, and whose volume is restated for splits."""
    files_with_daily_totals: set[int] = field(default_factory=set)
    """The files in which each row of a day has all of that day's actions."""
    tables: dict[Table, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    converted: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    _numbers: dict[str, int] = field(default_factory=dict)
    _daily: dict[str, bytearray] = field(default_factory=lambda: defaultdict(bytearray))

    def number(self, id_: str) -> int:
        if (key := _normalize_id(id_)) not in self._numbers:
            self._numbers[key] = len(self.ids)
            self.ids.append(id_)
        return self._numbers[key]

    def knows(self, id_: str) -> bool:
        return _normalize_id(id_) in self._numbers

    def listed(self, rows: Rows, names: str, *, by_ticker: bool = False) -> tuple[Rows, Ints]:
        """The rows that name a listing in that column, and the listing of each."""
        labels, codes = rows.labels(names)
        if by_ticker and self.id_of_ticker:
            labels = [self.id_of_ticker.get(label, "") for label in labels]
        listing = np.array([self.number(label) if label else -1 for label in labels], np.intp)[codes]
        known = listing >= 0
        why = "rows of a ticker that TICKERS lacks" if by_ticker and self.id_of_ticker else "rows with no id"
        return self.keep(rows, known, why), listing[known]

    def keep(self, rows: Rows, kept: Bools, why_not: str) -> Rows:
        self.left_out[why_not] += int((~kept).sum())
        return rows.only(kept)

    def convert(self, what: str, where: Bools) -> Bools:
        """Count a conversion for the summary."""
        self.converted[what] += int(where.sum())
        return where

    def note(self, text: str) -> None:
        self.notes[text] = None

    def add(self, table: Table, **columns: NDArray[Any] | list[Any]) -> None:
        """Rows of a small table. Of rows with one key, those of the last file stand."""
        if len(frame := pd.DataFrame(columns)):
            self.tables[table].append(frame.assign(file=self.file))

    def add_actions(self, listing: Ints, day: Days, split: Floats | None = None, **dividends: Floats) -> None:
        """A dividend is a share after the day's split, `per_old` share before it, or `restated` for all later ones."""
        terms = {name: np.nan_to_num(values) for name, values in dividends.items()}
        terms["split"] = np.ones(len(day)) if split is None else np.where(split > 0, split, 1.0)
        acted = np.any([values != (name == "split") for name, values in terms.items()], axis=0)
        self.add("actions", listing=listing[acted], day=day[acted], **{k: v[acted] for k, v in terms.items()})

    def add_prices(
        self, listing: Ints, day: Days, close: Floats, volume: Floats, shares: Floats, witness: Floats
    ) -> None:
        """As traded. Rows with no close are left out."""
        priced = np.isfinite(close) & (close > 0)
        self.left_out["rows with no price"] += len(close) - int(priced.sum())
        columns: tuple[NDArray[Any], ...] = (
            listing,
            day.view(np.int64),
            close,
            volume,
            shares,
            witness,
            np.full(len(day), self.file, np.uint16),
        )
        for (name, kind), values in zip(DAILY.items(), columns, strict=True):
            # A bytearray grows in place, where joining the parts would need their memory twice.
            self._daily[name] += np.ascontiguousarray(
                values if priced.all() else values[priced], kind
            ).data.cast("B")

    def daily(self, name: str) -> NDArray[Any]:
        return np.frombuffer(self._daily[name], DAILY[name])

    def table(self, name: Table, *columns: str) -> pd.DataFrame:
        """All its rows, with at least these `columns`."""
        frame = pd.concat(self.tables[name], ignore_index=True) if self.tables[name] else pd.DataFrame()
        return frame.reindex(columns=list(dict.fromkeys([*columns, *frame.columns, "file"])))


def _normalize_id(id_: str) -> str:
    """Sources differ in a ticker's letter case, and write a share class as BRK.B, BRK-B or BRK/B."""
    return unpadded(id_).upper().replace("-", ".").replace("/", ".")
