"""Candidates and twins, each held against a home of its own."""

import re
from datetime import date, timedelta

import pandas as pd
import pytest

import decile as api
from decile.analytics.strategies import candidate_file
from decile.experiment import track as tracking
from decile.experiment.candidates import freeze_candidate, promote
from decile.experiment.freeze import freeze
from decile.home import Home
from tests.cli import decile, done
from tests.decile.report.homes import candidates_home, copy_of, track
from tests.documents import plain, report_json
from tests.homes import make_home
from tests.simulation.template import FIRST
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york


@pytest.fixture
def home(small_market, tmp_path):
    return copy_of(candidates_home(small_market), tmp_path / "home")


def tracked(home):
    return done("track", "--home", home.path, "--json").json


def returns(document):
    return [month["return"] for month in document["months"]]


def test_a_candidate_and_a_twin_equal_homes_of_their_own(home, small_market, tmp_path):
    found = tracked(home)
    alone = tracked(
        track(make_home(tmp_path / "alone", small_market, model__name="ipca", targets__quantiles=5))
    )
    ungated = tracked(track(make_home(tmp_path / "ungated", small_market, gate__enabled=False)))
    assert alone["account"]["fills"] > 0
    assert found["candidates"]["wider"]["account"] == alone["account"]
    assert returns(found["candidates"]["wider"]) == returns(alone)
    assert found["ungated"]["account"] == ungated["account"] != found["account"]
    done("verify", "--home", home.path)


def test_the_difference_is_paired_by_month(home):
    found = tracked(home)
    gaps = pd.Series(returns(found["candidates"]["wider"])) - pd.Series(returns(found))
    difference = found["candidates"]["wider"]["difference"]
    assert (difference["months"], difference["mean"]) == (len(gaps), pytest.approx(gaps.mean()))
    gate = found["candidates"]["wider"]["months"][-1]["gate"]
    assert found["candidates"]["wider"]["gate_distance"] == pytest.approx(gate["alpha"] - gate["cost"])
    assert difference["high"] - difference["mean"] > 2.5 * gaps.sem()


def test_a_retired_candidate_still_counts_and_keeps_its_name(home):
    done("retire", "wider", "--reason", "Enough.", "--home", home.path)
    found = tracked(home)
    assert (found["experiments_seen"], found["candidates"]["wider"]["status"]) == (2, "retired")
    assert decile("freeze", "--candidate", "wider", "--home", home.path).code == 3
    assert decile("promote", "wider", "--reason", "Again.", "--home", home.path).code == 2
    assert decile("freeze", "--candidate", "../up", "--home", home.path).code == 2


def test_a_candidate_whose_ledger_is_lost_stops_nothing_else(home):
    before = tracked(home)
    for path in home.strategies.glob(candidate_file(home, "wider").stem + ".*"):
        path.unlink()
    after = tracked(home)
    assert after["account"] == before["account"]
    assert "is gone" in after["problems"][0]
    done("report", "--home", home.path)


def test_a_damaged_candidate_ledger_is_never_referred_to_a_full_restore(home):
    candidate_file(home, "wider").with_suffix(".head").write_text("damaged")
    document = tracked(home)
    verify_error = decile("verify", "--home", home.path).err
    for message in (document["problems"][0], document["candidates"]["wider"]["problem"], verify_error):
        assert "`decile restore --repair`" in message
        assert "`decile restore`" not in message


def test_retire_states_whether_outstanding_days_are_replayed(small_market, tmp_path):
    home = Home(make_home(tmp_path / "home", small_market).path, FakeClock(new_york(date(2024, 8, 15), 18)))
    freeze(home, new=False, reason="")
    freeze_candidate(home, "early", home.settings.changed({"targets.quantiles": 5}), "")
    done("freeze", "--candidate", "late", "--set", "targets.quantiles=4", "--home", home.path)
    early_output = done("retire", "early", "--reason", "Enough.", "--home", home.path).out
    late_output = done("retire", "late", "--reason", "Enough.", "--home", home.path).out
    candidates = done("track", "--through", "2024-09-30", "--home", home.path, "--json").json["candidates"]
    assert "it is still tracked through" in early_output
    assert candidates["early"]["to"] == "2024-09-30"
    assert "no more of its days are replayed" in late_output
    assert candidates["late"]["state"] == "untracked"


def test_a_promoted_experiment_states_its_freeze_date_and_its_promotion_date(home):
    assert tracked(home)["promotion"] is None
    freeze_day = home.journal().state.candidates["wider"].day
    promotion_day = freeze_day + timedelta(days=90)
    promote(Home(home.path, FakeClock(new_york(promotion_day, 18))), "wider", "tester", "Steadier.")
    output = done("track", "--home", home.path).out
    done("report", "--home", home.path)
    for text in (output, (home.path / "report.html").read_text(encoding="utf-8")):
        assert f"frozen as a candidate on {freeze_day}" in text
        assert f"chosen to trade only on {promotion_day}" in text
        assert "decile report --experiment 1" in text
    assert f"Frozen on {promotion_day}" not in output


def test_a_model_that_fails_at_the_freeze_is_named(home):
    source = "class Failing:\n    def forecast(self, window, today):\n        raise KeyError('x')\n"
    (home.path / "failing.py").write_text(f"{source}def make():\n    return Failing()\n")
    result = decile(
        "freeze", "--candidate", "bad", "--set", "model.name=failing.py:make", "--home", home.path
    )
    assert "The model failing.py:make failed for 2024-07: it raised KeyError" in result.err


def test_promotion_keeps_both_records(home):
    before = tracked(home)
    done("promote", "wider", "--reason", "Steadier.", "--home", home.path)
    after = tracked(home)
    assert (after["experiment"], after["model"], after["experiments_seen"]) == (2, "ipca", 2)
    assert returns(after) == returns(before["candidates"]["wider"])
    assert api.open_home(home.path, experiment=1).equity["equity"].iloc[-1] == before["account"]["equity"]


def test_on_paper_a_promoted_candidate_trades_from_the_next_rebalance(paper):
    book = paper.book
    freeze_candidate(paper.home, "wider", paper.home.settings_with({"targets.quantiles": 5}), "")
    promote(paper.home, "wider", "tester", "Steadier.")
    paper.tick(date(2024, 9, 30))
    assert paper.book == book
    paper.tick(FIRST)
    assert (len(book), len(paper.book)) == (10, 40)


def test_the_monthly_alert_gives_each_strategys_standing(paper):
    freeze_candidate(paper.home, "wider", paper.home.settings_with({"gate.enabled": True}), "")
    paper.run_through(date(2024, 10, 2))
    (summary,) = paper.inbox.about("Summary for 2024-10")
    for name in ("traded", "wider"):
        (line,) = [line for line in summary.splitlines() if line.startswith(f"{name}: ")]
        assert re.search(r"% in 2024-09.*, rank correlation -?0\.\d+, drawdown .*%, ", line)


def test_months_that_begin_after_the_freeze_are_forward_and_judged_apart(small_market, tmp_path):
    path = make_home(tmp_path / "home", small_market, gate__enabled=False).path
    freeze(Home(path, FakeClock(new_york(date(2024, 10, 15), 12))), new=False, reason="")
    months = plain(tracking.track(Home(path), None))["months"]
    assert [each["month"] for each in months if not each["forward"]] == [
        f"2024-{n:02d}" for n in range(7, 11)
    ]
    assert {each["source"] for each in months} == {"replayed"}
    verdict = report_json(Home(path))["record"]["verdict"]
    assert (verdict["forward"]["account"]["months"], verdict["replayed"]["account"]["months"]) == (14, 4)


def test_the_tables_agree_with_each_other_and_with_their_exports(home, tmp_path):
    tables = api.open_home(home.path, candidate="wider", ungated=True)
    account = tracked(home)["candidates"]["wider"]["ungated"]["account"]
    assert isinstance(tables.returns.index, pd.DatetimeIndex)
    assert (1 + tables.returns).prod() - 1 == pytest.approx(account["total_return"])
    assert tables.targets.groupby("month")["weight"].apply(lambda w: w.abs().sum()).round(9).eq(2).all()
    assert tables.shadow_returns.columns.tolist() == ["blend", "ipca", "slasso"]
    last = tables.positions.query("day == day.max()")
    assert last.query("quantity > 0")["value"].sum() == pytest.approx(tables.equity["long"].iloc[-1])
    for name in ("positions", "targets", "forecasts"):
        to = tmp_path / f"{name}.parquet"
        done("export", name, "--to", to, "--candidate", "wider", "--ungated", "--home", home.path)
        assert len(pd.read_parquet(to)) == len(getattr(tables, name)) > 0
