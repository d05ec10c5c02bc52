"""Halts, trips, reviews, acceptances and flattening."""

import sqlite3
from contextlib import closing
from datetime import date

import pytest

from config.errors import BadInputError, LedgerError, RefusedError, ServiceError
from config.months import Month
from decile.operations.verify import verify
from state import events as ev
from state.flags import HaltFlags
from state.kill_switch import KillSwitch
from tests.decile.live.helpers import a_long, a_short, at_order, new_york_time, oct_, sink
from tests.simulation.template import FIFTH, FIRST, MONTH


def tamper(paper, statement="UPDATE events SET body = '{' WHERE seq = 1"):
    with closing(sqlite3.connect(paper.home.ledger_file)) as database:
        database.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {statement}")


def leave_orders_open(paper):
    paper.exchange.faults.next("no_fill", 3)
    at_order(paper, 3, lambda: setattr(paper, "stopping", True))
    paper.tick(FIRST)
    assert len(paper.exchange.working) == 3
    paper.restart()


def open_orders(paper):
    paper.clock.sleep(2)
    return paper.exchange.working


# Halting


def test_a_halt_in_mid_batch_stops_the_next_order_and_cancels_the_one_in_flight(paper):
    paper.exchange.faults.always("no_fill")

    def halt_as_the_third_leaves(call):
        if call.endpoint == "submit" and paper.exchange.calls["submit"] == 2:
            paper.halt()

    paper.exchange.before_request.append(halt_as_the_third_leaves)
    paper.tick(FIRST)
    assert [order.status for order in paper.exchange.orders] == ["canceled"] * 3
    assert paper.inbox.about("Trading is halted (manual)")
    paper.restart()
    paper.tick(oct_(2))
    assert len(paper.exchange.orders) == 3


def test_a_halt_cancels_only_our_orders(paper):
    leave_orders_open(paper)
    theirs = paper.exchange.foreign_order("ZZAAB", 1, fills=False)
    paper.halt()
    assert open_orders(paper) == [theirs]


def test_a_halt_holds_with_the_broker_down_and_the_daemon_cancels_later(paper):
    leave_orders_open(paper)
    paper.exchange.faults.always("500")
    assert "could not be cancelled" in paper.halt()[-1]
    assert paper.home.journal().state.halts
    with pytest.raises(ServiceError, match="Still halted"):
        paper.resume()
    paper.exchange.faults.clear()
    paper.tick()
    assert not open_orders(paper)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda paper: paper.home.settings_file.write_text("[broker"),
        lambda paper: (paper.path / ".env").write_bytes(b"\xff\xfe"),
        tamper,
        lambda paper: paper.home.ledger_file.write_bytes(b"garbage" * 999),
        lambda paper: paper.home.ledger_file.unlink(),
    ],
)
def test_a_halt_works_whatever_is_broken(paper, spoil):
    leave_orders_open(paper)
    spoil(paper)
    paper.halt()
    assert paper.trips == ["manual"]
    assert not open_orders(paper)
    assert paper.review()["state"] == "halted"
    paper.daemon.tick()
    assert len(paper.exchange.orders) == 3


def test_deleting_the_flag_ends_no_halt(paper):
    paper.halt()
    paper.home.flags.clear([each.halt_id for each in paper.home.flags.read()])
    paper.tick(FIRST)
    assert not paper.exchange.orders


def test_marks_and_shadow_books_go_on_through_a_halt(paper):
    paper.halt()
    paper.tick(date(2024, 11, 1))
    assert paper.account.mark.day == oct_(31)
    assert Month.parse("2024-11") in paper.home.journal().state.refits[ev.shadow_stream(1)]
    assert [(str(each.month), each.reason) for each in paper.events(ev.Missed)] == [
        (MONTH, "Trading was halted.")
    ]
    assert not paper.exchange.orders


# Trips


def test_a_days_loss_trips(october):
    sink(october, 0.08, oct_(2))
    october.tick(oct_(2), 17)
    assert october.trips == ["daily_loss"]
    assert october.inbox.about("the limit is 5%")
    peak = october.account.peak
    october.resume()
    october.tick(oct_(3), 17)
    assert (october.trips, october.account.peak) == ([], peak)


def test_a_drawdown_trips_and_counts_afresh_after_a_resume(october):
    october.change_settings(halts__daily_loss=1.0)
    sink(october, 0.25, oct_(2))
    october.tick(oct_(2), 17)
    assert october.trips == ["drawdown"]
    assert october.review()["book"]["drawdown"] < -0.2
    assert "counts afresh" in october.resume()[0]
    assert october.account.peak == october.account.equity
    october.tick(oct_(3))
    october.tick(oct_(3), 17)
    assert not october.trips


def test_a_resume_that_was_cut_short_of_clearing_its_flag_has_ended_the_halt(october, monkeypatch):
    october.halt()
    monkeypatch.setattr(HaltFlags, "clear", lambda *_: None)
    october.resume()
    assert october.home.flags.raised()
    assert not october.snapshot().halts
    assert not KillSwitch(october.home.flags, october.home.journal()).halted()


def drift_long(paper):
    for symbol, held in paper.book.items():
        paper.exchange.move_price(symbol, 1.2 if held > 0 else 0.85, oct_(2))
    paper.tick(oct_(2), 17)


def test_a_drifted_book_is_trimmed_and_only_reduced(october):
    before = october.book
    drift_long(october)
    october.tick(oct_(3))
    october.tick(oct_(3), 17)
    assert (october.account.cycle.finished.purpose, october.trips) == ("trim", [])
    assert all(0 < october.book[symbol] / held <= 1 for symbol, held in before.items())
    assert october.account.mark.long == pytest.approx(october.account.mark.short, rel=0.01)


def test_a_failed_trim_trips_and_resuming_never_rebases_exposure(october):
    drift_long(october)
    october.exchange.faults.always("no_fill")
    for day in (3, 4):
        october.tick(oct_(day), 15, 48)
        october.tick(oct_(day), 17)
        assert october.trips == ["exposure"]
        assert "trimmed in the next window" in october.resume()[-1]


def test_many_rejections_trip_and_count_afresh_after_a_resume(paper):
    paper.exchange.faults.always("reject")
    paper.tick(FIRST)
    assert paper.trips == ["rejections"]
    paper.exchange.faults.clear()
    assert "without a second gate" in paper.resume()[-1]
    paper.tick()
    assert paper.account.cycle.finished.outcome == "done"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET body = replace(body, '1', '2') WHERE kind = 'Marked'",
        "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
    ],
)
def test_a_ledger_that_is_altered_under_the_daemon_trips_before_the_next_order(paper, statement):
    paper.tick(FIRST, 14, 59)
    tamper(paper, statement)
    [failure] = paper.at(FIRST).daemon.tick()
    assert isinstance(failure, LedgerError)
    assert (paper.trips, paper.exchange.orders) == (["ledger"], [])
    assert len(paper.inbox.about("decile restore")) == 1
    with pytest.raises(LedgerError):
        paper.resume()


def test_damage_in_mid_batch_ends_the_tick_and_cancels(paper):
    paper.exchange.faults.always("no_fill")
    at_order(paper, 2, lambda: tamper(paper, "DELETE FROM events WHERE seq > 20"))
    assert [type(failure) for failure in paper.at(FIRST).daemon.tick()] == [LedgerError]
    assert paper.trips == ["ledger"]
    assert not open_orders(paper)


# Differences, and accepting them


def test_a_foreign_order_trips_and_its_shares_are_set_aside_not_adopted(paper):
    symbol, book = a_long(paper), paper.book
    paper.exchange.foreign_order(symbol, 7)
    paper.tick(FIRST)
    assert sorted(paper.trips) == ["foreign_order", "quantity"]
    assert len(paper.exchange.orders) == 1
    with pytest.raises(RefusedError, match="decile accept"):
        paper.resume()
    assert paper.accept(symbol.lower())[-1] == "0 difference(s) from the broker remain."
    assert (paper.book, paper.review()["book"]["set_aside"]) == (book, {symbol: 7})
    assert {(each.by, each.reason) for each in paper.events(ev.Accepted)} == {("tester", "Looked into it.")}
    paper.resume()
    paper.tick()
    assert paper.exchange.positions == paper.book | {symbol: 7}
    assert symbol not in paper.book


def test_a_ticker_is_free_again_once_the_foreign_shares_have_gone(paper):
    paper.exchange.foreign_order("ZZAAB", 7)
    paper.at(FIRST, 10).accept("ZZAAB")
    paper.exchange.foreign_order("ZZAAB", -7)
    paper.accept("ZZAAB")
    paper.resume()
    assert not paper.account.custody.excluded_shares


def test_a_foreign_order_in_mid_batch_stops_the_rest(paper):
    paper.exchange.fill_seconds = 1
    at_order(paper, 1, lambda: paper.exchange.foreign_order("ZZAAB", 1, fills=False))
    paper.tick(FIRST)
    assert paper.trips == ["foreign_order"]
    assert not [order for order in paper.exchange.orders if "_add_" in order.client_id]


@pytest.mark.parametrize("left", [0, 0.5, -1])
def test_shares_that_the_broker_lost_leave_our_books_at_no_gain(october, left):
    symbol, equity = a_short(october), october.account.portfolio.equity()
    theirs = int(left * october.book[symbol])
    october.exchange.set_position(symbol, theirs)
    october.tick(oct_(2))
    assert october.trips == ["quantity"]
    october.accept(symbol)
    assert october.book.get(symbol, 0) == min(theirs, 0)
    assert october.account.portfolio.equity() == pytest.approx(equity)
    october.resume()
    october.tick(oct_(2), 17)
    assert verify(october.home.journal()).ok
    assert not october.trips


def test_a_changed_account_trips_and_can_be_accepted(paper):
    equity = paper.account.equity
    paper.exchange.reset()
    paper.tick()
    assert paper.trips == ["account"]
    assert "another one" in paper.flatten()[-1]
    assert not paper.exchange.orders
    paper.accept("account")
    assert (paper.book, paper.account.portfolio.equity()) == ({}, pytest.approx(equity))
    paper.resume()
    paper.tick(FIRST)
    assert paper.book == paper.exchange.positions != {}


def test_accepting_what_is_no_difference_changes_nothing(october):
    with pytest.raises(BadInputError, match="Open now: nothing"):
        october.accept(a_long(october))
    with pytest.raises(BadInputError, match="Give a reason"):
        october.resume(" ")
    assert october.resume() == ["Trading is not halted."]
    assert not october.events(ev.Accepted)


def test_cash_is_itemised_and_trips_nothing(october):
    october.exchange.book_cash("INT", 12.5)
    october.tick(oct_(2), 17)
    cash = october.account.custody.reconciled.cash
    assert (cash["broker only: INT"], october.trips) == (12.5, [])
    assert cash["broker only: FEE"] < 0 < cash["ours only: borrow_fee"]
    assert "unexplained" not in cash
    assert sum(cash.values()) == pytest.approx(
        october.exchange.cash - october.account.portfolio.cash, abs=0.05
    )


def test_a_review_shows_what_resuming_would_send_and_changes_nothing(paper):
    at_order(paper, 4, paper.halt)
    paper.tick(FIRST)
    head, review = paper.home.journal().head, paper.review()
    assert paper.home.journal().head == head
    assert review["broker_check"]["differences"] == review["orders"] == []
    assert {
        each["symbol"]: each["quantity"] for each in review["book"]["holdings"]
    } == paper.exchange.positions
    assert review["returns"]["months"][-1]["month"] == "2024-09"
    promised = paper.book | {each["symbol"]: each["target"] for each in review["resuming"]["trades"]}
    paper.resume()
    paper.tick(FIFTH)
    assert paper.exchange.positions == {symbol: held for symbol, held in promised.items() if held}


# Flattening


def test_flatten_halts_cancels_and_closes_everything_outside_the_window(paper):
    leave_orders_open(paper)
    assert paper.at(FIRST, 15, 55).flatten()[-1] == "Every position is closed."
    assert (paper.exchange.positions, paper.exchange.working, paper.trips) == ({}, [], ["manual"])
    paper.resume()
    paper.tick(oct_(2))
    assert not paper.exchange.positions, "the rebalance that it cut short stays cancelled"


def test_flatten_waits_for_the_market_to_open(october):
    sent = len(october.exchange.orders)
    assert "when the market is open" in october.flatten()[-1]
    october.tick(oct_(2), 9, 29)
    assert len(october.exchange.orders) == sent
    october.tick(oct_(2), 9, 31)
    assert not october.exchange.positions


def test_resuming_cancels_a_waiting_flatten(october):
    book = october.book
    october.flatten()
    assert "The flatten is cancelled, with 10 positions still open." in october.resume()
    october.tick(oct_(2))
    assert october.exchange.positions == book


def test_flatten_never_opens_the_other_side_of_a_difference(october):
    lost, grown = a_long(october), a_short(october)
    october.exchange.set_position(lost, 3)
    october.exchange.set_position(grown, october.book[grown] - 5)
    assert "decile accept" in october.at(oct_(2), 11).flatten()[-1]
    assert october.exchange.positions == {lost: 3, grown: -5}
    october.accept(lost)
    october.tick()
    assert (october.exchange.positions, october.book) == ({grown: -5}, {})


def test_one_order_that_wont_fill_does_not_hold_flatten_all_day(paper):
    paper.exchange.faults.next("no_fill")
    assert paper.at(FIRST, 10).flatten()[-1].startswith("1 position(s) remain")
    assert new_york_time(paper.clock.now()) < "10-01 10:10"
    paper.tick(oct_(2), 10)
    assert not paper.exchange.positions


def test_flatten_needs_no_data_api(paper):
    paper.exchange.faults.always("500", on=("latest", "bars", "actions"))
    paper.at(FIRST, 11).flatten()
    assert not paper.exchange.positions


def test_flatten_says_so_when_the_broker_is_down(paper):
    paper.exchange.faults.always("500")
    with pytest.raises(ServiceError, match="Halted, but not flat"):
        paper.flatten()
    assert paper.trips == ["manual"]
