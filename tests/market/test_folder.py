"""What the tables mean once loaded, and the mistakes that must not pass in silence."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from config.errors import BadInputError
from market.folder import load_market
from market.io import price_table
from market.store import SYNTHETIC_MARKER
from tests.market.user_files import assert_same, grid, tables, write
from tests.shared import US_MARKET, needs_real_data


def test_the_market_is_what_pandas_makes_of_the_tables(tmp_path):
    market, prices = load_market(write(tmp_path)), tables()["prices"]
    wide = prices.astype({"id": str}).pivot(index="date", columns="id")
    assert market.securities.ids == ("10001", "10002", "12", "7")
    assert market.securities.symbols == ("AAA", "BRK.B", "TRUE", "NA")
    assert market.securities.industry.tolist() == [38, 38, -1, 60]
    assert market.securities.common.tolist() == [True, True, False, True]
    assert pd.Series(market.securities.company).duplicated().tolist() == [False, True, False, False]
    for name in ("close", "volume", "shares"):
        np.testing.assert_array_equal(getattr(market.prices, name), wide[name])
    expected = (wide["close"] + wide["dividend"]) * wide["split"] / wide["close"].shift() - 1
    np.testing.assert_allclose(market.prices.returns, expected, atol=1e-14)
    filings = tables()["fundamentals"].astype({"id": str}).sort_values(["filed", "id"])
    np.testing.assert_array_equal(market.fundamentals.values["cash"], filings["cash"])
    np.testing.assert_array_equal(market.fundamentals.period, filings["period_end"])


def test_the_marker_makes_a_market_synthetic(tmp_path):
    assert not load_market(write(tmp_path)).synthetic
    (tmp_path / SYNTHETIC_MARKER).touch()
    assert load_market(tmp_path).synthetic


def test_actions_on_a_day_with_no_close_wait_for_the_next(tmp_path):
    text = "date,id,close,volume,shares,split,dividend\n"
    text += "2024-01-02,7,100,1,1,,\n2024-01-03,7,,,,2,1\n2024-01-04,7,49,1,1,,\n"
    returns = load_market(write(tmp_path, prices=text)).prices.returns[:, -1]
    np.testing.assert_array_equal(returns, [np.nan, np.nan, 0])


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("prices", "close", -12.5, "'-12.5'.*absolute value"),
        ("prices", "close", 0, "above zero"),
        ("prices", "close", np.inf, "can't be"),
        ("prices", "volume", -99, "can't be"),
        ("prices", "split", -1, "new shares per old"),
        ("prices", "dividend", -1, "can't be"),
        ("prices", "dividend", "2%", "not a number"),
        ("prices", "id", 99, "not in the securities table"),
        ("prices", "id", None, "every row needs one"),
        ("prices", "date", pd.Timestamp("2042-01-02"), "no price between"),
        ("securities", "kind", "stock", "not one of common"),
        ("securities", "delisting_return", -30, "percent"),
        ("securities", "sic", 38, "four-digit"),
        ("securities", "id", "007", "row 2 describes differently"),
        ("fundamentals", "filed", pd.Timestamp("2021-12-30"), "before its period_end"),
    ],
)
def test_an_impossible_value_is_named(tmp_path, name, column, value, message):
    frame = tables()[name].astype({column: object})
    frame.loc[2, column] = value
    with pytest.raises(BadInputError, match=rf"{name}.csv, row 4: {column} is .*{message}"):
        load_market(write(tmp_path, **{name: frame}))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        *(("prices", column) for column in ("close", "shares", "split", "dividend")),
        ("securities", "sic"),
        ("fundamentals", "assets"),
        ("characteristics", "quality"),
    ],
)
def test_conflicting_rows_are_refused(tmp_path, name, column):
    frame = tables()[name]
    rival = frame.head(1).assign(**{column: frame[column].iloc[0] + 1})
    with pytest.raises(BadInputError, match=rf"row 2: {column} is .*but row {len(frame) + 2} has"):
        load_market(write(tmp_path, **{name: pd.concat([frame, rival])}))


def test_rows_may_complete_each_other(tmp_path):
    own = tables()["characteristics"]
    stacked = pd.concat([own.drop(columns="quality"), own.drop(columns="short_interest")])
    assert_same(
        load_market(write(tmp_path / "a", characteristics=stacked)), load_market(write(tmp_path / "b"))
    )


def test_records_of_other_listings_are_left_out_unless_that_is_all_of_them(tmp_path):
    filings = tables()["fundamentals"]
    foreign = filings.assign(id=filings["id"] + 1000)
    more = write(tmp_path / "more", fundamentals=pd.concat([foreign, filings]))
    assert_same(load_market(more), load_market(write(tmp_path / "clean")))
    with pytest.raises(BadInputError, match="no id here is in the securities table"):
        load_market(write(tmp_path, fundamentals=foreign))


def with_splits(folder, *, shown, stated=2.0):
    """Twelve splits, of which the close shows the first few."""
    prices = grid(pd.bdate_range("2024-01-02", periods=13), [7]).assign(volume=1, shares=1, split=stated)
    prices["close"] = 4096 / 2.0 ** np.minimum(prices.index, shown)
    return write(folder, prices=prices)


@pytest.mark.parametrize(("shown", "stated"), [(0, 2.0), (12, 0.5)], ids=["adjusted", "upside down"])
def test_closes_that_do_not_match_the_splits_are_refused(tmp_path, shown, stated):
    with pytest.raises(BadInputError, match=r"row 3: split .*12 of 12 splits.*not adjusted"):
        load_market(with_splits(tmp_path, shown=shown, stated=stated))


def test_a_few_unshown_splits_are_dropped(tmp_path):
    prices = load_market(with_splits(tmp_path, shown=7)).prices
    assert [remark.finding for remark in prices.remarks] == ["dropped record"] * 5
    np.testing.assert_array_equal(prices.returns[1:, -1], 0)


def test_an_adjusted_close_is_refused_beside_dividends(tmp_path):
    write(tmp_path, prices=tables()["prices"].rename(columns={"close": "Adj Close"}))
    with pytest.raises(BadInputError, match="count twice"):
        load_market(tmp_path, {"prices.close": "Adj Close"})


@pytest.mark.parametrize(
    ("days", "message"),
    [
        (pd.date_range("2020-01-01", periods=30, freq="BME"), "monthly prices"),
        (
            pd.bdate_range("2024-01-02", periods=30, tz="Europe/Berlin").tz_convert("UTC"),
            "Sundays but no Fridays",
        ),
    ],
)
def test_days_that_are_no_trading_calendar_are_refused(tmp_path, days, message):
    with pytest.raises(BadInputError, match=message):
        load_market(write(tmp_path, prices=grid(days, [7]).assign(close=10, volume=1, shares=1)))


@pytest.mark.parametrize("parquet", [False, True])
@pytest.mark.parametrize("name", tables())
def test_an_empty_table_is_refused(tmp_path, name, parquet):
    with pytest.raises(BadInputError, match=rf"{name}.\w+ has headings but no rows"):
        load_market(write(tmp_path, parquet=parquet, **{name: tables()[name].head(0)}))


def test_a_missing_or_doubled_table_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="no market folder"):
        load_market(tmp_path / "absent")
    with pytest.raises(BadInputError, match="no prices table"):
        load_market(write(tmp_path, prices=None))
    with pytest.raises(BadInputError, match=r"both securities.csv and securities.parquet"):
        load_market(write(tmp_path, parquet=True))


def test_too_large_a_market_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(price_table, "MAX_CELLS", 100)
    with pytest.raises(BadInputError, match="30 days of 4 listings"):
        load_market(write(tmp_path))


def test_a_clean_folder_loads_without_pandas(tmp_path):
    frames = {name: frame.convert_dtypes() for name, frame in tables().items()}
    write(tmp_path, frames, parquet=True, securities=frames["securities"].to_csv(index=False))
    script = (
        "import sys, pathlib; from market.folder import load_market; load_market(pathlib.Path(sys.argv[1])); "
        "print(sorted({'pandas', 'duckdb'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "[]"


@needs_real_data
def test_the_real_market_loads_with_its_junk():
    market, closes = load_market(US_MARKET), pd.read_parquet(US_MARKET / "prices.parquet")["close"]
    assert np.isfinite(market.prices.close).sum() == len(closes)
    assert np.nansum(market.prices.close) == pytest.approx(closes.sum())
    assert "TRUE" in market.securities.symbols
    assert market.prices.suspect.any()
