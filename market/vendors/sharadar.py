"""Sharadar's tables. All but `closeunadj` is restated for later splits, so import tables of one day together."""

import re

import numpy as np
import pandas as pd

from market.rulebook.endings import FAILURE_RETURN
from market.vendors.download import Download, Table
from market.vendors.rows import Rows, latest_rows

FIGURES = {
    "assets": "assets",
    "equity": "equity",
    "revenue": "revenue",
    "net_income": "netinc",
    "cash": "cashneq",
    "gross_profit": "gp",
    "operating_income": "opinc",
    "operating_cash_flow": "ncfo",
    "research": "rnd",
    "inventory": "inventory",
    "receivables": "receivables",
    "current_assets": "assetsc",
    "current_liabilities": "liabilitiesc",
    "fixed_assets": "ppnenet",
    "long_term_debt": "debtnc",
}
OUTFLOWS = {"capital_spending": "capex", "buybacks": "ncfcommon"}
"""Net cash flows, which are below zero when money is spent."""
AS_REPORTED: dict[str, Table] = {"ARY": "fundamentals", "ARQ": "quarters"}
RESTATED = "rows of the dimensions MRY, MRQ and MRT, which look ahead: download ARY and ARQ"
KINDS = {
    "other": "Warrant|Preferred",
    "common": "^Domestic",
    "adr": "^ADR",
    "foreign": "^Canadian",
    "fund": "^(ET|CEF)",
}
"""The first whose pattern is in the category."""


def tickers(rows: Rows, into: Download) -> None:
    rows = into.keep(
        rows,
        rows.among("table", "SEP", "SF1", "STOCKS", "FUNDAMENTALS"),
        "listings of Sharadar's other tables",
    )
    rows, listing = into.listed(rows, "permaticker")
    symbols = rows.text("ticker")
    into.id_of_ticker |= {symbol: into.ids[number] for symbol, number in zip(symbols, listing, strict=True)}
    into.add(
        "listings",
        listing=listing,
        symbol=symbols,
        name=rows.text("name"),
        kind=[category and _kind(category) for category in rows.text("category")],
        company=[
            (found := re.search(r"CIK=0*(\d+)", url or "")) and found[1] for url in rows.text("secfilings")
        ],
        sic=rows.number("siccode"),
    )


def sep(rows: Rows, into: Download) -> None:
    if not into.id_of_ticker:
        into.note(
            "Without TICKERS, ids are tickers, which can change, and every listing is taken for a common stock."
        )
    rows, listing = into.listed(rows, "ticker", by_ticker=True)
    day, close, restated = rows.day("date"), rows.number("closeunadj"), rows.number("close")
    basis = np.divide(close, restated, out=np.ones(len(rows)), where=restated > 0)
    into.convert("volumes with later splits undone", basis != 1)
    into.lacks_counts |= not rows.has("shares")
    volume = (rows.number("volume") / basis).round()
    into.add_prices(listing, day, close, volume, rows.number("shares"), rows.number("closeadj"))
    into.add_actions(listing, day, restated=rows.number("dividends"))
    last = latest_rows(listing, day)
    into.add("bases", listing=listing[last], day=day[last], basis=basis[last])


def actions(rows: Rows, into: Download) -> None:
    rows, listing = into.listed(rows, "ticker", by_ticker=True)
    day, value = rows.day("date"), rows.number("value")
    split, paid = rows.among("action", "SPLIT"), rows.among("action", "DIVIDEND", "SPINOFFDIVIDEND")
    # Beside a split, a change in an ADR's ratio is the same event, and can be given as its inverse.
    keys = pd.MultiIndex.from_arrays([listing, day])
    split |= rows.among("action", "ADRRATIOSPLIT") & ~keys.isin(keys[split])
    into.add_actions(listing, day, np.where(split, value, 1), restated=np.where(paid, value, 0))
    not_failed = rows.among("action", "ACQUISITIONBY", "MERGERTO", "VOLUNTARYDELISTING")
    into.add("listings", listing=listing[not_failed], delisting_return=np.zeros(not_failed.sum()))
    failed = rows.among("action", "BANKRUPTCYLIQUIDATION", "REGULATORYDELISTING")
    into.convert(f"delistings for cause, taken as {FAILURE_RETURN:.0%}", failed)
    into.add("listings", listing=listing[failed], delisting_return=np.full(failed.sum(), FAILURE_RETURN))


def sf1(rows: Rows, into: Download) -> None:
    """Only the dimensions that are as reported have the day of the filing in `datekey`, or in the own API's `date`."""
    kept = rows.among("dimension", *AS_REPORTED, "ART")
    rows, listing = into.listed(into.keep(rows, kept, RESTATED), "ticker", by_ticker=True)
    end, filed, rate = (
        rows.day("reportperiod"),
        rows.day("datekey|date"),
        np.nan_to_num(rows.number("fxusd"), nan=1),
    )
    figures = {name: rows.number(item) for name, item in FIGURES.items() if rows.has(item)}
    figures |= {name: (-rows.number(item)).clip(0) for name, item in OUTFLOWS.items() if rows.has(item)}
    for dimension, table in AS_REPORTED.items():
        its = rows.among("dimension", dimension) & (rate > 0)
        dollars = {name: values[its] / rate[its] for name, values in figures.items()}
        into.add(table, listing=listing[its], period_end=end[its], filed=filed[its], **dollars)
    counts = rows.number("sharesbas") * np.nan_to_num(rows.number("sharefactor"), nan=1)
    known = np.isfinite(counts)
    into.add("counts", listing=listing[known], day=filed[known] + 1, restated=counts[known])


def _kind(category: str) -> str:
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, category)), "other")
