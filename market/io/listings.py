"""The securities table, and how the ids of the other tables find their listing in it."""

import re
from typing import NamedTuple

import numpy as np

from config.errors import BadInputError
from market.arrays import Ints
from market.io.columns import Columns, Repeats
from market.io.numbers import is_missing
from market.rulebook.endings import MAX_DELISTING_RETURN
from market.securities import KINDS, Securities

MAX_LISTINGS = 200_000


class ListingRow(NamedTuple):
    id: str
    symbol: str
    name: str
    kind: str
    company: str


def read_securities(table: Columns) -> Securities:
    if len(table) > MAX_LISTINGS:
        raise BadInputError(
            f"{table.sheet.path} has {len(table):,} rows, and the limit is {MAX_LISTINGS:,}. Keep one a listing."
        )
    rows = [_listing(*cells) for cells in zip(*map(table.texts, ListingRow._fields), strict=True)]
    table.refuse(np.array([not row.id for row in rows]), "id", "but every listing needs one. Fill it in.")
    table.refuse(np.array([row.kind not in KINDS for row in rows]), "kind", f"not one of {', '.join(KINDS)}.")
    sic, delisting_return = table.numbers("sic"), table.numbers("delisting_return", rate=True)
    odd = (sic < 0) | (sic > 9999) | ((sic > 0) & (sic < 100))
    table.refuse(odd, "sic", "which is not a four-digit SIC code. Correct it, or leave it empty.")
    odd = (delisting_return < -1) | (delisting_return > MAX_DELISTING_RETURN)
    table.refuse(odd, "delisting_return", "which looks like percent or a code. Write -0.3 for a loss of 30%.")
    disputed_return = table.numbers("disputed_return", rate=True)
    odd = (disputed_return < -1) | np.isinf(disputed_return)
    table.refuse(odd, "disputed_return", "which is not a return. Write -0.3 for a loss of 30%.")

    first = _first_rows(table, rows)
    repeats = Repeats.find(table, first, "id")
    kept = sorted(set(first.tolist()), key=lambda at: rows[at].id)
    listings = [rows[at] for at in kept]
    companies = [f"company {row.company}" if row.company else row.id for row in listings]
    sic = repeats.agreed("sic", sic)[kept]
    return Securities(
        ids=tuple(row.id for row in listings),
        symbols=tuple(row.symbol or row.id for row in listings),
        names=tuple(row.name for row in listings),
        common=np.array([row.kind == "common" for row in listings]),
        company=np.unique(companies, return_inverse=True)[1],
        industry=np.where(sic > 0, sic // 100, -1).astype(np.intp),
        delisting_return=repeats.agreed("delisting_return", delisting_return)[kept],
        disputed_return=repeats.agreed("disputed_return", disputed_return)[kept],
    )


def listing_columns(table: Columns, securities: Securities) -> Ints:
    """Each row's column in the price matrices, or -1 where its id is not in securities."""
    column = {unpadded(id_): column for id_, column in securities.column.items()}
    ids, codes = table.labels("id")
    if "" in ids:
        table.refuse(np.array([not id_ for id_ in ids])[codes], "id", "but every row needs one. Fill it in.")
    return np.array([column.get(unpadded(id_), -1) for id_ in ids], codes.dtype)[codes]


def _listing(id_: str, symbol: str, name: str, kind: str, company: str) -> ListingRow:
    """NA is a ticker, so only a name or a company can be missing in that spelling."""
    name, company = ("" if is_missing(text) else text for text in (name, company))
    name = " ".join(re.sub(r"[\x00-\x1f]", " ", name).split())
    return ListingRow(id_, symbol, name, kind.lower(), unpadded(company))


def _first_rows(table: Columns, rows: list[ListingRow]) -> Ints:
    """For each row, the first one with its id."""
    seen: dict[str, int] = {}
    first = [seen.setdefault(unpadded(row.id), at) for at, row in enumerate(rows)]
    for at, earlier in enumerate(first):
        if rows[at] != rows[earlier]:
            problem = (
                f"which row {table.sheet.rows[earlier]} describes differently. Keep one row for each id."
            )
            raise table.error(at, "id", problem)
    return np.array(first)


def unpadded(label: str) -> str:
    """A spreadsheet, or a column of numbers, turns 007 into 7."""
    return label.lstrip("0") or "0" if label.isdigit() else label
