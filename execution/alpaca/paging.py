"""Reading a list to its end. Alpaca pages orders, activities and market data each in its own way."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import UNSET, UnsetType

from config.errors import ServiceError
from execution.alpaca.connection import Connection
from execution.alpaca.replies import ActivityRow, OrderRow, known
from market.sources.alpaca_api import Page, bisect, read_rows, stamp, token_pages
from market.sources.http import CallError, Query

Row = TypeVar("Row", OrderRow, ActivityRow)
Contents = dict[str, object]

ORDERS_A_PAGE = 500
ACTIVITIES_A_PAGE = 100
SYMBOLS_A_BATCH = 100


class _DataPage(Page):
    trades: Contents | UnsetType | None = UNSET
    quotes: Contents | UnsetType | None = UNSET
    bars: Contents | UnsetType | None = UNSET
    corporate_actions: Contents | UnsetType | None = UNSET


def all_orders(trading: Connection, since: datetime | None) -> list[OrderRow]:
    """Every order submitted after `since`, or with None every open one."""
    query: Query = {"status": "all" if since else "open", "direction": "asc", "limit": ORDERS_A_PAGE}
    cursor = {"after": stamp(since, "microseconds")} if since else {}
    found: dict[str, OrderRow] = {}
    while True:
        listed = trading.get("/v2/orders", {**query, **cursor}, list[object])
        new = _gather(found, page := read_rows(listed, OrderRow))
        if len(listed) < ORDERS_A_PAGE:
            return list(found.values())
        times = [time for row in page if (time := known(row.submitted_at))]
        if new and times and "after_order_id" not in cursor:
            # `after` is exclusive, so pages overlap, or orders that tie with a page's last would be lost.
            overlap = max(times) - timedelta(seconds=1)
            cursor = {"after": stamp(max(overlap, since or overlap), "microseconds")}
        elif new or "after_order_id" not in cursor:
            # A whole page of ties: time can't get past it.
            cursor = {"after_order_id": _last_id(page)}
        else:
            raise ServiceError("Alpaca keeps sending the same page of orders.")


def all_activities(trading: Connection, path: str, query: Query) -> list[ActivityRow]:
    query = {**query, "direction": "asc", "page_size": ACTIVITIES_A_PAGE}
    found: dict[str, ActivityRow] = {}
    while True:
        listed = trading.get(path, query, list[object])
        new = _gather(found, page := read_rows(listed, ActivityRow))
        if len(listed) < ACTIVITIES_A_PAGE:
            return list(found.values())
        if not new:
            raise ServiceError(f"Alpaca keeps sending the same page of {path}.")
        query = {**query, "page_token": _last_id(page)}


def symbol_pages(
    data: Connection, path: str, symbols: Collection[str], query: Query, key: str
) -> list[Contents]:
    """What each page holds under `key`, for all of the symbols that Alpaca takes."""
    names = sorted({symbol for symbol in symbols if symbol and "," not in symbol})
    batches = [names[start : start + SYMBOLS_A_BATCH] for start in range(0, len(names), SYMBOLS_A_BATCH)]
    pages: list[_DataPage] = []
    while batches:
        batch = batches.pop()
        try:
            asked = {**query, "symbols": ",".join(batch)}
            pages += list(token_pages(lambda each: data.get(path, each, _DataPage), asked))
        except CallError as error:
            if error.status not in (400, 422) or "invalid symbol" not in error.message.lower():
                raise
            batches += bisect(batch, str, error) if batch[1:] else []
    if any(getattr(page, key) is UNSET for page in pages):
        raise ServiceError(f"Alpaca's reply to {path} has no {key}.")
    return [getattr(page, key) or {} for page in pages]


def _gather(found: dict[str, Row], page: list[Row]) -> int:
    """Keep the latest copy of each row, and count the new ones."""
    before = len(found)
    found.update((row.id or repr(row), row) for row in page)
    return len(found) - before


def _last_id(page: list[Row]) -> str:
    return next((row.id for row in reversed(page) if row.id), "")
