"""Orders and fills are dated by the broker's timestamps, and a mark includes no fill of a later day."""

import pytest

from config.months import Month
from decile.analytics import history, tables
from decile.analytics.trading import trading_months
from decile.operations.verify import verify
from state import events as ev
from tests.decile.live.helpers import close_of, id_of, oct_
from tests.simulation.template import EVE, FIRST
from tests.standins.exchange_tape import day_of, new_york


def suspend_before_first_order(paper, wake_time):
    """The host sleeps between the last `may_send` check and the request's arrival at the broker."""

    def suspend(call):
        if call.endpoint == "submit" and paper.clock.now() < wake_time:
            paper.clock.set(wake_time)

    paper.exchange.before_request.append(suspend)


def get_mark(paper, day):
    return [mark for mark in paper.events(ev.Marked) if mark.day == day][-1]


def get_paper_segment(paper):
    return history.out_of_sample(paper.home.journal(), 1)[-1]


def assert_mark_matches(paper, day, book, cash):
    """The mark of `day` values `book`, a mapping from ticker to shares, and `cash` less that day's fee."""
    values = [shares * close_of(paper, symbol, day) for symbol, shares in book.items()]
    mark = get_mark(paper, day)
    assert mark.equity == pytest.approx(cash - mark.borrow_fee + sum(values), abs=0.01)
    assert mark.long == pytest.approx(sum(value for value in values if value > 0))
    assert mark.short == pytest.approx(-sum(value for value in values if value < 0))


@pytest.mark.parametrize("wake_time", [new_york(oct_(2), 11), new_york(FIRST, 21)])
def test_an_order_in_flight_across_a_sleep_is_booked_on_the_day_of_its_fill(paper, wake_time):
    paper.tick(FIRST, 9)
    book, cash = paper.book, paper.account.portfolio.cash
    for symbol in book:
        paper.exchange.move_price(symbol, 1.04, oct_(2))
    suspend_before_first_order(paper, wake_time)
    paper.exchange.faults.always("500", on="cancel")
    paper.at(FIRST).daemon.tick()
    paper.tick(oct_(2), 17)

    [order] = paper.exchange.orders
    assert_mark_matches(paper, FIRST, book, cash)
    cash_before_fee = paper.account.portfolio.cash + get_mark(paper, oct_(2)).borrow_fee
    assert_mark_matches(paper, oct_(2), paper.exchange.positions, cash_before_fee)
    segment = get_paper_segment(paper)
    [order_row] = [row for row in tables.orders([segment]) if row["order"] == order.client_id]
    assert order_row["day"] == day_of(wake_time)
    [fill_row] = [row for row in tables.fills([segment]) if row["order"] == order.client_id]
    assert fill_row["day"] == oct_(2)
    assert fill_row["close_price"] == pytest.approx(close_of(paper, order.symbol, oct_(2)))
    assert verify(paper.home.journal()).ok


def test_a_flatten_before_the_previous_close_is_marked_leaves_that_mark_and_month_intact(paper):
    paper.tick(EVE, 10)
    book, cash = paper.book, paper.account.portfolio.cash
    paper.exchange.faults.always("500", on=("latest", "bars", "actions"))
    paper.at(FIRST, 11).flatten()
    assert paper.account.mark.day < EVE
    paper.exchange.faults.clear()
    paper.tick(FIRST, 17)

    assert_mark_matches(paper, EVE, book, cash)
    assert get_mark(paper, FIRST).equity == pytest.approx(paper.account.portfolio.cash)
    segment = get_paper_segment(paper)
    holdings = {mark.day: values for mark, values in history.holdings(segment.events)}
    assert len(holdings[EVE]) == len(book)
    assert holdings[FIRST] == {}
    months = trading_months(paper.home.journal(), segment)
    assert [change.cause for change in months[Month.of(FIRST)].changes] == ["flatten"] * len(book)
    assert verify(paper.home.journal()).ok


def test_shares_that_are_sold_on_the_ex_date_get_the_dividend(paper):
    paper.tick(FIRST, 9)
    book = paper.book
    for symbol in book:
        paper.exchange.tape.announce(
            "cash_dividends", oct_(2), 0, symbol=symbol, rate=0.05, ex_date="2024-10-02"
        )
    suspend_before_first_order(paper, new_york(oct_(2), 11))
    paper.at(FIRST).daemon.tick()
    paper.tick(oct_(2), 17)
    [order] = paper.exchange.orders
    booked = paper.account.entitlements.booked[id_of(paper, order.symbol)][oct_(2)]
    assert booked.payout == pytest.approx(0.05 * book[order.symbol])


@pytest.mark.parametrize("broker_applies_splits", [False, True])
def test_a_split_on_the_day_of_the_fill_applies_to_the_shares_held_before_it(paper, broker_applies_splits):
    def split_ordered_stock(call):
        if call.endpoint == "submit" and not paper.exchange.orders:
            paper.exchange.split(call.body["symbol"], 2, oct_(2))

    paper.tick(FIRST, 9)
    book, cash = paper.book, paper.account.portfolio.cash
    paper.exchange.apply_splits = broker_applies_splits
    paper.exchange.before_request.append(split_ordered_stock)
    suspend_before_first_order(paper, new_york(oct_(2), 11))
    paper.at(FIRST).daemon.tick()
    paper.tick(oct_(2), 12)
    [order] = paper.exchange.orders
    id_ = id_of(paper, order.symbol)
    assert paper.account.entitlements.booked[id_][oct_(2)].shares == book[order.symbol]
    assert paper.account.portfolio.prices[id_] == pytest.approx(
        close_of(paper, order.symbol, oct_(2)), rel=0.01
    )
    assert_mark_matches(paper, FIRST, book, cash)
    paper.tick(oct_(2))
    paper.tick(oct_(2), 17)
    assert paper.book == paper.exchange.positions
    assert not paper.trips
    assert verify(paper.home.journal()).ok


def test_a_partial_fill_of_an_order_submitted_after_the_close_is_dated_by_its_session(paper):
    paper.exchange.late_seconds = 10**7
    paper.exchange.faults.next("partial_fill")
    suspend_before_first_order(paper, new_york(FIRST, 21))
    paper.exchange.faults.always("500", on="cancel")
    paper.at(FIRST).daemon.tick()
    paper.at(oct_(3), 8).daemon.tick()
    [order] = paper.exchange.orders
    assert 0 < order.filled / order.quantity < 1
    fills = [fill for fill in get_paper_segment(paper).fills() if fill.client_id == order.client_id]
    assert [fill.day for fill in fills] == [oct_(2)]
