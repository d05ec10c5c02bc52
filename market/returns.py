"""From a folder's closes and filed actions to holders' returns, by the rulebook."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from market.arrays import Bools, Days, Floats, Ints, as_days
from market.prices import SILENT_DAYS, Actions, Delistings, Prices, Remark, ResolvedActions, WriteDowns
from market.rulebook import CorporateAction, History, rule
from market.rulebook.day import NEGLIGIBLE_YIELD
from market.rulebook.endings import FAILURE_RETURN, HIGH_LOOKBACK_DAYS, is_presumed_failed
from market.rulebook.history import FAR_FROM
from market.rulebook.rulings import COUNT_JUMP, SPLIT_LIKE_FROM
from market.securities import Securities
from market.store import Keep, cells_of, columns_of, in_memory, paged

MAX_GAIN = 4.0
MAX_LOSS = 0.95
BLOCK = 400


class _Survey(NamedTuple):
    returns: Floats
    """Of the raw close alone."""
    last_row: Ints
    last_close: Floats
    """By listing, of its last trade. The row is -1 for one that never traded."""
    jumped: Bools
    """By listing: its price or its share count once moved as in a split."""
    suspensions: list[tuple[int, int, int]]
    """The column, the row of the trade before and the row of the trade after each gap of `SILENT_DAYS` or more."""


def build_prices(
    days: Days,
    close: Floats,
    volume: Floats,
    shares: Floats,
    filed: Actions,
    securities: Securities,
    confirmed: Collection[tuple[int, int]] = (),
    unvalued: Mapping[tuple[int, int], float] | None = None,
    keep: Keep = in_memory,
) -> Prices:
    """`filed` are the source's records. In the `confirmed` rows and columns they stand as they are.

    `unvalued` has, by row and column, the part of a filed dividend that is a distribution of unknown value.
    """
    survey = _survey(close, volume, shares)
    returns = survey.returns
    contested, plain = _triage(survey, close, filed, confirmed)
    ruled = [np.column_stack([filed.row, filed.column, filed.split, filed.dividend])[plain]]
    remarks: list[Remark] = []
    unvalued_by_cell = dict(unvalued or {})
    records = _records(days, filed, ~plain, confirmed)
    for column, *series in _by_listing(np.flatnonzero(contested), close, volume, shares):
        history = History.traded(days, *series)
        rulings = rule(history, records[column])
        rows = days.searchsorted(as_days(each.day for each in rulings)).tolist()
        found = list(zip(rows, rulings, strict=True))
        ruled.append(np.array([(row, column, r.split, r.payout) for row, r in found]).reshape(-1, 4))
        remarks += [Remark(row, column, r.finding, r.detail) for row, r in found if r.finding]
        unvalued_by_cell |= {(row, column): r.unvalued_payout for row, r in found if r.unvalued_payout}
    actions = _actions(np.vstack(ruled), unvalued_by_cell)
    cells = actions.row, actions.column
    returns[cells] = (1 + returns[cells]) * (
        1 + actions.dividend / cells_of(close, *cells)
    ) * actions.split - 1
    suspect = (returns > MAX_GAIN) | (returns < -MAX_LOSS)
    delistings = _end_listings(survey, securities)
    write_downs = _write_down_failures(survey, close, delistings)
    returns, suspect = keep(returns), keep(suspect)
    for matrix in (days, close, volume, shares, returns, suspect):
        matrix.flags.writeable = False
    return Prices(
        days,
        close,
        volume,
        shares,
        returns,
        suspect,
        actions,
        delistings,
        write_downs,
        tuple(sorted(remarks)),
    )


def _by_listing(columns: Ints, *matrices: Floats) -> Iterator[tuple[Any, ...]]:
    """Each of `columns`, with its series in each matrix. They are gathered in blocks, which is quick and light."""
    for block in np.array_split(columns, len(columns) // BLOCK + 1):
        series = [columns_of(matrix, block).T for matrix in matrices]
        yield from zip(block.tolist(), *series, strict=True)


def _triage(
    survey: _Survey, close: Floats, filed: Actions, confirmed: Collection[tuple[int, int]]
) -> tuple[Bools, Bools]:
    """The listings to put to the rulebook, and the filed actions that it would let stand without a look.

    Nineteen actions in twenty are small dividends on quiet days. To ask about each would treble a load's time.
    """
    raw, eve = survey.returns[filed.row, filed.column], survey.returns[filed.row - 1, filed.column]
    is_small = (filed.split == 1) & (
        filed.dividend < NEGLIGIBLE_YIELD * cells_of(close, filed.row, filed.column)
    )
    is_small &= np.isfinite(raw)
    contested = survey.jumped.copy()
    contested[filed.column[~is_small]] = True
    # Another record can come to a day only if its price moved far, or if the day before had no trade.
    is_quiet = (np.abs(np.log1p(raw)) <= FAR_FROM) & np.isfinite(eve)
    is_quiet &= ~np.isin(
        filed.row * close.shape[1] + filed.column, [r * close.shape[1] + c for r, c in confirmed]
    )
    return contested, is_small & (is_quiet | ~contested[filed.column])


def _survey(close: Floats, volume: Floats, shares: Floats) -> _Survey:
    """One pass down the days, so that nothing the size of a matrix is made but the returns."""
    returns, listings = np.empty_like(close), close.shape[1]
    last_close, last_count = np.full((2, listings), np.nan)
    last_row, least, most = np.full(listings, -1), np.ones(listings), np.ones(listings)
    suspensions = []
    for row, (today, count) in paged(enumerate(zip(close, shares, strict=True))):
        traded = np.isfinite(today) & (volume[row] != 0)
        returns[row] = np.where(traded, today / last_close, np.nan)
        np.copyto(last_close, today, where=traded)
        resumed = np.flatnonzero(traded & (last_row >= 0) & (last_row < row - SILENT_DAYS))
        suspensions += [(column, last_row.item(column), row) for column in resumed.tolist()]
        last_row[traded] = row
        counted = traded & (count > 0)
        ratio = np.where(counted, count / last_count, 1.0)
        np.fmin(least, ratio, out=least)
        np.fmax(most, ratio, out=most)
        np.copyto(last_count, count, where=counted)
    largest_move = np.fmax(np.fmax.reduce(returns, initial=1), 1 / np.fmin.reduce(returns, initial=1))
    jumped = (np.log(largest_move) > SPLIT_LIKE_FROM) | (np.log(np.fmax(most, 1 / least)) > COUNT_JUMP)
    returns -= 1
    return _Survey(returns, last_row, last_close, jumped, suspensions)


def _records(
    days: Days, filed: Actions, wanted: Bools, confirmed: Collection[tuple[int, int]]
) -> dict[int, list[CorporateAction]]:
    """By column."""
    terms = dict.fromkeys(confirmed, (1.0, 0.0))
    parts = (part[wanted].tolist() for part in (filed.row, filed.column, filed.split, filed.dividend))
    terms |= {(row, column): (split, dividend) for row, column, split, dividend in zip(*parts, strict=True)}
    dates, stated = days.tolist(), set(confirmed)
    records: dict[int, list[CorporateAction]] = defaultdict(list)
    for (row, column), (split, dividend) in terms.items():
        records[column] += _day_records(dates[row], split, dividend, (row, column) in stated)
    return records


def _day_records(day: date, split: float, dividend: float, confirmed: bool) -> Iterator[CorporateAction]:
    if split != 1 or confirmed:
        yield CorporateAction(day, "split", split, confirmed=confirmed)
    if dividend:
        yield CorporateAction(day, "dividend", dividend, confirmed=confirmed)


def _actions(table: Floats, unvalued_by_cell: Mapping[tuple[int, int], float]) -> ResolvedActions:
    """From rows of row, column, split and payout."""
    table = table[(table[:, 2] != 1) | (table[:, 3] != 0)]
    row, column, split, payout = table[np.lexsort((table[:, 1], table[:, 0]))].T
    rows, columns = row.astype(np.intp), column.astype(np.intp)
    unvalued = np.zeros(len(rows))
    for (cell_row, cell_column), amount in unvalued_by_cell.items():
        unvalued[(rows == cell_row) & (columns == cell_column)] = amount
    return ResolvedActions(rows, columns, split.copy(), payout.copy(), np.minimum(unvalued, payout))


def _end_listings(survey: _Survey, securities: Securities) -> Delistings:
    """Write each delisting return on the day after the listing's very last trade, and so at no suspension."""
    final, disputed = securities.delisting_return, securities.disputed_return
    final = np.where(np.isnan(final) & np.isfinite(disputed), 0.0, final)
    row = survey.last_row + 1
    columns = np.flatnonzero(np.isfinite(final) & (row > 0) & (row < len(survey.returns)))
    columns = columns[np.argsort(row[columns], kind="stable")]
    survey.returns[row[columns], columns] = final[columns]
    last_close = survey.last_close[columns]
    return Delistings(
        row[columns], columns, last_close * (1 + final[columns]), last_close * (1 + disputed[columns])
    )


def _write_down_failures(survey: _Survey, close: Floats, delistings: Delistings) -> WriteDowns:
    """Judge each gap by the days before it alone, since no one knows then whether the stock will trade again."""
    row_count = len(close)
    has_stopped = (survey.last_row >= 0) & (survey.last_row + SILENT_DAYS < row_count)
    has_stopped[delistings.column] = False
    endings = [
        (column, survey.last_row.item(column), row_count) for column in np.flatnonzero(has_stopped).tolist()
    ]
    entries = []
    for column, last_row, next_row in paged([*survey.suspensions, *endings]):
        returns = survey.returns[max(0, last_row - HIGH_LOOKBACK_DAYS) : last_row + 1, column]
        if is_presumed_failed(close.item(last_row, column), returns):
            entries.append((last_row + SILENT_DAYS, column, 1 + FAILURE_RETURN))
            if next_row < row_count:
                entries.append((next_row, column, 1 / (1 + FAILURE_RETURN)))
    row, columns, factor = np.array(sorted(entries)).reshape(-1, 3).T
    return WriteDowns(row.astype(np.intp), columns.astype(np.intp), factor.copy())
