"""Scores that are tied or missing for most stocks, through each command that builds a portfolio."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import decile as api
from config.months import Month
from tests.cli import done
from tests.homes import SMALL, make_home, write_small_market
from tests.paper import HANDOVER, Paper

MONTH = "2024-05"
QUICK = {"regimes.enabled": False, "gate.enabled": False}


@pytest.fixture(scope="module")
def market_and_ids(tmp_path_factory):
    """A market with sparse columns, and the ids of 30 stocks that are in the universe throughout."""
    directory = write_small_market(
        tmp_path_factory.mktemp("sparse") / "market", first=date(2021, 1, 4), last=date(2024, 9, 30)
    )
    prices = pd.read_parquet(directory / "prices.parquet")
    caps = prices.assign(cap=prices["close"] * prices["shares"]).pivot(
        index="date", columns="id", values="cap"
    )
    ids = caps.dropna(axis=1).min().nlargest(30).index.tolist()
    columns = pd.DataFrame(
        {
            "two_sided": pd.Series([2.0, 1.0, -1.0, -2.0], ids[:4]).reindex(caps.columns, fill_value=0),
            "one_sided": pd.Series([4.0, 3.0, 2.0, 1.0], ids[:4]).reindex(caps.columns, fill_value=0),
            "one_each": pd.Series([1.0, -1.0], ids[:2]).reindex(caps.columns, fill_value=0),
            "four_known": pd.Series([4.0, 3.0, 2.0, 1.0], ids[:4]),
            "skewed": pd.Series([1.0] * 4 + [0.0] * 26, ids),
        }
    ).rename_axis("id")
    days = [month.last_day for month in Month.parse("2021-01").through(Month.parse("2024-08"))]
    table = pd.concat(dict.fromkeys(days, columns), names=["date"]).reset_index()
    table.to_parquet(directory / "characteristics.parquet")
    return directory, [str(id_) for id_ in ids]


def get_plan(directory, market, column, **settings):
    home = make_home(directory, market, model__name=f"score:{column}", **QUICK | settings)
    return done("plan", "--month", MONTH, "--json", "--home", home.path).json


@pytest.mark.parametrize("column", ["two_sided", "four_known"])
def test_only_the_four_stocks_with_a_distinct_score_are_traded(market_and_ids, tmp_path, column):
    market, ids = market_and_ids
    expected = dict(zip(ids[:4], (0.5, 0.5, -0.5, -0.5), strict=True))
    assert get_plan(tmp_path, market, column)["targets"] == expected
    settings = SMALL | QUICK | {"model.name": f"score:{column}", "targets.buffer": 0.5}
    assert set(api.backtest(market, settings, start="2024-04-01").fills["id"]) == set(expected)


@pytest.mark.parametrize("column", ["one_sided", "-one_sided", "skewed"])
@pytest.mark.parametrize("weighting", ["equal", "value", "optimal"])
def test_nothing_is_traded_if_one_leg_would_need_tied_or_missing_scores(
    market_and_ids, tmp_path, column, weighting
):
    plan = get_plan(tmp_path, market_and_ids[0], column, targets__weighting=weighting)
    assert plan["targets"] == {}
    assert not plan["gate"]["open"]


def test_explain_names_a_tie_and_a_missing_value(market_and_ids, tmp_path):
    market, ids = market_and_ids
    for column, expected in (("two_sided", "tied"), ("four_known", "no_value")):
        home = make_home(tmp_path / column, market, model__name=f"score:{column}", **QUICK)
        assert (
            done("explain", ids[9], "--month", MONTH, "--json", "--home", home.path).json["cause"] == expected
        )


def test_a_fitted_model_trades_no_stock_that_lacks_all_its_inputs(market_and_ids):
    class Indicator:
        def forecast(self, window, today):
            return np.where(today.missing[:, 0], 1.0, today.z[:, 0])

    market, ids = market_and_ids
    settings = SMALL | QUICK | {"signals.characteristics": ["four_known"]}
    for result in (
        api.backtest(market, settings | {"model.name": "ols"}, start="2024-05-01"),
        api.backtest(market, settings, start="2024-05-01", model=Indicator()),
    ):
        assert set(result.fills["id"]) == set(ids[:4])


@pytest.mark.parametrize("model", ["score:two_sided", "score:four_known"])
def test_the_shadow_portfolio_in_compare_earns_what_the_four_stocks_earn(market_and_ids, tmp_path, model):
    market, ids = market_and_ids
    prices = pd.read_parquet(market / "prices.parquet").astype({"id": str, "date": str})
    growth = (prices["close"] + prices["dividend"]) * prices["split"] / prices.groupby("id")["close"].shift()
    daily = prices.assign(growth=growth).pivot(index="date", columns="id", values="growth")[ids[:4]]
    home = make_home(tmp_path, market, model__name=model, **QUICK)
    returns = done("compare", "--models", model, "--json", "--home", home.path).json["models"][model][
        "returns"
    ]
    first_month = min(returns)
    expected = daily[daily.index.str.startswith(first_month)].iloc[1:].prod() @ [0.5, 0.5, -0.5, -0.5]
    assert returns[first_month] == pytest.approx(expected)


def test_diagnose_gives_a_reversed_sparse_score_the_opposite_spread(market_and_ids, tmp_path):
    home = make_home(tmp_path, market_and_ids[0], **QUICK)
    forward, reverse = (
        done("diagnose", name, "--json", "--home", home.path).json["legs"]["spread"]["value"]
        for name in ("score:one_sided", "score:-one_sided")
    )
    assert forward != 0
    assert reverse == pytest.approx(-forward)


def test_the_paper_limits_deny_a_leg_of_one_stock(market_and_ids, tmp_path):
    paper = Paper.make(tmp_path, market_and_ids[0], model__name="score:one_each", regimes__enabled=False)
    paper.tick(HANDOVER)
    assert paper.exchange.orders == []
    assert paper.inbox.about("limits.max_name")
