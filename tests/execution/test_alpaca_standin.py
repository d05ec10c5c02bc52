"""The stand-in's own rules and knobs, as the real client sees them. Other tests lean on these."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from config.errors import ServiceError
from tests.execution.alpaca_rig import DAY, EARLIER, NEXT_DAY, START, in_process, over_http
from tests.standins.clocks import ShiftedClock
from tests.standins.exchange_faults import ORDER_FAULTS, REQUEST_FAULTS
from tests.standins.exchange_tape import new_york
from tests.standins.small_market import small_market
from tests.standins.trading import venue_for


@pytest.fixture
def rig():
    return in_process()


@pytest.mark.parametrize(("reuse", "held"), [(True, 20), (False, 10)])
def test_a_finished_orders_id_may_double_it(rig, reuse, held):
    rig.exchange.reuse_finished_ids = reuse
    rig.send(client_id="mine")
    rig.send(client_id="mine")
    assert rig.exchange.positions == {"AAA": held}


def test_orders_fills_and_positions_lag_apart(rig):
    rig.exchange.order_lag, rig.exchange.fill_lag, rig.exchange.position_lag = 10, 20, 30
    rig.send(client_id="mine")
    assert rig.exchange.positions == {"AAA": 10}
    for shown in range(4):
        rig.clock.set(START + timedelta(seconds=10 * shown + 5))
        views = rig.venue.lookup("mine"), rig.venue.executions(START), rig.venue.positions()
        assert [bool(view) for view in views] == [index < shown for index in range(3)]


def test_an_order_can_arrive_after_the_caller_gave_up(rig):
    rig.faults.next("late_arrival")
    assert rig.send(client_id="mine").status == "unknown"
    assert rig.venue.lookup("mine") is None
    rig.clock.sleep(10)
    assert rig.venue.lookup("mine").status == "filled"


def test_a_stuck_cancel_can_lose_to_a_fill(rig):
    rig.faults.next("late_fill")
    rig.faults.next("stuck_cancel")
    rig.venue.cancel(rig.send().broker_id)
    rig.clock.sleep(200)
    assert [step.status for step in rig.exchange.orders[0].history] == ["new", "pending_cancel", "filled"]


def test_working_orders_hold_buying_power_and_shares(rig):
    rig.send("AAA", 10)
    rig.faults.always("no_fill")
    orders = [("AAA", -6), ("AAA", -6), ("BBB", 10_000), ("CCC", -10_000)]
    assert [rig.send(*order).status for order in orders] == ["open", "rejected", "open", "rejected"]


@pytest.mark.parametrize(("applied", "held"), [(False, (5, 5)), (True, (10, 7))])
def test_splits_are_ignored_unless_switched_on(applied, held):
    rig = in_process(small_market(splits={("AAA", NEXT_DAY): 2}, dividends={("AAA", NEXT_DAY): 1}))
    rig.exchange.apply_splits = applied
    rig.exchange.split("BBB", 1.5)
    rig.send("AAA", 5)
    rig.send("BBB", 5)
    rig.clock.set(new_york(NEXT_DAY, 17))
    assert rig.venue.positions() == {"AAA": held[0], "BBB": held[1]}
    assert rig.venue.cash_activities(DAY) == ({"SPLIT": 36.74} if applied else {})
    assert rig.venue.bars(["BBB"], NEXT_DAY, NEXT_DAY)["BBB"][NEXT_DAY].close == pytest.approx(110.24 / 1.5)


def test_a_split_can_be_reported_late_or_never(rig):
    rig.exchange.split("AAA", 2, late_days=3)
    rig.exchange.split("BBB", 2, late_days=None)
    for days, reported in [(2, []), (3, ["AAA"]), (60, ["AAA"])]:
        rig.clock.set(new_york(NEXT_DAY + timedelta(days), 12))
        assert [a.symbol for a in rig.venue.corporate_actions(["AAA", "BBB"], DAY, NEXT_DAY)] == reported


def test_a_renamed_position_moves_and_an_acquired_one_is_stuck(rig):
    for symbol in ("AAA", "BBB", "CCC"):
        rig.send(symbol)
    rig.exchange.rename("AAA", "NEW")
    rig.exchange.rename("BBB", "NEWER", position_follows=False)
    rig.exchange.merge("CCC", cash=150)
    rig.clock.set(new_york(NEXT_DAY, 12))
    assert rig.venue.positions() == {"NEW": 10, "BBB": 10, "CCC": 10}
    assert [rig.send(s, -10).status for s in ("NEW", "BBB", "CCC")] == ["open", "rejected", "rejected"]


def test_a_reset_leaves_a_new_account_and_the_truth(rig):
    before = rig.venue.account().id
    rig.send()
    rig.exchange.reset()
    assert rig.venue.account().id != before
    assert (rig.venue.positions(), rig.venue.orders(EARLIER), len(rig.exchange.orders)) == ({}, [], 1)


def test_prices_stop_at_the_clock_and_go_on_flat_past_the_market(rig):
    rig.clock.set(new_york(NEXT_DAY, 9))
    assert rig.venue.latest_prices(["AAA"], START) == {"AAA": pytest.approx(100.23)}
    later = date(2025, 6, 2)
    rig.clock.set(new_york(later, 17))
    assert rig.venue.bars(["AAA"], later, later)["AAA"][later].close == small_market().prices.close[-1, 0]


@pytest.mark.parametrize(("hooks", "placed"), [("before_request", 0), ("after_request", 1)])
def test_a_hook_can_crash_the_caller(rig, hooks, placed):
    getattr(rig.exchange, hooks).append(lambda call: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rig.send()
    assert len(rig.exchange.orders) == placed


def storm(seed):
    rig, dice = in_process(seed=seed), random.Random(seed)
    for fault in REQUEST_FAULTS + ORDER_FAULTS:
        rig.faults.chance(fault, 0.02)
    reports = [rig.send(dice.choice(["AAA", "BBB", "CCC"]), dice.choice([-9, -4, 3, 8])) for _ in range(150)]
    rig.clock.sleep(300)
    return rig, reports


@pytest.mark.parametrize("seed", range(5))
def test_under_every_fault_no_report_claims_more_than_is_true(seed):
    rig, reports = storm(seed)
    placed = Counter(order.client_id for order in rig.exchange.orders)
    allowed = {"open": {1}, "unknown": {0, 1}, "rejected": {0}, "unsent": {0}}
    assert all(placed[report.client_id] in allowed[report.status] for report in reports)
    assert {"open", "unknown", "rejected"} <= {report.status for report in reports}
    held = Counter()
    for order in rig.exchange.orders:
        held[order.symbol] += order.filled
    assert rig.exchange.positions == {symbol: quantity for symbol, quantity in held.items() if quantity}
    worth = sum(quantity * rig.exchange.price(symbol) for symbol, quantity in held.items())
    assert rig.exchange.equity == pytest.approx(rig.exchange.cash + worth, abs=1e-6)
    assert storm(seed)[1] == reports


def test_clients_on_several_threads_share_one_account_and_one_limit():
    with over_http() as rig, ThreadPoolExecutor(4) as pool:
        rig.exchange.rate_limit = 10

        def admitted(_):
            own_clock = type(rig.clock)(START)
            try:
                return venue_for(rig.exchange, rig.url, clock=own_clock).now() == START
            except ServiceError:
                return False

        assert sum(pool.map(admitted, range(12))) == 10


def test_a_shifted_clock_runs_and_has_a_twin():
    clock = ShiftedClock(START)
    clock.sleep(0.02)
    assert (
        START + timedelta(seconds=0.01)
        < ShiftedClock.ahead(clock.seconds_ahead).now()
        < START + timedelta(minutes=1)
    )
