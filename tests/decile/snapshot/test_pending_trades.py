"""While orders fill, `status`, `review` and the page say that the broker's positions are unknown."""

from html import unescape

from decile.home import Home
from decile.snapshot.taking import take_snapshot
from tests.cli import done
from tests.decile.live.helpers import a_short, at_order, oct_
from tests.documents import page_of
from tests.paper import HANDOVER
from tests.simulation.template import EVE
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york


def capture_at_order(paper, order_number):
    """Return a dict that is filled with each view when the broker has taken `order_number` orders."""
    views = {}

    def capture_views():
        views.update(
            broker_positions=len(paper.exchange.positions),
            json=done("status", "--json", "--home", paper.path).json,
            status=" ".join(done("status", "--home", paper.path).out.split()),
            review=paper.review(),
            page=unescape(page_of(paper.home)),
        )

    at_order(paper, order_number, capture_views)
    return views


def test_the_first_rebalance_is_never_shown_as_cash(fresh):
    views = capture_at_order(fresh, 9)
    fresh.tick(HANDOVER)
    expected = {
        "purpose": "rebalance",
        "unacknowledged_orders": 10,
        "acknowledged_orders": 0,
        "names_off_target": 10,
    }
    assert views["json"]["pending"] == views["review"]["pending"] == expected
    for text in (views["status"], views["page"], views["review"]["holding"]):
        assert "The positions at the broker are unknown." in text
        assert "not yet confirmed for 10 orders" in text
        assert "In cash" not in text
        assert "is in cash" not in text
    assert " 0 positions" not in views["status"]
    assert fresh.snapshot().pending is None
    assert fresh.snapshot().holding == "5 long and 5 short: the book of 2024-09."


def test_a_flatten_in_progress_is_not_shown_as_queued(paper):
    views = capture_at_order(paper.at(EVE, 11), 5)
    paper.flatten()
    assert views["json"]["pending"]["purpose"] == "flatten"
    for text in (views["status"], views["page"]):
        assert "10 positions may still be open" in text
        assert "is queued" not in text
        assert "The positions at the broker are unknown." in text
    assert paper.snapshot().holding == "In cash."


def test_a_trim_in_progress_is_shown(october):
    october.change_settings(halts__daily_loss=1, halts__drawdown=1)
    symbol = a_short(october)
    for day in (2, 3, 4):
        october.exchange.move_price(symbol, 2, oct_(day))
    views = capture_at_order(october, 1)
    october.run_through(oct_(4))
    assert views["json"]["pending"]["purpose"] == "trim"
    assert "The trim is unfinished" in views["page"]


def test_unconfirmed_orders_from_an_earlier_day_are_a_concern(paper):
    snapshots = []

    def take_snapshots():
        next_morning = Home(paper.path, FakeClock(new_york(oct_(1), 9)))
        snapshots.extend([paper.snapshot(), take_snapshot(next_morning)])

    at_order(paper.at(EVE, 11), 2, take_snapshots)
    paper.flatten()
    concern = "10 orders from an earlier day with no confirmed result."
    assert [concern in snapshot.concerns for snapshot in snapshots] == [False, True]
