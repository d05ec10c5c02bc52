"""A request that keeps failing for one order does not block the same request for the other orders."""

import pytest

from config.errors import ServiceError
from decile.live.backups import back_up
from tests.decile.live.helpers import at_order, oct_
from tests.decile.operations.test_kill_switch import leave_orders_open, open_orders
from tests.simulation.template import FIRST


def fail_cancel(paper, index=0):
    """Leave three orders open, and return the one at `index`, whose cancel now always returns 500."""
    leave_orders_open(paper)
    order = paper.exchange.working[index]
    paper.exchange.failing_cancels.add(order.client_id)
    return order


@pytest.mark.parametrize("index", [0, 1, 2])
def test_halt_cancels_the_other_orders_and_names_the_failed_one(paper, index):
    failing_order = fail_cancel(paper, index)
    other_orders = [order for order in paper.exchange.working if order is not failing_order]
    lines = paper.halt()
    assert open_orders(paper) == [failing_order]
    assert lines[1] == "Asked the broker to cancel 2 open order(s)."
    assert failing_order.client_id in lines[-1]
    assert "500" in lines[-1]
    assert not [order for order in other_orders if order.client_id in lines[-1]]
    assert paper.tones[-1] == "bad"


def test_the_daemon_cancels_the_other_orders_reports_the_failure_and_retries(paper):
    failing_order = fail_cancel(paper)
    [error] = paper.at(FIRST, 15, 52).daemon.tick()
    assert isinstance(error, ServiceError)
    assert failing_order.client_id in str(error)
    assert open_orders(paper) == [failing_order]
    assert list(paper.account.blotter.working) == [failing_order.client_id]
    paper.exchange.failing_cancels.clear()
    paper.tick()
    assert not open_orders(paper)


def test_a_failing_cancel_does_not_block_the_flatten_of_other_positions(paper):
    failing_order = fail_cancel(paper)
    lines = paper.flatten()
    assert list(paper.exchange.positions) == [failing_order.symbol]
    assert lines[-1].startswith(f"1 position(s) remain: {failing_order.symbol}.")
    paper.exchange.failing_cancels.clear()
    paper.tick()
    assert paper.exchange.positions == {}


def test_a_failing_cancel_does_not_get_the_flattens_own_orders_cancelled(paper):
    fail_cancel(paper)
    paper.exchange.faults.next("no_fill")
    paper.flatten()
    paper.daemon.tick()
    statuses = [order.status for order in paper.exchange.orders if "_flatten-" in order.client_id]
    assert "new" in statuses
    assert "canceled" not in statuses


def test_resume_names_an_order_that_is_still_open(paper):
    failing_order = fail_cancel(paper)
    paper.halt()
    assert [line for line in paper.resume() if failing_order.client_id in line]


def test_halt_finds_its_orders_when_the_ledger_and_the_newest_backup_are_damaged(paper):
    leave_orders_open(paper)
    for path in (paper.home.ledger_file, back_up(paper.home, paper.home.journal())):
        path.write_bytes(b"garbage" * 999)
    paper.halt()
    assert not open_orders(paper)


def test_halt_reports_that_it_cannot_identify_its_orders(paper):
    leave_orders_open(paper)
    for path in (paper.home.ledger_file, *paper.home.backups.glob("ledger-*.db")):
        path.write_bytes(b"garbage" * 999)
    assert "Open orders could not be cancelled" in paper.halt()[-1]
    assert paper.tones[-1] == "bad"


def test_a_failing_lookup_blocks_only_its_own_order(paper):
    def lose_first_order(call):
        if call.endpoint == "submit" and paper.exchange.calls["submit"] == 0:
            paper.exchange.failing_lookups.add(call.body["client_order_id"])
            paper.exchange.faults.next("504", on="submit")

    paper.exchange.fill_seconds = 1
    paper.exchange.before_request.append(lose_first_order)
    [error] = paper.at(FIRST, 15, 40).daemon.tick()
    [client_id] = paper.exchange.failing_lookups
    assert client_id in str(error)
    assert paper.book == paper.exchange.positions
    working = paper.account.blotter.working
    assert {key: state.status for key, state in working.items()} == {client_id: "unknown"}
    assert len(paper.account.plan.unfilled(paper.account.portfolio.positions)) == 1
    paper.exchange.failing_lookups.clear()
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.outcome == "done"


def test_a_halt_in_mid_batch_cancels_past_a_failing_order(paper):
    def halt_with_failing_cancel():
        paper.exchange.failing_cancels.add(paper.exchange.working[0].client_id)
        paper.home.flags.set(paper.clock.now(), "tester", "manual", "Only the daemon cancels.")

    paper.exchange.faults.always("no_fill")
    at_order(paper, 3, halt_with_failing_cancel)
    paper.at(FIRST).daemon.tick()
    assert {order.client_id for order in open_orders(paper)} == paper.exchange.failing_cancels
