"""The SEC's own replies, served by the stand-in beside made-up prices, and synced."""

import csv
import io
import json
import zipfile
from datetime import date

import jsonschema
import msgspec
import numpy as np
import pytest

from config.months import Month
from market.folder import load_market
from market.io.french import FIVE_FACTORS, MOMENTUM
from market.sources.actions import CorporateActions
from market.sources.alpaca import Action
from market.sources.kinds import may_be_stock
from signals.characteristics import BUILT_IN, Stocks, measure
from tests.market.sources.conftest import Rig
from tests.shared import DATA, needs_real_data
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.world import KEY_ID, SECRET_KEY, World, evening_of, made_up_factors

pytestmark = needs_real_data

SAMPLES = DATA / "samples"
END = date(2026, 7, 10)
SHARES = {"AAPL": 5e9, "NVDA": 2e9, "GOOGL": 2e9, "CAT": 5e8, "JPM": 3e9, "WMT": 8e9, "LPA": 3e7}
SPLITS = {
    "AAPL": {date(2020, 8, 31): 4},
    "NVDA": {date(2021, 7, 20): 4, date(2024, 6, 10): 10},
    "GOOGL": {date(2022, 7, 18): 20},
}


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    world = World([], [], made_up_factors(2025), evening_of(END))
    with serve(sources_app(world)) as url, pytest.MonkeyPatch.context() as patch:
        for name in ("APCA_API_KEY_ID", "APCA_API_SECRET_KEY", "APCA_API_BASE_URL", "APCA_API_DATA_URL"):
            patch.delenv(name, raising=False)
        rig = Rig(world, url, tmp_path_factory.mktemp("home"))
        init_home(rig.path, url)
        for symbol, shares in SHARES.items():
            path = next(SAMPLES.glob(f"sec/companyfacts/{symbol}_*"))
            stock, filer = rig.add(symbol, int(path.name.split("CIK")[1][:10]), last=END, shares=shares)
            stock.splits, filer.facts = SPLITS.get(symbol, {}), path.read_bytes()
            for day, ratio in stock.splits.items():
                stock.close[stock.days >= day] /= ratio
            filer.submissions = next(
                (p.read_bytes() for p in SAMPLES.glob(f"sec/submissions/{symbol}_*")), None
            )
        stock, filer = rig.add("CRR", 1009672, last=date(2019, 12, 20))
        stock.ended, stock.cash, stock.in_assets_when_dead = date(2019, 12, 21), 1.0, False
        filer.submissions = (SAMPLES / "sec/submissions/CARBO-delisted_CIK0001009672.json").read_bytes()
        rig.sync()
        yield rig


def year(rig, symbol, period_end, as_of=END):
    """In millions, as the filings before `as_of` had it."""
    rows = rig.table("fundamentals")
    rows = rows[(rows["id"] == rig.listing(symbol)["id"]) & (rows["period_end"] == period_end)]
    known = rows[rows["filed"] < as_of].sort_values("filed")
    return (
        (known.iloc[-1].drop(["id", "period_end", "filed"]).astype(float) / 1e6).to_dict()
        if len(known)
        else None
    )


def test_apples_year_is_known_only_from_its_filing(synced):
    found = year(synced, "AAPL", date(2025, 9, 27))
    assert (found["assets"], found["equity"], found["gross_profit"]) == (359_241, 73_733, 195_201)
    market = load_market(synced.folder)
    apple = market.securities.column[synced.listing("AAPL")["id"]]
    for day, known in ((date(2025, 10, 31), False), (date(2025, 11, 3), True)):
        records = market.as_of(day).fundamentals
        assert (359_241e6 in records.values["assets"][records.column == apple]) == known


def measured(rig, symbol, month):
    market, month = load_market(rig.folder), Month.parse(month)
    stocks = Stocks(market.before(month), month, market.securities.find([rig.listing(symbol)["id"]])[1])
    return dict(zip(BUILT_IN, measure(stocks, tuple(BUILT_IN))[0], strict=True)), stocks.cap[0] / 1e6


def test_apples_characteristics_are_those_of_its_10k_for_2023(synced):
    found, cap = measured(synced, "AAPL", "2023-12")
    fourth_quarter = 96_995 - 74_039
    expected = {
        "accruals": (96_995 - 110_543) / 352_583,
        "cash_flow_yield": 110_543 / cap,
        "free_cash_flow_yield": (110_543 - 10_959) / cap,
        "cash_profitability": 110_543 / 352_583,
        "operating_profitability": 114_301 / 62_146,
        "capital_spending": 10_959 / 352_583,
        "capital_spending_growth": 10_959 / 10_708 - 1,
        "research_to_market": 29_915 / cap,
        "research_to_sales": 29_915 / 383_285,
        "buyback_yield": 77_550 / cap,
        "inventory_growth": 6_331 / 4_946 - 1,
        "inventory_change": (6_331 - 4_946) / 352_755,
        "receivables_change": (29_508 - 28_184) / 352_755,
        "fixed_asset_change": (43_715 - 42_117) / 352_755,
        "debt_growth": 95_281 / 98_959 - 1,
        "current_ratio": 143_566 / 145_308,
        "working_capital_change": ((143_566 - 29_965 - 145_308) - (135_405 - 23_646 - 153_982)) / 352_755,
        "quarterly_roa": fourth_quarter / 335_038,
        "quarterly_roe": fourth_quarter / 60_274,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert measured(synced, "AAPL", "2023-11")[0]["quarterly_roa"] == pytest.approx(19_881 / 332_160)


@pytest.mark.parametrize(
    ("name", "quarters"),
    [
        ("earnings_surprise", [12_673, 28_755, 23_630, 21_744, 20_551,
                               34_630, 25_010, 19_442, 20_721, 29_998, 24_160, 19_881, 22_956]),
        ("revenue_surprise", [64_698, 111_439, 89_584, 81_434, 83_360,
                              123_945, 97_278, 82_959, 90_146, 117_154, 94_836, 81_797, 89_498]),
    ],
)  # fmt: skip
def test_apples_surprises_are_those_of_its_quarterly_reports(synced, name, quarters):
    *earlier, latest = np.subtract(quarters[4:], quarters[:-4])
    expected = (latest - np.mean(earlier)) / np.std(earlier, ddof=1)
    assert measured(synced, "AAPL", "2023-12")[0][name] == pytest.approx(expected)


@pytest.mark.parametrize("symbol", ["AAPL", "NVDA", "GOOGL", "JPM", "WMT"])
def test_four_quarters_add_up_to_their_year(synced, symbol):
    """The sample of Caterpillar's facts is trimmed to fewer than four."""
    quarters = synced.table("quarters")
    quarters = quarters[quarters["id"] == synced.listing(symbol)["id"]].sort_values("period_end")
    ends = set(synced.table("fundamentals").query("id == @quarters.id.iloc[0]")["period_end"])
    end = max(ends & set(quarters["period_end"]))
    found = quarters[quarters["period_end"] <= end].tail(4)[["revenue", "net_income"]].sum(skipna=False) / 1e6
    assert found.to_dict() == pytest.approx(
        {name: year(synced, symbol, end)[name] for name in found.index}, abs=2
    )


def test_a_restatement_is_a_later_row(synced):
    assert year(synced, "AAPL", date(2009, 9, 26), date(2009, 12, 31))["net_income"] == 5_704
    assert year(synced, "AAPL", date(2009, 9, 26), date(2010, 2, 1))["net_income"] == 8_235


def test_nvidias_count_is_carried_through_its_split(synced):
    shares = synced.prices("NVDA")["shares"]
    assert shares[date(2024, 6, 7)] == pytest.approx(2.46e9, rel=0.002)
    assert shares[date(2024, 6, 28)] == pytest.approx(24.6e9, rel=0.002)


@pytest.mark.parametrize("symbol", SPLITS)
def test_no_count_jumps_but_at_a_split(synced, symbol):
    prices = synced.prices(symbol).loc[date(2016, 3, 1) :]
    change = prices["shares"] / prices["shares"].shift() / prices["split"]
    assert np.abs(change.to_numpy()[1:] - 1).max() < 0.1


def test_alphabet_has_no_cover_count_and_no_gross_profit_tag(synced):
    shares = synced.prices("GOOGL")["shares"]
    assert shares[date(2026, 2, 5)] != shares[date(2026, 2, 6)] == 12_088e6
    assert year(synced, "GOOGL", date(2025, 12, 31))["gross_profit"] == 240_301


def test_the_larger_of_two_tags_is_the_total(synced):
    caterpillar = year(synced, "CAT", date(2025, 12, 31))
    assert caterpillar["revenue"] - caterpillar["gross_profit"] == 44_752
    assert year(synced, "WMT", date(2026, 1, 31))["revenue"] == pytest.approx(713_000, abs=500)


def test_a_bank_stays_in_without_gross_profit(synced):
    found = year(synced, "JPM", date(2025, 12, 31))
    assert np.isnan(found["gross_profit"])
    assert min(found["assets"], found["equity"], found["cash"], found["net_income"]) > 0
    assert synced.listing("JPM")["kind"] == "common"
    assert synced.prices("JPM")["shares"][END] == pytest.approx(2.7e9, rel=0.01)


def test_a_20f_filer_is_foreign(synced):
    assert synced.listing("LPA")["kind"] == "foreign"
    assert (synced.listing("AAPL")["kind"], synced.listing("AAPL")["sic"]) == ("common", 3571)


def test_a_delisted_firm_with_no_ticker_is_found_by_its_reports_file_names(synced):
    carbo = synced.listing("CRR")
    assert (carbo["company"], carbo["name"], carbo["sic"]) == ("1009672", "CARBO CERAMICS INC", 3290)


@pytest.mark.parametrize(
    ("folder", "edition"),
    [
        ("us-market", "2026-04"),
        ("samples/french", "2025-11"),
        ("french-older/202412", "2024-12"),
        ("french-older/202212", "2022-12"),
    ],
)
def test_every_edition_of_frenchs_files(rig, folder, edition):
    for name in (FIVE_FACTORS, MOMENTUM):
        rig.world.factors[name] = next((DATA / folder).glob(f"{name}.[cC]*")).read_bytes().decode("latin-1")
    rig.sync()
    factors = load_market(rig.folder).factors
    assert (factors.edition, str(factors.first), str(factors.last)) == (edition, "1963-07", edition)


def test_daily_factors_are_not_taken_for_monthly_ones(rig):
    rig.sync()
    for name in (FIVE_FACTORS, MOMENTUM):
        with zipfile.ZipFile(SAMPLES / f"french/{name}_daily_CSV.zip") as archive:
            rig.world.factors[name] = archive.read(archive.namelist()[0]).decode("latin-1")
    assert "The last factor files stay" in rig.sync().warnings[0]


def test_names_tell_stocks_from_nasdaqs_flagged_funds():
    text = (SAMPLES / "nasdaq/nasdaqtraded.txt").read_text()
    rows = [row for row in csv.DictReader(io.StringIO(text), delimiter="|") if row["Test Issue"] == "N"]
    kept = {row["Symbol"] for row in rows if may_be_stock(row["Symbol"], row["Security Name"])}
    assert np.mean([row["Symbol"] in kept for row in rows if row["ETF"] == "Y"]) < 0.01
    assert {"BRK.B", "GOOGL", "PFBC", "NA", "TRUE", "UNIT", "UNH", "NTRS", "IVZ", "WT"} <= kept


def schema(spec, name):
    components = json.loads((SAMPLES / f"alpaca/{spec}.json").read_text(encoding="utf-8"))["components"]
    return {"$ref": f"#/components/schemas/{name}", "components": components}


def test_the_stand_in_answers_in_alpacas_schemas(rig):
    stock, _ = rig.add("NEW", 9, last=date(2017, 3, 1))
    stock.splits, stock.dividends = {date(2016, 5, 2): 2, date(2016, 6, 1): 0.1}, {date(2016, 7, 1): 0.3}
    stock.renames, stock.ended, stock.cash = {date(2016, 9, 1): "OLD"}, date(2017, 3, 2), 50.0
    client = sources_app(rig.world).test_client()

    def get(path, **query):
        keys = {"APCA-API-KEY-ID": KEY_ID, "APCA-API-SECRET-KEY": SECRET_KEY}
        return client.get(path, query_string=query, headers=keys).json

    span = {"start": "2016-01-01", "end": "2017-06-01"}
    bars = get("/v2/stocks/bars", symbols="AAA,NEW", timeframe="1Day", feed="sip", limit=5, **span)
    actions, assets = get("/v1/corporate-actions", **span), get("/v2/assets")
    assert (len(bars["bars"]["AAA"]), len(actions["corporate_actions"]), len(assets)) == (5, 5, 4)
    jsonschema.validate(bars, schema("market-data-api", "stock_bars_resp"))
    jsonschema.validate(actions, schema("market-data-api", "corporate_actions_resp"))
    for asset in assets:
        jsonschema.validate(asset, schema("trading-api", "Assets"))


def test_alpacas_own_examples_of_corporate_actions():
    schemas = schema("market-data-api", "")["components"]["schemas"]
    records = [
        (kind, msgspec.convert(example, Action))
        for kind, group in schemas["corporate_actions"]["properties"].items()
        for example in schemas[group["items"]["$ref"].rpartition("/")[2]].get("examples", [])
    ]
    actions = CorporateActions.of(records, date(2030, 1, 1))
    amounts = {symbol: records[0].amount for symbol, records in actions.records.items()}
    expected = {"SRE": 2, "MNTS": 0.02, "FCF": 0.125, "MSBC": 0.05, "JUPW": 1 / 19.35, "MLVF": 7.8}
    assert {symbol: amounts[symbol] for symbol in expected} == pytest.approx(expected)
    assert set(actions.endings) == {"GLOP", "LSI", "MLVF", "BLPH", "ORPHY"}
    assert actions.followed("BSAQ", date(2023, 1, 1)) == "VFS"
