import json
from datetime import date

import msgspec
import numpy as np
import pandas as pd
import pytest

from market.folder import load_market
from market.health import market_health, survivorship
from market.sources.manifest import MANIFEST, Manifest
from tests.standins.world import made_up_factors

DAYS = pd.bdate_range("2020-01-02", "2022-06-30")
SYMBOLS = ["FINE", "JUMP", "SPLIT", "GHOST", "DEAD", "ADR", "BLANK"]


@pytest.fixture
def prices():
    rows = pd.MultiIndex.from_product([SYMBOLS, DAYS], names=["id", "date"])
    return pd.DataFrame({"close": 20.0, "volume": 1e6, "shares": 1e8, "split": 1.0}, rows).sort_index()


def written(folder, prices):
    prices.dropna(subset="close").reset_index().to_parquet(folder / "prices.parquet")
    kinds = ["adr" if symbol == "ADR" else "common" for symbol in SYMBOLS]
    columns = dict.fromkeys(("id", "symbol", "name", "company"), SYMBOLS) | {"kind": kinds, "sic": 3571}
    pd.DataFrame(columns).to_parquet(folder / "securities.parquet")
    figures = dict.fromkeys(("assets", "equity", "cash", "revenue", "gross_profit", "net_income"), 1e9)
    year = {"id": "FINE", "period_end": DAYS[0], "filed": DAYS[40]} | figures
    pd.DataFrame([year]).to_parquet(folder / "fundamentals.parquet")
    for name, text in made_up_factors(2022).items():
        (folder / f"{name}.csv").write_bytes(text.encode())
    return load_market(folder)


@pytest.fixture
def flawed(tmp_path, prices):
    prices.loc[pd.IndexSlice["JUMP", "2022-03-01":], "close"] = 200
    prices.loc[("SPLIT", "2020-03-02"), "split"] = 4
    prices.loc[pd.IndexSlice["GHOST", "2022-06-23":], "volume"] = 0
    prices.loc[pd.IndexSlice["DEAD", "2020-07-01":], "close"] = np.nan
    prices.loc["BLANK", "shares"] = np.nan
    return written(tmp_path, prices)


def test_suspects_are_named_with_their_day(flawed, tmp_path):
    health = market_health(flawed, tmp_path)
    assert [(one.kind, one.symbol, one.day) for one in health.suspects] == [
        ("stale price", "GHOST", date(2022, 6, 23)),
        ("jump", "JUMP", date(2022, 3, 1)),
        ("dropped record", "SPLIT", date(2020, 3, 2)),
    ]
    assert (health.listings, health.common, health.trading, health.delisted) == (7, 6, 5, 2)
    assert json.loads(msgspec.json.encode(health))["synced_through"] is None


def test_heavily_traded_names_that_are_left_out_have_a_reason(flawed, tmp_path):
    remarks = {"BLANK": "its count is stale", "FINE": "its count is estimated"}
    (tmp_path / MANIFEST).write_bytes(msgspec.json.encode(Manifest(date(2022, 6, 30), [], {}, remarks, [])))
    health = market_health(flawed, tmp_path)
    assert {one.symbol: one.reason for one in health.left_out} == {
        "JUMP": "a suspect price on 2022-03-01",
        "ADR": "not a common stock",
        "BLANK": "no share count: its count is stale",
        "GHOST": "no trade on 2022-06-30",
    }
    assert [one.symbol for one in health.estimated_caps] == ["FINE"]
    reasons = {one.symbol: one.reason for one in market_health(flawed, tmp_path, ["FINE"]).left_out}
    assert reasons["SPLIT"] == "outside the universe's limits, at $20.00 a share and $2,000M in all"


def test_survivorship_counts_delistings_and_names_years_with_too_few(flawed):
    statement = survivorship(flawed)
    assert "2 of 6 common stocks stop trading" in statement
    assert "leave in 2021, which" in statement


def test_a_market_of_survivors_is_called_one(tmp_path, prices):
    assert "all are survivors" in survivorship(written(tmp_path, prices))
