from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import statsmodels.api as sm
from scipy.stats import skew

from decile import load_factors, load_panel
from decile.research.comparison import saved_comparison
from tests.cli import decile, done
from tests.documents import plain
from tests.homes import cut_market, edit_market, make_home, write_small_market


def compare(home, *words):
    return decile("compare", "--home", home.path, "--json", *words).json


@pytest.fixture(scope="module")
def home(tmp_path_factory, small_market):
    return make_home(tmp_path_factory.mktemp("compare"), small_market)


@pytest.fixture(scope="module")
def found(home):
    return compare(home, "--models", "blend,ipca,ols", "--variants")


def test_the_ledger_follows_from_the_returns(found, small_market):
    model = found["models"]["blend"]
    returns = pd.Series(model["returns"])
    factors = load_factors(small_market).loc[found["from"] : found["to"]]
    assert (found["from"], found["to"], model["months"]) == ("2022-03", "2024-06", 28)
    assert model["alpha"] == pytest.approx(
        sm.OLS(returns.to_numpy(), sm.add_constant(factors)).fit().params["const"]
    )
    assert model["sharpe"] == pytest.approx(returns.mean() / returns.std() * 12**0.5)
    assert model["net"] == pytest.approx(model["alpha"] - 0.005 * model["turnover"])
    assert model["break_even"] == pytest.approx(model["alpha"] / model["turnover"])
    assert model["alpha"] > 2 * model["se"], "the planted alpha"


def test_a_variant_is_the_shadow_book_of_that_specs_backtest(found, home):
    (variant,) = [each for each in found["variants"] if (each["weighting"], each["buffer"]) == ("value", 0.2)]
    changes = ("model.name=ols", "targets.weighting=value", "targets.buffer=0.2")
    run = decile("backtest", "--home", home.path, "--json", *(f"--set={each}" for each in changes)).json
    assert run["spec_hash"] == variant["models"]["ols"]["spec_hash"]
    for name, model in variant["models"].items():
        assert {key: model[key] for key in run["shadows"][name]} == pytest.approx(run["shadows"][name])
    alone = compare(home, "--models", "ols", "--weighting", "value", "--buffer", "0.2")
    assert alone["models"] == {"ols": variant["models"]["ols"]}


def test_the_buffer_cuts_turnover(found):
    turnover = {(v["weighting"], v["buffer"]): v["models"]["ols"]["turnover"] for v in found["variants"]}
    assert turnover["equal", 0.2] < turnover["equal", 0]
    assert turnover["value", 0.2] < turnover["value", 0]


def test_the_errors_and_the_split_agree_with_a_regression_by_hand(found, home):
    panel = load_panel(home=home.path)
    by_month = panel.X.groupby("month")
    z = ((by_month.rank() - 0.5) / by_month.transform("count") - 0.5).fillna(0)
    errors, zero, across = [], [], []
    for month in pd.period_range(found["from"], found["to"], freq="M"):
        window = slice(month - 25, month - 2)
        slopes = np.linalg.lstsq(z.loc[window], panel.y.loc[window])[0]
        forecast, earned = z.loc[month] @ slopes, panel.returns.loc[month]
        errors.append((earned - forecast).var(ddof=0))
        zero.append(earned.var(ddof=0))
        means = forecast.groupby(panel.stocks.loc[month, "industry"]).transform("mean")
        across.append(means @ earned / (forecast.abs().sum() / 2))
    model = found["models"]["ols"]
    assert (model["mse"], found["zero_mse"]) == pytest.approx((np.mean(errors), np.mean(zero)))
    assert model["r2"] == pytest.approx(1 - np.mean(errors) / np.mean(zero))
    assert model["industry"]["across"] == pytest.approx(np.mean(across))


def test_each_spec_is_counted_once_and_the_latest_result_is_kept(tmp_path, small_market):
    home = make_home(tmp_path, small_market)
    assert saved_comparison(home) is None
    assert compare(home, "--models", "ols,ridge")["specs_tried"] == 2
    latest = compare(home, "--models", "ols", "--variants")
    assert latest["specs_tried"] == len(home.journal().state.specs_tried) == 6
    assert plain(saved_comparison(home)) == latest


def test_nothing_after_the_cutoff_can_change_it(tmp_path, small_market, found):
    def scramble(prices):
        late = pc.greater(prices["date"], date(2024, 7, 1))
        noise = pa.array(np.random.default_rng(0).uniform(5, 50, len(prices)))
        place = prices.schema.get_field_index("close")
        return prices.set_column(place, "close", pc.if_else(late, noise, prices["close"]))

    home = make_home(tmp_path / "home", edit_market(small_market, tmp_path / "market", prices=scramble))
    done("freeze", "--home", home.path)
    assert compare(home, "--models", "blend,ipca,ols")["models"] == found["models"]


def test_a_part_month_is_left_out_and_two_months_are_the_least(tmp_path, small_market):
    short = make_home(tmp_path / "a", cut_market(small_market, tmp_path / "may", date(2022, 5, 16)))
    found = compare(short, "--models", "ols")
    assert (found["to"], found["models"]["ols"]["alpha"], found["models"]["ols"]["net"]) == (
        "2022-04",
        None,
        None,
    )
    assert "2 of 2" in done("compare", "--home", short.path, "--models", "ols", "--all").out
    shorter = make_home(tmp_path / "b", cut_market(small_market, tmp_path / "april", date(2022, 4, 14)))
    refused = decile("compare", "--home", shorter.path)
    assert (refused.code, "Too little history" in refused.err) == (2, True)


def test_the_text_has_every_model_asked_for_and_says_it_is_synthetic(home):
    text = done("compare", "--home", home.path, "--without", "nn").out
    assert text.startswith("SYNTHETIC")
    rows = [line.split()[0] for line in text.splitlines() if line.startswith("  ")]
    assert [rows.count(name) for name in ("blend", "ipca", "slasso", "ols", "ridge", "fnw", "sdf")] == [1] * 7
    assert "nn" not in rows


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--models", "ipca,forest"], "no model 'forest'"),
        (["--models", "nn", "--without", "nn"], "No model is left"),
        (["--weighting", "cap"], "targets.weighting"),
        (["--buffer", "20"], "targets.buffer"),
        (["--set", "signals.characteristics=size,luck"], "'luck'"),
        (["--set", "market.folder=elsewhere"], "home's own market"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, small_market, words, cause):
    result = decile("compare", "--home", make_home(tmp_path, small_market).path, *words)
    assert (result.code, cause in result.err) == (2, True), result.err
    assert {path.name for path in tmp_path.iterdir()} - {"cache"} == {"decile.toml"}


def test_states_are_high_as_known_beforehand_and_their_alphas_are_statsmodels(tmp_path, small_market):
    folder = edit_market(small_market, tmp_path / "market")
    days = pd.bdate_range("2019-01-01", "2025-12-31")
    vix = pd.Series(np.random.default_rng(0).uniform(10, 40, len(days)), days.rename("date"), name="VIX")
    vix[vix.index.isin(pd.to_datetime(pd.read_parquet(folder / "prices.parquet")["date"].unique()))].to_csv(
        folder / "states.csv"
    )
    found = compare(make_home(tmp_path / "home", folder), "--models", "ols", "--all")
    model = found["models"]["ols"]
    known = (
        pd.read_csv(folder / "states.csv", index_col=0, parse_dates=True)["VIX"]
        .resample("ME")
        .last()
        .to_period()
        .shift()
    )
    high = (known > known["2020-02":].expanding().median().reindex(known.index)).astype(float)
    returns = pd.Series(model["returns"]).rename(lambda month: pd.Period(month, "M"))
    design = load_factors(folder).assign(high=high, low=1 - high).loc[returns.index]
    fit = sm.OLS(returns, design).fit().params
    assert [model["states"]["vix"][each]["value"] for each in ("high", "low")] == pytest.approx(
        [fit.high, fit.low]
    )
    assert model["risks"]["skew"] == pytest.approx(skew(returns))
    wealth = (1 + returns).cumprod()
    assert model["risks"]["max_drawdown"] == pytest.approx((wealth / wealth.cummax().clip(1) - 1).min())
    assert (list(found["benchmarks"]), found["specs_tried"]) == (
        ["market", "equal weights", "size", "value"],
        3,
    )


def test_legs_benchmarks_and_collinearity_follow_from_the_public_panel(home):
    found, panel = compare(home, "--models", "score:cash,ols"), load_panel(home=home.path)
    months = slice(found["from"], found["to"])
    legs = found["models"]["score:cash"]["legs"]
    assert (legs["long"]["profile"]["cash"], legs["short"]["profile"]["cash"]) == pytest.approx((0.95, 0.05))
    assert found["benchmarks"]["equal weights"]["mean"] == pytest.approx(panel.returns.loc[months].mean())
    by_month = panel.X.loc[found["from"] :].groupby("month")
    ranks = sm.add_constant(((by_month.rank() - 0.5) / by_month.transform("count") - 0.5).fillna(0))
    assert found["collinearity"]["inflation"]["size"] == pytest.approx(
        1 / (1 - sm.OLS(ranks.pop("size"), ranks).fit().rsquared)
    )
    ((pair,), (one, other)) = found["pairs"], found["models"].values()
    assert [pair[name]["value"] for name in ("mse", "sharpe", "net_alpha")] == pytest.approx(
        [one[name] - other[name] for name in ("mse", "sharpe", "net")]
    )


def test_the_default_fits_a_screen_and_the_rest_can_be_asked_for(home):
    words = "compare", "--home", home.path
    assert len(done(*words, "--without", "nn").out.splitlines()) <= 24
    assert "slasso less fnw" in done(*words, "--pair", "slasso,fnw").out
    assert all(
        each in done(*words, "--models", "ols", "--all").out for each in ("Skew", "Long leg", "Closest pair")
    )


def test_each_subsample_and_reading_is_a_counted_spec(tmp_path):
    market = write_small_market(tmp_path / "market", names=190, first=date(2021, 1, 4), last=date(2024, 7, 1))
    home = make_home(tmp_path / "home", market, model__name="ols", regimes__enabled=False)
    found = compare(home, "--models", "ols", "--subsamples")
    changes = "--set", "universe.size=20000", "--set", "universe.drop_smallest=0.2"
    alone = compare(home, "--models", "ols", *changes)
    assert (
        found["subsamples"]["without the smallest fifth"]
        == alone["models"]
        != found["subsamples"]["all eligible"]
    )
    assert found["specs_tried"] == alone["specs_tried"] == 5

    spread = compare(home, "--sensitivity")
    assert (len(spread["readings"]), spread["specs_tried"]) == (11, 16)
    worst = spread["readings"][0]
    its = compare(
        home, "--models", "ols", *(f"--set={key}={value}" for key, value in worst["changes"].items())
    )
    assert worst["total_return"] == pytest.approx(
        np.prod(1 + 0.5 * np.array([*its["models"]["ols"]["returns"].values()])) - 1
    )
    assert "earned less than yours" in done("compare", "--sensitivity", "--home", home.path).out
