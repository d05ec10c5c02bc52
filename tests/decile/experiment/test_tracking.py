"""The seal, the freeze and the replay, through the command line."""

import shutil
from datetime import date

import pandas as pd
import pyarrow.compute as pc
import pytest

from decile.home import Home
from tests.cli import decile, done
from tests.homes import cut_market, edit_market, make_home
from tests.state.test_ledger import tamper


@pytest.fixture(scope="module")
def originals(small_market, tmp_path_factory):
    root = tmp_path_factory.mktemp("tracking")
    done("freeze", "--home", make_home(root / "frozen", small_market).path)
    shutil.copytree(root / "frozen", root / "tracked")
    return root, done("track", "--json", "--home", root / "tracked").json


@pytest.fixture
def frozen(originals, tmp_path):
    return shutil.copytree(originals[0] / "frozen", tmp_path / "frozen")


@pytest.fixture
def tracked(originals, tmp_path):
    return shutil.copytree(originals[0] / "tracked", tmp_path / "tracked")


def exported(home, table, *options, ending="csv"):
    done("export", table, "--to", home / f"out.{ending}", "--home", home, *options)
    return pd.read_csv(home / "out.csv") if ending == "csv" else pd.read_parquet(home / "out.parquet")


@pytest.mark.parametrize(
    "words",
    [["track"], ["run", "--once"], ["plan", "--month", "2024-08"], ["backtest", "--to", "2024-07-02"]],
    ids=" ".join,
)
def test_past_the_cutoff_is_sealed_without_a_freeze(small_market, tmp_path, words):
    home = make_home(tmp_path, small_market)
    result = decile(*words, "--home", home.path)
    assert (result.code, result.out) == (3, "")
    assert "decile freeze" in result.err
    assert not home.ledger_file.exists()


def test_by_default_nothing_looks_past_the_cutoff(small_market, tmp_path):
    home = make_home(tmp_path, small_market).path
    assert done("plan", "--json", "--home", home).json["month"] == "2024-07"
    assert done("backtest", "--json", "--home", home).json["to"] == "2024-07-01"


def test_a_backtest_stops_at_the_cutoff_even_after_a_freeze(frozen):
    assert decile("backtest", "--to", "2025-01-02", "--home", frozen).code == 3


@pytest.mark.parametrize(
    "words", [["track"], ["run", "--once"], ["plan", "--month", "2024-08"], ["freeze"]], ids=" ".join
)
def test_an_edited_spec_is_refused_with_what_differs(frozen, small_market, words):
    make_home(frozen, small_market, targets__quantiles=5)
    result = decile(*words, "--home", frozen)
    assert result.code == 3
    assert "targets.quantiles was 10, is 5" in result.err


def test_the_freeze_records_the_backtest_and_each_spec_counts_once(frozen):
    record = done("freeze", "--json", "--home", frozen).json
    backtest = done("backtest", "--json", "--home", frozen).json
    assert (record["experiment"], backtest.pop("specs_tried")) == (1, 1)
    del backtest["capacity"]
    assert record["in_sample"] == backtest
    for _ in range(2):
        assert done("backtest", "--set", "gate.margin=1", "--json", "--home", frozen).json["specs_tried"] == 2


def test_tracking_starts_with_the_cutoffs_rebalance_and_its_months_add_up(originals, tracked):
    document, fills = originals[1], exported(tracked, "fills")
    assert (document["months"][0]["month"], document["to"]) == ("2024-07", "2025-12-31")
    assert {month["source"] for month in document["months"]} == set(fills["source"]) == {"replayed"}
    assert (fills["day"].min(), len(fills)) == ("2024-07-01", document["account"]["fills"])
    growth = pd.Series([1 + month["return"] for month in document["months"]]).prod()
    assert growth - 1 == pytest.approx(document["account"]["total_return"])
    assert growth * 1e6 == pytest.approx(done("status", "--json", "--home", tracked).json["equity"])


def test_tracking_in_steps_as_the_data_arrives_equals_tracking_in_one(
    originals, frozen, tracked, small_market
):
    for last in (date(2024, 7, 1), date(2024, 7, 31), date(2024, 8, 1), date(2025, 2, 12)):
        make_home(frozen, cut_market(small_market, frozen / str(last), last))
        assert done("track", "--json", "--home", frozen).json["to"] == str(last)
    make_home(frozen, small_market)
    done("track", "--through", "2025-06-01", "--home", frozen)
    shutil.rmtree(frozen / "cache")
    assert done("track", "--json", "--home", frozen).json == originals[1]
    for table in ("fills", "orders", "equity", "decisions"):
        pd.testing.assert_frame_equal(exported(frozen, table), exported(tracked, table), check_exact=True)


def test_tracking_again_adds_nothing(tracked):
    before = Home(tracked).journal().head
    done("track", "--home", tracked)
    assert Home(tracked).journal().head == before


def test_a_plan_foretells_what_track_then_records(frozen):
    done("track", "--through", "2024-09-30", "--home", frozen)
    before = done("plan", "--month", "2024-10", "--json", "--home", frozen).json
    done("track", "--through", "2024-11-05", "--home", frozen)
    after = done("plan", "--month", "2024-10", "--json", "--home", frozen).json
    assert (before.pop("recorded"), after.pop("recorded")) == (None, "replayed")
    assert before == after
    assert before["gate"]["turnover"] != 1


def test_a_revision_rewrites_no_month_and_is_reported_as_drift(originals, tracked, small_market):
    assert done("verify", "--recompute", "--json", "--home", tracked).json["drift"] == []
    without_march = pc.field("date") != date(2025, 3, 31)
    make_home(
        tracked,
        edit_market(small_market, tracked / "revised", prices=lambda table: table.filter(without_march)),
    )
    assert done("track", "--json", "--home", tracked).json == originals[1]
    drift = done("verify", "--recompute", "--json", "--home", tracked).json["drift"]
    assert drift[0]["month"] == "2025-04"
    assert done("status", "--json", "--home", tracked).json["state"] == "running"


def test_a_new_experiment_needs_a_reason_and_keeps_the_old_one(tracked, small_market):
    first = exported(tracked, "fills")
    make_home(tracked, small_market, targets__quantiles=5)
    assert decile("freeze", "--new", "--home", tracked).code == 2
    done("freeze", "--new", "--reason", "Quintiles.", "--home", tracked)
    second = done("track", "--through", "2024-08-30", "--json", "--home", tracked).json
    assert (second["experiment"], second["from"]) == (2, "2024-07-01")
    pd.testing.assert_frame_equal(exported(tracked, "fills", "--experiment", 1), first)


def test_a_halt_stops_tracking_until_someone_resumes(frozen):
    done("halt", "--reason", "Looking into it.", "--home", frozen)
    assert decile("track", "--home", frozen).code == 3
    done("resume", "--reason", "Fine.", "--home", frozen)
    done("track", "--through", "2024-07-01", "--home", frozen)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET body = replace(body, '\"equity\":', '\"equity\":1') WHERE kind = 'Marked'",
        "DELETE FROM events WHERE seq = 100",
        "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
    ],
)
def test_an_edited_or_deleted_row_fails_verify_and_stops_tracking(tracked, statement):
    done("verify", "--home", tracked)
    tamper(tracked / "ledger.db", statement)
    assert [decile(command, "--home", tracked).code for command in ("verify", "track")] == [1, 1]


def test_an_edited_backtest_fails_verify_until_it_is_run_again(frozen):
    done("backtest", "--home", frozen)
    tamper(frozen / "backtest.db", "DELETE FROM events WHERE seq = 50")
    result = decile("verify", "--home", frozen)
    assert (result.code, "backtest.db" in result.err) == (1, True)
    done("backtest", "--home", frozen)
    done("verify", "--home", frozen)


def test_a_head_kept_elsewhere_exposes_a_ledger_that_was_rolled_back_whole(frozen, tracked):
    earlier, later = (done("verify", "--json", "--home", home).json["head"] for home in (frozen, tracked))
    done("verify", "--head", earlier, "--home", tracked)
    assert decile("verify", "--head", later, "--home", frozen).code == 1
    assert decile("verify", "--head", "abc", "--home", frozen).code == 2


def test_both_export_formats_agree_and_text_stays_text(small_market, tmp_path):
    def formulas(table):
        return table.set_column(1, "symbol", pc.binary_join_element_wise("=", table["symbol"], ""))

    home = make_home(tmp_path / "home", edit_market(small_market, tmp_path / "m", securities=formulas)).path
    done("backtest", "--home", home)
    text, typed = exported(home, "fills"), exported(home, "fills", ending="parquet")
    assert (text["symbol"] == "'" + typed["symbol"]).all()
    assert text["quantity"].tolist() == typed["quantity"].tolist()
    assert (text["quantity"].min() < 0, set(text["source"]), set(text["synthetic"])) == (
        True,
        {"backtest"},
        {True},
    )
    assert typed["close_slippage"].to_numpy() == pytest.approx(0.0005)


def test_an_account_that_never_trades_says_so_and_exports_its_columns(small_market, tmp_path):
    home = make_home(tmp_path, small_market, gate__margin=100).path
    assert "stayed in cash" in done("backtest", "--home", home).out
    fills = exported(home, "fills")
    assert (len(fills), {"id", "symbol", "quantity", "price", "source"} <= set(fills)) == (0, True)
