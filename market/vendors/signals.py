"""Published files of signals by PERMNO and month. Each value is known at its month's last close."""

import re

import numpy as np

from config.spec import CHARACTERISTICS
from market.calendar import sessions_by
from market.io.columns import other_columns
from market.io.numbers import holds_numbers
from market.io.sheets import heading_key
from market.vendors.download import Download
from market.vendors.rows import Rows

FUTURE = re.compile(r"lead|fwd|forward|future|next|^f\d*ret|^(stock)?(ex)?retx?(exc|local)?$")
"""Returns, which some of these files date a month early, as the thing to be forecast."""
DESCRIPTIONS = re.compile(
    "id|permno|permco|gvkey|iid|date|eom|yyyymm|year|month|excntry|sizegrp|obsmain|exchmain|primarysec|common|sic|"
    "naics|gics|ff49|crspshrcd|crspexchcd|comptpci|compexchg|curcd|fx|adjfct|sourcecrsp|bidask|retlagdif"
)


def osap(rows: Rows, into: Download) -> None:
    _add(rows, into, "yyyymm", "osap")


def jkp(rows: Rows, into: Download) -> None:
    _add(into.keep(rows, rows.among("excntry", "USA"), "signals of other countries"), into, "eom", "jkp")


def _add(rows: Rows, into: Download, dated: str, prefix: str) -> None:
    """One that is named like a default characteristic gets the vendor's `prefix`."""
    if into.ids:
        rows = into.keep(
            rows, rows.where("permno|id", into.knows), "signals of listings that the folder lacks"
        )
    rows, listing = into.listed(rows, "permno|id")
    if not len(rows):
        return
    values = {}
    for at in other_columns(rows.sheet, {}):
        heading = rows.sheet.headings[at]
        key, name = heading_key(heading), "_".join(heading.lower().split())
        if FUTURE.search(key):
            into.note(f"The column {heading} is a return, which may lie in the future, and is no signal.")
        elif (
            not DESCRIPTIONS.fullmatch(key)
            and (name in into.signals or not into.signals)
            and holds_numbers(rows.sheet, at)
        ):
            values[f"{prefix}_{name}" if name in CHARACTERISTICS else name] = rows.number(key)
    ends = (rows.day(dated).astype("M8[M]") + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
    into.add("characteristics", listing=listing, date=sessions_by(ends), **values)
