"""The prices table as matrices."""

import numpy as np

from config.errors import BadInputError
from market.arrays import Days, Floats, Ints
from market.io.columns import Columns, Repeats
from market.io.listings import listing_columns
from market.io.sheets import heading_key, release_memory
from market.io.tables import FACPR, WITNESSES
from market.price_checks import check_prices
from market.prices import Actions, Prices
from market.returns import build_prices
from market.securities import Securities
from market.store import Keep, in_memory
from market.vendor_returns import with_implied_actions

MAX_CELLS = 500_000_000
ROWS_AT_ONCE = 2**18
"""Indexing by all of them at once would copy the index."""
MAX_GAP_DAYS = 366
MIN_DAYS_TO_JUDGE = 20

NOT_POSITIVE = (
    "but a price is above zero. Leave a missing one empty. CRSP marks a bid-ask midpoint with a minus sign: "
    "take the absolute value."
)
NOT_A_SPLIT = "but a split is new shares per old: 2 for two-for-one, and 1, 0 or empty for none."


def read_prices(
    table: Columns, securities: Securities, keep: Keep = in_memory, *, synced: bool = False
) -> Prices:
    """The columns of a folder that was `synced` mean what they say, so no bad records can get it refused."""
    days, cell = _cells(table, securities)
    shape = len(days), len(securities.ids)
    repeats = Repeats.find(table, cell, "date and id")

    def matrix(stated: Floats) -> Floats:
        values = np.full(shape, np.nan)
        for part in (slice(start, start + ROWS_AT_ONCE) for start in range(0, len(cell), ROWS_AT_ONCE)):
            values.ravel()[cell[part]] = stated[part]
        return values

    acted, split, dividend = _actions(repeats, cell)
    row, column = np.divmod(cell[acted].astype(np.intp), shape[1])
    filed = actions = Actions(row, column, split, dividend)
    close, volume, shares = (keep(matrix(_amounts(repeats, name))) for name in ("close", "volume", "shares"))
    if witness := next((name for name in WITNESSES if name in table.position), None):
        actions = with_implied_actions(
            filed,
            close,
            matrix(table.numbers(witness, lenient=True)),
            is_adjusted_close=witness == "adjusted_close",
            has_dividends=bool(dividend.any()),
        )
    confirmed = []
    if "confirmed" in table.position:
        confirmed = [divmod(at, shape[1]) for at in cell[table.numbers("confirmed", rate=True) > 0].tolist()]
    unvalued = {}
    if "unvalued" in table.position:
        by_row = _stated(_amounts(repeats, "unvalued"), 0)
        unvalued = {divmod(cell.item(index), shape[1]): amount for index, amount in by_row.items()}
    prices = build_prices(days, close, volume, shares, actions, securities, confirmed, unvalued, keep)
    if not synced:
        check_prices(table, securities, prices, filed, acted)
    release_memory()
    return prices


def _cells(table: Columns, securities: Securities) -> tuple[Days, Ints]:
    """The trading days, and each row's place in a flattened matrix of days by listings."""
    dates, codes = table.dates("date")
    days, row = np.unique(dates, return_inverse=True)
    if len(days) * len(securities.ids) > MAX_CELLS:
        raise BadInputError(
            f"{table.sheet.path} has {len(days):,} days of {len(securities.ids):,} listings, and the limit is "
            f"{MAX_CELLS:,} days times listings. Keep fewer years or fewer listings."
        )
    _check_calendar(table, days)
    cell = listing_columns(table, securities)
    table.refuse(cell < 0, "id", "which is not in the securities table. Add it there, or remove its prices.")
    cell += (row * len(securities.ids)).astype(cell.dtype)[codes]
    return days, cell


def _amounts(repeats: Repeats, name: str) -> Floats:
    release_memory()
    values = repeats.table.numbers(name)
    release_memory()
    if name == "close":
        repeats.table.refuse(values <= 0, name, NOT_POSITIVE)
    if name == "split":
        values = _as_ratios(repeats.table, values)
    repeats.table.refuse(
        (values < 0) | (values == np.inf), name, "which can't be. Correct it, or leave it empty."
    )
    return repeats.agreed(name, values)


def _as_ratios(table: Columns, splits: Floats) -> Floats:
    """Yahoo writes 0 for no split. CRSP's FACPR is the ratio less 1, and -1 where a listing ends."""
    if "split" in table.position and heading_key(table.sheet.headings[table.position["split"]]) == FACPR:
        splits += 1
    table.refuse(splits < 0, "split", NOT_A_SPLIT)
    splits[splits == 0] = np.nan
    return splits


def _actions(repeats: Repeats, cell: Ints) -> tuple[Ints, Floats, Floats]:
    """The table's rows with a split or a dividend, by day and listing, and those two columns."""
    split, dividend = _stated(_amounts(repeats, "split"), 1), _stated(_amounts(repeats, "dividend"), 0)
    acted = np.array(sorted(split.keys() | dividend.keys()), np.intp)
    acted = acted[np.unique(cell[acted], return_index=True)[1]]
    rows = acted.tolist()
    return (
        acted,
        np.array([split.get(row, 1.0) for row in rows]),
        np.array([dividend.get(row, 0.0) for row in rows]),
    )


def _stated(values: Floats, nothing: float) -> dict[int, float]:
    """By row, the few values of a column that say more than `nothing`."""
    rows = np.flatnonzero((values < nothing) | (values > nothing))
    return dict(zip(rows.tolist(), values[rows].tolist(), strict=True))


def _check_calendar(table: Columns, days: Days) -> None:
    gaps = np.diff(days).astype(int)
    if gaps.max(initial=0) > MAX_GAP_DAYS:
        before, after = days[gaps.argmax() :][:2]
        stray = before if gaps.argmax() < len(gaps) / 2 else after
        problem = f"but there is no price between {before} and {after}. Correct the date, or fill the gap."
        table.refuse(table.days("date") == stray, "date", problem)
    if len(days) < MIN_DAYS_TO_JUDGE:
        return
    if np.median(gaps) >= 7:
        raise BadInputError(f"{table.sheet.path} has weekly or monthly prices. Decile needs daily ones.")
    if np.is_busday(days, "Sun").any() and not np.is_busday(days, "Fri").any():
        raise BadInputError(
            f"{table.sheet.path} has Sundays but no Fridays, as if a time zone had moved each date back a day. "
            "Save plain dates, with no time."
        )
