"""A month's decision must be the same whatever happens, or is published, after its eve."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from config.months import Month
from decile.analytics import history
from decile.analytics.records import find_record
from market.filings import FURTHER_FIGURES, QUARTERLY_FIGURES, YEARLY_FIGURES
from market.folder import load_market
from signals.characteristics import BUILT_IN, measure
from signals.panel import Panel
from state import events as ev
from tests.cli import done
from tests.homes import edit_market, make_home, small_settings

MONTH, EVE, LAST_FACTORS = "2024-03", date(2024, 2, 29), 202401
SETTINGS = {
    "neutral": {"targets__weighting": "optimal", "gate__turnover": "strategy", "regimes__enabled": False},
    "default": {},
    "others": {
        "regimes__enabled": False,
        "universe__refresh": "yearly",
        "universe__size": 120,
        "targets__buffer": 0.2,
    },
}
NAMES = ["size", "momentum", "book_to_market", "asset_growth", "reversal", "share_turnover", "beta", "own"]


def with_frame(edit):
    return lambda table: pa.Table.from_pandas(edit(table.to_pandas()), preserve_index=False)


def scramble(is_late, columns):
    def edit(frame):
        noise = np.random.default_rng(0).uniform(0.8, 1.25, (len(frame), len(columns)))
        frame[columns] = frame[columns].mask(is_late(frame), frame[columns] * noise, axis=0)
        return frame

    return with_frame(edit)


def rewrite_factors(folder, rewrite):
    for path in folder.glob("F-F*"):
        lines = path.read_text().splitlines()
        late = [line[:6].isdigit() and int(line[:6]) > LAST_FACTORS for line in lines]
        path.write_text(
            "\n".join(rewrite(line) if is_late else line for line, is_late in zip(lines, late, strict=True))
        )


@pytest.fixture(scope="module")
def markets(small_market, tmp_path_factory):
    root = tmp_path_factory.mktemp("look-ahead")
    whole = edit_market(small_market, root / "whole")
    days = pd.date_range("2019-01-01", "2025-01-01", freq="MS").date
    own = pd.DataFrame([(day, id_) for day in days for id_ in range(140)], columns=["date", "id"])
    own.assign(own=np.random.default_rng(1).normal(size=len(own))).to_parquet(
        whole / "characteristics.parquet"
    )
    rng, years = np.random.default_rng(2), pd.read_parquet(whole / "fundamentals.parquet")
    years[list(FURTHER_FIGURES)] = rng.uniform(1e8, 1e9, (len(years), len(FURTHER_FIGURES)))
    years.to_parquet(whole / "fundamentals.parquet")
    quarters = pd.DataFrame(
        [(end, id_) for end in pd.date_range("2019", "2025", freq="QE") for id_ in range(140)],
        columns=["period_end", "id"],
    )
    quarters["filed"] = (
        quarters["period_end"] + pd.to_timedelta(rng.integers(55, 65, len(quarters)), "D")
    ).dt.date
    quarters[list(QUARTERLY_FIGURES)] = rng.uniform(1e8, 1e9, (len(quarters), 4))
    quarters.to_parquet(whole / "quarters.parquet")
    prices = pd.read_parquet(whole / "prices.parquet")
    listed = prices.loc[prices["date"] <= EVE, "id"].unique()
    assert len(listed) < 140, "some names must list later"
    changed = edit_market(
        whole,
        root / "changed",
        prices=scramble(lambda f: f["date"] > EVE, ["close", "volume", "shares", "dividend"]),
        fundamentals=scramble(lambda f: f["filed"] >= EVE, [*YEARLY_FIGURES, *FURTHER_FIGURES]),
        quarters=scramble(lambda f: f["filed"] >= EVE, list(QUARTERLY_FIGURES)),
        characteristics=scramble(lambda f: f["date"] > EVE, ["own"]),
        securities=with_frame(
            lambda f: f.assign(delisting_return=f["delisting_return"].where(f["id"].isin(listed)))
        ),
    )
    rewrite_factors(changed, lambda line: line[:6] + ",1.23" * line.count(","))
    deleted = edit_market(
        whole,
        root / "deleted",
        prices=with_frame(lambda f: f[f["date"] <= EVE]),
        fundamentals=with_frame(lambda f: f[(f["filed"] < EVE) & f["id"].isin(listed)]),
        quarters=with_frame(lambda f: f[(f["filed"] < EVE) & f["id"].isin(listed)]),
        characteristics=with_frame(lambda f: f[(f["date"] <= EVE) & f["id"].isin(listed)]),
        securities=with_frame(lambda f: f[f["id"].isin(listed)]),
    )
    rewrite_factors(deleted, lambda line: "")
    known = edit_market(whole, root / "known", prices=scramble(lambda f: f["date"] == EVE, ["close"]))
    return {"whole": whole, "changed": changed, "deleted": deleted, "known": known}


def home_for(tmp_path, markets, name, **settings):
    return make_home(tmp_path / name, markets[name], signals__characteristics=NAMES, **settings)


def plan(home):
    return done("plan", "--month", MONTH, "--json", "--home", home.path).json


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_changing_or_deleting_what_was_not_yet_known_changes_nothing(markets, tmp_path, settings):
    plans = {name: plan(home_for(tmp_path, markets, name, **settings)) for name in markets}
    assert plans["whole"]["gate"]["alpha"] is not None
    assert plans["changed"] == plans["whole"] == plans["deleted"]
    assert plans["known"]["targets"] != plans["whole"]["targets"], "what was known must matter"


def test_no_characteristic_sees_what_was_not_yet_known(markets):
    def measured(name):
        stocks = Panel(load_market(markets[name]), small_settings()).stocks(Month.parse(MONTH))
        return measure(stocks, tuple(BUILT_IN))

    whole = measured("whole")
    assert np.isfinite(whole).mean(axis=0).min() > 0.5
    np.testing.assert_array_equal(measured("changed"), whole)
    np.testing.assert_array_equal(measured("deleted"), whole)


def test_the_engines_decision_does_not_see_its_own_trading_day(markets, tmp_path):
    decisions = []
    for name in ("whole", "changed"):
        home = home_for(tmp_path, markets, name)
        done("backtest", "--to", "2024-03-28", "--home", home.path)
        decisions.append(history.events_of(find_record(home).in_sample, ev.Decided))
    assert str(decisions[0][-1].month) == MONTH
    assert decisions[0][-1].gate.turnover != 1, "the account must hold a drifted book"
    assert decisions[0] == decisions[1]


def test_cached_and_cold_runs_agree_and_a_revision_is_never_served_from_the_cache(markets, tmp_path):
    home = home_for(tmp_path, markets, "whole")
    cold = done("backtest", "--json", "--home", home.path).json
    entries = sorted(path for path in home.cache.rglob("*") if path.is_file())
    assert done("backtest", "--json", "--home", home.path).json == cold
    for path in entries[::2]:
        path.write_bytes(b"\xc1 damaged")
    assert done("backtest", "--json", "--home", home.path).json == cold
    revised = home_for(tmp_path, markets, "known")
    fresh = plan(revised)
    shutil.rmtree(revised.cache)
    shutil.copytree(home.cache, revised.cache)
    assert plan(revised) == fresh != plan(home)
