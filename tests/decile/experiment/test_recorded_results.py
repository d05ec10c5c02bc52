"""A frozen experiment's in-sample months are shown as they were recorded, and under one name each."""

import csv

import pytest

from config.formats import dollars
from decile.analytics.history import Segment
from decile.analytics.results import _risk_controls
from state import events as ev
from tests.cli import decile, done
from tests.decile.report.homes import copy_of, tracked_home
from tests.documents import report_json
from tests.homes import make_home


@pytest.fixture(scope="module")
def home(small_market, tmp_path_factory):
    """With a second experiment, whose gate is off."""
    home = copy_of(tracked_home(small_market), tmp_path_factory.mktemp("two") / "home")
    make_home(home.path, small_market, gate__enabled=False)
    done("freeze", "--new", "--reason", "No gate.", "--home", home.path)
    return home


@pytest.fixture(scope="module")
def first(home):
    return report_json(home, 1)["record"]


def test_plan_gives_the_recorded_decision_of_an_in_sample_month(home, first):
    month = [each for each in first["gate"]["months"] if each["source"] == "backtest"][-2]
    plan = done("plan", "--home", home.path, "--month", month["month"], "--experiment", 1, "--json").json
    assert (plan["gate"], plan["recorded"], plan["experiment"]) == (month["gate"], "backtest", 1)
    assert plan["gate"]["turnover"] != 1
    current = done("plan", "--home", home.path, "--month", month["month"])
    assert "as recorded for the backtest account of experiment 2" in current.out
    assert decile("plan", "--home", home.path, "--experiment", 3).code == 2


def test_each_experiments_in_sample_fills_can_be_exported(home, tmp_path):
    done("backtest", "--home", home.path, "--set", "targets.quantiles=5")
    for frozen in home.journal().state.experiments:
        for flag in ("--backtest", "--in-sample"):
            done(
                "export",
                "fills",
                "--to",
                tmp_path / "f.csv",
                flag,
                "--experiment",
                frozen.experiment,
                "--home",
                home.path,
            )
            rows = list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
            assert len(rows) == frozen.in_sample["account"]["fills"]


def test_the_yearly_return_compounds_to_the_total(home, first):
    figures, days = (
        first["periods"][0]["account"],
        home.journal().state.experiments[0].in_sample["account"]["days"],
    )
    assert (1 + figures["annual_return"]) ** (days / 252) - 1 == pytest.approx(figures["total_return"])


def test_a_shut_month_names_the_book_that_it_keeps(first):
    book = None
    for month in (each for each in first["gate"]["months"] if each["source"] == "replayed"):
        book = month["month"] if month["gate"]["open"] else book
        assert month["book"] in (book, None)
    assert any(each["book"] and not each["gate"]["open"] for each in first["gate"]["months"])


def test_an_expiry_that_takes_three_days_counts_once():
    purposes = ["rebalance", "expiry", "expiry", "trim", "expiry", "rebalance", "expiry"]
    plans = [ev.Planned(str(n), purpose, None, "", 0, {}, {}, {}) for n, purpose in enumerate(purposes)]
    assert _risk_controls([Segment("replayed-1", 1.0, plans)]) == {"expiry": 2, "trim": 1}


def test_the_minus_comes_before_the_dollar_sign():
    assert [dollars(-318_356), dollars(-0.2), dollars(None)] == ["-$318,356", "$0", "-"]


def test_every_missing_column_is_named_at_once(tmp_path):
    (tmp_path / "market").mkdir()
    (tmp_path / "market" / "securities.csv").write_text("a,b\n1,2\n")
    error = decile("backtest", "--home", make_home(tmp_path / "home", tmp_path / "market").path).err
    assert ("securities.id" in error, "securities.symbol" in error) == (True, True)


def test_regimes_answers_in_a_few_lines(home):
    brief, whole = (done("regimes", "--home", home.path, *words).out for words in ([], ["--all"]))
    assert len(brief.splitlines()) < 16 < len(whole.splitlines())
