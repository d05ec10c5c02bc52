"""Compustat's accounts, in millions, and the link that ties them to CRSP's listings."""

import numpy as np
import pandas as pd

from config.errors import BadInputError
from market.arrays import Days, Floats
from market.io.listings import unpadded
from market.vendors.download import Download, Table
from market.vendors.rows import Rows

YEARLY = {
    "assets": "at",
    "equity": "seq ceq",
    "cash": "che ch",
    "revenue": "revt sale",
    "gross_profit": "gp",
    "net_income": "ni ib",
    "operating_income": "oiadp",
    "operating_cash_flow": "oancf",
    "capital_spending": "capx",
    "research": "xrd",
    "buybacks": "prstkc",
    "inventory": "invt",
    "receivables": "rect",
    "current_assets": "act",
    "current_liabilities": "lct",
    "fixed_assets": "ppent",
    "long_term_debt": "dltt",
}
"""The first of each figure's items that a row has."""
QUARTERLY = {"assets": "atq", "equity": "seqq ceqq", "revenue": "revtq saleq", "net_income": "niq ibq"}
STANDARD = {"indfmt": "INDL", "datafmt": "STD", "consol": "C", "popsrc": "D", "curcd|curcdq": "USD"}
SAFE_LAG = np.timedelta64(120, "D")
"""A month past the SEC's last deadline for a 10-K, since Compustat keeps late filers too."""
BALANCE_SHEET_LAG = np.timedelta64(92, "D")
"""Three months, as in Chen and Zimmermann. `rdq` is the earnings release, which precedes the filing."""


def yearly(rows: Rows, into: Download) -> None:
    rows = _standard(rows, into)
    figures = _figures(rows, YEARLY)
    if rows.has("cogs") and "revenue" in figures:
        gross = figures.get("gross_profit", np.full(len(rows), np.nan))
        figures["gross_profit"] = np.where(
            np.isnan(gross), figures["revenue"] - _dollars(rows, "cogs"), gross
        )
    _add(rows, into, "fundamentals", rows.day("filed|fdate", blanks=True), figures)


def quarterly(rows: Rows, into: Download) -> None:
    rows = _standard(rows, into)
    filed = np.maximum(rows.day("rdq", blanks=True), rows.day("datadate") + BALANCE_SHEET_LAG)
    _add(rows, into, "quarters", filed, _figures(rows, QUARTERLY))


def link(rows: Rows, into: Download) -> None:
    """An end of E, or none, means that the link still holds."""
    rows = into.keep(rows, rows.among("linktype", "LU", "LC", "LS"), "links that are unconfirmed or doubled")
    rows, listing = into.listed(rows, "lpermno|permno")
    ended, last = ~rows.among("linkenddt", "E", ".E", ""), np.full(len(rows), np.datetime64("2200-01-01"))
    last[ended] = rows.only(ended).day("linkenddt", blanks=True)
    into.add("links", listing=listing, gvkey=_gvkeys(rows), first=rows.day("linkdt"), last=last)


def _standard(rows: Rows, into: Download) -> Rows:
    standard = np.all([rows.among(name, value) for name, value in STANDARD.items()], axis=0)
    return into.keep(rows, standard, "accounts that are restated, in the financial format, or not in dollars")


def _figures(rows: Rows, items: dict[str, str]) -> dict[str, Floats]:
    return {name: _dollars(rows, each) for name, each in items.items() if rows.has(each.replace(" ", "|"))}


def _dollars(rows: Rows, items: str) -> Floats:
    millions = np.full(len(rows), np.nan)
    for item in items.split():
        millions = np.where(np.isnan(millions), rows.number(item), millions)
    dollars: Floats = np.round(millions * 1e6)
    return dollars


def _add(rows: Rows, into: Download, table: Table, filed: Days, figures: dict[str, Floats]) -> None:
    end = rows.day("datadate")
    undated = into.convert(f"accounts with no filing date, taken as public after {SAFE_LAG}", ~(filed > end))
    into.convert("accounts in millions", np.ones(len(rows), bool))
    accounts = pd.DataFrame({"period_end": end, "filed": np.where(undated, end + SAFE_LAG, filed), **figures})
    if rows.has("lpermno|permno"):
        accounts["listing"] = [into.number(id_) if id_ else -1 for id_ in rows.text("lpermno|permno")]
        linked = accounts[accounts["listing"] >= 0]
    elif into.tables["links"]:
        links = into.table("links")
        links = links[links["file"] == links.groupby("gvkey")["file"].transform("max")].drop(columns="file")
        linked = (
            accounts.assign(gvkey=_gvkeys(rows)).reset_index().merge(links, on="gvkey").set_index("index")
        )
        linked = linked[linked["period_end"].between(linked["first"], linked["last"])]
    else:
        raise BadInputError(
            f"{rows.sheet.path} names companies by GVKEY alone. Import the CRSP/Compustat link table with it, or "
            "download it from the merged database, with LPERMNO."
        )
    into.left_out["accounts with no link to a listing"] += len(accounts) - linked.index.nunique()
    into.add(
        table, **{name: linked[name].to_numpy() for name in ("listing", "period_end", "filed", *figures)}
    )


def _gvkeys(rows: Rows) -> list[str]:
    return [unpadded(key or "") for key in rows.text("gvkey")]
