"""One rebalance: limits, borrow, doubtful prices, the order of orders, and orders that go astray."""

import csv
from unittest import mock

import pytest

from config.errors import ServiceError
from execution import limits
from state import events as ev
from tests.cli import done
from tests.decile.live.helpers import at_order, close_of, id_of, minutes, oct_
from tests.simulation.template import FIFTH, FIRST, MONTH


@pytest.fixture(scope="module")
def wanted(template, tmp_path_factory):
    """October's book when nothing goes wrong, a long in it that is new, and a short that is."""
    paper = template.trading(tmp_path_factory.mktemp("wanted") / "home")
    before = paper.book
    paper.tick(FIRST)
    book = paper.book
    long = next(symbol for symbol, held in book.items() if held > 0 and symbol not in before)
    return book, long, next(symbol for symbol, held in book.items() if held < 0 <= before.get(symbol, 0))


def test_reductions_go_first_flips_close_before_they_open_and_sides_alternate(paper):
    before = paper.book
    paper.exchange.fill_seconds = 3
    paper.tick(FIRST)
    orders = paper.exchange.orders
    reductions = [order for order in orders if "_reduce_" in order.client_id]
    assert orders[: len(reductions)] == reductions
    assert max(order.history[-1].at for order in reductions) <= orders[len(reductions)].submitted_at
    for symbol in [symbol for symbol, held in paper.book.items() if held * before.get(symbol, 0) < 0]:
        assert [o.quantity for o in orders if o.symbol == symbol] == [-before[symbol], paper.book[symbol]]
    net = 0.0
    for order in orders:
        net += order.history[-1].dollars
        assert abs(net) < 1.5 * max(abs(each.history[-1].dollars) for each in orders)
    assert not paper.exchange.refusals


def test_a_short_that_cant_be_borrowed_is_replaced_before_the_gate(paper, wanted):
    book, _, short = wanted
    paper.exchange.lose_borrow(short)
    paper.tick(FIRST)
    account = paper.account
    [swap] = account.cycle.decided.substitutions
    assert swap.side == "short"
    assert set(paper.book) == set(book) - {short} | {account.symbol(swap.taken)}
    assert account.cycle.decided.targets[swap.taken] == pytest.approx(-0.2)
    assert not paper.exchange.refusals


@pytest.mark.parametrize(
    ("setting", "value"), [("limits.max_order", 0.05), ("limits.max_name", 0.05), ("limits.max_orders", 10)]
)
def test_a_limit_stops_the_whole_plan_until_it_is_raised(paper, setting, value):
    paper.change_settings(**{setting: value})
    paper.tick(FIRST)
    paper.tick()
    assert not paper.exchange.orders
    assert len(paper.inbox.about(setting)) == len(paper.events(ev.Denied)) == 1
    paper.change_settings(**{setting: value * 5})
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.plan == MONTH


def test_a_plan_that_stays_denied_is_missed_with_its_reason(paper):
    paper.exchange.account_fields["trading_blocked"] = True
    paper.tick(FIRST)
    paper.tick(FIFTH, 17)
    assert [each.reason for each in paper.events(ev.Missed)] == ["trading is blocked"]


def test_a_doubtful_price_defers_only_its_name(paper, wanted):
    book, long, _ = wanted
    paper.exchange.move_price(long, 1.6, FIRST)
    paper.tick(FIRST)
    assert set(paper.book) == set(book) - {long}
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.outcome == "done"
    assert paper.book[long] == pytest.approx(book[long] / 1.6, rel=0.1)


def test_a_deferred_name_is_judged_with_the_rest(paper, wanted):
    _, long, _ = wanted
    paper.exchange.move_price(long, 1.6, FIRST)
    proposals = []
    with mock.patch.object(limits, "LIMITS", [proposals.append]):
        paper.tick(FIRST)
    whole, without = proposals
    assert whole.after[long] == pytest.approx(0.2 * whole.leg)
    assert long not in without.after


def test_an_unreported_reverse_split_never_multiplies_an_order(paper, wanted):
    _, long, _ = wanted
    at_order(paper, 1, lambda: setattr(paper, "stopping", True))
    paper.tick(FIRST)
    paper.restart()
    paper.exchange.split(long, 0.1, oct_(2), late_days=None)
    paper.run_through(FIFTH)
    assert long not in paper.exchange.positions
    assert paper.inbox.about(f"off their targets: {long}")


@pytest.mark.parametrize("fault", ["504_after", "timeout_after", "late_arrival", "500", "html"])
def test_an_order_in_doubt_is_placed_exactly_once(paper, wanted, fault):
    paper.exchange.order_lag = paper.exchange.fill_lag = paper.exchange.position_lag = 9
    paper.exchange.faults.next(fault, on="submit", skip=2)
    sent = []
    paper.exchange.before_request.append(
        lambda call: call.body and sent.append((call.body["client_order_id"], paper.clock.now()))
    )
    paper.tick(FIRST)
    assert paper.exchange.positions == paper.book == wanted[0]
    assert len({order.client_id for order in paper.exchange.orders}) == len(paper.exchange.orders)
    times = [at for name, at in sent if name == sent[2][0]]
    assert times[-1] - times[0] > minutes(1) if fault in ("500", "html") else len(times) == 1


def test_an_id_is_never_used_for_another_quantity(paper):
    at_order(paper, 1, paper.halt)
    paper.tick(FIRST)
    held_back = next(each.order for each in paper.account.blotter.orders.values() if each.status == "unsent")
    paper.exchange.apply_splits = True
    paper.exchange.split(held_back.symbol, 2, oct_(2))
    paper.resume()
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.outcome == "done"
    quantities = {}
    for order in (order for event in paper.events(ev.Intended) for order in event.orders):
        assert quantities.setdefault(order.client_id, order.quantity) == order.quantity
    assert held_back.client_id.removesuffix("1") + "2" in quantities


@pytest.mark.parametrize("fault", ["429", "504"])
def test_a_broker_that_takes_no_orders_neither_spins_nor_floods_the_ledger(paper, fault):
    paper.exchange.faults.always(fault, on="submit")
    paper.at(FIRST, 15, 0)
    while paper.clock.now().minute < 20:
        failures = paper.daemon.tick()
        paper.clock.sleep(60)
    assert [type(failure) for failure in failures] == [ServiceError]
    assert paper.inbox.about("taking no orders")
    sizes = [len(event.orders) for event in paper.events(ev.Intended) if event.orders[0].plan == MONTH]
    assert set(sizes[1:]) == {1}
    assert len(sizes) < 6 * 20
    paper.exchange.faults.clear()
    paper.tick()
    assert paper.account.cycle.finished.outcome == "done"


def test_a_name_that_is_always_rejected_is_given_up_and_told(paper, wanted):
    _, long, _ = wanted
    at_order(paper, 1, lambda: paper.exchange.close_only.add(long))
    paper.tick(FIRST)
    assert len(paper.exchange.refusals) == 3
    assert paper.account.cycle.finished.unfilled == [id_of(paper, long)]
    assert paper.inbox.about("ended incomplete")
    assert not paper.trips


def test_lagging_positions_after_our_own_trading_trip_nothing(paper):
    paper.exchange.position_lag = 55
    paper.tick(FIRST)
    assert (paper.trips, paper.account.custody.reconciled.differences) == ([], [])


def test_a_fill_late_in_a_reconciliation_gets_its_own_time_to_show(paper):
    """Cancels are stuck for the two minutes that a halt waits. One order fills just before, and one after."""
    exchange = paper.exchange
    exchange.position_lag, exchange.stuck_seconds, exchange.fill_seconds = 58, 900, 118
    exchange.faults.always("stuck_cancel")
    at_order(paper, 1, lambda: setattr(exchange, "fill_seconds", 150))
    at_order(paper, 2, paper.halt)
    paper.tick(FIRST)
    assert [order.status for order in exchange.orders] == ["filled", "filled"]
    assert paper.trips == ["manual"]


def test_an_order_that_never_ends_is_told_and_can_be_given_up(paper):
    paper.exchange.faults.next("no_fill")
    at_order(paper, 1, lambda: setattr(paper, "stopping", True))
    paper.tick(FIRST)
    paper.restart()
    [lost] = paper.exchange.orders
    paper.exchange.listed.clear()
    paper.exchange.by_client_id.clear()
    paper.tick(oct_(2), 10)
    assert paper.inbox.about("Orders will not end")
    assert [each["kind"] for each in paper.review()["broker_check"]["differences"]] == ["stuck_order"]
    paper.accept(lost.symbol)
    paper.tick(oct_(2))
    assert paper.account.cycle.finished.outcome == "done"


def test_each_fill_has_its_three_slippages(october, tmp_path):
    done("export", "fills", "--to", tmp_path / "fills.csv", "--home", october.path)
    with (tmp_path / "fills.csv").open() as file:
        rows = list(csv.DictReader(file))[-len(october.exchange.orders) :]
    for row, order in zip(rows, october.exchange.orders, strict=True):
        price, side = order.history[-1].dollars / order.filled, 1 if order.filled > 0 else -1
        assert (row["symbol"], row["source"]) == (order.symbol, "paper")
        assert float(row["arrival_slippage"]) == pytest.approx(october.exchange.half_spread, abs=1e-5)
        for column, day in (("decision", FIRST.replace(month=9, day=30)), ("close", FIRST)):
            expected = side * (price / close_of(october, order.symbol, day) - 1)
            assert float(row[f"{column}_slippage"]) == pytest.approx(expected, abs=1e-6)
