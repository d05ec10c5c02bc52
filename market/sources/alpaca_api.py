"""What every call to Alpaca has in common, for sync and for trading: keys, rows, pages and bad symbols."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

import msgspec

from config.secrets import AlpacaAccess
from market.sources.http import CallError, Query

T = TypeVar("T")
Row = TypeVar("Row", bound=msgspec.Struct)

CHECK_KEYS = "Check that APCA_API_KEY_ID and APCA_API_SECRET_KEY are this paper account's current keys."
INVALID_SYMBOL = re.compile(r"invalid symbol: ?([^\s\"]+)", re.IGNORECASE)


class Page(msgspec.Struct, kw_only=True):
    """A page of market data."""

    next_page_token: str | None = None


AnyPage = TypeVar("AnyPage", bound=Page)


def key_headers(access: AlpacaAccess) -> dict[str, str]:
    return {"APCA-API-KEY-ID": access.key_id, "APCA-API-SECRET-KEY": access.secret_key}


def stamp(time: datetime, timespec: str = "seconds") -> str:
    """A time as a query takes it."""
    return time.astimezone(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def read_row(row: object, shape: type[Row]) -> Row:
    """Read a row, in which a field that is missing or illegible keeps its default and costs nothing else."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(row, shape, strict=False)
    legible = {}
    for name, value in row.items() if isinstance(row, dict) else ():
        with suppress(msgspec.ValidationError):
            msgspec.convert({name: value}, shape, strict=False)
            legible[name] = value
    return msgspec.convert(legible, shape, strict=False)


def read_rows(rows: object, shape: type[Row]) -> list[Row]:
    return [read_row(row, shape) for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def token_pages(get: Callable[[Query], AnyPage], query: Query) -> Iterator[AnyPage]:
    """Every page of a reply. A short page, or an empty one, need not be the last."""
    seen: set[str] = set()
    while True:
        page = get(query)
        yield page
        if not page.next_page_token:
            return
        if page.next_page_token in seen:
            raise CallError("Alpaca keeps sending the same page: they go round in a circle.")
        seen.add(page.next_page_token)
        query = {**query, "page_token": page.next_page_token}


def bisect(batch: Sequence[T], symbol: Callable[[T], str], error: CallError) -> list[list[T]]:
    """Split a batch that one bad symbol has failed: round that symbol if the error names it, or else in half."""
    named = INVALID_SYMBOL.findall(error.message)
    suspects = [each for each in batch if symbol(each) in named][:1] or list(batch[: len(batch) // 2])
    return [suspects, [each for each in batch if each not in suspects]]
