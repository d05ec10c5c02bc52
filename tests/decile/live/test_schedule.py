"""When orders go out, and what becomes of a month whose window was missed."""

from datetime import date, timedelta

import pytest

from config.errors import BadInputError, RefusedError
from decile.snapshot.daemon_status import read_daemon_status
from state import events as ev
from tests.decile.live.helpers import at_order, new_york_time, oct_
from tests.homes import cut_market
from tests.paper import HANDOVER
from tests.simulation.template import FIFTH, FIRST, MONTH


def decisions(paper, month=MONTH):
    return [each for each in paper.events(ev.Decided) if str(each.month) == month]


@pytest.mark.parametrize(("hour", "minute", "trades"), [(14, 58, False), (15, 0, True), (15, 50, False)])
def test_the_window_runs_from_60_to_10_minutes_before_the_close(paper, hour, minute, trades):
    paper.tick(FIRST, hour, minute)
    assert bool(paper.exchange.orders) == trades


def test_a_half_day_moves_the_window(template, tmp_path):
    paper = template.trading(tmp_path / "home", half_days=[FIRST])
    paper.tick(FIRST, 11, 58)
    assert not paper.exchange.orders
    paper.tick(FIRST, 12, 1)
    assert paper.account.cycle.finished.plan == MONTH


def test_a_holiday_moves_the_first_day_and_the_fifth(template, tmp_path):
    paper = template.trading(tmp_path / "home", holidays=[FIRST])
    paper.tick(FIRST)
    assert not paper.exchange.orders
    assert new_york_time(read_daemon_status(paper.home).next_window) == "10-02 15:00"
    paper.tick(oct_(8))
    assert (paper.account.cycle.finished.day, paper.account.cycle.finished.outcome) == (oct_(8), "done")


def test_the_window_keeps_to_new_york_when_the_clocks_change(october):
    october.tick(date(2024, 11, 4), 14, 30)  # 19:30 UTC, which was inside the window on Friday.
    assert october.account.cycle.finished.plan == MONTH
    october.tick(date(2024, 11, 4), 15, 30)
    assert october.account.cycle.finished.plan == "2024-11"


@pytest.mark.parametrize("hours", [-30, 1, 24 * 40])
def test_a_wrong_host_clock_changes_nothing(paper, hours):
    paper.host_clock.error = timedelta(hours=hours)
    paper.tick(FIRST, 14, 10)
    assert not paper.exchange.orders
    assert f"{MONTH} is rebalanced" in paper.review()["resuming"]["summary"]
    paper.tick(FIRST)
    assert (paper.account.cycle.finished.day, paper.account.cycle.finished.outcome) == (FIRST, "done")


def test_a_missed_window_is_taken_up_on_the_fifth_day_with_every_close_marked(paper):
    paper.tick(FIFTH)
    assert paper.account.cycle.finished.outcome == "done"
    assert [mark.day.day for mark in paper.events(ev.Marked)[-5:]] == [30, 1, 2, 3, 4]


def test_after_the_fifth_day_the_month_is_missed_and_told_once(paper):
    paper.tick(oct_(8))
    paper.tick(oct_(9))
    assert not paper.exchange.orders
    assert [str(each.month) for each in paper.events(ev.Missed)] == [MONTH]
    assert len(paper.inbox.about("rebalance was missed")) == 1


def test_an_unfinished_rebalance_goes_on_without_a_second_gate(paper):
    at_order(paper, 5, lambda: setattr(paper, "stopping", True))
    paper.tick(FIRST)
    assert len(paper.exchange.orders) == 5
    targets = paper.account.plan.targets
    paper.restart()
    paper.tick(oct_(3))
    assert paper.account.portfolio.positions == {id_: shares for id_, shares in targets.items() if shares}
    assert len(decisions(paper)) == 1


def test_an_unfinished_rebalance_is_dropped_after_the_fifth_day(paper):
    at_order(paper, 2, lambda: setattr(paper, "stopping", True))
    paper.tick(FIRST)
    paper.restart()
    paper.tick(oct_(8), 10)
    assert (paper.account.plan, paper.account.cycle.finished.outcome) == (None, "incomplete")
    assert paper.inbox.about("ended incomplete")


def test_stale_data_alerts_and_waits_and_fresh_data_trades(october, template, tmp_path):
    october.change_settings(market__folder=str(cut_market(template.market, tmp_path / "old", oct_(30))))
    sent = len(october.exchange.orders)
    october.tick(date(2024, 11, 1))
    assert october.inbox.about("needs the close of 2024-10-31")
    assert not decisions(october, "2024-11")
    assert len(october.exchange.orders) == sent
    october.change_settings(market__folder=str(template.market))
    october.tick(date(2024, 11, 5))
    assert (october.account.cycle.finished.plan, october.account.cycle.finished.outcome) == (
        "2024-11",
        "done",
    )


def test_an_edited_spec_decides_nothing_but_marks_go_on(paper):
    paper.tick()
    paper.change_settings(account__leg=0.6)
    [failure] = paper.at(FIRST).daemon.tick()
    assert isinstance(failure, RefusedError)
    assert paper.inbox.about("account.leg was 0.5, is 0.6")
    assert not paper.exchange.orders
    assert paper.account.mark.day == date(2024, 9, 30)
    paper.change_settings(account__leg=0.5)
    paper.tick()
    assert paper.account.cycle.finished.plan == MONTH


def test_broken_settings_never_trade_on_the_default_limits(paper):
    paper.change_settings(limits__max_orders=3)
    paper.tick(FIRST)
    paper.home.settings_file.write_text("[limits\n")
    failures = paper.at(oct_(2)).daemon.tick()
    assert {type(failure) for failure in failures} == {BadInputError}
    assert not paper.exchange.orders
    assert paper.account.mark.day == FIRST


def test_leftovers_are_cancelled_before_the_close_and_sent_again_next_day(paper):
    paper.exchange.faults.next("no_fill", skip=3)
    paper.tick(FIRST, 15, 40)
    [left] = [order for order in paper.exchange.orders if not order.filled]
    assert (left.status, new_york_time(left.history[-1].at)) == ("canceled", "10-01 15:50")
    assert not paper.account.blotter.working
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.outcome == "done"
    assert paper.book == paper.exchange.positions


def test_the_simulated_broker_runs_under_the_daemon(fresh):
    fresh.change_settings(broker__kind="simulated")
    fresh.clock.set(fresh.clock.now().replace(year=2025, month=1, day=2))
    fresh.tick()
    state = fresh.home.journal().state
    assert (state.paper, state.replay.mark.day) == (None, date(2024, 12, 31))
    assert not fresh.exchange.calls
    assert fresh.inbox.about("Summary for 2024-12")
    head = fresh.home.journal().head
    fresh.tick()
    assert fresh.home.journal().head == head
    fresh.tick(date(2025, 1, 10))
    assert fresh.inbox.about("stale")
    # These are forward months, so an exit at the last replayed close would be chosen in hindsight.
    assert "closed at the first close from 2025-01-10" in fresh.flatten()[-1]
    assert fresh.home.journal().state.replay.portfolio.positions == state.replay.portfolio.positions != {}


def test_idle_ticks_write_nothing_and_ask_little(fresh):
    fresh.tick(HANDOVER)
    fresh.tick()
    head = fresh.home.journal().head
    calls = fresh.exchange.calls.total()
    for _ in range(5):
        fresh.tick()
    assert fresh.home.journal().head == head
    assert fresh.exchange.calls.total() - calls == 5 * 2, "the clock and the calendar"
