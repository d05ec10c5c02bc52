"""Checks that a prices table means what its headings say.

The rulebook settles a bad record on its own day. A fault that runs through a whole column is refused.
"""

import re
from math import log, sqrt

import numpy as np

from config.errors import BadInputError
from market.arrays import Bools, Ints
from market.io.columns import Columns
from market.io.sheets import heading_key
from market.prices import Actions, Prices
from market.rulebook.day import NEGLIGIBLE_YIELD
from market.rulebook.history import FAR_FROM
from market.rulebook.ratios import SMALLEST_SPLIT, common_split
from market.rulebook.rulings import COUNT_EXACT, COUNT_NEAR, SPLIT_LIKE_FROM, WAIT_DAYS
from market.securities import Securities
from market.store import cells_of, paged

ADJUSTED_HEADING = re.compile(r"(?<!un)(?<!not)adj")
MIN_TO_JUDGE = 5
MIN_COUNTED_SPLITS = 3
MIN_EXACT_SHARE = 0.1
"""Of the large changes in share counts. By chance, about one in fifty is a split's exact ratio."""
COUNT_LAG_DAYS = 130
MIN_NAMES_FOR_A_MARKET = 20
LEAST_NOISE = 0.005
MIN_T, MIN_SLOPE = 5, 0.7


def check_prices(table: Columns, securities: Securities, prices: Prices, filed: Actions, rows: Ints) -> None:
    """`filed` are the table's own splits and dividends, and `rows` their rows in it."""
    heading = table.sheet.headings[table.position["close"]]
    if ADJUSTED_HEADING.search(heading_key(heading)) and len(rows):
        raise BadInputError(
            f"{table.sheet.path} has splits or dividends, which {heading} would count twice. Map prices.close "
            "to the close as traded."
        )
    is_calm = _calm_days(prices)
    _check_records_fit(table, prices, filed, rows, is_calm)
    _check_dividends_leave_the_price(table, prices, is_calm)
    _check_closes_follow_counts(table, securities, prices)
    if not (filed.split != 1).any():
        _check_no_splits_are_missing(table, securities, prices)


def _calm_days(prices: Prices) -> Bools:
    """On a day when most stocks move far, the price is no witness to anything."""
    if prices.close.shape[1] < MIN_NAMES_FOR_A_MARKET:
        return np.ones(len(prices.days), bool)
    sizes = map(np.abs, paged(prices.returns))
    return np.array(
        [np.count_nonzero(size > FAR_FROM) <= np.count_nonzero(size <= FAR_FROM) for size in sizes]
    )


def _check_records_fit(table: Columns, prices: Prices, filed: Actions, rows: Ints, is_calm: Bools) -> None:
    denied = ("dropped record", "unvalued distribution")
    cells = {(each.row, each.column) for each in prices.remarks if each.finding in denied}
    filed_cells = zip(filed.row.tolist(), filed.column.tolist(), strict=True)
    unshown = np.array([cell in cells for cell in filed_cells], bool)
    splits = np.abs(np.log(filed.split)) >= log(SMALLEST_SPLIT)
    priced = np.isfinite(cells_of(prices.returns, filed.row, filed.column)) & is_calm[filed.row]
    large = filed.dividend >= NEGLIGIBLE_YIELD * cells_of(prices.close, filed.row, filed.column)

    def refuse_if_most(name: str, judged: Bools, advice: str) -> None:
        wrong = judged & unshown
        if wrong.sum() >= MIN_TO_JUDGE and wrong.sum() > judged.sum() / 2:
            problem = (
                f"but the close does not move to match, as with {wrong.sum():,} of {judged.sum():,} {advice}"
            )
            raise table.error(rows[wrong][0], name, problem)

    refuse_if_most(
        "split",
        splits & priced,
        "splits. Give closes as traded, not adjusted, and each split on its own day only, as new shares per old.",
    )
    refuse_if_most(
        "dividend",
        large & priced & ~splits,
        "large dividends. Give closes as traded, and each dividend in dollars a share, on its ex-date only.",
    )


def _check_dividends_leave_the_price(table: Columns, prices: Prices, is_calm: Bools) -> None:
    """Regress ex-dates' returns on their yields. The slope is 0 with raw closes, and 1 with adjusted ones."""
    paid = prices.actions
    yields = paid.dividend / cells_of(prices.close, paid.row, paid.column)
    kept = np.flatnonzero((paid.split == 1) & (yields < NEGLIGIBLE_YIELD) & is_calm[paid.row])
    if not len(kept):
        return
    yields, returns = yields[kept], cells_of(prices.returns, paid.row[kept], paid.column[kept])
    if prices.close.shape[1] >= MIN_NAMES_FOR_A_MARKET:
        days, which = np.unique(paid.row[kept], return_inverse=True)
        returns = (
            returns
            - np.array([np.nanmean(np.clip(prices.returns[day], -0.1, 0.1)) for day in paged(days)])[which]
        )
    returns = np.clip(returns, -0.1, 0.1)
    slope = yields @ returns / (yields @ yields)
    noise = max(float(np.std(returns - slope * yields)), LEAST_NOISE)
    if slope > MIN_SLOPE and slope * sqrt(yields @ yields) / noise > MIN_T:
        raise BadInputError(
            f"In {table.sheet.path}, the close does not fall on {len(kept):,} ex-dates, so their dividends would "
            "count twice. Give closes as traded, not adjusted, and each dividend on its ex-date."
        )


def _check_closes_follow_counts(table: Columns, securities: Securities, prices: Prices) -> None:
    """Split-adjusted closes beside as-traded share counts would shrink the past caps of later winners."""
    jumps, shown, unshown = 0, 0, []
    for row in paged(range(1, len(prices.days))):
        today, before = prices.shares[row], prices.shares[row - 1]
        for column in np.flatnonzero((today > 1.49 * before) | (before > 1.49 * today)).tolist():
            if not (today[column] and before[column]):
                continue
            jumps += 1
            if ratio := common_split(today[column] / before[column], COUNT_EXACT):
                closes = prices.close[max(0, row - COUNT_LAG_DAYS) : row + WAIT_DAYS + 1, column]
                moves = np.diff(np.log(closes[np.isfinite(closes)]))
                if (np.abs(moves + log(ratio)) < abs(log(ratio)) / 3).any():
                    shown += 1
                else:
                    unshown.append((row, column, ratio))
    if len(unshown) >= max(MIN_COUNTED_SPLITS, shown + 1, MIN_EXACT_SHARE * jumps):
        row, column, ratio = unshown[0]
        raise BadInputError(
            f"In {table.sheet.path}, the share count of {securities.symbols[column]} changes {ratio:.3g} for 1 on "
            f"{prices.days[row]} and its close does not, as {len(unshown):,} times in all. The closes look "
            "split-adjusted, which makes earlier market caps wrong. Give closes as traded."
        )


def _check_no_splits_are_missing(table: Columns, securities: Securities, prices: Prices) -> None:
    """A share count that follows its split weeks later proves that it was one, too late to book it."""
    missed = []
    for row, column, finding, _ in paged(prices.remarks, every=50):
        counts = prices.shares[row - 1 : row + COUNT_LAG_DAYS, column]
        counts = counts[counts > 0]
        if finding == "split-like move" and len(counts):
            move, steps = np.log1p(prices.returns[row, column]), np.diff(np.log(counts))
            if ((np.abs(steps) > SPLIT_LIKE_FROM) & (np.abs(steps + move) < 4 * COUNT_NEAR)).any():
                missed.append((row, column))
    if len(missed) >= MIN_TO_JUDGE:
        row, column = missed[0]
        raise BadInputError(
            f"{table.sheet.path} gives no splits, but {len(missed):,} jumps in the close are later matched by the "
            f"share count, as for {securities.symbols[column]} on {prices.days[row]}. Add a column split, with "
            "new shares per old."
        )
