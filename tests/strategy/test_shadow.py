from datetime import date

import numpy as np
import pytest
from msgspec.structs import replace

from config.months import Month
from config.spec import TargetSettings
from state.records import ShadowBook
from strategy.performance import performance
from strategy.shadow import advance
from strategy.targets import UNBARRED, Targets, build_targets
from tests.markets import make_market, row_of, weekdays

DAYS = weekdays("2024-04-01", "2024-06-28")
JUNE = Month.parse("2024-06")
FIRST, MIDDLE = row_of(DAYS, date(2024, 5, 1)), row_of(DAYS, date(2024, 5, 15))
OLD, NEW = {"000": 1.0, "001": -1.0}, {"002": 0.5, "003": 0.5, "004": -1.0}


def by_rule(**options):
    settings = TargetSettings(**options)
    return lambda ranking, held: build_targets(ranking, settings, held, UNBARRED) if ranking else Targets()


def settle(book, *moves, final=np.nan):
    close = np.full((len(DAYS), 5), 100.0)
    for row, column, factor in moves:
        close[row:, column] *= factor
    return advance(make_market(DAYS, close, final=final).before(JUNE), JUNE, by_rule(), None, book, None)


def test_the_old_book_earns_the_first_day_and_the_new_one_the_rest():
    moves = [(FIRST, 0, 1.02), (FIRST, 2, 1.5), (MIDDLE, 0, 1.5), (MIDDLE, 2, 1.2), (MIDDLE, 4, 1.03)]
    book, month = settle(ShadowBook(OLD, NEW), *moves)
    assert month.earned == pytest.approx(0.02 + 0.5 * 0.2 - 0.03)
    assert book.held == pytest.approx({"002": 0.6 / 1.1, "003": 0.5 / 1.1, "004": -1.0})


def test_with_no_view_the_book_is_left_as_it_is():
    book, month = settle(ShadowBook(OLD, {}), (MIDDLE, 1, 0.9))
    assert (month.earned, month.turnover, book.held) == (pytest.approx(0.1), 0, OLD)


def test_a_name_that_stops_trading_earns_up_to_its_last_price_and_leaves():
    book, month = settle(ShadowBook({}, NEW), (MIDDLE, 2, 0.8), (MIDDLE + 1, 2, np.nan))
    assert (month.earned, set(book.held)) == (pytest.approx(-0.1), {"003", "004"})


@pytest.mark.parametrize(("column", "factor", "earned"), [(2, 0.02, -0.49), (4, 4.5, -3.5), (4, 9, -8)])
def test_a_loss_is_booked_in_full(column, factor, earned):
    assert settle(ShadowBook({}, NEW), (MIDDLE, column, factor))[1].earned == pytest.approx(earned)


def test_a_delisting_return_reaches_the_book():
    book, month = settle(ShadowBook({}, NEW), (MIDDLE, 2, np.nan), final=-0.6)
    assert (month.earned, set(book.held), book.suspended) == (pytest.approx(-0.3), {"003", "004"}, {})


def test_a_suspended_name_takes_its_move_in_the_month_that_it_trades_again():
    close = np.full((len(DAYS), 5), 100.0)
    close[MIDDLE:, 2], close[-5:, 2] = np.nan, 20
    market, july = make_market(DAYS, close), JUNE + 1
    book, may = advance(market.before(JUNE), JUNE, by_rule(), None, ShadowBook({}, NEW), None)
    book, june = advance(market.before(july), july, by_rule(), None, replace(book, targets=OLD), None)
    assert (may.earned, june.earned, book.suspended) == (0, pytest.approx(-0.4), {})


def test_performance_by_hand():
    returns = [-0.1, 0.05, -0.02, 0.2]
    result = performance(returns)
    assert result.total_return == pytest.approx(0.9 * 1.05 * 0.98 * 1.2 - 1)
    assert result.max_drawdown == pytest.approx(-0.1), "a loss on the first day is a drawdown too"
    assert result.sharpe == pytest.approx(np.mean(returns) * 252 / result.volatility)
    assert result.volatility == pytest.approx(np.sqrt(252 * np.cov(returns)))
    assert performance([0.0, 0.0]).sharpe is None
