"""Users' own models: run like ours, frozen with their source, and harmless when they fail."""

import json
import sys
from datetime import date

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import decile as api
from decile.web.app import create_app
from tests.cli import decile, done
from tests.homes import SMALL, make_home
from tests.paper import Paper
from tests.simulation.template import FIRST

BY_CASH = """
import os, pathlib, time
import numpy as np

class ByCash:
    def forecast(self, window, today):
        values = today.z[:, today.names.index("cash")]
        if str(today.month) == "2024-10":
            {october}
        return values

def make():
    pathlib.Path({trace!r}).touch()
    assert not [name for name in os.environ if name.startswith("APCA_")]
    return ByCash()
"""


def write_model(folder, october="pass"):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(BY_CASH.format(october=october, trace=str(folder / "ran")))


def home_with_model(path, market, october="pass", **settings):
    write_model(path, october)
    return make_home(path, market, model__name="mine.py:make", gate__enabled=False, **settings)


def returns(document):
    return [month["return"] for month in document["months"]]


def test_a_score_buys_the_columns_highest_and_its_reverse_the_lowest(small_market, tmp_path):
    column = api.load_panel(small_market, SMALL).X.loc["2024-03", "reversal"]
    for name, ascending in (("score:reversal", False), ("score:-Reversal", True)):
        home = make_home(tmp_path / str(ascending), small_market, model__name=name)
        targets = done("plan", "--home", home.path, "--month", "2024-03", "--json").json["targets"]
        longs = {id_ for id_, weight in targets.items() if weight > 0}
        assert longs == set(column.sort_values(ascending=ascending).index[:10])


def test_a_model_in_a_file_trades_as_the_same_score_does(small_market, tmp_path, monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", "PKSECRET12345678")
    home = home_with_model(tmp_path / "home", small_market)
    own = done("backtest", "--home", home.path, "--json").json
    score = done("backtest", "--home", home.path, "--json", "--set", "model.name=score:cash").json
    assert own["account"]["fills"] > 100
    assert returns(own) == returns(score)
    assert score["specs_tried"] == 2
    rows = done("compare", "--home", home.path, "--models", "ipca,mine.py:make", "--json").out
    assert "mine.py:make" in rows


def test_an_entry_point_names_an_installed_model(small_market, tmp_path, monkeypatch):
    site = tmp_path / "site"
    write_model(site)
    (site / "mine-1.0.dist-info").mkdir()
    (site / "mine-1.0.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (site / "mine-1.0.dist-info" / "entry_points.txt").write_text("[decile.models]\nby_cash = mine:make\n")
    monkeypatch.syspath_prepend(site)
    home = make_home(tmp_path / "home", small_market, model__name="by_cash", gate__enabled=False)
    assert done("backtest", "--home", home.path, "--json").json["account"]["fills"] > 100
    assert "mine" not in sys.modules


def test_lightgbm_and_a_pipeline_trade_and_each_counts_once(small_market, tmp_path):
    from lightgbm import LGBMRegressor

    home = make_home(tmp_path / "home", small_market, gate__enabled=False)
    trees = LGBMRegressor(n_estimators=10, num_leaves=4, verbose=-1, n_jobs=1)
    pipeline = make_pipeline(PolynomialFeatures(2), Ridge())
    results = [api.backtest(home=home.path, model=each) for each in (trees, pipeline, pipeline)]
    assert [each.summary["specs_tried"] for each in results] == [1, 2, 2]
    assert results[0].account["fills"] > 100
    assert results[1].shadow_returns[results[1].summary["model"]].mean() > 0.005


@pytest.mark.parametrize(
    ("forecast", "cause"),
    [
        (lambda z: 1 / 0, "raised ZeroDivisionError"),
        (lambda z: z[:, 0] * np.nan, "NaN or infinity for 100 of 100"),
        (lambda z: z, r"shape \(100, 3\) for 100 stocks"),
    ],
)
def test_a_backtest_names_what_the_model_did_wrong(small_market, forecast, cause):
    class Faulty:
        def forecast(self, window, today):
            return forecast(today.z)

    with pytest.raises(api.ModelError, match=cause):
        api.backtest(small_market, SMALL, model=Faulty())


def test_a_freeze_keeps_the_source_refuses_an_edit_and_reading_runs_none_of_it(small_market, tmp_path):
    home = home_with_model(tmp_path / "home", small_market)
    assert api.load_panel(home=home.path).X.index[-1][0].strftime("%Y-%m") == "2024-07"
    frozen = done("freeze", "--home", home.path, "--json").json
    source = (home.path / "mine.py").read_text()
    assert (home.strategies / frozen["spec_hash"][:12] / "mine.py").read_text() == source
    assert frozen["libraries"]["numpy"] == np.__version__
    assert api.load_panel(home=home.path).X.index[-1][0].year >= 2025
    done("track", "--home", home.path, "--through", "2024-09-10")

    (home.path / "mine.py").write_text(source.replace("cash", "size"))
    refused = decile("track", "--home", home.path)
    assert refused.code == 3
    assert "the source of mine.py:make differs in mine.py" in refused.err

    (home.path / "mine.py").write_text(source)
    (home.path / "ran").unlink()
    for words in (["status"], ["report"], ["halt", "--reason", "A test."]):
        done(*words, "--home", home.path)
    assert create_app(home, "token").test_client().get("/?token=token").status_code == 200
    assert not (home.path / "ran").exists()


def test_a_model_that_does_not_repeat_is_not_frozen(small_market, tmp_path):
    home = home_with_model(tmp_path / "home", small_market)
    path = home.path / "mine.py"
    path.write_text(path.read_text().replace("return values", "return np.random.rand(len(values))"))
    refused = decile("freeze", "--home", home.path)
    assert (refused.code, "Seed it" in refused.err) == (3, True)
    assert home.journal().state.frozen is None


@pytest.mark.parametrize(
    ("october", "cause"), [("time.sleep(600)", "no answer in 1 s"), ("os._exit(7)", "ended with code 7")]
)
def test_on_paper_a_failing_model_trades_nothing_and_marks_go_on(small_market, tmp_path, october, cause):
    write_model(tmp_path / "home", october)
    paper = Paper.make(tmp_path / "home", small_market, model__name="mine.py:make", limits__model_seconds=1)
    paper.run_through(date(2024, 9, 3))
    book = paper.book
    paper.at(FIRST).run_through(date(2024, 10, 2))
    assert len(book) == 20
    assert set(paper.book) == set(book)
    assert paper.account.cycle.decided.gate.cause == "failed"
    assert paper.account.mark.day == date(2024, 10, 2)
    assert paper.inbox.about(cause)


def test_a_leaked_return_is_named_by_diagnose_backtest_and_freeze(small_market, tmp_path):
    from tests.homes import edit_market

    earned = api.load_panel(small_market, SMALL).returns.dropna().rename("leak").reset_index()
    earned["date"] = (earned.pop("month").dt.start_time - np.timedelta64(4, "D")).dt.date
    market = edit_market(small_market, tmp_path / "market")
    earned.to_parquet(market / "characteristics.parquet")
    home = make_home(tmp_path / "home", market, model__name="ols", signals__characteristics=["size", "leak"])
    for words in (["diagnose", "leak"], ["backtest"], ["freeze"]):
        assert "Too good to be true: leak has" in done(*words, "--home", home.path).out
    assert "Too good" not in json.dumps(done("diagnose", "size", "--home", home.path, "--json").json)
