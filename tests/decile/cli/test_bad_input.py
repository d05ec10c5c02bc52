"""One clear message, exit 2, no traceback, and nothing written."""

from datetime import date

import pyarrow.compute as pc
import pytest

from tests.cli import decile, done
from tests.homes import edit_market, make_home


def kept_files(home):
    return sorted(p for p in home.rglob("*") if p.suffix != ".lock" and not p.is_relative_to(home / "cache"))


def refused(home, words, *expected):
    before = kept_files(home)
    result = decile(*words, "--home", home)
    errors = [line for line in result.err.splitlines() if not line.endswith("...")]
    assert (result.code, result.out, len(errors)) == (2, "", 1), result.err
    assert all(text in errors[0] for text in expected), errors[0]
    assert kept_files(home) == before


BROKEN_MARKETS = {
    "a missing column": ({"prices": lambda t: t.drop_columns("shares")}, ["prices", "shares"]),
    "too little history": (
        {"prices": lambda t: t.filter(pc.field("date") >= date(2022, 1, 1))},
        ["Too little history", "signals.window_months"],
    ),
    "too few names": (
        {"prices": lambda t: t.filter(pc.field("id") < 90)},
        ["stocks are eligible", "needs 100"],
    ),
    "too few names, late": (
        {"prices": lambda t: t.filter((pc.field("id") < 90) | (pc.field("date") < date(2024, 1, 1)))},
        ["eligible for 2024-02"],
    ),
}


@pytest.mark.parametrize("command", ["plan", "backtest", "freeze"])
@pytest.mark.parametrize(("edits", "expected"), BROKEN_MARKETS.values(), ids=BROKEN_MARKETS)
def test_a_market_that_will_not_do(small_market, tmp_path, command, edits, expected):
    home = make_home(tmp_path / "home", edit_market(small_market, tmp_path / "market", **edits))
    refused(home.path, [command], *expected)


def test_a_missing_table(small_market, tmp_path):
    market = edit_market(small_market, tmp_path / "market")
    (market / "fundamentals.parquet").unlink()
    refused(make_home(tmp_path / "home", market).path, ["backtest"], "fundamentals")


def test_an_unknown_setting_in_the_file(small_market, tmp_path):
    home = make_home(tmp_path, small_market)
    home.settings_file.write_text(home.settings_file.read_text().replace("quantiles =", "quantile ="))
    refused(home.path, ["backtest"], "targets.quantile", "Did you mean targets.quantiles")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["init"], "already exists"),
        (["plan", "--month", "March"], "YYYY-MM"),
        (["plan", "--month", "2020-01"], "2022-03"),
        (["backtest", "--from", "01/02/2023"], "YYYY-MM-DD"),
        (["backtest", "--from", "2020-01-02"], "Too little history"),
        (["backtest", "--from", "2024-02-01", "--to", "2023-02-01"], "no trading day"),
        (["backtest", "--set", "signals.characteristics=size,luck"], "'luck'"),
        (["export", "fills", "--to", "fills.xlsx"], ".parquet"),
        (["export", "fills", "--to", "fills.csv"], "nothing to export"),
        (["flatten"], "--yes"),
        (["demo"], "not empty"),
    ],
)
def test_bad_arguments(small_market, tmp_path, words, expected):
    refused(make_home(tmp_path, small_market).path, words, expected)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["status"], "decile init"),
        (["init", "--set", "gate.on=1"], "unknown setting"),
        (["init", "--preset", "best"], "review"),
        (["init", "--market", "no-such-folder"], "no market folder"),
    ],
)
def test_with_no_home(tmp_path, words, expected):
    refused(tmp_path, words, expected)


def test_init_writes_what_it_was_asked_for_wherever_the_home_is_named(small_market, tmp_path, monkeypatch):
    done(
        "--home", tmp_path, "init", "--market", small_market, "--preset", "review", "--set", "model.name=ipca"
    )
    monkeypatch.setenv("DECILE_HOME", str(tmp_path))
    assert done("status", "--json").json["broker"] == "simulated"
    text = (tmp_path / "decile.toml").read_text()
    assert all(line in text for line in ('name = "ipca"', 'refresh = "yearly"', "# Shortest regime."))
