"""Each characteristic against its definition, worked out again in pandas from the folder's own tables."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.stats import rankdata, skew

from config.errors import BadInputError
from config.months import Month
from config.settings import Settings
from config.spec import CHARACTERISTICS
from decile.home import Home
from market.folder import load_market
from signals.characteristics import BUILT_IN, measure, rank
from signals.characteristics.from_accounts import FROM_ACCOUNTS
from signals.characteristics.from_prices import FROM_PRICES
from signals.panel import Panel
from tests.cli import decile, done
from tests.homes import edit_market, make_home, small_settings
from tests.shared import DATA, US_MARKET, needs_real_data

MONTH = Month.parse("2023-03")
EVE = "2023-02-28"


def measured(folder, names=CHARACTERISTICS, month=MONTH):
    market = load_market(folder)
    stocks = Panel(market, small_settings()).stocks(month)
    ids = [int(market.securities.ids[column]) for column in stocks.columns]
    return pd.DataFrame(measure(stocks, tuple(names)), index=ids, columns=list(names))


def by_definition(folder, ids):
    table = pd.read_parquet(folder / "prices.parquet").astype({"date": "datetime64[ns]"})
    wide = table.pivot(index="date", columns="id").loc[:EVE]
    close, shares = wide["close"][ids], wide["shares"][ids]
    returns = (close + wide["dividend"][ids]) * wide["split"][ids] / close.shift() - 1
    caps = close * shares
    cap, year = caps.iloc[-1], returns.loc["2022-03":]
    weights = caps.shift().loc["2022-03":].where(year.notna())
    market = (year * weights).sum(axis=1) / weights.sum(axis=1)
    momentum = ((1 + year.loc[:"2023-01"]).prod() - 1).where(close.loc["2022-02"].notna().any())
    filings = pd.read_parquet(folder / "fundamentals.parquet")
    known = filings[filings["filed"] < date(2023, 2, 28)].sort_values("period_end").groupby("id")
    now, before = (known.nth(back).set_index("id").reindex(ids) for back in (-1, -2))
    sic = pd.read_parquet(folder / "securities.parquet").set_index("id")["sic"][ids] // 100
    return pd.DataFrame(
        {
            "size": np.log(cap),
            "momentum": momentum,
            "book_to_market": now["equity"] / cap,
            "gross_profitability": now["gross_profit"] / now["assets"],
            "asset_growth": now["assets"] / before["assets"] - 1,
            "reversal": (1 + returns.loc["2023-02"]).prod() - 1,
            "industry_momentum": momentum.groupby(sic).transform("mean"),
            "share_turnover": (wide["volume"][ids] / shares).loc["2022-12":].mean(),
            "cash": now["cash"] / now["assets"],
            "earnings_yield": now["net_income"] / cap,
            "beta": year.apply(
                lambda r: r.cov(market) / market[r.notna()].var() if r.count() >= 120 else np.nan
            ),
            "volatility": returns.loc["2023-02"].std(),
        }
    )


def test_all_twelve_match_their_definitions(small_market):
    ours = measured(small_market)
    pd.testing.assert_frame_equal(
        ours,
        by_definition(small_market, list(ours.index)),
        check_names=False,
        check_index_type=False,
        rtol=1e-9,
    )


def test_the_further_price_characteristics_match_their_definitions(small_market):
    month = Month.parse("2025-03")
    ours = measured(small_market, [each.name for each in FROM_PRICES], month)
    table = pd.read_parquet(small_market / "prices.parquet").astype({"date": "datetime64[ns]"})
    wide = table.pivot(index="date", columns="id").loc[:"2025-02"]
    close, shares, volume, split, paid = (
        wide[n][ours.index] for n in ("close", "shares", "volume", "split", "dividend")
    )
    returns, later = (close + paid) * split / close.shift() - 1, split[::-1].cumprod()[::-1] / split
    year, last, dollars = returns.loc["2024-03":], returns.loc["2025-02"], (close * volume).loc["2024-03":]
    weights = (close * shares).shift().loc["2024-03":].where(year.notna())
    market = (year * weights).sum(axis=1) / weights.sum(axis=1)

    def earned(first, end):
        return (1 + returns.loc[first:end]).prod() - 1

    def residuals(frame):
        x = market[frame.index]
        return frame - frame.mean() - np.outer(x - x.mean(), frame.apply(x.cov) / x.var())

    left, centred = residuals(year), market - market.mean()
    expected = pd.DataFrame(
        {
            "price": close.iloc[-1],
            "momentum_6m": earned("2024-09", "2025-01"),
            "momentum_intermediate": earned("2024-03", "2024-08"),
            "medium_reversal": earned("2023-09", "2024-02"),
            "long_reversal": earned("2022-03", "2024-02"),
            "seasonality": earned("2024-03", "2024-03"),
            "seasonality_long": sum(earned(f"{y}-03", f"{y}-03") for y in range(2020, 2024)) / 4,
            "high_52w": close.iloc[-1] / (close / later).loc["2024-03":].max(),
            "max_return": last.max(),
            "skewness": last.apply(skew),
            "idio_volatility": residuals(last).std(),
            "idio_volatility_1y": left.std(),
            "coskewness": left.mul(centred**2, axis=0).mean() / left.std(ddof=0) / centred.var(ddof=0),
            "dollar_volume": np.log(dollars.tail(21).mean()),
            "volume_variation": dollars.std() / dollars.mean(),
            "illiquidity": (year.abs() / dollars).mean() * 1e12,
            "issuance": shares.iloc[-1] / (shares * later).loc["2024-02"].iloc[-1] - 1,
            "dividend_yield": (paid / later).loc["2024-03":].sum() / close.iloc[-1],
        }
    )[close.notna().all()]
    assert (split.loc["2024-03":, expected.index] > 1).any(axis=None)
    found = ours.assign(illiquidity=ours["illiquidity"] * 1e12).loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_names=False, check_index_type=False, rtol=1e-7)


def test_the_further_ratios_match_their_definitions(small_market):
    market = load_market(small_market)
    ours = measured(small_market, ["size", *(each.name for each in FROM_ACCOUNTS if not each.lacks(market))])
    filings = pd.read_parquet(small_market / "fundamentals.parquet")
    known = filings[filings["filed"] < date(2023, 2, 28)].sort_values("period_end").groupby("id")
    now, old = (known.nth(back).set_index("id").reindex(ours.index) for back in (-1, -2))
    cap = np.exp(ours["size"])
    expected = {
        "sales_to_price": now.revenue / cap,
        "assets_to_market": now.assets / cap,
        "liabilities_to_market": (now.assets - now.equity) / cap,
        "book_leverage": now.assets / now.equity,
        "roe": now.net_income / now.equity,
        "roa": now.net_income / now.assets,
        "asset_turnover": now.revenue / now.assets,
        "gross_margin": now.gross_profit / now.revenue,
        "sales_growth": now.revenue / old.revenue - 1,
        "equity_growth": now.equity / old.equity - 1,
        "turnover_change": now.revenue / now.assets - old.revenue / old.assets,
        "roa_change": now.net_income / now.assets - old.net_income / old.assets,
        "cash_productivity": (cap - now.assets) / now.cash,
    }
    pd.testing.assert_frame_equal(ours[list(expected)], pd.DataFrame(expected))


def test_accounts_are_needed_only_by_what_is_chosen_and_wide_takes_what_there_is(small_market, tmp_path):
    def chosen(name, market):
        done("init", "--preset", "wide", "--market", market, "--home", tmp_path / name)
        return Home(tmp_path / name).settings.signals.characteristics

    folder = edit_market(small_market, tmp_path / "m")
    (folder / "fundamentals.parquet").unlink()
    assert (len(BUILT_IN), len(chosen("whole", small_market)), len(chosen("prices", folder))) == (64, 43, 25)
    assert measured(folder, ["momentum"]).equals(measured(small_market, ["momentum"]))
    with pytest.raises(BadInputError, match="cash needs cash and assets in a fundamentals table"):
        measured(folder, ["cash"])


def test_a_coverage_warning_names_its_months(small_market, tmp_path):
    folder = edit_market(
        small_market,
        tmp_path / "m",
        fundamentals=lambda t: t.filter(pc.field("period_end") < date(2023, 1, 1)),
    )
    found = decile("check", "--home", make_home(tmp_path / "home", folder).path)
    assert "Under half of the universe has cash in 2024-07 to 2026-01." in found.out


def test_the_manuals_table_is_that_of_the_declarations():
    page = (Path(__file__).parents[2] / "docs" / "characteristics.md").read_text(encoding="utf-8")
    rows = [f"| `{each.name}` | {each.formula} | {each.source} |" for each in BUILT_IN.values()]
    assert [line for line in page.splitlines() if line.startswith("| `")] == rows, "\n".join(rows)


def test_filings_count_from_the_day_after_and_for_eighteen_months(small_market, tmp_path):
    a, b, c, d, e = measured(small_market).index[:5]
    rows = [
        (a, "2021-12-31", "2022-02-01", 1.0),
        (a, "2021-12-31", "2023-02-27", 2.0),  # A restatement, filed in time.
        (b, "2021-12-31", "2022-02-01", 3.0),
        (b, "2022-12-31", EVE, 4.0),  # It may have come after the close.
        (c, "2021-08-31", "2021-10-01", 5.0),
        (d, "2021-09-30", "2021-11-01", 6.0),
        (e, "2022-12-31", "2023-02-01", 7.0),
        (e, "2021-12-31", "2023-02-15", 8.0),  # A later filing, but of an older year.
    ]
    frame = pd.DataFrame(rows, columns=["id", "period_end", "filed", "cash"])
    frame = frame.assign(assets=100.0, equity=-1.0, revenue=1.0, gross_profit=1.0, net_income=1.0)
    folder = edit_market(small_market, tmp_path / "m", fundamentals=lambda _: pa.Table.from_pandas(frame))
    ours = measured(folder, ["cash", "book_to_market"]).loc[[a, b, c, d, e]]
    np.testing.assert_allclose(ours["cash"], [0.02, 0.03, np.nan, 0.06, 0.07])
    assert ours["book_to_market"].isna().all()


def test_a_users_own_columns_each_take_their_latest_known_value(small_market, tmp_path):
    name = measured(small_market).index[0]
    folder = edit_market(small_market, tmp_path / "m")
    rows = [f"2022-12-30,{name},1,10", f"{EVE},{name},2,", f"2023-03-01,{name},3,30"]
    (folder / "characteristics.csv").write_text("\n".join(["date,id,Monthly,quarterly", *rows]))
    assert measured(folder, ["monthly", "quarterly"]).loc[name].tolist() == [2, 10]
    with pytest.raises(BadInputError, match=r"'yearly'.*Choose from.*quarterly"):
        measured(folder, ["yearly"])


def test_ranks_are_centred_with_shared_ties_and_zero_for_missing():
    values = np.random.default_rng(0).integers(0, 20, 50).astype(float)
    values[::7] = np.nan
    known = np.isfinite(values)
    np.testing.assert_allclose(rank(values)[known], (rankdata(values[known]) - 0.5) / known.sum() - 0.5)
    assert not rank(values)[~known].any()
    assert not rank(np.full(3, np.nan)).any()


@pytest.mark.parametrize(("regimes", "last"), [(True, "2023-01"), (False, "2023-02")])
def test_the_window_ends_where_labels_and_factors_do(small_market, regimes, last):
    panel = Panel(load_market(small_market), small_settings(regimes__enabled=regimes))
    window = panel.window(MONTH, {"MKT": 0.01} if regimes else {})
    assert (len(window.samples), str(window.samples[-1].section.month)) == (24, last)
    earned = panel.earned(Month.parse(last))
    np.testing.assert_allclose(
        window.samples[-1].label, earned.clip(*np.quantile(earned, [0.005, 0.995])) - 0.002
    )


@needs_real_data
def test_decile_spreads_follow_frenchs_factors():
    market = load_market(US_MARKET)
    panel, months = Panel(market, Settings()), Month.parse("2015-02").through(Month.parse("2024-06"))
    expected = {
        ("momentum", "MOM"): 0.90,
        ("book_to_market", "HML"): 0.86,
        ("size", "SMB"): -0.85,
        ("asset_growth", "CMA"): -0.73,
        ("gross_profitability", "RMW"): 0.34,
    }
    for (name, factor), correlation in expected.items():
        ordered = [
            panel.earned(m)[panel.section(m).z[:, CHARACTERISTICS.index(name)].argsort()] for m in months
        ]
        spreads = [earned[-100:].mean() - earned[:100].mean() for earned in ordered]
        theirs = market.factors.rows(months)[:, market.factors.names.index(factor)]
        assert np.corrcoef(spreads, theirs)[0, 1] == pytest.approx(correlation, abs=0.05), name
    assert panel.section(months[-1]).cap[-1] == pytest.approx(4.5e9, rel=0.05)


PUBLISHED = {
    "momentum_intermediate": 0.67,
    "high_52w": 0.81,
    "max_return": -0.83,
    "skewness": -0.60,
    "idio_volatility": -0.88,
    "idio_volatility_1y": -0.88,
    "issuance": -0.76,
    "sales_to_price": 0.80,
    "assets_to_market": 0.89,
    "liabilities_to_market": 0.88,
    "book_leverage": -0.68,
    "roe": 0.80,
    "roa": 0.74,
    "cash_productivity": -0.90,
}
"""The correlations that an independent prototype found."""


@needs_real_data
def test_quintile_spreads_follow_chen_and_zimmermanns_returns():
    panel = Panel(load_market(US_MARKET), Settings().changed({"signals.characteristics": list(PUBLISHED)}))
    theirs = pd.read_csv(DATA / "published" / "osap-long-short-returns.csv", index_col=0, parse_dates=True)
    spreads = []
    for month in Month.parse("2015-02").through(Month.parse("2022-12")):
        z, earned = panel.section(month).z, panel.earned(month)
        spreads.append([earned[each > 0.3].mean() - earned[each < -0.3].mean() for each in z.T])
    found = {
        name: np.corrcoef(ours, theirs.loc["2015-02":"2022-12", BUILT_IN[name].source])[0, 1]
        for name, ours in zip(PUBLISHED, np.transpose(spreads), strict=True)
    }
    assert found == pytest.approx(PUBLISHED, abs=0.1)
