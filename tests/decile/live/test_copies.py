"""Two copies of one home on one account. No lock spans them, and the stand-in lets a finished order's id be reused."""

import shutil
from collections import Counter

import pytest

from tests.paper import Paper
from tests.simulation.template import FIRST


@pytest.fixture
def copy(paper, tmp_path):
    copy = Paper(shutil.copytree(paper.path, tmp_path / "copy"))
    copy.clock, copy.host_clock, copy.exchange = paper.clock, paper.host_clock, paper.exchange
    copy.restart()
    return copy


def test_a_copy_that_has_traded_halts_the_original(paper, copy):
    copy.tick(FIRST)
    sent = len(paper.exchange.orders)
    paper.tick()
    assert (paper.trips, len(paper.exchange.orders)) == (["lost_orders"], sent)
    assert paper.book == paper.exchange.positions


@pytest.mark.parametrize(("overtaken_at", "doubled"), [("assets", 0), ("latest_prices", 0), ("send", 1)])
def test_a_copy_that_overtakes_the_original_stops_it(paper, copy, overtaken_at, doubled):
    """Only an order that is already on its way can be doubled."""
    call = getattr(paper.venue, overtaken_at)

    def overtaken(*arguments):
        delattr(paper.venue, overtaken_at)
        copy.tick()
        return call(*arguments)

    setattr(paper.venue, overtaken_at, overtaken)
    paper.tick(FIRST)
    times = Counter(order.client_id for order in paper.exchange.orders)
    assert times.total() - len(times) == doubled
    assert "lost_orders" in paper.trips
    assert (copy.book == paper.exchange.positions) == (not doubled)
