"""A quick set of seeds, a crash at every point of one rebalance, and proof that the referee can object."""

import re

import pytest

from execution import actions, cancellation, corporate
from execution.broker import OrderReport
from execution.executor import Executor
from execution.live import LiveBroker
from execution.paper_endings import ListingStatus
from execution.supervisor import LiveSupervisor
from market.rulebook.day import RecordDay
from state.kill_switch import KillSwitch
from tests.simulation.referee import BreachError
from tests.simulation.storm import run_seed
from tests.simulation.template import FIRST, Template
from tests.simulation.world import MID_COMMIT, World

SHARES = 4


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Template.shared(tmp_path_factory)


@pytest.mark.parametrize("seed", range(10))
def test_a_seed(template, seed):
    run_seed(template, seed)


@pytest.mark.parametrize("seed", range(16, 20))
def test_a_seed_on_the_neutral_book(tmp_path_factory, seed):
    run_seed(Template.shared(tmp_path_factory, "neutral"), seed)


def test_a_seed_replays_exactly(template):
    first, second = [], []
    run_seed(template, 3, first.append)
    run_seed(template, 3, second.append)
    # The ids of halts, and so the ledger's hashes, are random.
    assert [line[:40] for line in first if "halt" not in line.lower()] == [
        line[:40] for line in second if "halt" not in line.lower()
    ]


def rebalance(world, crash_at=None):
    """October's, in batches of seven that fill a moment late. Returns the points that the first tick passed."""
    world.exchange.fill_seconds, world.exchange.position_lag = 0.5, 5
    world.paper.at(FIRST)
    if crash_at is not None:
        world.after(crash_at, world.crash)
    assert world.tick() == (crash_at is None)
    points = list(world.points)
    if crash_at is not None:
        assert world.tick()
    return points


@pytest.mark.parametrize("share", range(SHARES))
def test_a_crash_at_any_point_ends_with_the_same_orders_and_book(template, share):
    def outcome(world):
        orders = sorted((order.client_id, order.quantity, order.filled) for order in world.exchange.orders)
        return orders, world.exchange.positions, world.paper.book, world.paper.account.cycle.finished

    with World.open(template, batch_size=7) as world:
        before = world.exchange.positions
        points, expected = rebalance(world), outcome(world)
        assert sum(before.get(symbol, 0) * held < 0 for symbol, held in expected[1].items()) >= 2, "flips"
        assert expected[3].outcome == "done"
    assert {"before commit", MID_COMMIT, "after commit", "before submit", "after submit"} <= set(points)
    # A crash just before a call leaves all as it was after the point before, so it is tried for orders alone.
    distinct = [at for at, name in enumerate(points) if not name.startswith("before") or "mit" in name]
    for at in distinct[share::SHARES]:
        with World.open(template, batch_size=7) as world:
            rebalance(world, at)
            assert outcome(world) == expected, f"after a crash at point {at}, {points[at]}"
            assert not world.paper.trips


def resend_at_once(patch):
    real = LiveBroker.poll

    def poll(self, working):
        unknown = [each.order.client_id for each in working if each.status == "unknown"]
        return [OrderReport(name, "unsent") for name in unknown] or real(self, working)

    patch.setattr(LiveBroker, "poll", poll)


def ignore_the_halt_in_a_batch(patch):
    patch.setattr(
        LiveSupervisor, "may_send", lambda self: self.broker.calendar.window(self.broker._clock.now())
    )


def save_no_intent(patch):
    def send(self, *arguments, real=Executor._send):
        with self.journal.batch():
            return real(self, *arguments)

    patch.setattr(Executor, "_send", send)


def forget_partial_fills(patch):
    def apply_reports(self, reports, real=Executor.apply_reports):
        real(self, [OrderReport(r.client_id, "cancelled") if r.status == "open" else r for r in reports])

    patch.setattr(Executor, "apply_reports", apply_reports)


def pay_nothing_for_a_spin_off(patch):
    def payout(kind, id_, cash, price, unconfirmed, real=actions.payout):
        return real(kind, id_, cash * (kind != "distribution"), price, unconfirmed)

    patch.setattr(corporate.actions, "payout", payout)


def believe_every_record(patch):
    patch.setattr(RecordDay, "ruling", lambda self: self._ruled(self.usual))


def stop_at_a_failing_cancel(patch):
    def cancel_orders(venue, broker_ids):
        for broker_id in broker_ids.values():
            venue.cancel(broker_id)
        return {}

    patch.setattr(cancellation, "cancel_orders", cancel_orders)


def ignore_a_halt_during_a_flatten(patch):
    patch.setattr(KillSwitch, "allows_flatten", lambda self: True)


def book_a_merger_without_confirmation(patch):
    patch.setattr(ListingStatus, "_is_removed_by_broker", lambda self: True)


LIKELY_SEEDS = {
    resend_at_once: [8],
    ignore_the_halt_in_a_batch: [18],
    pay_nothing_for_a_spin_off: [2],
    believe_every_record: [6],
    stop_at_a_failing_cancel: [39],
    book_a_merger_without_confirmation: [11],
}
"""Tried first, only to save time."""


@pytest.mark.parametrize(
    ("plant", "breach"),
    [
        (resend_at_once, "doubled|joined another order"),
        (ignore_the_halt_in_a_batch, "left while halted"),
        (save_no_intent, "no saved intent"),
        (forget_partial_fills, "joined another order|beyond the plan"),
        (pay_nothing_for_a_spin_off, "equity is off"),
        (believe_every_record, "equity is off"),
        (stop_at_a_failing_cancel, "never cancelled"),
        (ignore_a_halt_during_a_flatten, "had stopped the flatten"),
        (book_a_merger_without_confirmation, "pending merger was booked"),
    ],
)
def test_a_planted_bug_is_caught(template, monkeypatch, plant, breach):
    plant(monkeypatch)
    for seed in [*LIKELY_SEEDS.get(plant, ()), *range(60)]:
        try:
            run_seed(template, seed)
        except BreachError as error:
            if re.search(breach, str(error)):
                return
    pytest.fail("No seed caught it.")
