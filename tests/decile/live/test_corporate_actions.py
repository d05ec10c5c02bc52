"""Each is checked against a twin account, to which nothing happens."""

import pytest

from config.errors import BadInputError
from decile.operations.verify import verify
from state import events as ev
from tests.decile.live.helpers import a_long, a_short, close_of, id_of, oct_
from tests.simulation.template import FIRST
from tests.standins.exchange_tape import split_row

DAY = oct_(2)
SPREAD = 250
"""More than a repair of ten times a holding pays, and far less than any mistake in booking."""


@pytest.fixture(scope="module")
def undisturbed(template, tmp_path_factory):
    """Equity by day."""
    paper = template.trading(tmp_path_factory.mktemp("twin") / "home")
    paper.tick(FIRST)
    paper.tick(oct_(11), 17)
    return {mark.day: mark.equity for mark in paper.events(ev.Marked)}


@pytest.fixture(autouse=True)
def _books_balance(october):
    yield
    assert verify(october.home.journal()).ok


@pytest.mark.parametrize("pick", [a_long, a_short])
@pytest.mark.parametrize("ratio", [2, 0.1])
def test_an_ignored_split_is_matched_and_repaired_on_its_day(october, undisturbed, pick, ratio):
    symbol = pick(october)
    held = october.book[symbol]
    october.exchange.split(symbol, ratio, DAY)
    october.run_through(DAY)
    assert october.book == october.exchange.positions
    assert october.book[symbol] == int(held * ratio)
    assert october.account.equity == pytest.approx(undisturbed[DAY], abs=SPREAD)
    assert (october.account.cycle.finished.purpose, october.trips) == ("repair", [])


def test_through_a_halt_an_ignored_split_keeps_its_true_exposure(october, undisturbed):
    symbol = a_short(october)
    held = october.book[symbol]
    october.halt()
    october.exchange.split(symbol, 4, DAY)
    october.run_through(oct_(4))
    assert october.account.equity == pytest.approx(undisturbed[oct_(4)])
    review = october.review()
    assert review["book"]["split_shares"] == {symbol: 3 * held}
    assert [(each["held"], each["target"]) for each in review["resuming"]["trades"]] == [(held, 4 * held)]
    october.at(oct_(7), 10).flatten()
    assert october.exchange.positions == october.book == {}


@pytest.mark.parametrize("ratio", [3, 1.5, 0.125])
def test_a_split_that_the_broker_applies_needs_no_order(october, undisturbed, ratio):
    sent, october.exchange.apply_splits = len(october.exchange.orders), True
    october.exchange.split(a_long(october), ratio, DAY)
    october.run_through(DAY)
    assert (october.book, len(october.exchange.orders)) == (october.exchange.positions, sent)
    assert october.account.equity == pytest.approx(undisturbed[DAY], abs=SPREAD)


def test_a_late_split_is_held_in_question_until_its_report(october, undisturbed):
    symbol = a_short(october)
    october.exchange.split(symbol, 2, DAY, late_days=2)
    october.run_through(DAY)
    assert october.inbox.about(f"The price of {symbol} is in question")
    assert october.account.equity == pytest.approx(undisturbed[DAY], rel=0.01)
    october.run_through(oct_(4))
    assert not october.account.price_exceptions
    assert october.account.equity == pytest.approx(undisturbed[oct_(4)], abs=SPREAD)


def test_a_reviewer_enters_a_split_and_its_report_does_not_double_it(october, undisturbed):
    symbol = a_short(october)
    october.exchange.split(symbol, 3, DAY, late_days=2)
    october.run_through(DAY)
    with pytest.raises(BadInputError, match="suggests about"):
        october.accept(symbol, split=1 / 3)
    october.accept(symbol, split=3)
    october.run_through(oct_(7))
    assert october.account.equity == pytest.approx(undisturbed[oct_(7)], abs=SPREAD)
    assert october.book == october.exchange.positions


def test_a_split_can_be_entered_after_the_name_was_flattened(october):
    symbol = a_long(october)
    held = october.book[symbol]
    october.exchange.split(symbol, 2, DAY, late_days=None)
    october.run_through(DAY)
    october.at(oct_(3), 11).flatten()
    october.tick(oct_(4), 17)
    before = october.account.equity
    october.accept(symbol, split=2)
    assert october.book == {}
    assert october.account.portfolio.equity() - before == pytest.approx(
        held * close_of(october, symbol, oct_(3)), rel=0.01
    )


def test_a_reviewer_confirms_that_a_jump_was_real(october, undisturbed):
    symbol = a_long(october)
    loss = october.book[symbol] * close_of(october, symbol, oct_(3)) / 2
    october.exchange.move_price(symbol, 0.5, DAY)
    october.run_through(DAY)
    october.accept(symbol)
    october.tick(oct_(3), 17)
    assert october.account.equity == pytest.approx(undisturbed[oct_(3)] - loss)
    assert not october.account.price_exceptions


@pytest.mark.parametrize("late_days", [0, 2])
def test_a_spin_off_is_a_distribution(october, undisturbed, late_days):
    symbol = a_short(october)
    held = october.book[symbol]
    drift = 0.2 * held * (close_of(october, symbol, DAY) - close_of(october, symbol, oct_(4)))
    october.exchange.spin_off(symbol, "CHILD", DAY, late_days=late_days)
    october.run_through(oct_(4))
    assert october.account.equity == pytest.approx(undisturbed[oct_(4)] + drift, abs=5)
    assert october.account.custody.reconciled.cash["ours only: distribution"] > 0


def test_a_spin_off_that_has_no_price_is_told(october):
    october.exchange.spin_off(a_short(october), "CHILD", DAY)
    october.exchange.delist("CHILD", DAY)
    october.run_through(oct_(3))
    assert len(october.inbox.about("0.5 CHILD has no price")) == 1


@pytest.mark.parametrize("pick", [a_long, a_short])
def test_a_dividend_is_earned_or_paid_once(october, undisturbed, pick):
    symbol = pick(october)
    row = {"symbol": symbol, "rate": 1.25, "special": False, "foreign": False, "ex_date": str(DAY)}
    october.exchange.tape.announce("cash_dividends", DAY, 0, **row)
    october.run_through(oct_(3))
    assert october.account.equity == pytest.approx(undisturbed[oct_(3)] + 1.25 * october.book[symbol])


@pytest.mark.parametrize("terms", [{"cash": 1.2}, {"acquirer": "ZZAAB", "shares": 0.5, "cash": 0.6}, {}])
def test_a_merger_is_a_closure_on_its_terms(october, undisturbed, terms):
    symbol = a_long(october)
    held, otherwise = october.book[symbol], close_of(october, symbol, DAY)
    per_dollar = {"cash": otherwise, "shares": otherwise / close_of(october, "ZZAAB", DAY)}
    terms = {key: value * per_dollar[key] if key in per_dollar else value for key, value in terms.items()}
    if terms:
        october.exchange.merge(symbol, DAY, **terms)
    else:
        october.exchange.tape.announce(
            "worthless_removals", october.exchange.delist(symbol, DAY), 0, symbol=symbol
        )
    october.run_through(DAY)
    paid = terms.get("cash", 0) + terms.get("shares", 0) * close_of(october, "ZZAAB", DAY)
    assert october.account.equity == pytest.approx(undisturbed[DAY] + held * (paid - otherwise))
    assert (october.account.custody.excluded_shares, october.account.custody.reconciled.differences) == (
        {symbol: held},
        [],
    )
    october.exchange.set_position(symbol, 0)
    october.tick(oct_(3), 17)
    assert (october.account.custody.excluded_shares, october.account.custody.reconciled.differences) == (
        {},
        [],
    )


def test_a_new_ticker_keeps_its_holding_and_its_prices(october, undisturbed):
    symbol = a_long(october)
    id_ = id_of(october, symbol)
    october.exchange.rename(symbol, "NEW", oct_(3))
    october.tick(oct_(7), 17)
    assert (october.account.symbol(id_), october.trips) == ("NEW", [])
    assert [mark.equity for mark in october.events(ev.Marked)[-4:]] == pytest.approx(
        [undisturbed[oct_(day)] for day in (2, 3, 4, 7)]
    )
    october.at(oct_(8), 10).flatten()
    assert not october.exchange.positions


def test_a_new_ticker_keeps_its_old_closes_when_the_first_try_at_marking_fails(october, undisturbed):
    october.exchange.rename(a_long(october), "NEW", oct_(3))
    october.exchange.faults.always("500", on="bars")
    assert october.at(oct_(3), 10).daemon.tick()
    october.exchange.faults.clear()
    october.tick()
    assert (october.account.equity, october.account.price_exceptions) == (pytest.approx(undisturbed[DAY]), {})


def test_a_holding_with_no_price_is_questioned_and_then_set_aside(october):
    symbol = a_long(october)
    held = october.book[symbol]
    october.exchange.delist(symbol, DAY)
    october.tick(oct_(8), 17)
    assert october.inbox.about(f"{symbol} has no price in 5 sessions")
    equity = october.account.portfolio.equity()
    with pytest.raises(BadInputError, match="no jump"):
        october.accept(symbol, split=2)
    october.accept(symbol)
    assert (october.account.custody.excluded_shares, october.trips) == ({symbol: held}, [])
    assert october.account.portfolio.equity() == pytest.approx(equity)


def test_a_dead_holding_is_closed_at_the_price_that_a_reviewer_gives(october):
    symbol, other = a_long(october), a_short(october)
    held, last = october.book[symbol], close_of(october, symbol, FIRST)
    october.exchange.delist(symbol, DAY)
    october.tick(oct_(8), 17)
    equity = october.account.portfolio.equity()
    with pytest.raises(BadInputError, match="still trades"):
        october.accept(other, price=1)
    october.accept(symbol, price=last / 2)
    assert october.account.portfolio.equity() == pytest.approx(equity - held * last / 2)
    october.exchange.tape.announce(
        "cash_mergers", DAY, 7, acquiree_symbol=symbol, rate=last, effective_date=str(DAY)
    )
    october.tick(oct_(9), 17)
    equity = october.account.portfolio.equity()
    october.accept(symbol, price=0)
    assert october.account.portfolio.equity() == pytest.approx(equity - held * last / 2), (
        "the reviewer's price had stood"
    )


def test_a_merger_that_is_only_pending_is_not_booked(october, undisturbed):
    symbol = a_long(october)
    rate = 1.3 * close_of(october, symbol, DAY)
    october.exchange.tape.announce(
        "cash_mergers", DAY, 0, acquiree_symbol=symbol, rate=rate, effective_date=str(DAY)
    )
    october.run_through(oct_(4))
    assert (october.account.equity, symbol in october.book) == (pytest.approx(undisturbed[oct_(4)]), True)


def test_longs_that_halve_are_booked_that_day_and_halt_trading(october, undisturbed):
    longs = [symbol for symbol, held in october.book.items() if held > 0][:2]
    loss = sum(october.book[symbol] * close_of(october, symbol, DAY) / 2 for symbol in longs)
    for symbol in longs:
        october.exchange.move_price(symbol, 0.5, DAY)
    october.run_through(DAY)
    assert (october.account.equity, october.trips) == (pytest.approx(undisturbed[DAY] - loss), ["daily_loss"])


def test_a_short_that_keeps_doubling_is_trimmed(october):
    october.change_settings(halts__daily_loss=1, halts__drawdown=1)
    symbol = a_short(october)
    held = october.book[symbol]
    for day in (2, 3, 4):
        october.exchange.move_price(symbol, 2, oct_(day))
    october.run_through(oct_(4))
    assert abs(october.book[symbol]) < abs(held) / 3
    assert october.book == october.exchange.positions


def test_a_real_gain_that_looks_like_a_split_is_booked_after_five_days(october, undisturbed):
    october.halt()
    symbol = a_short(october)
    gain = -october.book[symbol] * close_of(october, symbol, oct_(9)) / 2
    october.exchange.move_price(symbol, 0.5, DAY)
    october.run_through(oct_(8))
    assert october.account.equity < undisturbed[oct_(8)] + gain / 4
    october.run_through(oct_(9))
    assert (october.account.equity, october.account.price_exceptions) == (
        pytest.approx(undisturbed[oct_(9)] + gain),
        {},
    )


@pytest.mark.parametrize("hour", [9, 15])
@pytest.mark.parametrize("late_days", [0, None])
def test_the_brokers_quantity_shows_a_split(october, undisturbed, hour, late_days):
    october.exchange.apply_splits = True
    october.exchange.split(a_long(october), 4, DAY, late_days=late_days)
    if hour == 15 or late_days == 0:
        october.restart()
        october.tick(DAY, hour)
    october.tick(oct_(3), 17)
    assert (october.book, october.trips) == (october.exchange.positions, [])
    assert october.account.equity == pytest.approx(undisturbed[oct_(3)])


def test_a_false_split_sends_no_order_and_a_reviewer_cannot_double_its_undoing(october, undisturbed):
    symbol, sent = a_long(october), len(october.exchange.orders)
    october.exchange.tape.announce("forward_splits", DAY, 0, **split_row(symbol, 2, DAY)[1])
    october.run_through(DAY)
    assert october.inbox.about("a split of 2 for 1 is dropped")
    october.accept(symbol, split=0.5)
    october.run_through(oct_(4))
    assert (october.account.equity, len(october.exchange.orders)) == (
        pytest.approx(undisturbed[oct_(4)]),
        sent,
    )


def test_a_reviewer_undoes_a_split_that_was_booked_and_repaired(october, undisturbed):
    october.change_settings(halts__daily_loss=1)
    symbol = a_long(october)
    held, loss = october.book[symbol], october.book[symbol] * close_of(october, symbol, oct_(3)) / 5
    october.exchange.split(symbol, 1.25, DAY)
    october.run_through(DAY)
    october.accept(symbol, split=1, on=DAY)
    october.run_through(oct_(3))
    assert october.book[symbol] == october.exchange.positions[symbol] == held
    assert october.account.equity == pytest.approx(undisturbed[oct_(3)] - loss, abs=SPREAD)


def test_a_dividend_that_is_corrected_or_withdrawn_weeks_later_is_settled(october):
    symbol, tape = a_long(october), october.exchange.tape
    october.halt()
    id_, held = id_of(october, symbol), october.book[symbol]

    def paid():
        changes = (
            each for event in october.events(ev.Adjusted) if event.day == DAY for each in event.adjustments
        )
        return sum(each.cash for each in changes if each.id == id_) / held

    for day, rates in ((DAY, [0.2]), (oct_(25), [0.3]), (oct_(28), [])):
        tape.notices.clear()
        for rate in rates:
            tape.announce("cash_dividends", DAY, 0, symbol=symbol, rate=rate, special=False, ex_date=str(DAY))
        october.tick(day, 17)
        assert paid() == pytest.approx(sum(rates))
    october.accept(symbol, dividend=0.25, on=DAY)
    assert paid() == pytest.approx(0.25)


def test_overrides_reach_the_paper_books(october, undisturbed):
    symbol = a_short(october)
    (october.path / "overrides.toml").write_text(f"[{symbol}]\ndividends = {{ {DAY} = 3 }}\n")
    october.run_through(DAY)
    (october.path / "overrides.toml").write_text("[oops")
    assert "not valid TOML" in str(october.at(oct_(3), 17).daemon.tick()[0])
    assert october.account.equity == pytest.approx(undisturbed[oct_(3)] + 3 * october.book[symbol])


def test_a_flatten_without_the_data_api_raises_no_halt_for_a_new_ticker(october):
    october.exchange.rename(a_long(october), "NEW", DAY)
    october.exchange.faults.always("500", on="actions")
    october.at(DAY, 11).flatten()
    assert october.trips == ["manual"]
    october.exchange.faults.clear()
    october.tick(DAY, 12)
    assert october.trips == ["manual"]
    assert not october.exchange.positions
