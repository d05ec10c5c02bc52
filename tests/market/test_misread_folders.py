"""A folder in a vendor's own conventions gives the true returns, or is refused with the cause."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from config.errors import BadInputError
from market.folder import load_market
from market.io.french import FIVE_FACTORS
from market.suspects import find_suspects
from tests.homes import edit_market
from tests.market.user_files import grid, tables, write
from tests.shared import CASES, US_MARKET, needs_cases, needs_real_data

DAYS = pd.bdate_range("2024-01-02", periods=150)
IDS = [7, 12, 10001, 10002]
DAY = DAYS[20]


def prices(before, after, **columns):
    """Each of `columns` is its values before `DAY`, on it, and after it."""
    frame = grid(DAYS, IDS)
    when = np.sign((frame["date"] - DAY).dt.days) + 1
    columns = {"close": (before, after, after), "volume": (1e6,) * 3, "shares": (1e8,) * 3} | columns
    return frame.assign(**{name: np.array(values)[when] for name, values in columns.items()})


def returns(folder, frame, renames=None):
    return load_market(write(folder, prices=frame), renames).prices.returns[1:]


@pytest.mark.parametrize(
    ("frame", "renames"),
    [
        (prices(80, 8, shares=(1e8, 1e9, 1e9)), None),
        (prices(8, 80, shares=(1e9, 1.003e8, 1.003e8)), None),
        (prices(80, 20, shares=(1e8, 1e8, 4e8)), None),
        (prices(80, 40, FACPR=(np.nan, 1, np.nan)), None),
        (prices(80, 40, FACPR=(0, 1, 0)), {"prices.split": "FACPR"}),
        (prices(80, 40, RET=("0", "0", "0")).assign(RET=lambda f: f["RET"].mask(f.index < 4, "C")), None),
        (prices(80, 40, **{"Adj Close": (39.2,) * 3}), None),
        (prices(50, 49, **{"Adj Close": (49,) * 3}), None),
        (prices(100, 49, **{"Adj Close": (49,) * 3}), None),
        (prices(50, 49, split=(0, 0, 0), dividend=(0, 1, 0), closeadj=(49,) * 3), None),
        (prices(50, 50, ret=(0.013, 0.013, 0.013)), None),
    ],
    ids=[
        "only the share count shows a split",
        "or a reverse split",
        "a day late",
        "CRSP's FACPR",
        "FACPR mapped",
        "only the vendor's return shows a split",
        "only its adjusted close does",
        "or a dividend",
        "or both",
        "Yahoo's 0 for no split",
        "a column that is not the day's return",
    ],
)
def test_the_holder_neither_gains_nor_loses(tmp_path, frame, renames):
    np.testing.assert_allclose(returns(tmp_path, frame, renames), 0, atol=1e-9)


def test_an_offering_on_a_day_of_bad_news_is_no_split(tmp_path):
    frame = prices(30, 20, shares=(1e8, 1.49e8, 1.49e8), volume=(1e6, 3e7, 1e6))
    assert returns(tmp_path, frame).min() == pytest.approx(-1 / 3)


def test_a_confirmed_day_stands_as_it_is_written(tmp_path):
    frame = prices(50, 50, dividend=(0, 20, 0), confirmed=("", "TRUE", ""))
    assert returns(tmp_path, frame).max() == pytest.approx(0.4)
    assert returns(tmp_path, frame.drop(columns="confirmed")).max() == 0


def test_a_large_fall_stands_and_is_listed(tmp_path):
    market = load_market(write(tmp_path, prices=prices(100, 72)))
    assert {(each.kind, each.day) for each in find_suspects(market)} == {("large fall", DAY.date())}
    assert np.nanmin(market.prices.returns) == pytest.approx(-0.28)


@pytest.mark.parametrize(
    ("frame", "renames", "cause"),
    [
        (prices(40, 40, shares=(1e8, 2e8, 2e8)), None, "closes look split-adjusted"),
        (prices(49, 49, dividend=(0, 1, 0)), None, "dividends would count twice"),
        (
            prices(49, 49, dividend=(0, 0.01, 0)).rename(columns={"close": "closeadj"}),
            {"prices.close": "closeadj"},
            "closeadj would count twice",
        ),
        (prices(50, 50, dividend=(0, 25, 25)), None, "large dividends. Give closes as traded"),
    ],
)
def test_a_column_that_means_something_else_is_refused(tmp_path, frame, renames, cause):
    with pytest.raises(BadInputError, match=cause):
        returns(tmp_path, frame, renames)


def test_a_folder_with_no_splits_is_refused_if_its_share_counts_show_them_too_late(small_market, tmp_path):
    def lagging(table):
        frame = table.to_pandas().drop(columns="split")
        return table.from_pandas(frame.assign(shares=frame.groupby("id")["shares"].shift(40)))

    with pytest.raises(BadInputError, match="gives no splits"):
        load_market(edit_market(small_market, tmp_path / "market", prices=lagging))


def test_accounts_with_no_filing_dates_or_by_quarter_are_refused(tmp_path):
    years = tables()["fundamentals"]
    with pytest.raises(BadInputError, match="filed equals period_end in 8 of 8 rows"):
        load_market(write(tmp_path, fundamentals=years.assign(filed=years["period_end"])))
    earlier = years.assign(period_end=years["period_end"] - pd.Timedelta(days=91))
    with pytest.raises(BadInputError, match="has quarters"):
        load_market(write(tmp_path, fundamentals=pd.concat([years, earlier])))


def test_a_stray_year_with_no_filing_date_is_known_after_ninety_days(tmp_path):
    years = tables()["fundamentals"]
    years.loc[4, "filed"] = years.loc[4, "period_end"]
    known = load_market(write(tmp_path, fundamentals=years)).fundamentals.known.tolist()
    assert (known[-1], known) == (date(2023, 3, 31), sorted(known))


def test_another_regions_factors_are_refused(tmp_path):
    path = write(tmp_path) / f"{FIVE_FACTORS}.csv"
    path.write_text(path.read_text().replace("CRSP", "Bloomberg"))
    with pytest.raises(BadInputError, match="needs the US factors"):
        load_market(tmp_path)


def mapped(table, **headings):
    return {f"{table}.{column}": heading for column, heading in headings.items()}


CRSP = mapped("prices", id="PERMNO", close="PRC", volume="VOL", shares="SHROUT")
SHARADAR = mapped("prices", id="ticker")
YAHOO = mapped("prices", id="Ticker")
SF1 = mapped("fundamentals", id="ticker", period_end="reportperiod", filed="datekey")
SF1 |= mapped("fundamentals", cash="cashneq", gross_profit="gp", net_income="netinc")
COMPUSTAT = mapped("prices", id="tic", date="datadate", close="prccd", volume="cshtrd", shares="cshoc")


def shared_case(folder, name, table, renames):
    shutil.copytree(CASES / "base", folder / "market", copy_function=shutil.copyfile).chmod(0o755)
    shutil.copyfile(CASES / name, folder / "market" / f"{table}.csv")
    return load_market(folder / "market", renames)


@needs_cases
@pytest.mark.parametrize(
    ("name", "renames"),
    [
        ("crsp_facpr.csv", CRSP | mapped("prices", dividend="DIVAMT")),
        ("crsp_facpr.csv", CRSP | mapped("prices", dividend="DIVAMT", split="FACPR")),
        ("crsp_ret_only.csv", CRSP),
        ("compustat_daily.csv", COMPUSTAT),
        ("sharadar_sep.csv", SHARADAR | mapped("prices", close="closeunadj")),
        ("restated_dividend.csv", {}),
        ("yahoo_no_actions.csv", YAHOO),
        ("yahoo_history.csv", YAHOO | mapped("prices", dividend="Dividends", split="Stock Splits")),
    ],
)
def test_the_shared_cases_that_are_read(tmp_path, name, renames):
    found = shared_case(tmp_path, name, "prices", renames).prices.returns
    assert np.isfinite(found).sum() >= 44
    assert np.nanmax(np.abs(found)) < 1e-9


@needs_cases
@pytest.mark.parametrize(
    ("name", "table", "renames", "cause"),
    [
        ("sharadar_sep.csv", "prices", SHARADAR, "split-adjusted"),
        ("closeadj_with_dividends.csv", "prices", mapped("prices", close="closeadj"), "count twice"),
        ("sf1_mry.csv", "fundamentals", SF1, "look ahead"),
        ("sf1_arq.csv", "fundamentals", SF1, "quarters"),
        ("french_europe.csv", FIVE_FACTORS, {}, "US factors"),
    ],
)
def test_the_shared_cases_that_are_refused(tmp_path, name, table, renames, cause):
    with pytest.raises(BadInputError, match=cause):
        shared_case(tmp_path, name, table, renames)


@needs_real_data
def test_real_splits_are_no_crashes_without_a_split_column(tmp_path):
    """Of the stocks above $40. Among the rest are reverse splits that only a later share count shows."""

    def without_splits(table):
        table = table.drop_columns("split").filter(pc.field("date") >= date(2024, 1, 1))
        cheap = table.filter(pc.field("close") < 40)["id"].unique()
        return table.filter(~pc.field("id").isin(cheap))

    market = load_market(edit_market(US_MARKET, tmp_path / "market", prices=without_splits))
    column, row = (
        market.securities.symbols.index("NVDA"),
        market.prices.days.tolist().index(date(2024, 6, 10)),
    )
    assert 0 < market.prices.returns[row, column] < 0.01
