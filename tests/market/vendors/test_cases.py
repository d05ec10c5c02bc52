"""Small files in real vendors' shapes, each with the value that it must give."""

from datetime import date

import numpy as np
import pytest

from market.folder import load_market
from tests.cli import decile, done
from tests.shared import CASES, needs_cases

pytestmark = needs_cases


@pytest.fixture
def import_case(tmp_path):
    def run(*names):
        paths = [*(CASES / "imports" / name for name in names), *(CASES / "base").glob("F-F*")]
        summary = done("import", *paths, "--to", tmp_path / "market", "--json").json
        return load_market(tmp_path / "market"), summary

    return run


@pytest.mark.parametrize(
    "names",
    [
        ("eodhd/QAA.csv", "shares_QAA.csv"),
        ("csvdir/QAA.csv", "shares_QAA.csv"),
        ("yahooquery.csv", "shares_QAA_both.csv"),
        ("yahoo_ok/QAA.csv", "shares_QAA.csv"),
        ("simfin.csv",),
    ],
)
def test_a_dividend_and_a_split_are_no_return(import_case, names):
    prices = import_case(*names)[0].prices
    np.testing.assert_allclose(prices.returns[1:], 0, atol=1e-6)
    np.testing.assert_allclose([prices.actions.dividend, prices.actions.split], [[2, 0], [1, 4]], atol=1e-4)
    assert prices.close[[0, -1], 0].tolist() == [102, 25]
    assert prices.volume[[0, -1], 0].tolist() == [900_000, 3_600_000]
    assert prices.shares[[0, -1], 0].tolist() == [200e6, 800e6]


def test_a_split_that_yahoo_did_not_restate_is_not_undone(import_case):
    prices = import_case("yahoo_not_restated/QAA.csv", "shares_QAA.csv")[0].prices
    assert prices.close[0, 0] == pytest.approx(0.5)
    np.testing.assert_allclose(prices.returns[1:], 0, atol=1e-9)


def test_two_share_counts_for_one_day_are_named(import_case):
    _, summary = import_case("yahoo_ok/QAA.csv", "shares_two_a_day.csv")
    assert any("two share counts for QAA on 2023-03-06" in note for note in summary["notes"])


def test_the_spellings_of_a_share_class_are_one_listing(import_case):
    market, _ = import_case(*(f"class_spelling/{name}.csv" for name in ("prices", "shares", "kinds")))
    assert market.securities.industry.tolist() == [35, 63]
    assert market.prices.shares[0].tolist() == [200e6, 900e6]


@pytest.mark.parametrize("name", ["yahoo_ticker_case.csv", "yahoo_thousands.csv"])
def test_letter_case_and_thousands_marks_change_nothing(import_case, name):
    market, _ = import_case(name)
    assert market.securities.ids == ("QAA", "QBB")
    assert market.prices.close[-1, 0] == 633.5
    assert market.prices.volume[-1, 0] == 900_010


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("yahoo_two_stocks_no_ticker.csv", "two prices on 2023-03-09"),
        ("yahoo_intraday/QAA.csv", "intraday prices"),
    ],
)
def test_several_prices_a_day_are_refused(tmp_path, name, message):
    result = decile("import", CASES / "imports" / name, "--to", tmp_path / "market")
    assert result.code == 2
    assert message in result.err


def test_an_unknown_vendors_prices_are_refused(tmp_path):
    (tmp_path / "QAA.csv").write_text("Date,Open,Close,Volume,SplitRatio\n2023-03-01,1,1,1,1\n")
    result = decile("import", tmp_path / "QAA.csv", "--to", tmp_path / "market")
    assert result.code == 2
    assert "fit none of" in result.err


@pytest.mark.parametrize(
    ("names", "id_", "expected_return"),
    [
        (("ciz_daily.csv", "ciz_names.csv"), "10002", -0.3),
        (("ciz_no_delisting_flag.csv",), "10002", -0.6),
        (("ciz_delisting.csv",), "90002", -0.3),
        (("ciz_delisting.csv", "ciz_stkdelists.csv"), "90002", -0.3),
    ],
)
def test_a_delisted_stock_in_ciz_keeps_its_kind_and_its_return(import_case, names, id_, expected_return):
    securities = import_case(*names)[0].securities
    assert securities.common[securities.column[id_]]
    assert securities.delisting_return[securities.column[id_]] == expected_return


def test_a_day_with_two_distributions_in_ciz_counts_once(import_case):
    actions = import_case("ciz_two_distributions.csv")[0].prices.actions
    assert actions.split[actions.column == 0].tolist() == [2]
    assert actions.dividend[actions.column == 0].tolist() == pytest.approx([0.25])


def test_a_quarter_is_not_known_at_its_earnings_release(import_case):
    names = (f"compustat_rdq/{name}.csv" for name in ("funda", "fundq", "link"))
    market, _ = import_case("ciz_daily.csv", *names)
    assert market.quarters.known.min() >= np.datetime64("2020-03-31")


def test_sharadars_own_api(import_case):
    market, _ = import_case(
        *(f"sharadar_direct/{name}.csv" for name in ("tickers", "prices", "fund", "actions"))
    )
    assert market.securities.ids == ("100", "101", "102")
    assert set(market.fundamentals.known.tolist()) == {date(2020, 2, 20)}
    assert market.prices.actions.split.tolist() == [0.25]
