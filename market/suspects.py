"""The days in a market folder that deserve a person's look."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from market.arrays import as_date
from market.prices import SILENT_DAYS
from market.rulebook import Finding
from market.sources.manifest import Ruled
from market.view import Market

LARGE_FALL = 0.25
"""A spin-off with no record looks just like a crash, so only a person can tell them apart."""

Kind = Finding | Literal["jump", "stale price", "large fall"]


@dataclass(frozen=True)
class Suspect:
    kind: Kind
    id: str
    symbol: str
    day: date
    detail: str


def find_suspects(market: Market, ruled_by_sync: Iterable[Ruled] = ()) -> list[Suspect]:
    """One for each listing and day, the latest first."""
    securities, prices = market.securities, market.prices
    cells = (*_large_falls(market), *_stale_prices(market), *prices.remarks, *_jumps(market))
    found = {
        (as_date(prices.days[row]), securities.ids[column]): (kind, detail)
        for row, column, kind, detail in cells
    }
    found |= {(one.day, one.id): (one.finding, one.detail) for one in ruled_by_sync}
    return [
        Suspect(kind, id_, securities.symbol(id_), day, detail)
        for (day, id_), (kind, detail) in sorted(found.items(), reverse=True)
    ]


def _jumps(market: Market) -> Iterator[tuple[int, int, Kind, str]]:
    for row, column in np.argwhere(market.prices.suspect).tolist():
        yield row, column, "jump", f"a return of {market.prices.returns[row, column]:+,.0%}"


def _large_falls(market: Market) -> Iterator[tuple[int, int, Kind, str]]:
    prices = market.prices
    for row, column in np.argwhere((prices.returns <= -LARGE_FALL) & prices.traded(slice(None))).tolist():
        yield (
            row,
            column,
            "large fall",
            f"a return of {prices.returns[row, column]:+.0%} that no record explains",
        )


def _stale_prices(market: Market) -> Iterator[tuple[int, int, Kind, str]]:
    """Each listing's longest run of prices with zero volume. A short one is a halt, or a quiet week."""
    untraded = market.prices.volume == 0
    for column in np.flatnonzero(untraded.sum(axis=0) >= SILENT_DAYS).tolist():
        edges = np.flatnonzero(np.diff(untraded[:, column], prepend=False, append=False))
        days, start = max(zip((edges[1::2] - edges[::2]).tolist(), edges[::2].tolist(), strict=True))
        if days >= SILENT_DAYS:
            yield start, column, "stale price", f"{days:,} days of prices with zero volume"
