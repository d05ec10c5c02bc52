"""Names that trade, but not on IEX, which is the free plan's only real-time feed."""

import pytest

from tests.simulation.template import FIRST


@pytest.mark.parametrize("spread", [0.001, 0.5, None], ids=["a tight quote", "a wide quote", "no ask"])
def test_a_rebalance_closes_and_sizes_them_as_it_does_any_name(template, paper, tmp_path, spread):
    twin = template.trading(tmp_path / "twin")
    before = twin.book
    twin.tick(FIRST)
    paper.exchange.off_iex, paper.exchange.quote_spread = {*before, *twin.book}, spread
    paper.tick(FIRST)
    assert before.keys() - twin.book.keys(), "some are closed"
    assert twin.book.keys() - before.keys(), "some are new"
    assert (paper.book, paper.trips) == (twin.book, [])


def test_they_are_flattened_with_no_price_at_all(paper):
    paper.exchange.off_iex = set(paper.book)
    paper.exchange.faults.always("500", on=("quotes", "bars"))
    paper.at(FIRST, 9, 35).flatten()
    assert paper.exchange.positions == {}
