import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from config.months import Month
from decile.research.compare import MODELS
from signals.registry import DEEP
from tests.cli import decile, done
from tests.homes import make_home, write_small_market


@pytest.fixture(scope="module")
def brief_market(tmp_path_factory):
    """Its first forecast is for 2024-03. `tip` gives the coming month away, so every model has a view."""
    folder = write_small_market(
        tmp_path_factory.mktemp("brief"), first=date(2021, 1, 4), last=date(2024, 9, 30)
    )
    prices = pd.read_parquet(folder / "prices.parquet")
    closes = (
        prices.groupby([pd.to_datetime(prices["date"]).dt.to_period("M"), "id"])["close"].last().unstack()
    )
    tips = (closes.shift(-1) / closes).stack().rename("tip").reset_index()
    tips.assign(date=tips["date"].dt.start_time).to_parquet(folder / "characteristics.parquet")
    return folder


@pytest.mark.parametrize("model", [*MODELS, *DEEP])
def test_a_model_trades_in_backtest_freeze_and_track(tmp_path, brief_market, model):
    settings = {"model.name": model, "gate.enabled": False, "signals.characteristics": ["size", "tip"]}
    home = ("--home", make_home(tmp_path, brief_market, regimes__max_breaks=0, **settings).path)
    backtest = decile("backtest", *home, "--json").json
    done("freeze", *home)
    tracked = decile("track", *home, "--through", "2024-08-02", "--json").json
    for run in (backtest, tracked):
        assert (run["model"], model in run["shadows"], run["account"]["fills"] >= 20) == (model, True, True)
    assert backtest["account"]["total_return"] > 0.05
    assert decile("explain", *home, "--month", "2024-08", "--json").json["drifted"] == []
    compared = decile("compare", *home, "--models", model, "--json").json
    assert compared["models"][model]["mean"] == pytest.approx(backtest["shadows"][model]["mean"])


def test_the_default_monthly_job_imports_no_challenger(tmp_path, brief_market):
    script = """
import contextlib, sys
from decile.cli import main
for words in (["freeze"], ["track", "--through", "2024-08-02"]):
    with contextlib.suppress(SystemExit):
        main([*words, "--home", sys.argv[1]])
print(*sys.modules)
"""
    home = make_home(tmp_path, brief_market)
    run = subprocess.run(
        [sys.executable, "-c", script, home.path], capture_output=True, text=True, check=True
    )
    modules = run.stdout.splitlines()[-1].split()
    assert Month.parse("2024-08") in home.journal().state.refits["shadow-1"]
    assert [name for name in modules if name.startswith(("signals.challengers", "sklearn", "jax"))] == []
