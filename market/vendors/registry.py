"""The files that `decile import` knows, by their headings. To add a vendor, write its mapping and list it here."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from market.io.files import headings_of
from market.io.sheets import heading_key

LISTINGS, PRICES, OTHER, RECORDS = range(4)
"""The stages in which files are read, since later ones need the ids of earlier ones. The last changes no prices."""


class FileKind(NamedTuple):
    name: str
    headings: str
    """A pattern for each heading that it must have, without letter case or punctuation."""
    mapping: str
    """A `Mapping`, as `MODULE:FUNCTION`. It is imported when it is used."""
    stage: int = OTHER
    ids: str = ""
    """Whose ids its prices come under. One folder has one kind of id."""
    whole: bool = False
    """It must be read in one piece."""
    is_vendors: bool = True
    """False for a file that could also be a table of a market folder."""
    other_headings: str | None = None
    """A pattern for all its further headings. With None, any are allowed, since `headings` identify the vendor."""

    def matches(self, keys: Sequence[str]) -> bool:
        """Whether a file with the heading `keys` is of this kind."""
        patterns = self.headings.split()
        if not all(any(re.fullmatch(pattern, key) for key in keys) for pattern in patterns):
            return False
        allowed = "|".join([*patterns, self.other_headings or "", ROW_NUMBER_KEYS])
        return self.other_headings is None or all(re.fullmatch(allowed, key) for key in keys)


_HERE = __package__
ROW_NUMBER_KEYS = r"\d*|unnamed\d+|index|indexlevel\d+"
YAHOO_HEADINGS = "dividends|stocksplits|splits|capitalgains|repaired|shares"


def _declare_ticker_prices(name: str, headings: str, other_headings: str, mapping: str, ids: str) -> FileKind:
    """These files share their main headings and differ in what they mean, so an unknown heading fits none."""
    other_headings = f"open|high|low|ticker|symbol|{other_headings}"
    return FileKind(
        name, headings, f"{_HERE}.{mapping}", PRICES, ids, whole=True, other_headings=other_headings
    )


KINDS = [
    FileKind("Jensen, Kelly and Pedersen's signals", "eom permno|id", f"{_HERE}.signals:jkp", RECORDS),
    FileKind(
        "CRSP's daily file, in CIZ", "permno dlycaldt|yyyymmdd dlyprc", f"{_HERE}.crsp:ciz", PRICES, "CRSP"
    ),
    FileKind("CRSP's daily file", "permno date prc", f"{_HERE}.crsp:daily", PRICES, "CRSP"),
    FileKind("CRSP's names", "permno namedt|secinfostartdt", f"{_HERE}.crsp:names"),
    FileKind("CRSP's delistings", "permno dlstdt dlret", f"{_HERE}.crsp:delistings"),
    FileKind("CRSP's delistings, in CIZ", "permno delistingdt delret", f"{_HERE}.crsp:read_ciz_delistings"),
    FileKind("Open Source Asset Pricing's signals", "permno yyyymm", f"{_HERE}.signals:osap", RECORDS),
    FileKind("Compustat's yearly accounts", "gvkey datadate at", f"{_HERE}.compustat:yearly", RECORDS),
    FileKind("Compustat's quarterly accounts", "gvkey datadate atq", f"{_HERE}.compustat:quarterly", RECORDS),
    FileKind("The CRSP/Compustat link", "gvkey lpermno|permno linkdt", f"{_HERE}.compustat:link", LISTINGS),
    FileKind("Sharadar's TICKERS", "permaticker ticker", f"{_HERE}.sharadar:tickers", LISTINGS),
    FileKind("Sharadar's SEP", "ticker date close closeunadj", f"{_HERE}.sharadar:sep", PRICES, "Sharadar"),
    FileKind("Sharadar's SF1", "ticker dimension datekey|date reportperiod", f"{_HERE}.sharadar:sf1"),
    FileKind("Sharadar's ACTIONS", "ticker date action value", f"{_HERE}.sharadar:actions"),
    _declare_ticker_prices(
        "EODHD's prices", "date close adjustedclose volume", "code", "as_traded:read_eodhd", "EODHD"
    ),
    _declare_ticker_prices(
        "Tiingo's prices",
        "date close volume divcash splitfactor",
        "adj(open|high|low|close|volume)",
        "as_traded:read_tiingo",
        "Tiingo",
    ),
    _declare_ticker_prices(
        "SimFin's prices",
        "ticker simfinid date close adjclose volume",
        "dividend|sharesoutstanding",
        "as_traded:read_simfin",
        "SimFin",
    ),
    _declare_ticker_prices(
        "zipline's csvdir prices", "date close volume dividend split", "", "as_traded:read_csvdir", "zipline"
    ),
    _declare_ticker_prices(
        "yfinance's prices",
        "date close volume ticker|symbol|open|adjclose",
        f"adjclose|{YAHOO_HEADINGS}",
        "yahoo:long",
        "Yahoo",
    ),
    _declare_ticker_prices(
        "Intraday prices",
        "datetime close volume",
        f"adjclose|{YAHOO_HEADINGS}",
        "ticker_files:refuse_intraday",
        "",
    ),
    FileKind(
        "yfinance's prices, by ticker",
        r"price|date\w*| close\w* volume\w*",
        f"{_HERE}.yahoo:wide",
        PRICES,
        "Yahoo",
        True,
        other_headings=rf"(price|ticker|open|high|low|adjclose|{YAHOO_HEADINGS})\w*",
    ),
    FileKind("Share counts", "date ticker|symbol|id shares", f"{_HERE}.yahoo:share_counts", is_vendors=False),
    FileKind("Securities", "ticker|symbol kind|sic", f"{_HERE}.yahoo:securities", is_vendors=False),
]


def known_headings() -> set[str]:
    """By which a file's header is told from a title above it."""
    return {word for kind in KINDS for word in re.findall(r"(?<!\\)[a-z]{2,}", kind.headings)}


def recognise(path: Path) -> FileKind | None:
    """The first kind that matches the file's headings. A market folder's own prices are none."""
    keys = [heading_key(heading) for heading in headings_of(path, known_headings())]
    if {"id", "date", "close"} <= set(keys):
        return None
    return next((kind for kind in KINDS if kind.matches(keys)), None)
