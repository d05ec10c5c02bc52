"""The account, the calendar and market data: the real client over HTTP, against the stand-in."""

import traceback
from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest

from config.errors import ServiceError
from execution.venue import Tradability
from market.rulebook import CorporateAction
from tests.execution.alpaca_rig import DAY, EARLIER, NEXT_DAY, START, in_process, over_http
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york
from tests.standins.small_market import small_market

EVE = date(2024, 7, 31)


@pytest.fixture
def rig():
    with over_http() as rig:
        yield rig


@pytest.mark.parametrize("fault", ["500", "504", "html", "html_after", "cut_after", "redirect"])
def test_a_read_is_tried_four_times_and_then_fails(rig, fault):
    rig.faults.next(fault, 3)
    assert rig.venue.account().equity == 1e6
    rig.faults.always(fault)
    with pytest.raises(ServiceError, match="/account"):
        rig.venue.account()
    assert len(rig.calls) == 8
    assert rig.clock.now() - START < timedelta(seconds=10)


def test_a_read_outlasts_silence_and_a_rate_limit(rig):
    rig.connect(timeout_seconds=0.4)
    rig.faults.next("timeout")
    rig.faults.next("429", 10)
    assert rig.venue.positions() == {}


def test_a_reply_of_the_wrong_shape_is_not_an_empty_list(rig):
    rig.rewrite("positions", lambda _: None)
    rig.rewrite("latest", lambda _: {"message": "try later"})
    with pytest.raises(ServiceError):
        rig.venue.positions()
    with pytest.raises(ServiceError):
        rig.venue.latest_prices(["AAA"], EARLIER)


def test_refused_keys_fail_at_once_and_are_not_quoted(rig):
    keys = f"{rig.exchange.key_id} {rig.exchange.secret_key}"
    rig.rewrite("account", lambda _: {"message": f"unauthorized: {keys}"}, 401)
    with pytest.raises(ServiceError, match="Check that APCA_API_KEY_ID") as caught:
        rig.venue.account()
    printed = "".join(traceback.format_exception(caught.value))
    assert not [key for key in keys.split() if key in printed]
    assert len(rig.calls) == 1


def test_loopback_ignores_the_environments_proxy(rig, monkeypatch):
    with over_http() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        rig.connect()
        assert rig.venue.now() == START
    assert (len(rig.calls), proxy.calls) == (1, [])


@pytest.mark.parametrize("per_minute", [3, 47, 190])
def test_calls_are_spread_evenly_under_the_limit(per_minute):
    rig, times = in_process(), []
    rig.connect(requests_per_minute=per_minute)
    for _ in range(3 * per_minute):
        rig.venue.latest_prices(["AAA"], EARLIER)
        times.append((rig.venue.now() - START).total_seconds())
    assert max(bisect_right(times, time + 60) - index for index, time in enumerate(times)) <= per_minute + 5
    assert max(later - time for time, later in pairwise(times)) <= 5 * 60 / per_minute + 0.001
    assert times[-1] <= 180, "data calls have a budget of their own"


def test_a_clock_set_back_does_not_stall_the_pacer():
    rig = in_process()
    for _ in range(5):
        rig.venue.now()
    rig.clock.set(START - timedelta(hours=1))
    rig.venue.now()
    assert rig.clock.now() < START - timedelta(minutes=59)


def test_the_calendar_is_in_new_york_time_through_a_clock_change_a_holiday_and_a_half_day():
    with over_http(holidays=[date(2024, 11, 28)], half_days=[date(2024, 11, 29)]) as rig:
        sessions = {s.day.day: s for s in rig.venue.sessions(date(2024, 11, 1), date(2024, 11, 30))}
    assert len(sessions) == 20
    assert 28 not in sessions
    assert sessions[1].open == datetime(2024, 11, 1, 13, 30, tzinfo=UTC)
    assert sessions[4].close == datetime(2024, 11, 4, 21, tzinfo=UTC)
    assert sessions[29].close == datetime(2024, 11, 29, 18, tzinfo=UTC)


@pytest.mark.parametrize("fields", [{}, {"regt_buying_power": None}])
def test_buying_power_is_the_overnight_figure(rig, fields):
    rig.send("AAA", 1000)
    rig.send("BBB", -1000)
    rig.exchange.account_fields = fields
    account = rig.venue.account()
    gross = 1000 * (rig.exchange.price("AAA") + rig.exchange.price("BBB"))
    assert account.buying_power == pytest.approx(2 * account.equity - gross)
    assert (account.id, account.problem) == (rig.exchange.account_id, "")


def test_an_account_that_cannot_trade_says_why(rig):
    rig.exchange.account_fields = {"trading_blocked": True, "shorting_enabled": False, "status": "LIMITED"}
    expected = "trading is blocked; the account's status is LIMITED; short selling is not enabled"
    assert rig.venue.account().problem == expected
    rig.exchange.account_fields = {"equity": None}
    with pytest.raises(ServiceError, match="lacks"):
        rig.venue.account()


def test_a_position_needs_no_price_and_a_short_needs_no_sign(rig):
    rig.rewrite(
        "positions", lambda _: [{"symbol": "AAA", "qty": "5", "side": "short", "current_price": None}]
    )
    assert rig.venue.positions() == {"AAA": -5}


@pytest.mark.parametrize("old_flag", [False, True])
def test_borrow_flags_old_and_new(rig, old_flag):
    rig.exchange.old_borrow_flag = old_flag
    rig.exchange.lose_borrow("BBB")
    rig.exchange.close_only.add("CCC")
    rig.exchange.delist("DDD", DAY)
    assert rig.venue.assets() == {
        "AAA": Tradability(True, True),
        "BBB": Tradability(True, False),
        "CCC": Tradability(False, False),
    }


@pytest.mark.parametrize(
    "change",
    [
        {"borrow_status": "hard_to_borrow", "easy_to_borrow": True},
        {"borrow_status": None},
        {"shortable": False},
    ],
)
def test_doubtful_borrow_is_no_borrow(rig, change):
    rig.rewrite("assets", lambda rows: [rows[0] | change | {"exchange": "NEW"}])
    assert rig.venue.assets() == {"AAA": Tradability(True, False)}


def test_odd_rows_break_no_list(rig):
    rig.send()
    rig.exchange.book_cash("INT", 2)

    def read(venue):
        trades = venue.positions(), venue.orders(EARLIER), venue.executions(START)
        return *trades, venue.assets(), venue.sessions(DAY, NEXT_DAY), venue.cash_activities(DAY)

    clean = read(rig.venue)
    rig.faults.always("odd_row")
    assert read(rig.venue) == clean
    assert all(clean)
    assert rig.faults.fired["odd_row"] == 6


def test_cash_activities_are_paged_and_summed_by_type(rig):
    rig.exchange.book_cash("JNLC", 5)
    rig.send("AAA", -1000)
    rig.clock.set(new_york(NEXT_DAY, 12))
    for _ in range(230):
        rig.exchange.book_cash("A_NEW_TYPE", 0.5)
    assert rig.venue.cash_activities(NEXT_DAY) == {"FEE": pytest.approx(-2.06, abs=0.011), "A_NEW_TYPE": 115}


def test_latest_prices_leave_out_names_that_have_not_traded_lately(rig):
    rig.exchange.delist("BBB", DAY)
    assert rig.venue.latest_prices(["AAA", "BBB", "ZZZ"], EARLIER) == {
        "AAA": pytest.approx(100.23, rel=0.002)
    }
    assert rig.venue.latest_prices(["BBB"], new_york(EVE)) == {"BBB": pytest.approx(110.22)}
    assert rig.venue.latest_prices([], EARLIER) == {}


@pytest.mark.parametrize("named", [True, False])
def test_a_bad_symbol_costs_only_itself(named):
    good = [f"S{number:03}" for number in range(230)]
    with over_http(small_market(good)) as rig:
        if not named:
            rig.rewrite("bars", lambda reply: {"message": "invalid symbol"} if "message" in reply else reply)
        symbols = [*good, "BRK-B", "S100$", "A,B", ""]
        assert sorted(rig.venue.bars(symbols, EVE, EVE)) == good
        assert sorted(rig.venue.latest_prices(symbols, EARLIER)) == good
        assert rig.venue.corporate_actions(symbols, EVE, EVE) == []


def test_another_bad_request_is_not_blamed_on_the_symbols(rig):
    rig.rewrite("bars", lambda _: {"message": "invalid timeframe"}, 400)
    with pytest.raises(ServiceError, match="invalid timeframe"):
        rig.venue.bars(["AAA"], EVE, EVE)


def test_closes_are_paged_unadjusted_and_without_ghosts():
    market = small_market(splits={("BBB", date(2024, 7, 15)): 2}, ghosts={"CCC": date(2024, 7, 10)})
    with over_http(market) as rig:
        rig.exchange.data_page_size = 7
        closes = rig.venue.bars(market.securities.symbols, market.first_day, EVE)
    prices, days = market.prices, market.days(market.first_day, EVE)
    assert closes == {
        symbol: {
            day: (prices.close[row, j], prices.volume[row, j])
            for row, day in enumerate(days)
            if prices.volume[row, j]
        }
        for j, symbol in enumerate(market.securities.symbols)
    }
    assert EVE not in closes["CCC"]


@pytest.mark.parametrize("host_ahead", [0, 3600, -3600])
@pytest.mark.parametrize("closing_hour", [13, 16])
def test_todays_close_is_there_after_15_minutes_by_the_brokers_clock(host_ahead, closing_hour):
    with over_http(half_days=[NEXT_DAY] if closing_hour == 13 else []) as rig:
        for minutes, days in [(-30, [DAY]), (14, [DAY]), (16, [DAY, NEXT_DAY])]:
            rig.clock.set(new_york(NEXT_DAY, closing_hour) + timedelta(minutes=minutes))
            rig.connect(FakeClock(rig.clock.now() + timedelta(seconds=host_ahead)))
            closes = rig.venue.bars(["AAA"], DAY, NEXT_DAY + timedelta(5))
            assert list(closes["AAA"]) == days
    assert closes["AAA"][NEXT_DAY].close == pytest.approx(100.24)


def test_the_venue_uses_the_offset_of_the_clock_that_it_returns():
    with over_http() as rig:
        rig.clock.set(new_york(NEXT_DAY, 16, 16))
        rig.connect(FakeClock(rig.clock.now() - timedelta(hours=1)))
        assert rig.venue.synchronize_clock().now() == new_york(NEXT_DAY, 16, 16)
        request_count = rig.exchange.calls["clock"]
        assert list(rig.venue.bars(["AAA"], NEXT_DAY, NEXT_DAY)["AAA"]) == [NEXT_DAY]
        assert rig.exchange.calls["clock"] == request_count


def test_corporate_actions_are_paged_and_dated_by_their_effect():
    later = date(2024, 8, 5)
    dividends = {("AAA", DAY): 0.5, ("AAA", EVE): 0.4}
    with over_http(small_market(splits={("AAA", later): 0.25}, dividends=dividends)) as rig:
        exchange = rig.exchange
        exchange.data_page_size = 2
        exchange.rename("BBB", "NEW", later)
        exchange.spin_off("BBB", "KID", shares=0.2)
        exchange.merge("CCC", later, cash=3, acquirer="AAA", shares=0.5)
        exchange.merge("DDD", acquirer="AAA", shares=2)
        rig.clock.set(new_york(later, 12))
        actions = rig.venue.corporate_actions(["AAA", "BBB", "CCC"], DAY, later)
    assert len({action.key for action in actions}) == 5
    assert [action._replace(key="") for action in actions] == [
        CorporateAction(DAY, "dividend", 0.5, "AAA"),
        CorporateAction(NEXT_DAY, "spin-off", 0.2, "BBB", "KID"),
        CorporateAction(later, "split", 0.25, "AAA"),
        CorporateAction(later, "rename", 0, "BBB", "NEW"),
        CorporateAction(later, "merger", 3, "CCC", stock=(("AAA", 0.5),)),
    ]


SPLIT = {"symbol": "AAA", "ex_date": str(DAY), "new_rate": 1, "old_rate": 4}
INTO_ITSELF = {"acquiree_symbol": "AAA", "acquirer_symbol": "AAA", "acquiree_rate": 1, "acquirer_rate": 1}


@pytest.mark.parametrize(
    ("group", "rows", "expected"),
    [
        ("reverse_splits", [SPLIT | {"new_symbol": ""}, SPLIT], [("split", 0.25)] * 2),
        ("reverse_splits", [SPLIT | {"new_symbol": "NEW"}], [("split", 0.25), ("rename", 0)]),
        (
            "reverse_splits",
            [SPLIT | {"old_rate": 0}, SPLIT | {"ex_date": None}, SPLIT | {"new_rate": []}],
            [],
        ),
        ("name_changes", [{"old_symbol": "AAA", "new_symbol": "AAA"}], []),
        ("stock_mergers", [INTO_ITSELF], []),
        (
            "stock_and_cash_mergers",
            [INTO_ITSELF | {"acquirer_rate": 0.5, "cash_rate": 3}],
            [("share exchange", 0.5), ("capital return", 3)],
        ),
        ("cash_mergers", [{"acquiree_symbol": "AAA"}], []),
        ("reorganizations", [{"symbol": "AAA", "cash_rate": 2}], [("merger", 2)]),
        ("a_new_type", [SPLIT], []),
    ],
)
def test_odd_corporate_actions(rig, group, rows, expected):
    rows = [{"id": str(number), "process_date": str(DAY)} | row for number, row in enumerate(rows)]
    rig.rewrite("actions", lambda reply: reply | {"corporate_actions": {group: rows}})
    assert [(a.kind, a.amount) for a in rig.venue.corporate_actions(["AAA"], DAY, DAY)] == expected
