from datetime import date
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from decile.analytics import history, tables
from decile.analytics.attribution import PARTS
from decile.experiment import backtest as backtesting
from decile.home import Home
from state import events as ev
from tests.decile.report.homes import copy_of
from tests.documents import report_json
from tests.homes import edit_market, make_home
from tests.shared import US_MARKET, needs_real_data

BASIS_POINT = 1e-4


def months_of(document, source):
    (period,) = (each for each in document["record"]["attribution"] if each["source"] == source)
    return {row["month"]: row for row in period["months"]}


def causes(row):
    """The parts that are not always there."""
    usual = ("leg_size", "timing", "drift", "costs", "slippage", "rounding")
    return {name for name, value in row["parts"].items() if abs(value) > 1e-9 and name not in usual}


@pytest.mark.parametrize("name", ["tracked_document", "story_document"])
def test_the_parts_add_up_and_leave_almost_nothing(name, request):
    periods = request.getfixturevalue(name)["record"]["attribution"]
    assert len(periods) >= 2
    for period in periods:
        assert list(period["parts"]) == list(PARTS)
        total = period["shadow"] + sum(period["parts"].values()) + period["remainder"]
        assert total == pytest.approx(period["account"])
        assert max(abs(row["remainder"]) for row in period["months"]) < 2 * BASIS_POINT


def test_each_trouble_on_paper_is_put_down_to_its_cause(story_document):
    months = months_of(story_document, "paper")
    assert {month: causes(row) for month, row in months.items()} == {
        "2024-09": {"substituted"},
        "2024-10": {"halts", "actions"},
        "2024-11": {"unfilled", "halts"},
        "2024-12": {"halts"},
        "2025-01": {"missed"},
    }
    assert months["2024-12"]["parts"]["halts"] == pytest.approx(-0.5 * months["2024-12"]["shadow"])


def test_a_second_experiment_starts_from_the_book_that_it_inherits(story):
    (row,) = months_of(report_json(story), "paper").values()
    assert (row["month"], causes(row) - {"actions"}) == ("2025-03", set())
    assert row["parts"]["leg_size"] == pytest.approx(-0.6 * row["shadow"], rel=0.02)
    assert abs(row["remainder"]) < 2 * BASIS_POINT


def test_the_gate_is_blamed_for_shut_months_and_history_apart(tracked_document):
    gates = {each["month"]: each["gate"] for each in tracked_document["record"]["gate"]["months"]}
    months = months_of(tracked_document, "backtest") | months_of(tracked_document, "replayed")
    assert {gates[month]["cause"] for month in months} >= {"history", "cost", "cleared"}
    for month, row in months.items():
        assert abs(row["parts"]["timing"]) < BASIS_POINT  # A simulation trades at the first day's close.
        if gates[month]["cause"] == "history":
            assert row["parts"]["history"] == pytest.approx(-0.5 * row["shadow"])
            assert row["parts"]["gate"] == 0
        elif not gates[month]["open"]:
            assert "gate" in causes(row)


def test_costs_and_slippage_are_those_of_the_exported_fills(story, story_document):
    paper = history.out_of_sample(story.journal(), 1)[-1]
    fills = [fill for fill in tables.fills([paper]) if fill["day"].month == 9]
    fees = sum(day.mark.borrow_fee for day in paper.days() if day.day.month == 9)
    slipped = sum(abs(fill["quantity"]) * fill["arrival_price"] * fill["arrival_slippage"] for fill in fills)
    parts = months_of(story_document, "paper")["2024-09"]["parts"]
    assert parts["slippage"] == pytest.approx(-slipped / paper.opening_equity)
    assert parts["costs"] == pytest.approx(
        -(fees + sum(f["commission"] for f in fills)) / paper.opening_equity
    )


def test_a_small_account_shows_its_rounding(tmp_path, small_market):
    sizes = {}
    for equity in (5e3, 5e8):
        home = make_home(tmp_path / str(equity), small_market, gate__enabled=False, account__equity=equity)
        backtesting.backtest(home, home.settings, None, date(2022, 9, 1))
        rows = months_of(report_json(home), "backtest").values()
        assert max(abs(row["remainder"]) for row in rows) < 2 * BASIS_POINT
        sizes[equity] = max(abs(row["parts"]["rounding"]) for row in rows)
    assert sizes[5e3] > 10 * BASIS_POINT > 1000 * sizes[5e8]


def test_a_revised_price_shows_as_unexplained(tmp_path, small_market, tracked):
    home = copy_of(tracked, tmp_path / "home")
    decisions = history.events_of(history.out_of_sample(home.journal(), 1), ev.Decided)
    opened, decided = next((a, b) for a, b in pairwise(decisions) if a.gate.open and not b.gate.open)

    def revise(prices):
        later = pc.greater(prices["date"], decided.day.replace(day=15))
        hit = pc.and_(later, pc.equal(prices["id"], int(next(iter(opened.targets)))))
        closes = pc.if_else(hit, pc.multiply(prices["close"], 1.2), prices["close"])
        return prices.set_column(prices.column_names.index("close"), "close", closes.cast(pa.float64()))

    original = months_of(report_json(home), "replayed")[str(decided.month)]
    make_home(home.path, edit_market(small_market, tmp_path / "market", prices=revise))
    revised = months_of(report_json(Home(home.path)), "replayed")[str(decided.month)]
    assert (revised["shadow"], revised["account"]) == (original["shadow"], original["account"])
    assert abs(revised["remainder"]) > 10 * BASIS_POINT


@needs_real_data
def test_real_prices_leave_almost_nothing_unexplained(tmp_path):
    home = make_home(tmp_path, US_MARKET, gate__enabled=False, universe__size=500, model__name="ipca")
    backtesting.backtest(home, home.settings, None, None)
    rows = months_of(report_json(home), "backtest").values()
    assert len(rows) == 54
    assert sum(abs(row["remainder"]) for row in rows) / 54 < BASIS_POINT
