import pandas as pd
import pytest

from config.models import RegimeSettings
from config.months import Month
from market.io.french import read_french
from signals.breaks import BreakScanner
from tests.cli import decile, done
from tests.shared import US_MARKET, needs_real_data
from tests.signals.planted import regime_returns


@pytest.fixture
def own(tmp_path):
    returns = regime_returns([(200, [0], 0.01), (150, [1, 2], 0.03)])
    months = pd.period_range("1990-01", periods=350, freq="M", name="month")
    pd.DataFrame(returns, months, ["A", "B", "C"]).to_csv(tmp_path / "own.csv")
    return tmp_path / "own.csv"


def test_a_users_own_file_needs_no_home(own):
    found = decile("regimes", "--factors", own, "--json").json
    assert found["breaks"] == ["2006-08"]
    assert [regime["factors"] for regime in found["regimes"]] == [["A"], ["B", "C"]]
    assert (
        found["log_ml"] == max(row["log_ml"] for row in found["evidence"]) == found["evidence"][1]["log_ml"]
    )
    date, latest = found["dates"][0], found["regimes"][-1]
    assert date["lower"] <= max(date["posterior"], key=date["posterior"].get) == "2006-08" <= date["upper"]
    assert sum(date["posterior"].values()) == pytest.approx(1, abs=0.001)
    assert latest["premia"]["B"]["lower"] < 0.024 < latest["premia"]["B"]["upper"]
    assert sum(latest["tangency_weights"].values()) == pytest.approx(1)
    assert list(latest["omitted"]) == ["A"]
    selected = found["rolling"]["selected"]
    assert (min(selected), selected["2004-01"], selected["2019-02"]) == ("2004-01", ["A"], ["B", "C"])
    assert found["synthetic"] is False


def test_the_text_tells_the_same_story(own):
    text = done("regimes", "--factors", own).out
    assert "Breaks: 2006-08." in text
    assert "2006-09 to 2019-02  B C" in text
    assert "trained on their own first 109 months" in text


def test_options(own):
    def run(*words):
        return decile("regimes", "--factors", own, "--json", *words).json

    assert run("--at", "2010-01, 2002-01")["breaks"] == ["2002-01", "2010-01"]
    assert len(run("--breaks", 3, "--set", "regimes.max_breaks=1")["evidence"]) == 4
    assert "limit on breaks binds" in run("--set", "regimes.max_breaks=1")["notes"][0]
    short = run("--through", "1999-02")
    assert (short["last"], short["breaks"], short["rolling"]["selected"]) == ("1999-02", [], {})
    assert "The factors end in 2019-02" in done("regimes", "--factors", own, "--through", "2030-01").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--through", "June"], "not a month"),
        (["--through", "1980-01"], "Too little factor history"),
        (["--at", "2018-01"], "can't fall in 2018-01"),
        (["--breaks", "9"], "Ask for 0 to 3"),
        (["--set", "regimes.max=1"], "unknown setting"),
        (["--stocks"], "is not a home"),
    ],
)
def test_bad_input_exits_2(own, words, message):
    result = decile("regimes", "--factors", own, "--home", own.parent, *words)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_home_without_a_market_says_how_to_get_one(tmp_path):
    done("init", "--home", tmp_path)
    result = decile("regimes", "--home", tmp_path)
    assert (result.code, "decile sync" in result.err) == (2, True)


@needs_real_data
def test_at_the_papers_dates_the_last_regime_resembles_the_papers():
    words = ["--through", "2023-12", "--at", "1975-03,1995-10,2005-09", "--json"]
    found = decile("regimes", "--factors", US_MARKET, *words).json
    latest = found["regimes"][-1]
    assert latest["tangency_weights"] == pytest.approx({"MKT": 0.28, "RMW": 0.72}, abs=0.005)
    assert [test["verdict"] for test in latest["omitted"].values()] == ["priced"] * 4
    assert found["no_breaks"]["best_sets"][0]["log_ml"] == pytest.approx(7866.024, abs=0.001)


@needs_real_data
def test_a_homes_stocks_are_tested_only_up_to_the_cutoff(tmp_path):
    done("init", "--home", tmp_path, "--market", US_MARKET, "--set", "universe.size=200")
    found = decile("regimes", "--home", tmp_path, "--stocks", "--json").json
    scan = BreakScanner(RegimeSettings()).scan(read_french(US_MARKET).through(Month.parse("2024-06")))
    assert (found["last"], tuple(map(Month.parse, found["breaks"]))) == ("2024-06", scan.breaks)
    stocks = found["stocks"]
    assert (stocks["last"], stocks["in_sample"]) == ("2024-06", True)
    assert all(
        0 < row["unpriced"] < 0.1 * stocks["tested"] and row["factors_sharpe"] > 0 for row in stocks["sets"]
    )
