"""yfinance's prices, and the two small files that make up for what they lack.

Yahoo restates prices, volume and dividends for later splits. Unless `auto_adjust=False`, yfinance also takes later
dividends out of `Close`, and gives no `Adj Close`.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from config.errors import BadInputError
from config.formats import join_truncated
from market.arrays import Floats
from market.io.sheets import heading_key
from market.securities import KINDS
from market.vendors.download import Download
from market.vendors.rows import Rows
from market.vendors.ticker_files import read_daily_prices

LACKS = (
    "yfinance has no stocks that have died, which flatters every result. To add them, use a vendor that keeps them. "
    "It has no industries or kinds either: import a file with the columns ticker, kind and sic."
)
SPLIT_HEADINGS = "stocksplits|splits"
MIN_DETECTABLE_SPLIT = 1.4
"""A real move could imitate a smaller split that was not restated."""
TWO_LEVELS = re.compile(r"\('(.*)', '(.*)'\)")
"""How pandas names a column with two headings in Parquet."""


def long(rows: Rows, into: Download) -> None:
    """One row for each day and ticker, as yfinance and yahooquery give them."""
    into.note(LACKS)
    into.lacks_counts |= not rows.has("shares")
    if not rows.has(SPLIT_HEADINGS):
        into.note(
            "With no column Stock Splits, prices stay restated for later splits. Download with actions=True."
        )
    headings = {name: name for name in ("close", "adjclose", "volume", "dividends", "shares")}
    frame = read_daily_prices(rows, into, split=SPLIT_HEADINGS, **headings)
    frame["split"] = frame["split"].where(frame["split"] > 0, 1.0)
    _restate_missed_splits(frame, into)
    basis = (frame[::-1].groupby("listing")["split"].cumprod()[::-1] / frame["split"]).to_numpy()
    close, paid = frame["close"].to_numpy(), frame["dividends"].fillna(0).to_numpy()
    listing, day = frame["listing"].to_numpy(), frame["day"].to_numpy("M8[D]")
    if not rows.has("adjclose"):
        into.convert("dividends put back into adjusted closes", paid > 0)
        histories = np.flatnonzero(np.diff(listing)) + 1
        close = np.concatenate(
            list(map(_with_dividends, np.split(close, histories), np.split(paid, histories)))
        )
    into.convert("prices with later splits undone", basis != 1)
    volume = (frame["volume"].to_numpy() / basis).round()
    into.add_prices(
        listing, day, close * basis, volume, frame["shares"].to_numpy(), frame["adjclose"].to_numpy()
    )
    into.add_actions(listing, day, frame["split"].to_numpy(), dividend=paid * basis)


def _restate_missed_splits(frame: pd.DataFrame, into: Download) -> None:
    """Yahoo sometimes lists a split and leaves the earlier rows as traded. Restate those like the others."""
    log_split = np.log(frame["split"])
    log_move = np.log(
        frame["close"] / frame.groupby("listing")["close"].ffill().groupby(frame["listing"]).shift()
    )
    is_missed = (log_split.abs() > np.log(MIN_DETECTABLE_SPLIT)) & (
        (log_move + log_split).abs() < log_move.abs() / 4
    )
    into.convert("splits for which earlier prices were not restated", is_missed.to_numpy())
    missed = frame["split"].where(is_missed, 1.0)
    factor = missed[::-1].groupby(frame["listing"]).cumprod()[::-1] / missed
    frame["volume"] *= factor
    for name in ("close", "adjclose", "dividends"):
        frame[name] /= factor


def wide(rows: Rows, into: Download) -> None:
    """A column for each field and ticker, under two rows of headings in either order."""
    sheet, starts = rows.sheet, rows.sheet.take(np.arange(min(len(rows), 2)))
    pairs = [
        found.groups() if (found := TWO_LEVELS.fullmatch(name)) else (name, "") for name in sheet.headings
    ]
    if not any(ticker for _, ticker in pairs):
        below = [starts.cells(at)[0].as_py() or "" for at in range(len(pairs))] if len(rows) else []
        tickers = sheet.title if len(sheet.title) == len(pairs) else below
        pairs = list(zip(sheet.headings, tickers, strict=False))
        dated = [bool(re.search(r"\d", str(cell))) for cell in sheet.cells(0).to_pylist()]
        sheet, pairs = sheet.only(np.array(dated, bool)), [("Date", ""), *pairs[1:]]
    elif "close" in {heading_key(second) for _, second in pairs}:
        pairs = [(second, first) if second else (first, second) for first, second in pairs]
    dates = [at for at, (name, ticker) in enumerate(pairs) if not ticker and heading_key(name) == "date"]
    symbols = list(dict.fromkeys(ticker for _, ticker in pairs if ticker))
    if not dates or not symbols or not all(re.search("[A-Za-z]", symbol) for symbol in symbols):
        raise BadInputError(
            f"{sheet.path} has no row of tickers. Save yfinance's table as it is, with to_csv."
        )
    for symbol in symbols:
        places = [dates[0], *(at for at, (_, ticker) in enumerate(pairs) if ticker == symbol)]
        cells = [*map(sheet.cells, places), pa.chunked_array([pa.repeat(symbol, len(sheet.rows))])]
        headings = [*(pairs[at][0] for at in places), "Ticker"]
        its = replace(
            sheet,
            headings=headings,
            types=[each.type for each in cells],
            cells=cells.__getitem__,
            encoded=None,
        )
        long(Rows(its, rows.notation), into)


def share_counts(rows: Rows, into: Download) -> None:
    """Counts as they were on their dates, such as those of yfinance's `get_shares_full`."""
    rows, listing = into.listed(rows, "id|ticker|symbol", by_ticker=not rows.has("id"))
    day, shares = rows.day("date"), rows.number("shares")
    counts = pd.DataFrame({"listing": listing, "day": day, "shares": shares}).dropna().drop_duplicates()
    conflicts = counts[counts.duplicated(["listing", "day"])].drop_duplicates(["listing", "day"])
    if len(conflicts):
        names = [
            f"{into.ids[number]} on {when:%Y-%m-%d}"
            for number, when in conflicts[["listing", "day"]].to_numpy()
        ]
        into.note(
            f"{rows.sheet.path.name} has two share counts for {join_truncated(names)}. The later row stands."
        )
    into.add("counts", listing=listing, day=day, shares=shares)


def securities(rows: Rows, into: Download) -> None:
    rows, listing = into.listed(rows, "id|ticker|symbol", by_ticker=not rows.has("id"))
    kinds = [kind and kind.lower() for kind in rows.text("kind")]
    if odd := set(kinds) - {*KINDS, None}:
        raise BadInputError(
            f"{rows.sheet.path} has the kind {min(odd)!r}, which is none of {', '.join(KINDS)}."
        )
    texts = {"symbol": rows.text("ticker|symbol"), "name": rows.text("name"), "company": rows.text("company")}
    numbers = {"sic": rows.number("sic"), "delisting_return": rows.number("delistingreturn")}
    into.add("listings", listing=listing, kind=kinds, **texts, **numbers)


def _with_dividends(adjusted: Floats, paid: Floats) -> Floats:
    """Yahoo scales all closes before an ex-date by 1 - dividend / the last of them. Undo that, latest first."""
    close = adjusted.copy()
    for row in np.flatnonzero(paid > 0)[::-1].tolist():
        if len(before := close[:row][np.isfinite(close[:row])]):
            close[:row] *= 1 + paid[row] / before[-1]
    return close
