"""`status`, `review` and the page show one list of concerns, the results' included."""

import subprocess
import sys
from datetime import date
from html import unescape

import pytest

from decile.snapshot import concerns
from tests.cli import done
from tests.decile.live.helpers import oct_, sink
from tests.decile.report.homes import track
from tests.documents import page_of, report_json
from tests.homes import make_home
from tests.paper import HANDOVER, Paper
from tests.simulation.template import EVE


@pytest.fixture(scope="module")
def losing_home(tmp_path_factory, small_market):
    path = tmp_path_factory.mktemp("losing")
    return track(
        make_home(path, small_market, gate__enabled=False, costs__slippage_bps=200, halts__drawdown=0.1)
    )


def test_every_view_has_the_concerns_of_a_losing_replay(losing_home):
    document = report_json(losing_home)
    curve = document["record"]["curves"]["account"]
    halt_count = len([halt for halt in document["record"]["would_halt"] if halt["source"] == "replayed"])
    listed = done("status", "--json", "--home", losing_home.path).json["concerns"]
    assert "Replayed: it lost money, beyond luck." in listed
    assert f"It is {-curve['drawdown'][-1]:.1%} below its peak since the cutoff." in listed
    assert f"The replay would have halted {halt_count} times." in listed
    assert listed == document["stopping"]["lines"]
    assert listed == done("review", "--json", "--home", losing_home.path).json["concerns"]
    for text in (done("status", "--home", losing_home.path).out, unescape(page_of(losing_home))):
        assert [concern for concern in listed if concern not in " ".join(text.split())] == []


@pytest.mark.parametrize(("loss", "is_below"), [(0.0, False), (0.45, True)])
def test_the_range_concern_agrees_with_the_chart(tmp_path, small_market, loss, is_below):
    paper = Paper.make(tmp_path / "home", small_market)
    paper.run_through(HANDOVER)
    sink(paper, loss, date(2024, 9, 4))
    paper.tick(date(2024, 9, 4), 17)
    predicted = report_json(paper.home)["record"]["curves"]["account"]["range"]
    concern = f"Its {predicted['now']['return']:+.1%} since the cutoff is below the predicted range."
    assert (predicted["position"] == "below") == is_below
    assert (concern in paper.snapshot().concerns) == is_below


def test_a_paper_drawdown_short_of_the_limit_is_a_concern_in_status(paper):
    paper.change_settings(halts__daily_loss=0.5)
    sink(paper, 0.15, EVE)
    paper.tick(EVE, 17)
    status = done("status", "--json", "--home", paper.path).json
    assert status["state"] == "running"
    assert -0.2 < status["drawdown"]["since_cutoff"] < -0.1
    assert any("below its peak" in concern and "trips at 20%" in concern for concern in status["concerns"])


def test_a_missed_rebalance_is_a_concern(paper):
    paper.tick(oct_(9), 17)
    assert "The 2024-10 rebalance was missed." in paper.snapshot().concerns


def test_results_that_cannot_be_assessed_are_unknown(paper, monkeypatch):
    monkeypatch.setattr(concerns, "periods_of", lambda _: 1 / 0)
    snapshot = paper.snapshot()
    assert snapshot.drawdown is None
    assert snapshot.concerns[-1].startswith("The results are unknown")


def test_the_status_command_prints_the_drawdown(losing_home):
    command = [sys.executable, "-m", "decile", "status", "--home", losing_home.path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "below its peak" in result.stdout
