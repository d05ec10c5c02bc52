import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import decile
from config.months import Month
from config.settings import Settings
from market.folder import load_market
from strategy.forecaster import Forecaster
from tests import cli
from tests.homes import SMALL, cut_market, make_home

UNGATED = SMALL | {"gate.enabled": False}


def test_the_examples_run_and_give_the_strategys_own_forecasts(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    settings = Settings().changed({"slasso.allow_empty": False})
    forecaster, june = Forecaster(load_market(names["market"]), settings), Month.parse("2024-06")
    for model in ("ipca", "slasso"):
        forecast = names[model].predict(names["june"]).tolist()
        assert forecast == pytest.approx(forecaster.fit(model, june).forecast, abs=1e-7)


def test_importing_decile_loads_no_numerics_and_every_public_name_resolves():
    script = "import sys, decile; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "pandas", "pydantic"} & set(modules.split())
    assert [getattr(decile, name).__name__ for name in decile.__all__] == decile.__all__
    assert not hasattr(decile, "Backtest")


def test_a_backtest_is_the_commands_and_its_frames_agree(tmp_path, small_market):
    home = make_home(tmp_path, small_market, gate__enabled=False)
    result = decile.backtest(small_market, UNGATED, start=pd.Timestamp("2022-05-02"), end=date(2022, 9, 30))
    words = ("--home", home.path, "--from", "2022-05-02", "--to", "2022-09-30", "--json")
    assert result.summary | {"specs_tried": 1} == cli.decile("backtest", *words).json
    total = result.account["total_return"]
    assert result.equity["equity"].loc["2022-09-30"] == pytest.approx(1e6 * (1 + total))
    assert (1 + result.months["return"]).prod() == pytest.approx(1 + total)
    assert result.months["open"].tolist() == [True] * 5
    assert len(result.fills) == result.account["fills"] > 0
    assert result.shadow_returns.index[0] == pd.Period("2022-03", "M")
    assert result.shadow_returns.loc["2022-05":, "ipca"].mean() == pytest.approx(
        result.summary["shadows"]["ipca"]["mean"]
    )
    assert result.synthetic is result.equity.attrs["synthetic"] is True


def test_a_home_gives_the_settings_and_counts_the_spec(tmp_path, small_market):
    home = make_home(tmp_path, small_market)
    result = decile.backtest(settings={"model.name": "ols"}, end="2022-03-31", home=tmp_path)
    assert home.journal().state.specs_tried == {home.settings.changed({"model.name": "ols"}).digest()}
    assert (len(result.fills), len(result.shadow_returns), result.summary["specs_tried"]) == (0, 0, 1)
    assert "price" in result.fills


def test_the_panel_and_the_factors_stop_at_the_cutoff(tmp_path, small_market):
    panel = decile.load_panel(small_market, SMALL)
    cut = decile.load_panel(cut_market(small_market, tmp_path / "cut", date(2024, 6, 28)), SMALL)
    for name in ("X", "y", "returns", "stocks"):
        assert getattr(panel, name).equals(getattr(cut, name))
        assert getattr(panel, name).attrs["synthetic"]
    assert panel.y.groupby("month").count().tail(2).rename(str).to_dict() == {"2024-06": 100, "2024-07": 0}
    assert str(decile.load_factors(small_market).index[-1]) == "2024-06"
    assert decile.load_factors(small_market, through=None).index[-1].year == 2025
    with pytest.raises(decile.RefusedError, match="after the cutoff"):
        decile.backtest(small_market, end="2024-07-02")


def test_a_synthetic_market_never_overwrites_other_files(tmp_path):
    (tmp_path / "prices.parquet").write_text("mine")
    with pytest.raises(decile.BadInputError, match="in use"):
        decile.synthetic_market(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"settings": {"gate.enable": False}}, "Did you mean gate.enabled"),
        ({"settings": "review"}, "must be a dict"),
        ({"preset": "reveiw"}, "no preset"),
        ({"start": "1/2/2023"}, "is not a day"),
        ({"market": "nowhere"}, "no market folder"),
        ({"market": None}, "Give a market folder"),
        ({"home": "nowhere"}, "is not a home"),
    ],
)
def test_bad_arguments_name_their_cause(small_market, arguments, cause):
    with pytest.raises(decile.BadInputError, match=cause):
        decile.backtest(**{"market": small_market} | arguments)
