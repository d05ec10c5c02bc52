"""Shadow books: a model's targets taken every month, ungated and before costs, on unit legs."""

from collections.abc import Callable

import numpy as np

from config.months import Month
from market.arrays import Bools, Floats, compound
from market.prices import LONGEST_SUSPENSION, SILENT_DAYS
from market.view import Market
from signals.characteristics import rank
from state.records import ShadowBook, ShadowMonth
from strategy.performance import rank_correlation
from strategy.ranking import Ranking
from strategy.targets import Targets, turnover, unit_legs

Weights = dict[str, float]


def advance(
    view: Market,
    month: Month,
    construct: Callable[[Ranking | None, Weights], Targets],
    ranking: Ranking | None,
    last_book: ShadowBook | None,
    last_ranking: Ranking | None,
) -> tuple[ShadowBook, ShadowMonth]:
    """Settle last month's book and take this month's targets, from a view that ends just before `month`."""
    rows = view.rows(month - 1)
    earned, held, suspended = _settle(view, rows, last_book) if last_book else (None, {}, {})
    targets = construct(ranking, held).weights
    spread = ranking.spread(targets) if ranking else None
    correlation = _rank_correlation(view, rows, last_ranking) if last_ranking else None
    unconfirmed = _sum_unvalued_payouts(view, rows, last_book) if last_book else 0.0
    summary = ShadowMonth(bool(targets), turnover(targets, held), spread, earned, correlation, unconfirmed)
    return ShadowBook(held, targets, suspended), summary


def _settle(view: Market, rows: slice, book: ShadowBook) -> tuple[float, Weights, Weights]:
    """The month's return, and what is then held and suspended.

    The old book earns the first trading day, and the new one the rest.
    """
    earned, suspended = _resume(view, rows, book.suspended)
    held = book.held
    if book.targets:
        first_day, rows = slice(rows.start, rows.start + 1), slice(rows.start + 1, rows.stop)
        opening, _, unsold = _hold(view, first_day, held, silent_days=1)
        late, stuck = _resume(view, rows, {id_: w for id_, w in unsold.items() if id_ not in book.targets})
        earned, suspended, held = earned + opening + late, suspended | stuck, book.targets
    rest, drifted, stopped = _hold(view, rows, held, SILENT_DAYS)
    return earned + rest, unit_legs(drifted), suspended | stopped


def _hold(view: Market, rows: slice, book: Weights, silent_days: int) -> tuple[float, Weights, Weights]:
    """The book's return over `rows`; and the drifted weights that still trade, and that have gone silent."""
    ids, columns = view.securities.find(book)
    weights = np.array([book[id_] for id_ in ids])
    returns = compound(view.prices.get_holding_returns(rows, columns, weights))
    listed = ~np.isin(columns, view.prices.delistings.rows(0, rows.stop).column)
    silent = view.prices.stopped(rows.stop - 1, columns, silent_days)
    drifted = weights * (1 + returns)
    return (
        float(weights @ returns),
        _those(ids, drifted, listed & ~silent),
        _those(ids, drifted, listed & silent),
    )


def _resume(view: Market, rows: slice, suspended: Weights) -> tuple[float, Weights]:
    """What suspended names earn in `rows` up to their next trade or delisting, and those that stay suspended."""
    earned, left = 0.0, {}
    for id_, column in zip(*view.securities.find(suspended), strict=True):
        priced = np.flatnonzero(np.isfinite(view.prices.returns[rows, column]))
        last_silent = rows.start + int(priced[0]) - 1 if len(priced) else rows.stop - 1
        if view.prices.stopped(last_silent, np.array([column]), LONGEST_SUSPENSION).item():
            continue
        weight, span = suspended[id_], slice(rows.start, min(last_silent + 2, rows.stop))
        gain = (
            weight
            * compound(view.prices.get_holding_returns(span, np.array([column]), np.array([weight]))).item()
        )
        earned += gain
        if not len(priced):
            left[id_] = weight + gain
    return earned, left


def _sum_unvalued_payouts(view: Market, rows: slice, book: ShadowBook) -> float:
    """Return what the book received in `rows`, less what it paid, as distributions of unknown value."""
    prices, total = view.prices, 0.0
    actions = prices.actions.rows(rows.start, rows.stop)
    for index in np.flatnonzero(actions.unvalued):
        row, column = actions.row[index], actions.column[index]
        is_new_book = bool(book.targets) and row > rows.start
        weight = (book.targets if is_new_book else book.held).get(view.securities.ids[column], 0.0)
        growth = 1 + compound(prices.returns[rows.start + is_new_book : row + 1, column])
        total += (
            weight * growth * actions.unvalued[index] / (prices.close[row, column] + actions.dividend[index])
        )
    return float(total)


def _those(ids: list[str], weights: Floats, kept: Bools) -> Weights:
    return {ids[index]: weights.item(index) for index in np.flatnonzero(kept).tolist()}


def _rank_correlation(view: Market, rows: slice, ranking: Ranking) -> float | None:
    _, columns = view.securities.find(ranking.ids)
    scores: Floats = ranking.scores[[id_ in view.securities.column for id_ in ranking.ids]]
    forecast, earned = rank(scores), rank(compound(view.prices.get_holding_returns(rows, columns)))
    return rank_correlation(forecast, earned)
