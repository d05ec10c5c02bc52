"""Who is who, through renames, deaths, reused tickers and new CIKs."""

import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from config.errors import BadInputError
from market.folder import load_market
from market.health import market_health
from tests.market.sources.conftest import FIRST

JUNE, JULY = date(2017, 6, 15), date(2017, 7, 14)
CHANGE = date(2017, 7, 3)


def end(stock, day, cash=None, in_assets=True):
    kept = stock.days < day
    stock.days, stock.close, stock.volume = stock.days[kept], stock.close[kept], stock.volume[kept]
    stock.ended, stock.cash, stock.in_assets_when_dead = day, cash, in_assets


def assert_own_prices(prices, stock, through):
    assert prices["close"].tolist() == stock.close[stock.days <= through].tolist()


@pytest.mark.parametrize("new_asset", [False, True])
def test_a_rename_keeps_the_id_and_the_old_symbols_dividends(rig, new_asset):
    stock, _ = rig.add("NEW", 10)
    stock.renames, stock.dividends = {CHANGE: "OLD"}, {date(2017, 3, 1): 0.5, date(2017, 7, 10): 0.6}
    rig.sync(JUNE)
    before = rig.listing("OLD")["id"]
    stock.id = "another" if new_asset else stock.id
    assert rig.sync(JULY).added == 0
    assert (rig.listing("NEW")["id"], rig.listings("OLD")) == (before, [])
    assert rig.prices("NEW").query("dividend > 0")["dividend"].to_dict() == stock.dividends


def test_a_change_of_everything_is_recognised_by_the_history(rig):
    stock, filer = rig.add("OLD", 10)
    rig.sync(JUNE)
    before = rig.listing("OLD")["id"]
    stock.id, stock.symbol, stock.name, stock.cik = "another", "NEW", "Quite Different Inc.", 11
    rig.world.filers[11] = replace(filer, cik=11, counts=[(CHANGE, 120e6)], years=[])
    rig.sync(JULY)
    assert (rig.listing("NEW")["id"], rig.listings("OLD")) == (before, [])
    assert rig.prices("NEW")["shares"][[FIRST, JULY]].tolist() == [100e6, 120e6]


def test_an_inactive_old_ticker_is_no_second_listing(rig):
    stock, _ = rig.add("NEW", 10)
    twin = replace(stock, id="twin", symbol="OLD")
    end(twin, date(2017, 1, 3))
    rig.world.stocks.append(twin)
    assert (rig.sync().listings, rig.listings("OLD")) == (4, [])


@pytest.mark.parametrize("seen_alive", [False, True])
@pytest.mark.parametrize(("cash", "in_assets"), [(50.0, True), (50.0, False), (None, True)])
def test_a_reused_ticker_is_two_listings(rig, cash, in_assets, seen_alive):
    dead, _ = rig.add("S", 10, id_="dead", shares=70e6)
    heir, _ = rig.add("S", 11, first=date(2017, 2, 1), id_="heir")
    end(dead, date(2016, 9, 1), cash, in_assets)
    dead.dividends, heir.splits = {date(2016, 5, 2): 0.4}, {date(2017, 5, 1): 1.05}
    if seen_alive:
        rig.sync(date(2016, 8, 15))
        before = rig.listing("S")["id"]
    rig.sync(JUNE)
    old, new = sorted(rig.listings("S"), key=lambda listing: listing["company"])
    assert (old["company"], new["company"]) == ("10", "11")
    assert not seen_alive or old["id"] == before
    for listing, stock, totals in ((old, dead, (0.4, 1, 70e6)), (new, heir, (0, 1.05, 100e6))):
        prices = rig.prices(listing)
        assert_own_prices(prices, stock, JUNE)
        assert (prices["dividend"].sum(), prices["split"].prod(), prices["shares"].iloc[0]) == totals


def test_a_buyer_that_takes_its_targets_ticker(rig):
    target, _ = rig.add("DOC", 10, id_="target")
    buyer, _ = rig.add("DOC", 11, id_="buyer")
    end(target, date(2017, 3, 1), 50.0, in_assets=False)
    buyer.renames = {date(2017, 3, 2): "PEAK"}
    target.dividends, buyer.dividends = {date(2016, 5, 2): 0.4}, {date(2016, 5, 2): 0.1}
    rig.sync()
    for listing in rig.listings("DOC"):
        stock = {"10": target, "11": buyer}[listing["company"]]
        assert_own_prices(rig.prices(listing), stock, JUNE)
        assert rig.prices(listing)["dividend"].sum() == sum(stock.dividends.values())
    assert len(rig.listings("DOC")) == 2


def test_a_stale_list_of_tickers_does_not_give_a_buyer_its_targets_filings(rig):
    target, _ = rig.add("DOC", 10, id_="target")
    buyer, _ = rig.add("DOC", 11, id_="buyer")
    buyer.renames = {CHANGE: "PEAK"}
    rig.sync(JUNE)
    bought_with = rig.listing("PEAK")["id"]
    end(target, date(2017, 6, 30), 50.0)
    buyer.cik = 10
    rig.sync(JULY)
    assert {one["id"]: one["company"] for one in rig.listings("DOC")}[bought_with] == "11"


@pytest.mark.parametrize("synced_before", [False, True])
@pytest.mark.parametrize("day", [CHANGE, JULY])
def test_a_merger_that_is_only_pending_ends_nothing(rig, day, synced_before):
    stock, _ = rig.add("BID", 10)
    if synced_before:
        rig.sync(JUNE)
    stock.pending, stock.cash = day, 1.2 * stock.close[stock.days <= day].item(-1)
    for through in (JULY, date(2017, 8, 15)):
        rig.sync(through)
        assert [np.isnan(one["delisting_return"]) for one in rig.listings("BID")] == [True]
        assert_own_prices(rig.prices("BID"), stock, through)


@pytest.mark.parametrize(("through", "expected"), [(date(2017, 6, 20), np.nan), (date(2017, 6, 21), 0.1)])
def test_an_active_assets_merger_counts_after_five_days_without_a_trade(rig, through, expected):
    stock, _ = rig.add("BID", 10)
    stock.volume[stock.days >= np.datetime64(JUNE)] = 0
    stock.pending, stock.cash = JUNE, 1.1 * stock.close[stock.days < np.datetime64(JUNE)].item(-1)
    rig.sync(date(2017, 6, 1))
    rig.sync(through)
    assert rig.listing("BID")["delisting_return"] == pytest.approx(expected, nan_ok=True)


def test_doubtful_terms_are_disputed_until_an_override_settles_them(rig):
    stock, _ = rig.add("DEAD", 10)
    end(stock, date(2017, 3, 1))
    stock.cash = float(stock.close[-1]) * 1.8
    rig.sync()
    assert rig.listing("DEAD")["delisting_return"] == 0
    assert rig.listing("DEAD")["disputed_return"] == pytest.approx(0.8)
    rig.override("[DEAD]\ndelisting_return = 0.8\n")
    rig.sync()
    assert rig.listing("DEAD")["delisting_return"] == 0.8
    assert np.isnan(rig.listing("DEAD")["disputed_return"])


def test_a_distribution_of_unknown_value_stays_unconfirmed_in_the_directory(rig):
    stock, day = rig.world.stock("AAA"), date(2017, 3, 1)
    previous_close = stock.close[stock.days < np.datetime64(day)].item(-1)
    stock.close[stock.days >= np.datetime64(day)] *= 0.6
    stock.splits = {day: 0.25}
    rig.sync()
    fall = previous_close - stock.close[stock.days == np.datetime64(day)].item()
    assert load_market(rig.folder).prices.actions.unvalued.sum() == pytest.approx(fall, abs=0.01)


def test_ghost_bars_that_run_into_another_security_are_cut(rig):
    stock, _ = rig.add("CA", 10)
    stock.ended, stock.cash = date(2016, 9, 1), 50.0
    stock.volume[(stock.days >= stock.ended) & (stock.days < date(2017, 2, 1))] = 0
    rig.sync()
    assert rig.prices("CA").index[-1] == date(2016, 8, 31)


def test_a_listing_that_every_source_forgets_is_kept(rig):
    stock, _ = rig.add("GONE", 10)
    rig.sync(JUNE)
    before = rig.listing("GONE")["id"], rig.prices("GONE")
    rig.world.stocks.remove(stock)
    for day in (JULY, date(2017, 8, 15)):
        assert rig.sync(day).listed == 3
        assert rig.listing("GONE")["id"] == before[0]
        assert rig.prices("GONE").equals(before[1])


def test_a_dead_stock_is_matched_by_name_and_gets_its_delisting_return(rig):
    stock, filer = rig.add("DEAD", 10)
    end(stock, date(2017, 3, 1))
    stock.cash, filer.ticker = float(stock.close[-1]) * 1.02, ""
    rig.sync()
    assert (rig.listing("DEAD")["company"], rig.listing("DEAD")["delisting_return"]) == (
        "10",
        pytest.approx(0.02),
    )


def test_a_subsidiary_that_shares_the_report_is_not_the_filer(rig):
    stock, filer = rig.add("DEAD", 10)
    end(stock, date(2017, 3, 1), 50.0, in_assets=False)
    rig.world.filers[11] = replace(filer, cik=11, ticker="DEAD", size=filer.size / 2)
    rig.sync()
    assert rig.listing("DEAD")["company"] == "10"


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_move_to_a_new_cik_keeps_the_old_filings(rig, seen_before):
    stock, old = rig.add("XOM", 10)
    old.ticker, old.counts = "XOM", [count for count in old.counts if count[0] < JUNE]
    if seen_before:
        rig.sync(JUNE)
    stock.cik = 11
    rig.world.filers[11] = replace(old, cik=11, name="HOLDING CO", counts=[(CHANGE, 90e6)], years=[])
    rig.sync(JULY)
    listing = rig.listing("XOM")
    assert listing["company"] == "11"
    assert rig.prices("XOM")["shares"][[FIRST, CHANGE, JULY]].tolist() == [100e6, 100e6, 90e6]
    assert (rig.table("fundamentals")["id"] == listing["id"]).sum() == 2


def test_share_classes_are_one_company_in_their_own_units(rig):
    a, _ = rig.add("BRK.A", 10, shares=1.5e6, price=300_000)
    b, _ = rig.add("BRK.B", 10, shares=2.25e9)
    b.close, a.volume = a.close / 1500, a.volume // 20
    rig.sync()
    assert rig.listing("BRK.A")["company"] == rig.listing("BRK.B")["company"]
    assert [rig.prices(symbol)["shares"][JUNE] for symbol in ("BRK.A", "BRK.B")] == [1.5e6, 2.25e9]


def test_a_spin_off_is_a_dividend_at_the_childs_first_close(rig):
    day = date(2017, 6, 1)
    child, _ = rig.add("KID", 10, first=day)
    rig.world.stock("AAA").fall(day, by=child.close[0] / 4)
    spin_off = {"source_rate": 4, "new_rate": 1, "ex_date": day, "process_date": day}
    rig.world.actions += [
        ("spin_offs", spin_off | {"source_symbol": "AAA", "new_symbol": "KID"}),
        ("spin_offs", spin_off | {"source_symbol": "BBB", "new_symbol": "NONE"}),
    ]
    (warning,) = rig.sync().warnings
    assert rig.prices("AAA")["dividend"][day] == child.close[0] / 4
    assert "BBB on 2017-06-01: a spin-off of 0.25 NONE has no price" in warning


def test_a_split_filed_twice_counts_once_and_one_without_a_bar_waits_for_the_next(rig):
    stock, saturday = rig.world.stock("AAA"), date(2017, 4, 1)
    stock.symbol, stock.renames, stock.splits = "NEW", {date(2017, 5, 1): "AAA"}, {saturday: 2}
    stock.move(saturday, 1 / 2)
    again = {"symbol": "NEW", "new_rate": 2, "old_rate": 1, "ex_date": saturday, "process_date": saturday}
    rig.world.actions += [("forward_splits", again), ("forward_splits", again | {"new_rate": "many"})]
    rig.sync()
    assert rig.prices("NEW").query("split != 1")["split"].to_dict() == {date(2017, 4, 3): 2}


def test_funds_and_warrants_cost_no_requests(rig):
    rig.add("IDX", 10)[0].name = "Acme 500 ETF"
    rig.add("AAA.WS", 1)
    assert rig.sync().listings == 3
    assert {request.query["symbols"] for request in rig.world.requests("/bars")} == {"AAA,BBB,CCC"}


def test_overrides_correct_a_listing_and_go_when_they_are_removed(rig):
    rig.world.stock("AAA").splits = {date(2017, 5, 1): 3}
    rig.world.stock("AAA").move(date(2017, 5, 1), 1 / 3)
    rig.add("ODD", 10, shares=60e6)[0].name = "Odd Fund Inc."
    rig.world.stock("ODD").cik = None
    rig.sync()
    before = rig.prices("AAA")
    assert load_market(rig.folder).prices.actions.split.tolist() == [3]
    rig.override(
        "[AAA]\nsic = 1311\nsplits = { 2017-05-01 = 1 }\nshares = { 2017-06-01 = 5e6 }\n"
        '[ODD]\nkind = "common"\nciks = [10]\n'
    )
    rig.sync()
    assert load_market(rig.folder).prices.actions.split.tolist() == []
    assert (rig.listing("AAA")["sic"], rig.prices("AAA")["shares"][JUNE]) == (1311, 5e6)
    assert (rig.listing("ODD")["kind"], rig.prices("ODD")["shares"][JUNE]) == ("common", 60e6)
    rig.override("")
    rig.sync()
    assert rig.prices("AAA").equals(before)
    assert rig.listing("ODD")["kind"] == "fund"
    assert np.isnan(rig.prices("ODD")["shares"]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[AAA", "not valid TOML"),
        ('[AAA]\nkind = "stock"', "under \\[AAA\\]"),
        ("[AAA]\nshares = { 2017-01-01 = -5 }", "under \\[AAA\\]"),
        ('[BRK.B]\nkind = "common"', "needs quotes"),
        ('[AAB]\nkind = "common"', "'AAB', which is no listing's"),
    ],
)
def test_a_bad_override_is_refused(rig, text, message):
    rig.override(text)
    with pytest.raises(BadInputError, match=message):
        rig.sync()
    assert (rig.files(), rig.world.requests("/bars")) == ({}, [])


def test_overrides_correct_a_dividend_and_add_a_spin_off(rig):
    day, parent, payer = date(2017, 6, 1), rig.world.stock("AAA"), rig.world.stock("BBB")
    child, _ = rig.add("KID", 10, first=day)
    parent.fall(day, by=child.close[0] / 2)
    payer.dividends = {day: 0.9}
    rig.sync()
    assert [(one.symbol, one.day) for one in market_health(load_market(rig.folder), rig.folder).suspects] == [
        ("AAA", day)
    ]
    rig.override(
        '[AAA]\nspin_offs = { 2017-06-01 = { symbol = "KID", shares = 0.5 } }\n'
        "[BBB]\ndividends = { 2017-06-01 = 20 }\n"
    )
    rig.sync()
    paid = load_market(rig.folder).prices.actions.dividend
    assert sorted(paid) == [20, child.close[0] / 2]


def test_bad_records_are_listed_and_never_stop_a_synced_folder_from_loading(rig):
    days = [date(2017, month, 1) for month in (2, 3, 5, 6)]
    for stock in rig.world.stocks:
        stock.splits = dict.fromkeys(days, 3)
    rig.sync()
    market = load_market(rig.folder)
    assert [one.kind for one in market_health(market, rig.folder).suspects] == ["dropped record"] * 12
    assert (np.nanmax(market.prices.returns) < 0.05, np.nanmax(market.prices.shares)) == (True, 100e6)


def test_a_stock_merger_has_a_delisting_return(rig):
    last, day = date(2017, 3, 31), date(2017, 4, 3)
    dead, _ = rig.add("DEAD", 10, last=last)
    dead.ended, buyer = day, rig.world.stock("AAA")
    shares = 0.9 * dead.close.item(-1) / buyer.close[buyer.days == np.datetime64(day)].item()
    terms = {"acquiree_symbol": "DEAD", "acquirer_symbol": "AAA", "acquiree_rate": 1, "acquirer_rate": shares}
    rig.world.actions.append(("stock_mergers", terms | {"effective_date": day, "process_date": day}))
    rig.sync()
    assert rig.listing("DEAD")["delisting_return"] == pytest.approx(-0.1)


def test_a_folder_that_the_first_release_synced_opens_and_syncs_on(rig):
    """It is synthetic, and has AAA's stock dividend of 5% on 2016-03-15 as a split of 2.05."""
    day = date(2016, 3, 15)
    with zipfile.ZipFile(Path(__file__).parents[2] / "state" / "stored" / "synced-market-1.zip") as archive:
        archive.extractall(rig.path)
    before = load_market(rig.folder)
    assert (before.last_day, np.nanmax(np.abs(before.prices.returns)) < 0.07) == (date(2016, 6, 15), True)
    rig.world.stock("AAA").move(day, 1 / 1.05)
    rig.world.actions.append(
        ("stock_dividends", {"symbol": "AAA", "rate": 1.05, "ex_date": day, "process_date": day})
    )
    rig.sync()
    after = load_market(rig.folder)
    assert (after.securities.ids, after.prices.actions.split.tolist()) == (before.securities.ids, [1.05])
