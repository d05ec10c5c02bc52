"""Incremental, resumable and atomic, whatever the services do."""

import shutil
import threading
import time
from datetime import date, datetime, timedelta

import pytest

from config.errors import BadInputError, RefusedError, ServiceError
from config.progress import silent
from decile.home import Home
from decile.live.syncing import is_synced, sync_home
from market.folder import load_market
from market.health import market_health
from market.io import swap
from market.sources import bars
from tests.cli import decile
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.world import KEY_ID, NEW_YORK, SECRET_KEY, World

THURSDAY, FRIDAY, MONDAY = date(2017, 6, 15), date(2017, 6, 16), date(2017, 6, 19)


def fail(fragment, reply, times=10**9, symbol=""):
    left = iter(range(times))

    def fault(request):
        hit = fragment in request.path and symbol in request.query.get("symbols", "")
        return reply if hit and next(left, None) is not None else None

    return fault


def interrupt(items, label):
    if label == "Writing prices":
        raise KeyboardInterrupt
    return items


def resettle(rig, *assignments):
    (rig.path / "decile.toml").unlink()
    init_home(rig.path, rig.url, *assignments)


def tables(rig):
    return [rig.table(name) for name in ("securities", "fundamentals", "prices")]


def test_many_small_syncs_give_what_one_does(rig):
    stock = rig.world.stock("AAA")
    stock.splits, stock.dividends = {date(2017, 2, 1): 2}, {date(2016, 12, 28): 0.3, THURSDAY: 0.2}
    rig.world.filers[2].counts += [(date(2017, 4, 1), 130e6)]
    rig.add("IPO", 10, first=date(2017, 3, 1))
    for day in (date(2016, 12, 28), date(2017, 1, 2), date(2017, 2, 20), date(2017, 2, 21), THURSDAY):
        rig.sync(day)
    stepwise = tables(rig)
    assert rig.prices("AAA")["dividend"][THURSDAY] == 0.2
    for folder in (rig.folder, rig.path / "cache"):
        shutil.rmtree(folder)
    rig.world.page_size = 300
    rig.sync()
    assert all(one.equals(other) for one, other in zip(stepwise, tables(rig), strict=True))


def test_a_daily_sync_asks_only_for_new_days_and_for_companies_that_filed(rig):
    rig.world.filers[2].counts += [(FRIDAY, 130e6)]
    rig.sync(THURSDAY)
    rig.sync(MONDAY)
    assert [request.query["start"][:10] for request in rig.world.requests("/bars")] == ["2017-06-05"]
    assert {request.path[-15:] for request in rig.world.requests("/CIK")} == {"0000000002.json"}
    assert len(rig.world.log) <= 10
    assert rig.prices("BBB")["shares"][[FRIDAY, MONDAY]].tolist() == [100e6, 130e6]


def test_facts_that_trail_their_filing_are_asked_for_again(rig):
    client = sources_app(rig.world).test_client()
    old = client.get("/api/xbrl/companyfacts/CIK0000000002.json", headers={"User-Agent": "a b@c"}).data
    rig.sync(THURSDAY)
    rig.world.filers[2].counts += [(FRIDAY, 130e6)]
    rig.world.faults = [fail("companyfacts", old, times=1)]
    rig.sync(MONDAY)
    assert rig.prices("BBB")["shares"][MONDAY] == 100e6
    rig.sync(MONDAY + timedelta(1))
    assert rig.prices("BBB")["shares"][MONDAY] == 130e6


def test_without_the_index_every_company_is_asked_for(rig):
    rig.sync(THURSDAY)
    rig.world.faults = [fail("xbrl.idx", ("<html>moved</html>", 200))]
    assert "every company" in rig.sync(FRIDAY).warnings[0]
    assert len(rig.world.requests("companyfacts")) == 3


@pytest.mark.parametrize(
    ("hour", "minute", "last"), [(12, 0, THURSDAY), (20, 19, THURSDAY), (20, 20, FRIDAY)]
)
def test_a_bar_is_taken_once_it_is_final(rig, hour, minute, last):
    rig.world.now = datetime(2017, 6, 16, hour, minute, tzinfo=NEW_YORK)
    assert rig.sync().last_day == load_market(rig.folder).last_day == last


def test_a_day_that_only_some_symbols_have_is_held_back(rig):
    rig.sync(THURSDAY)
    stock = rig.world.stock("BBB")
    close = stock.close.copy()
    stock.close[stock.days == FRIDAY] = 0
    result = rig.sync(FRIDAY)
    assert load_market(rig.folder).last_day == THURSDAY
    assert "2017-06-16 is left out for now" in result.warnings[0]
    stock.close = close
    assert rig.sync(FRIDAY).last_day == FRIDAY


@pytest.mark.parametrize("reply", [({"message": "invalid symbol: BBB"}, 400), ("", 500), ("<html>", 200)])
def test_a_bad_symbol_costs_only_itself_and_is_made_up_later(rig, reply):
    rig.sync(date(2017, 5, 1))
    rig.world.faults = [fail("/bars", reply, symbol="BBB")]
    result = rig.sync(THURSDAY)
    assert (result.last_day, result.listed) == (THURSDAY, 3)
    assert "No new prices for BBB" in result.warnings[0]
    assert rig.remark("BBB") == "its latest prices could not be fetched"
    assert market_health(load_market(rig.folder), rig.folder).sync_warnings == tuple(result.warnings)
    rig.world.faults = []
    assert rig.sync(FRIDAY).warnings == []
    assert rig.prices("BBB").index.equals(rig.prices("AAA").index)


@pytest.mark.parametrize("reply", [("", 503), '{"facts": {"us-gaap": {"Assets": 5}}}', '{"facts": {"us'])
def test_a_bad_company_costs_only_itself(rig, reply):
    rig.world.faults = [fail("companyfacts/CIK0000000002", reply)]
    assert "No new filings for BBB" in rig.sync().warnings[0]
    assert [rig.prices(symbol)["shares"].count() > 0 for symbol in ("AAA", "BBB")] == [True, False]
    rig.world.faults = []
    rig.sync()
    assert rig.prices("BBB")["shares"].notna().all()


@pytest.mark.parametrize("status", [429, 500, 504])
def test_passing_trouble_is_waited_out(rig, status):
    rig.world.faults = [fail(part, ("", status), times=3) for part in ("/bars", "tickers", "Momentum")]
    assert (rig.sync().warnings, len(rig.world.requests("/bars"))) == ([], 4)


def test_waits_double_and_a_silent_service_times_out(rig):
    resettle(rig, "sync.backoff_seconds=0.05", "sync.timeout_seconds=0.1")
    released = threading.Event()
    rig.world.faults = [lambda request: released.wait(10) and None]
    with pytest.raises(ServiceError, match="Alpaca did not answer /v2/assets"):
        rig.sync()
    released.set()
    times = [request.time for request in rig.world.log]
    assert len(times) == 4
    assert times[3] - times[0] > 0.05 + 0.1 + 0.2 + 0.2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (fail("/bars", ("", 500)), "No new prices for|seems to be down"),
        (fail("/bars", ("", 429)), "rate limit"),
        (fail("/bars", ({"message": f"bad key {SECRET_KEY}"}, 401)), "APCA_API_KEY_ID"),
        (fail("corporate-actions", ("", 500)), "corporate-actions"),
        (fail("/assets", "[]"), "only 0 listed stocks"),
        (fail("tickers", ("<html>", 403)), "wait ten minutes"),
    ],
)
def test_a_failed_sync_leaves_the_folder_whole(rig, fault, message):
    for cik in range(10, 14):
        rig.add(f"S{cik}", cik)
    rig.sync(THURSDAY)
    before, rig.world.faults = rig.files(), [fault]
    with pytest.raises(ServiceError, match=message) as raised:
        rig.sync(FRIDAY)
    assert rig.files() == before
    assert SECRET_KEY not in str(raised.value)


def test_a_service_that_has_blocked_us_is_left_alone(rig):
    for cik in range(10, 50):
        rig.add(f"S{cik}", cik, first=date(2017, 6, 1))
    rig.world.faults = [fail("/CIK", ("<html>", 403))]
    with pytest.raises(ServiceError, match="wait ten minutes"):
        rig.sync()
    assert len(rig.world.requests("/CIK")) <= 6


def test_an_interrupted_first_sync_resumes_on_a_later_day(rig):
    with pytest.raises(KeyboardInterrupt):
        rig.sync(THURSDAY, interrupt)
    assert (rig.files(), is_synced(rig.folder)) == ({}, False)
    rig.sync(FRIDAY)
    assert [request.query["start"][:10] for request in rig.world.requests("/bars")] == ["2017-06-05"]
    assert rig.world.requests("/CIK") == []
    stock = rig.world.stock("AAA")
    assert rig.prices("AAA")["close"].tolist() == stock.close[stock.days <= FRIDAY].tolist()


def test_a_resumed_sync_asks_only_for_the_batches_that_it_lacks(rig, monkeypatch):
    monkeypatch.setattr(bars, "BATCH", 1)
    rig.world.faults = [lambda request: time.sleep(0.3 * ("CCC" in request.query.get("symbols", "")))]
    rig.world.faults += [fail("/bars", ("", 401), symbol="CCC")]
    with pytest.raises(ServiceError):
        rig.sync()
    rig.world.faults = []
    assert rig.sync().listings == 3
    assert [request.query["symbols"] for request in rig.world.requests("/bars")] == ["CCC"]


def test_a_left_over_top_up_is_not_taken_for_a_whole_history(rig):
    rig.sync(THURSDAY)
    with pytest.raises(KeyboardInterrupt):
        rig.sync(FRIDAY, interrupt)
    shutil.rmtree(rig.folder)
    rig.sync(FRIDAY)
    assert rig.prices("AAA").index[0] == date(2016, 1, 4)


def test_a_crash_in_mid_swap_loses_no_id(rig, monkeypatch):
    rig.sync(THURSDAY)
    rig.add("NEW", 10)
    with monkeypatch.context() as patch:
        patch.setattr(swap, "_move_into_place", lambda folder: None)
        rig.sync(FRIDAY)
    assert (rig.folder / swap.INCOMING).is_dir()
    assert (rig.sync(MONDAY).added, load_market(rig.folder).last_day) == (0, MONDAY)


def test_damaged_or_deleted_caches_cost_only_requests(rig):
    rig.sync()
    before = tables(rig)
    for path in (rig.path / "cache").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-3])
    rig.sync()
    assert all(one.equals(other) for one, other in zip(before, tables(rig), strict=True))


@pytest.mark.parametrize("name", ["sync.json", "prices.parquet"])
def test_a_damaged_folder_is_not_built_upon(rig, name):
    rig.sync()
    (rig.folder / name).write_bytes(b"{")
    with pytest.raises(BadInputError, match=f"{name} is damaged"):
        rig.sync()


def test_both_rate_limits_are_kept(rig):
    resettle(rig, "sync.alpaca_per_minute=1200", "sync.sec_per_second=20")
    rig.world.limits = {"alpaca": (14, 0.5), "sec": (8, 0.25)}
    rig.sync()
    assert rig.world.throttled == 0


def test_keys_go_only_to_alpaca_and_the_address_only_to_the_sec(rig, monkeypatch):
    monkeypatch.setenv("DECILE_SEC_EMAIL", "other@example.org")
    rig.sync()
    for request in rig.world.log:
        assert (KEY_ID in str(request)) == (SECRET_KEY in str(request)) == (request.service == "alpaca")
        assert ("other@example.org" in str(request)) == (request.service == "sec")
    written = [path for path in rig.path.rglob("*") if path.is_file() and path.name != ".env"]
    assert not any(key.encode() in path.read_bytes() for path in written for key in (KEY_ID, SECRET_KEY))


def test_a_key_that_is_no_header_is_refused_without_being_shown(rig, monkeypatch):
    monkeypatch.setenv("APCA_API_SECRET_KEY", "private\npart")
    result = decile("sync", "--home", rig.path)
    assert (result.code, "private" in result.err, rig.world.log) == (2, False, [])


def test_no_redirect_is_followed(rig):
    elsewhere = World([], [], {}, rig.world.now)
    with serve(sources_app(elsewhere)) as url:
        rig.world.faults = [fail("/assets", ("", 302, {"Location": f"{url}/v2/assets"}))]
        with pytest.raises(ServiceError, match="answered 302"):
            rig.sync()
    assert elsewhere.log == []


@pytest.mark.parametrize("email", ["", "nobody", "a@b.com\nX-More: 1", "zoë@example.com"])
def test_a_bad_address_is_refused_before_any_request(rig, monkeypatch, email):
    resettle(rig, 'sync.email=""')
    monkeypatch.setenv("DECILE_SEC_EMAIL", email)
    result = decile("sync", "--home", rig.path)
    assert (result.code, rig.world.log, rig.folder.exists()) == (2, [], False)
    assert "sync.email" in result.err


def test_a_folder_of_the_users_own_is_left_alone(rig):
    rig.folder.mkdir()
    (rig.folder / "prices.csv").write_text("mine")
    assert decile("sync", "--home", rig.path).code == 3
    assert ([path.name for path in rig.folder.iterdir()], rig.world.log) == (["prices.csv"], [])


def test_a_second_sync_is_refused_while_one_runs(rig):
    def start_another(items, label):
        with pytest.raises(RefusedError, match="Another sync"):
            sync_home(Home.at(rig.path), rig.world.now, silent)
        return items

    assert rig.sync(progress=start_another).listings == 3
    assert is_synced(rig.folder)


def test_the_command(rig):
    rig.world.now = datetime.now(NEW_YORK) + timedelta(hours=1)
    assert decile("sync", "--home", rig.path, "--json").json["last_day"] == "2018-12-31"
    assert "3 listings (3 still listed, 0 new)" in decile("sync", "--home", rig.path).out


def test_the_vix_is_a_state_and_its_outage_stops_nothing(rig):
    rig.sync()
    rig.world.vix = "", 503
    assert "The last VIX stays" in rig.sync(date(2017, 6, 16)).warnings[0]
    states = load_market(rig.folder).states
    assert (states.known.tolist(), states.values["vix"].tolist()) == ([date(2024, 1, 2)], [13.25])

    (rig.folder / "states.parquet").unlink()
    (rig.folder / "states.csv").write_text("date,sentiment\n2017-01-31,1\n")
    assert rig.sync(date(2017, 6, 19)).warnings == []
    assert list(load_market(rig.folder).states.values) == ["sentiment"]


def test_a_folder_that_an_earlier_release_synced_gains_the_further_figures(rig):
    rig.sync()
    (facts,) = (rig.path / "cache").glob("sync-*/facts*")
    facts.rename(facts.with_name("facts"))
    (rig.folder / "quarters.parquet").unlink()
    rig.sync(date(2017, 6, 16))
    assert len(list(facts.iterdir())) == 3
    assert "research" in load_market(rig.folder).fundamentals.values
    assert (rig.folder / "quarters.parquet").exists()
