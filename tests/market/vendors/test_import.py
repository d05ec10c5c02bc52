"""`decile import`, held against the folder that the vendors' files were made from."""

import gzip
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest

from config.months import Month
from market.folder import load_market
from market.io import files
from market.io.french import FIVE_FACTORS
from signals.panel import Panel
from tests.cli import decile, done
from tests.homes import small_settings
from tests.market.user_files import write_french
from tests.market.vendors import shapes
from tests.shared import CASES, needs_cases


@pytest.fixture(scope="module")
def tables(small_market):
    return shapes.Tables.of(small_market).until(date(2025, 12, 31))


def imported(to, *paths):
    return done("import", *paths, "--to", to, "--json").json


def matrix(market, name):
    ids = [int(id_.removeprefix("T")) % 10_000 for id_ in market.securities.ids]
    return pd.DataFrame(getattr(market.prices, name), market.prices.days, ids).sort_index(axis=1)


def assert_same_prices(ours, original, tolerance=1e-9):
    for name in ("close", "volume", "shares"):
        pd.testing.assert_frame_equal(matrix(ours, name), matrix(original, name), rtol=1e-7)
    traded = matrix(original, "close").notna()
    pd.testing.assert_frame_equal(
        matrix(ours, "returns")[traded], matrix(original, "returns")[traded], atol=tolerance
    )


@pytest.mark.parametrize(
    "shape", [shapes.crsp, shapes.ciz, shapes.sharadar, shapes.yahoo, shapes.yahoo_by_ticker]
)
def test_each_vendors_shape_gives_the_market_back(tables, small_market, tmp_path, monkeypatch, shape):
    monkeypatch.setattr(files, "PART_BYTES", 2**22)
    summary = imported(tmp_path / "market", *shape(tables, tmp_path), *tables.factors)
    ours, original = load_market(tmp_path / "market"), load_market(small_market)
    assert_same_prices(ours, original)
    if shape is shapes.yahoo_by_ticker:  # It has one close, which can't be checked against itself.
        assert summary["check"]["compared"] == 0
    else:
        assert summary["check"]["compared"] > 150_000
    assert summary["check"]["mended"] == 0
    if shape is not shapes.sharadar:
        pd.testing.assert_frame_equal(matrix(ours, "returns"), matrix(original, "returns"), atol=1e-9)
    if "yahoo" not in shape.__name__:
        mine, theirs = (
            Panel(each, small_settings()).section(Month.parse("2024-03")) for each in (ours, original)
        )
        assert [int(id_) - 10_000 for id_ in mine.ids] == [int(id_) for id_ in theirs.ids]
        np.testing.assert_allclose(mine.z, theirs.z)


@pytest.mark.parametrize(
    ("shape", "has_independent_column"),
    [
        (shapes.write_yahooquery, True),
        (shapes.write_tiingo, True),
        (shapes.write_simfin, True),
        (shapes.write_eodhd, False),
        (shapes.write_csvdir, False),
    ],
)
def test_prices_by_ticker_give_the_market_back(tables, small_market, tmp_path, shape, has_independent_column):
    summary = imported(tmp_path / "market", *shape(tables, tmp_path), *tables.factors)
    # EODHD's dividends come from its adjusted close, which is held in single precision.
    tolerance = 1e-6 if shape is shapes.write_eodhd else 1e-9
    assert_same_prices(load_market(tmp_path / "market"), load_market(small_market), tolerance)
    assert (summary["check"]["compared"] > 0) == has_independent_column
    assert summary["check"]["differing"] == 0


@pytest.mark.parametrize("shape", [shapes.crsp, shapes.sharadar])
def test_a_newer_download_adds_its_days_under_the_same_ids(tables, small_market, tmp_path, shape):
    market = tmp_path / "market"
    imported(market, *shape(tables.until(date(2023, 6, 30)), tmp_path), *tables.factors)
    imported(market, *shape(tables.until(date(2025, 12, 31), date(2023, 6, 1)), tmp_path))
    assert_same_prices(load_market(market), load_market(small_market))


def small(tmp_path, **texts):
    """Import these files, and load the folder."""
    write_french(tmp_path)
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
    summary = imported(tmp_path / "market", *sorted(tmp_path.glob("*.csv")))
    return load_market(tmp_path / "market"), summary


CRSP = """PERMNO,date,PERMCO,SHRCD,DISTCD,DIVAMT,FACPR,DLSTCD,DLRET,PRC,VOL,RET,SHROUT
1,20230928,9,11,,,,,,60,100,C,1000
1,20230929,9,11,3763,10,0.2,,,50,100,0.000000,1000
2,20230928,9,11,,,,,,-6,-99,C,5000
2,20230929,9,11,,,,574,S,5,100,-0.166667,5000
3,20230928,8,31,,,,,,80,100,C,10
3,20230929,8,31,,,,,,40,100,0.000000,20
3,20231002,8,31,,,,,,40,100,0.000000,20
"""


def test_crsps_spin_offs_classes_codes_and_delistings(tmp_path):
    market, summary = small(tmp_path, daily=CRSP)
    np.testing.assert_allclose(market.prices.returns[1], [0, -1 / 6, 0], atol=1e-12)
    assert market.prices.actions.split.tolist() == [1, 2]
    np.testing.assert_allclose(market.prices.shares[0], [1.5e6, 15e6, 1e4])
    assert (market.prices.close[0, 1], np.isnan(market.prices.volume[0, 1])) == (6, True)
    assert (market.prices.returns[2, 1], market.securities.common.tolist()) == (-0.3, [True, True, False])
    assert summary["check"] == {"compared": 4, "mended": 1, "differing": 0}


def test_accounts_wait_a_safe_lag_follow_the_link_and_reach_every_class(tmp_path):
    funda = "gvkey,datadate,at,sale,cogs\n001,2021-12-31,7,5,3\n001,2022-12-31,9,5,3\n002,2022-12-31,1,1,1\n"
    link = "gvkey,linktype,lpermno,linkdt,linkenddt\n1,LC,1,2022-01-01,\n2,NR,3,2000-01-01,E\n"
    records = small(tmp_path, daily=CRSP, funda=funda, link=link)[0].fundamentals
    assert (records.column.tolist(), set(records.known.tolist())) == ([0, 1], {date(2023, 4, 30)})
    assert (records.values["assets"].tolist(), records.values["gross_profit"][0]) == ([9e6, 9e6], 2e6)


def test_signals_are_known_at_the_months_last_close_and_never_hold_returns(tmp_path):
    jkp = "id,permno,eom,excntry,ret_exc_lead1m,ret_exc,ret_12_1\n1,1,2023-09-30,USA,9,9,0.5\n7,,2023-09-30,GBR,9,9,1\n"
    market, _ = small(
        tmp_path, daily=CRSP, jkp=jkp, osap="permno,yyyymm,Size,BM\n2,202309,3,NA\n44,202309,1,1\n"
    )
    known = market.before(Month.parse("2023-10")).characteristics
    assert (sorted(known.values), set(known.known.tolist())) == (
        ["bm", "osap_size", "ret_12_1"],
        {date(2023, 9, 29)},
    )
    assert not len(market.as_of(date(2023, 9, 28)).characteristics.known)


def test_other_data_is_never_overwritten(tmp_path):
    small(tmp_path, daily=CRSP)
    market = tmp_path / "market"
    (tmp_path / "AAA.txt").write_text("Date,Open,Close,Volume\n2023-09-28,1,1,1\n")
    (tmp_path / "odd.txt").write_text("a,b\n1,2\n")
    (market / "securities.parquet").unlink()
    (market / "securities.csv").write_text("id,symbol,name,kind,company,sic\n1,MINE,Mine,common,,\n")
    before = {path: path.read_bytes() for path in market.iterdir()}
    for name, code, words in [
        ("daily.csv", 3, "securities.csv is not as an import left it"),
        ("AAA.txt", 3, "can't be mixed"),
        ("odd.txt", 2, "fit none of"),
    ]:
        refused = decile("import", tmp_path / name, "--to", market)
        assert (refused.code, words in refused.err) == (code, True), refused.err
        assert {path: path.read_bytes() for path in market.iterdir()} == before


def test_archives_are_opened_and_the_summary_says_what_is_lacking(tmp_path):
    write_french(tmp_path)
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(b"Date,Ticker,Close,Volume\n2023-09-28,A,1,1\n"))
    with zipfile.ZipFile(tmp_path / "y.zip", "w") as archive:
        archive.write(tmp_path / f"{FIVE_FACTORS}.csv", "renamed.CSV")
    out = done("import", tmp_path / "x.csv.gz", tmp_path / "y.zip", "--to", tmp_path / "market").out
    assert all(
        words in out for words in ("no share counts", "no stocks that have died", "lacks French's momentum")
    )
    assert (tmp_path / "market" / f"{FIVE_FACTORS}.csv").exists()


def test_a_vendors_file_in_a_folder_points_to_import(tmp_path):
    (tmp_path / "download.csv").write_text(CRSP)
    done("init", "--home", tmp_path / "home", "--market", tmp_path)
    assert (
        "download.csv looks like CRSP's daily file: convert it with `decile import"
        in decile("backtest", "--home", tmp_path / "home").err
    )


@needs_cases
@pytest.mark.parametrize(
    ("name", "cap"),
    [
        ("crsp_as_downloaded", 1e10),
        ("crsp_facpr", 8e12),
        ("crsp_ret_only", 8e12),
        ("sharadar_sep", 8e9),
        ("yahoo_history", 1e10),
        ("yahoo_no_actions", 1e10),
    ],
)
def test_the_cases_import_with_no_false_return(tmp_path, name, cap):
    market, _ = small(tmp_path, daily=(CASES / f"{name}.csv").read_text())
    expected = (
        0.005 if name == "crsp_as_downloaded" else 0
    )  # Its dividend leaves the price, and RET, unmoved.
    assert np.abs(market.prices.returns[1:]).max() <= expected + 1e-7
    assert market.prices.close[0, 0] * market.prices.shares[0, 0] == pytest.approx(cap)


@needs_cases
def test_the_other_cases(tmp_path):
    names = ("yahoo_three_headers", "osap_signals", "sf1_arq")
    market, _ = small(tmp_path, **{name: (CASES / f"{name}.csv").read_text() for name in names})
    assert market.prices.close[0].tolist() == [50.1, 20.2]
    assert market.characteristics.known.max() == np.datetime64("2023-02-28")
    assert (market.fundamentals.values, market.quarters.values["net_income"][0]) == ({}, 1e8)
    for name, words in (("sf1_mry", "look ahead"), ("french_europe", "US factors")):
        refused = decile("import", CASES / f"{name}.csv", "--to", tmp_path / "other")
        assert (refused.code, words in refused.err) == (2, True)
    assert not (tmp_path / "other").exists()
