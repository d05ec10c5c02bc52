"""Alpaca's assets, daily bars and corporate actions, as a sync asks for them."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

import msgspec
import numpy as np
from numpy.typing import NDArray

from config.clock import NEW_YORK
from config.secrets import AlpacaAccess
from config.sync import SyncSettings
from market.sources.action_records import Action, read_action
from market.sources.alpaca_api import CHECK_KEYS, AnyPage, Page, key_headers, read_rows, stamp, token_pages
from market.sources.days import LAST_TRADE
from market.sources.http import CallError, Query
from market.sources.service import Service

BAR = np.dtype([("day", "M8[D]"), ("close", float), ("volume", float)])
Bars = NDArray[np.void]
"""One listing's rows of `BAR`, sorted by day."""
NO_BARS: Bars = np.empty(0, BAR)


class Asset(msgspec.Struct, frozen=True):
    id: str = ""
    symbol: str = ""
    status: str = ""
    exchange: str = ""
    name: str | None = None

    @property
    def listed(self) -> bool:
        return self.status == "active" and self.exchange != "OTC"


class _Bar(msgspec.Struct, gc=False):
    t: str
    c: float
    v: float


class _BarsPage(Page):
    bars: dict[str, list[_Bar]] | None = None


class _ActionsPage(Page):
    corporate_actions: dict[str, list[object]] | None = None


class Alpaca(Service):
    def __init__(self, access: AlpacaAccess, settings: SyncSettings) -> None:
        advice = f"{CHECK_KEYS} Check this computer's clock too."
        super().__init__(
            "Alpaca", settings, (1, 60 / settings.alpaca_per_minute), key_headers(access), advice
        )
        self._access = access

    def assets(self) -> list[Asset]:
        """Active and inactive alike."""
        url = f"{self._access.trading_url}/v2/assets"
        listed = read_rows(self.json(url, list[object], {"asset_class": "us_equity"}), Asset)
        return [asset for asset in listed if asset.id and asset.symbol and asset.status]

    def bars(self, symbols: Sequence[str], first: date, last: date, asof: date | None) -> dict[str, Bars]:
        """As traded, on all exchanges. `asof` is a day on which the symbols meant these companies."""
        end = datetime.combine(last, LAST_TRADE, NEW_YORK)
        query = {
            "symbols": ",".join(symbols),
            "timeframe": "1Day",
            "start": f"{first}T00:00:00Z",
            "end": stamp(end),
            "adjustment": "raw",
            "feed": "sip",
            "asof": str(asof or "-"),
            "limit": "10000",
        }
        parts = {symbol: [NO_BARS] for symbol in symbols}
        for page in self._pages("/v2/stocks/bars", query, _BarsPage):
            for symbol, rows in (page.bars or {}).items():
                parts.get(symbol, []).append(_as_array(rows))
        found = {symbol: merge_bars(*pieces) for symbol, pieces in parts.items()}
        return {symbol: bars[bars["day"] <= np.datetime64(last)] for symbol, bars in found.items()}

    def actions(self, first: date, last: date) -> dict[str, list[Action]]:
        """Every symbol's, by type, that Alpaca processes from `first` to `last`."""
        found: dict[str, list[Action]] = {}
        query = {"start": str(first), "end": str(last), "limit": "1000", "data_quality": "all"}
        for page in self._pages("/v1/corporate-actions", query, _ActionsPage):
            for kind, rows in (page.corporate_actions or {}).items():
                found.setdefault(kind, []).extend(filter(None, map(read_action, rows)))
        return found

    def _pages(self, path: str, query: Query, shape: type[AnyPage]) -> Iterator[AnyPage]:
        return token_pages(lambda asked: self.json(self._access.data_url + path, shape, asked), query)


def merge_bars(*pieces: Bars) -> Bars:
    """One bar a day, from the last piece that has it."""
    newest_first = np.concatenate(pieces)[::-1]
    return newest_first[np.unique(newest_first["day"].view(np.int64), return_index=True)[1]]


def _as_array(rows: list[_Bar]) -> Bars:
    bars = np.empty(len(rows), BAR)
    try:
        # A bar is stamped at midnight in New York, which is the same day in UTC.
        bars["day"] = [row.t[:10] for row in rows]
    except ValueError:
        raise CallError("Alpaca sent a bar with an unreadable day.") from None
    bars["close"] = [row.c for row in rows]
    bars["volume"] = [row.v for row in rows]
    return bars[(bars["close"] > 0) & (bars["volume"] >= 0)]
