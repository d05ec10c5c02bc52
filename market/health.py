"""What a market folder covers, and what in it is not to be believed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from config.formats import dollars
from config.months import Month
from market.arrays import Bools, Floats
from market.io.swap import read_consistently
from market.prices import SILENT_DAYS
from market.sources.manifest import read_manifest
from market.store import paged
from market.suspects import Suspect, find_suspects
from market.view import Market

HEAVILY_TRADED = 500
"""The listings with the largest median dollar volume over the last `RECENT_DAYS`."""
RECENT_DAYS = 21
YEAR_DAYS = 252
MIN_MONTHS_TO_CORRELATE = 36
USUAL_DELISTING_RATE = 0.02
"""A year. Large US stocks leave faster than this, mostly through mergers."""


@dataclass(frozen=True)
class LeftOut:
    id: str
    symbol: str
    dollar_volume: float
    reason: str


@dataclass(frozen=True)
class Health:
    first_day: date
    last_day: date
    trading_days: int
    listings: int
    common: int
    trading: int
    """Listings that traded on the last day."""
    delisted: int
    """Common stocks that have stopped trading."""
    suspects: tuple[Suspect, ...]
    """The latest first."""
    left_out: tuple[LeftOut, ...]
    """The most traded first."""
    estimated_caps: tuple[LeftOut, ...]
    """Heavily traded stocks that are eligible, but on a share count that sync doubts or estimated."""
    survivorship: str
    synced_through: date | None
    """None for a folder that sync did not make."""
    sync_warnings: tuple[str, ...]


def market_health(market: Market, folder: Path, universe: Collection[str] | None = None) -> Health:
    """With the ids of the latest `universe`, names that only its size or price limits keep out are listed too."""
    manifest = read_consistently(folder, lambda: read_manifest(folder))
    prices, common = market.prices, market.securities.common
    left_out, estimated = _heavily_traded(market, manifest.remarks if manifest else {}, universe)
    suspects = find_suspects(market, manifest.rulings if manifest else ())
    return Health(
        first_day=market.first_day,
        last_day=market.last_day,
        trading_days=len(prices.days),
        listings=len(common),
        common=int(common.sum()),
        trading=int(prices.traded(-1).sum()),
        delisted=int(_lives(market).stopped.sum()),
        suspects=tuple(suspects),
        left_out=tuple(left_out),
        estimated_caps=tuple(estimated),
        survivorship=survivorship(market),
        synced_through=manifest.through if manifest else None,
        sync_warnings=tuple(manifest.warnings) if manifest else (),
    )


def market_correlation(market: Market) -> float | None:
    """Of the folder's cap-weighted monthly return with the market factor. None with too few months."""
    prices, factors = market.prices, market.factors
    if not len(prices.days):
        return None
    months = max(Month.of(market.first_day) + 1, factors.first).through(
        min(Month.of(market.last_day) - 1, factors.last)
    )
    earned = []
    for rows in map(market.rows, months):
        caps = (
            np.nan_to_num(prices.close[rows.start - 1] * prices.shares[rows.start - 1])
            * market.securities.common
        )
        growth = np.nanprod(1 + np.where(prices.suspect[rows], 0, prices.returns[rows]), axis=0)
        earned.append(caps @ np.minimum(growth, 2) / max(caps.sum(), 1))
    if len(months) < MIN_MONTHS_TO_CORRELATE or not np.ptp(earned):
        return None
    return float(np.corrcoef(earned, factors.rows(months)[:, 0])[0, 1])


def survivorship(market: Market) -> str:
    """How far the folder leans to survivors, as far as its own delistings show."""
    lives = _lives(market)
    stopped = int(lives.stopped.sum())
    effect = (
        "Stocks that failed or were bought and are missing here can't be picked, so past returns, and the "
        "alpha that opens the gate, are likely to be flattered."
    )
    if not stopped:
        return f"None of the {len(lives.stopped):,} common stocks stops trading: all are survivors. {effect}"
    capless = int((lives.stopped & ~lives.has_cap).sum())
    unreturned = int((lives.stopped & ~lives.has_delisting_return).sum())
    text = (
        f"{stopped:,} of {len(lives.stopped):,} common stocks stop trading before {market.last_day}; "
        f"{capless:,} of those have no share count and so were never eligible, and {unreturned:,} have no "
        "delisting return, and end at their last price or, if they are presumed to have failed, 30% below it."
    )
    if lives.unidentified:
        text += f" Another {lives.unidentified:,} that stopped have no industry or share count, and may be stocks."
    if thin := _thin_years(market, lives):
        text += f" Under {USUAL_DELISTING_RATE:.0%} of eligible stocks leave in {', '.join(thin)}, which is too few."
    return f"{text} {effect}"


@dataclass(frozen=True)
class _Lives:
    """Of each common stock that ever traded."""

    first_year: Floats
    last_year: Floats
    stopped: Bools
    has_cap: Bools
    has_delisting_return: Bools
    unidentified: int
    """Dead listings of other kinds, of which nothing is known."""


def _lives(market: Market) -> _Lives:
    prices, securities = market.prices, market.securities
    traded, has_cap = np.empty(prices.close.shape, bool), np.zeros(len(securities.ids), bool)
    for row in paged(range(len(traded))):
        traded[row] = prices.traded(row)
        has_cap |= prices.shares[row] > 0
    ever = traded.any(axis=0)
    first, last = traded.argmax(axis=0), len(traded) - 1 - traded[::-1].argmax(axis=0)
    stopped, kept = ever & (last < len(traded) - SILENT_DAYS), ever & securities.common
    years = prices.days.astype("M8[Y]").astype(float) + 1970
    return _Lives(
        first_year=years[first[kept]],
        last_year=years[last[kept]],
        stopped=stopped[kept],
        has_cap=has_cap[kept],
        has_delisting_return=np.isfinite(securities.delisting_return[kept]),
        unidentified=int((stopped & ~kept & ~has_cap & (securities.industry < 0)).sum()),
    )


def _thin_years(market: Market, lives: _Lives) -> list[str]:
    """The whole years in which implausibly few stocks stop trading."""
    thin = []
    for year in range(market.first_day.year + (market.first_day.month > 1), market.last_day.year):
        alive = lives.has_cap & (lives.first_year <= year) & (lives.last_year >= year)
        if (alive & lives.stopped & (lives.last_year == year)).sum() < USUAL_DELISTING_RATE * alive.sum():
            thin.append(str(year))
    return thin


def _heavily_traded(
    market: Market, remarks: Mapping[str, str], universe: Collection[str] | None
) -> tuple[list[LeftOut], list[LeftOut]]:
    """Those that are left out, and those that are in despite a remark."""
    prices, securities, recent = market.prices, market.securities, slice(-RECENT_DAYS, None)
    traded = np.median(np.nan_to_num(prices.close[recent] * prices.volume[recent]), axis=0)
    represented = {securities.company[securities.column[id_]] for id_ in universe or ()}
    left_out: list[LeftOut] = []
    doubted: list[LeftOut] = []
    for column in np.argsort(-traded, kind="stable")[: min(HEAVILY_TRADED, (traded > 0).sum())].tolist():
        id_, fault = securities.ids[column], _fault(market, column)
        if universe is not None and id_ in universe:
            fault = ""
        elif universe is not None and not fault:
            if securities.company[column] in represented:
                continue
            close = prices.close[-1, column]
            cap = close * prices.shares[-1, column] / 1e6
            fault = (
                f"outside the universe's limits, at {dollars(close, 2)} a share and {dollars(cap)}M in all"
            )
        if reason := ": ".join(filter(None, [fault, remarks.get(id_)])):
            (left_out if fault else doubted).append(
                LeftOut(id_, securities.symbols[column], float(traded[column]), reason)
            )
    return left_out, doubted


def _fault(market: Market, column: int) -> str:
    """Why no universe can hold this listing now, or nothing."""
    prices = market.prices
    if not market.securities.common[column]:
        return "not a common stock"
    if not prices.traded(-1)[column]:
        return f"no trade on {market.last_day}"
    if not prices.shares[-1, column] > 0:
        return "no share count"
    if len(suspect := prices.days[-YEAR_DAYS:][prices.suspect[-YEAR_DAYS:, column]]):
        return f"a suspect price on {suspect[-1]}"
    return ""
