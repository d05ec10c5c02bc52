"""CRSP's daily stock files, in the old layout and in CIZ. Shares are in thousands, and by class."""

import numpy as np

from market.arrays import Bools, Days, Floats, Ints
from market.rulebook.endings import FAILURE_RETURN
from market.vendors.download import Download
from market.vendors.rows import Rows, latest_rows

UNSTATED_TYPES = ("", "N/A", "UNK")
"""CIZ has these in a delisted stock's last row, where they must not replace its kind."""
FIRST_DELISTING_CODE = 200
FAILURE_CODES = [500, *range(520, 585)]
VALUED = 0.02
"""A factor within this share of the amount over the price values a spin-off or a right, and is no split."""


def daily(rows: Rows, into: Download) -> None:
    """A day has one row for each distribution, and a minus sign marks a bid-ask midpoint."""
    rows, listing = into.listed(rows, "permno")
    day, price = rows.day("date"), rows.number("prc", coded=True)
    into.convert("bid-ask midpoints taken as prices", price < 0)
    _prices(rows, into, listing, day, np.abs(price), rows.number("shrout"))
    acts = np.flatnonzero(rows.where("divamt", _is_not_zero) | rows.where("facpr|facshr", _is_not_zero))
    _distributions(rows.at(acts), into, listing[acts], day[acts], np.abs(price[acts]))
    ends = np.flatnonzero(rows.where("dlstcd", bool) | rows.where("dlret", bool))
    _delistings(rows.at(ends), into, listing[ends], day[ends])
    last = latest_rows(listing, day)
    _names(rows.at(last), into, listing[last], day[last])


def ciz(rows: Rows, into: Download) -> None:
    """A delisting has a row of its own, whose return is the delisting return.

    WRDS repeats a day's row, with that day's totals, for each of its distributions.
    """
    into.files_with_daily_totals.add(into.file)
    rows, listing = into.listed(rows, "permno")
    day, ended = rows.day("dlycaldt|yyyymmdd"), _find_ciz_delisting_rows(rows)
    close = np.where(ended, np.nan, np.abs(rows.number("dlyprc")))
    with np.errstate(divide="ignore", invalid="ignore"):
        thousands = rows.number("shrout") if rows.has("shrout") else (rows.number("dlycap") / close).round()
    _prices(rows, into, listing, day, close, thousands)
    ordinary, special = (np.nan_to_num(rows.number(name)) for name in ("dlyorddivamt", "dlynonorddivamt"))
    factor = rows.number("dlyfacprc")
    is_split = ~ended & ~_is_valued(factor - 1, special, close)
    into.add_actions(listing, day, np.where(is_split, factor, 1), per_old=(ordinary + special) * ~ended)
    _add_ciz_delistings(rows.only(ended), into, listing[ended], day[ended], "dlyret")
    last = np.flatnonzero(~ended)[latest_rows(listing[~ended], day[~ended])]
    _names(rows.at(last), into, listing[last], day[last])


def read_ciz_delistings(rows: Rows, into: Download) -> None:
    rows, listing = into.listed(rows, "permno")
    _add_ciz_delistings(rows, into, listing, rows.day("delistingdt"), "delret")


def names(rows: Rows, into: Download) -> None:
    rows, listing = into.listed(rows, "permno")
    _names(rows, into, listing, rows.day("namedt|secinfostartdt"))


def delistings(rows: Rows, into: Download) -> None:
    rows, listing = into.listed(rows, "permno")
    _delistings(rows, into, listing, rows.day("dlstdt"))


def _prices(rows: Rows, into: Download, listing: Ints, day: Days, close: Floats, thousands: Floats) -> None:
    """Codes such as -99 stand for a missing volume or return."""
    volume, earned = rows.number("vol|dlyvol"), rows.number("ret|dlyret", coded=True)
    volume[volume < 0] = earned[earned < -1] = np.nan
    into.convert("share counts in thousands", thousands > 0)
    into.witness, into.counts_by_class = "return", True
    into.add_prices(listing, day, close, volume, np.where(thousands > 0, 1000 * thousands, np.nan), earned)


def _distributions(rows: Rows, into: Download, listing: Ints, day: Days, close: Floats) -> None:
    """FACPR is new shares per old less 1, and -1 where a listing ends. Codes from 6000 are offers and issues."""
    amount, factor = np.nan_to_num(rows.number("divamt")), np.nan_to_num(rows.number("facpr|facshr"))
    kind = rows.number("distcd") // 1000
    counts = (factor > -1) & ~(kind >= 6)
    is_split = counts & ~np.isin(kind, (2, 3, 4)) & ~_is_valued(factor, amount, close)
    into.add_actions(
        listing, day, np.where(is_split, 1 + factor, 1), per_old=np.where(counts, amount.clip(0), 0)
    )


def _delistings(rows: Rows, into: Download, listing: Ints, day: Days) -> None:
    earned, code = rows.number("dlret", coded=True), rows.number("dlstcd")
    _add_delistings(into, listing, day, earned, np.isin(code, FAILURE_CODES), code >= FIRST_DELISTING_CODE)


def _find_ciz_delisting_rows(rows: Rows) -> Bools:
    """Without `DlyDelFlg`, such a row shows by its status, by its lack of a type, or by a return with no price."""
    if rows.has("dlydelflg"):
        return rows.where("dlydelflg", lambda flag: flag == "Y")
    is_delisted = rows.where("tradingstatusflg", lambda flag: flag == "D")
    has_no_type = rows.where("securitytype", lambda code: code == "N/A")
    has_return_alone = np.isfinite(rows.number("dlyret", coded=True)) & ~(np.abs(rows.number("dlyprc")) > 0)
    delisting_rows: Bools = is_delisted | has_no_type | has_return_alone
    return delisting_rows


def _add_ciz_delistings(rows: Rows, into: Download, listing: Ints, day: Days, return_heading: str) -> None:
    """GDR is a stock that its exchange dropped. The others are mergers, exchanges and liquidations."""
    is_for_cause = rows.where("delactiontype", lambda code: code == "GDR")
    has_reason = rows.where("delactiontype", lambda code: code in ("MER", "GEX", "GLI"))
    _add_delistings(into, listing, day, rows.number(return_heading, coded=True), is_for_cause, has_reason)


def _add_delistings(
    into: Download, listing: Ints, day: Days, earned: Floats, is_for_cause: Bools, has_reason: Bools
) -> None:
    """A missing return is `FAILURE_RETURN` for cause, 0 for another stated reason, and otherwise unknown."""
    what = f"delistings for cause with no return, taken as {FAILURE_RETURN:.0%}"
    earned[into.convert(what, ~(earned >= -1) & is_for_cause)] = FAILURE_RETURN
    earned[~(earned >= -1) & has_reason] = 0
    known = earned >= -1
    into.add("listings", listing=listing[known], as_of=day[known], delisting_return=earned[known])


def _names(rows: Rows, into: Download, listing: Ints, day: Days) -> None:
    into.add(
        "listings",
        listing=listing,
        as_of=day,
        symbol=_symbols(rows),
        name=rows.text("comnam|issuernm|securitynm"),
        kind=_kinds(rows),
        company=rows.text("permco"),
        sic=rows.number("siccd|hsiccd", coded=True),
    )


def _symbols(rows: Rows) -> list[str | None]:
    """With the class where the trading symbol spells it out, as BRK.B does for BRKB."""
    parts = zip(
        rows.text("ticker"), rows.text("shrcls|shareclass"), rows.text("tsymbol|tradingsymbol"), strict=True
    )
    return [f"{root}.{kind}" if traded == f"{root}{kind}" else traded or root for root, kind, traded in parts]


def _kinds(rows: Rows) -> np.typing.NDArray[np.object_]:
    """Common stocks are share codes 10 and 11, or what stands for them in CIZ."""
    if rows.has("shrcd"):
        kind, detail = np.divmod(rows.number("shrcd"), 10)
        tests = [(kind == 1) & (detail < 2), kind == 3, detail == 2, np.isin(detail, (3, 4, 5)), kind >= 0]
    elif rows.has("sharetype|securitytype|securitysubtype"):
        stock = rows.among("securitytype", "EQTY") & rows.among("securitysubtype", "COM")
        plain = stock & rows.among("sharetype", "NS") & rows.among("issuertype", "ACOR", "CORP")
        tests = [
            plain & rows.among("usincflg", "Y"),
            rows.where("sharetype", lambda code: code == "AD"),
            plain,
            rows.where("securitytype", lambda code: code == "FUND"),
            rows.where("sharetype|securitytype|securitysubtype", lambda code: code not in UNSTATED_TYPES),
        ]
    else:
        return np.full(len(rows), None)
    return np.select(tests, np.array(["common", "adr", "foreign", "fund", "other"], object), np.array(None))


def _is_valued(factor: Floats, amount: Floats, close: Floats) -> Bools:
    valued: Bools = (amount > 0) & (np.abs(factor * close - amount) < VALUED * amount)
    return valued


def _is_not_zero(text: str) -> bool:
    return bool(text.strip("0.,"))
