"""How far the market folder reaches, found without loading it."""

from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path

from config.cache import read_cache, write_cache
from config.data import MarketSettings
from config.errors import DecileError
from config.fingerprint import get_code_fingerprint
from decile.home import Home
from market.io.swap import folder_stamp

STALE_DAYS = 7
"""Prices older than this are stale."""

NOTE = "last-day"


def data_through(home: Home) -> date | None:
    """The last day in the home's prices. None if they can't be read."""
    with suppress(DecileError, OSError):
        stamp = data_stamp(home)
        if cached_day := read_cache(home.cache / NOTE, date, stamp + get_code_fingerprint()):
            return cached_day
        return _read(home.market_folder, home.settings.market.model_dump_json(), stamp)
    return None


def data_stamp(home: Home) -> str:
    """Changes with the folder's files, and with how they are read."""
    return folder_stamp(home.market_folder) + home.settings.market.model_dump_json()


def note_last_day(home: Home, stamp: str, day: date) -> None:
    """Spare later commands the reading of the prices' dates. `stamp` is from before they were loaded."""
    write_cache(home.cache / NOTE, day, stamp + get_code_fingerprint())


@lru_cache(maxsize=1)
def _read(folder: Path, settings: str, stamp: str) -> date | None:
    from market.folder import last_price_day
    from market.io.columns import Notation

    source = MarketSettings.model_validate_json(settings)
    with suppress(DecileError):
        return last_price_day(folder, source.columns, Notation(source.date_order, source.decimal))
    return None
