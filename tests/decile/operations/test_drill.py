"""The drill against the stand-in, and against recorded replies."""

import json
import os
import re
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec
import pytest

from config.errors import RefusedError
from decile.home import Home
from decile.operations import drill as drilling
from decile.operations.broker_check import check_broker
from decile.operations.check import check
from execution.alpaca.recording import Reply
from state import events as ev
from tests.cli import decile, done
from tests.homes import make_home
from tests.paper import HANDOVER
from tests.shared import DATA
from tests.simulation.template import FIRST
from tests.standins.clocks import FakeClock, ShiftedClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.replay import replaying_venue
from tests.standins.server import serve
from tests.standins.trading import environment, wsgi_app

RECORDED = DATA / "samples" / "alpaca" / "recorded-paper.json"
SAVED = os.environ.get("DECILE_TEST_DRILL")


class KilledError(BaseException):
    pass


def universe(paper):
    return sorted(
        paper.exchange.tape.listings.keys()
        & paper.venue.latest_prices(paper.exchange.tape.listings, new_york(HANDOVER))
    )


def drill(paper, day, hour=11, names=None):
    paper.at(day, hour, 0)
    return drilling.drill(paper.home, paper.connect(), names or universe(paper))


def failed(found):
    return [each.name for each in found.checks if not each.passed]


def test_before_the_handover_it_measures_the_broker_and_leaves_the_account_fit_to_bind(fresh):
    fresh.exchange.fill_seconds, fresh.exchange.position_lag = 2, 7
    names = universe(fresh.at(HANDOVER, 10))
    fresh.exchange.off_iex = set(names[:10])
    found = drill(fresh, HANDOVER, names=names)
    assert (found.passed, found.flat, failed(found)) == (True, True, [])
    assert [(o.quantity, o.status) for o in fresh.exchange.orders] == [
        (1, "filled"), (-1, "filled"), (-1, "filled"), (1, "filled"), (1, "canceled")
    ]  # fmt: skip
    assert list(found.fill_seconds.values()) == pytest.approx([2] * 4, abs=1)
    assert list(found.position_lag_seconds.values()) == pytest.approx([7] * 4, abs=1)
    assert (found.fresh_prices, found.priced) == (1 - 10 / len(names), 1)
    fresh.tick(HANDOVER)
    assert (fresh.book == fresh.exchange.positions != {}, fresh.trips) == (True, [])


def test_after_the_handover_it_stays_out_of_the_returns_and_trips_nothing(template, paper, tmp_path):
    twin = template.trading(tmp_path / "twin")
    found = drill(paper, FIRST)
    assert (found.passed, found.symbol in paper.book) == (True, False)
    for each in (paper, twin):
        each.tick(FIRST)
        each.tick(FIRST, 17)
    assert (paper.events(ev.Marked), paper.book, paper.trips) == (twin.events(ev.Marked), twin.book, [])
    cash = paper.account.custody.reconciled.cash
    assert cash["broker only: drills"] < 0
    assert cash.get("unexplained", 0) == pytest.approx(
        twin.account.custody.reconciled.cash.get("unexplained", 0), abs=0.011
    )


def kill_at(paper, point):
    """Just before or after one request, counted from the drill's first order. Returns the hook's count."""
    seen = []

    def hook(call):
        if seen or call.endpoint == "submit":
            seen.append(call.endpoint)
            if len(seen) == point:
                raise KilledError

    paper.exchange.before_request.append(hook)
    paper.exchange.after_request.append(hook)
    return seen


@pytest.mark.parametrize("stage", ["frozen", "trading"])
def test_after_a_kill_at_any_point_the_daemon_ends_it_flat(template, tmp_path, stage):
    day = HANDOVER if stage == "frozen" else date(2024, 9, 30)
    whole = getattr(template, stage)(tmp_path / "whole")
    requests = kill_at(whole, 0)
    drill(whole, day, names=(names := universe(whole.at(day, 10))))
    held = set()
    # Only an order or a cancel changes what a kill leaves behind.
    for point in (at + 1 for at, name in enumerate(requests) if name in ("submit", "cancel")):
        paper = getattr(template, stage)(tmp_path / str(point))
        before, _ = paper.exchange.positions, kill_at(paper, point)
        with pytest.raises(KilledError):
            drill(paper, day, names=names)
        held.add(paper.exchange.positions.get(paper.home.journal().state.drills.symbol, 0))
        paper.daemon.check()
        paper.tick()
        assert (paper.exchange.positions, paper.exchange.working, paper.trips) == (before, [], []), point
        assert paper.home.journal().state.drills.open is None
    assert held == {-1, 0, 1}


def test_a_share_that_is_left_overnight_trips_nothing_and_goes_at_the_open(paper):
    before, _ = paper.exchange.positions, kill_at(paper, 2)
    with pytest.raises(KilledError):
        drill(paper, date(2024, 9, 30))
    paper.tick(date(2024, 9, 30), 17)
    assert (len(paper.exchange.positions), paper.trips) == (len(before) + 1, [])
    assert check_broker(paper.home, paper.connect()).differences == []
    paper.tick(FIRST, 9, 31)
    assert (paper.exchange.positions, paper.trips) == (before, [])


def test_under_a_halt_only_flatten_closes_the_share(fresh):
    kill_at(fresh, 2)
    with pytest.raises(KilledError):
        drill(fresh, HANDOVER)
    fresh.halt()
    fresh.tick()
    with pytest.raises(RefusedError, match="halted"):
        drill(fresh, HANDOVER, 12)
    assert len(fresh.exchange.orders) == 1
    fresh.flatten()
    assert fresh.exchange.positions == {}


@pytest.mark.parametrize(
    ("fault", "skip", "name"),
    [
        ("504_after", 0, "buy"),
        ("late_arrival", 2, "short"),
        ("reject", 1, "sell"),
        ("no_fill", 3, "cover"),
        ("lost_borrow", 0, "short"),
    ],
)
def test_a_broker_that_misbehaves_fails_the_drill_which_still_ends_flat(fresh, fault, skip, name):
    fresh.exchange.faults.next(
        fault, skip=skip, **({"on": "submit"} if fault in ("504_after", "late_arrival") else {})
    )
    found = drill(fresh, HANDOVER)
    fresh.clock.sleep(600)
    assert (failed(found), found.flat, fresh.exchange.positions, fresh.exchange.working) == (
        [name],
        True,
        {},
        [],
    )


def test_a_broker_that_takes_an_id_twice_is_found_out(fresh, monkeypatch):
    monkeypatch.setattr(fresh.exchange, "_check_id", lambda client_id: None)
    found = drill(fresh, HANDOVER)
    assert ("repeated id" in failed(found), found.flat, fresh.exchange.working) == (True, True, [])


@pytest.mark.parametrize("hour", [9, 16])
def test_it_sends_nothing_outside_market_hours(fresh, hour):
    with pytest.raises(RefusedError, match="market to be open"):
        drill(fresh, HANDOVER, hour, ["A"])
    assert fresh.exchange.orders == []


def replay(path, folder):
    """Run the drill again on a saved file's replies. Returns what it found then, and now."""
    saved = msgspec.json.decode(path.read_bytes(), type=drilling.Recording)
    home_id, began = re.search(
        r"(\w+)-drill-(\d{8}T\d{6})", "".join(each.text for each in saved.replies if each.method == "POST")
    ).groups()
    home = Home(make_home(folder, "unused").path, FakeClock(datetime(2000, 1, 1, tzinfo=UTC)))
    home.journal().record(ev.HOME, ev.HomeCreated(home_id))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drilling, "_prefix", lambda journal: f"{home_id}-drill-{began}")
        patch.setattr(drilling, "_barred", lambda *_: set(saved.universe) - {saved.findings.symbol})
        return saved.findings, drilling.drill(
            home, replaying_venue(saved.replies, home.clock), saved.universe
        )


def test_the_command_saves_replies_without_secrets_which_replay(small_market, tmp_path, monkeypatch):
    home, saved = (
        make_home(tmp_path / "home", small_market, broker__kind="alpaca", broker__requests_per_minute=60_000),
        tmp_path / "drill.json",
    )
    exchange = Exchange(market := home.load_market(), ShiftedClock(new_york(date(2025, 12, 30), 11)))
    exchange.account_fields, exchange.cancel_seconds = {"account_number": "PA3STANDIN01"}, 0

    def said():
        return [each.text for each in check(home).findings if each.area == "Drill"]

    with serve(wsgi_app(exchange)) as url:
        for name, value in environment(exchange, url).items():
            monkeypatch.setenv(name, value)
        assert (decile("drill", "--home", home.path).code, "None has passed" in said()[0]) == (2, True)
        assert "passed, and is flat" in done("drill", "--yes", "--save", saved, "--home", home.path).out
        assert said() == ["Last passed on 2025-12-30."]
    private = (exchange.key_id, exchange.secret_key, exchange.account_id, "PA3STANDIN01")
    assert [each for each in private if each in saved.read_text()] == []
    then, now = replay(saved, tmp_path / "replay")
    assert (now.passed, now.symbol, now.fresh_prices) == (True, then.symbol, then.fresh_prices)
    assert then.symbol in market.securities.symbols
    saved.write_text(saved.read_text().replace("filled_avg_price", "renamed"))
    assert failed(replay(saved, tmp_path / "changed")[1])[0] == "buy"


@pytest.mark.skipif(not SAVED, reason="set DECILE_TEST_DRILL to a file from `decile drill --save`")
def test_a_saved_drill_passes(tmp_path):
    assert failed(replay(Path(SAVED), tmp_path)[1]) == []


@pytest.mark.skipif(not RECORDED.exists(), reason="no recorded replies: set DECILE_TEST_DATA")
def test_a_real_paper_accounts_replies_are_read_as_the_code_assumes():
    real, clock = json.loads(RECORDED.read_text("utf-8")), FakeClock(new_york(date(2026, 10, 8), 11, 10))
    answers = [
        ("GET", "/v2/account", 200, real["account"]),
        ("GET", "/v2/assets", 200, [real["asset"]]),
        ("GET", "/v2/orders:by_client_order_id", 200, real["poll"]),
        *(("POST", "/v2/orders", *each) for each in ([200, real["submit"]], *real["errors"])),
    ]
    venue = replaying_venue(
        [Reply(m, path, "", code, json.dumps(body)) for m, path, code, body in answers], clock
    )
    order = ev.Order(real["submit"]["client_order_id"], "drill", date(2026, 10, 8), "KO", "KO", 1, 0.0, 0.0)
    account, filled = venue.account(), venue.lookup(order.client_id)
    assert (account.buying_power, account.problem, venue.assets()["KO"].borrowable) == (200011.66, "", True)
    assert [venue.send(order, lambda: True).status for _ in range(3)] == ["open", "unknown", "rejected"]
    assert (filled.status, filled.filled, filled.average_price, filled.day) == ("filled", 1, 86.88, order.day)


def test_a_flag_that_a_resume_left_behind_does_not_block_a_drill(paper):
    halt = paper.home.flags.set(paper.clock.now(), "tester", "manual", "A test.")
    paper.home.journal().record(ev.HOME, halt, ev.Resumed([halt.halt_id], "tester", "Reviewed."))
    assert drill(paper, date(2024, 9, 30)).passed


def test_a_failing_lookup_does_not_block_the_cancel_of_a_drills_open_order(paper):
    def kill_after_limit_order(call):
        if call.endpoint == "submit" and "limit_price" in call.body:
            raise KilledError

    paper.exchange.after_request.append(kill_after_limit_order)
    with pytest.raises(KilledError):
        drill(paper, date(2024, 9, 30))
    journal = paper.home.journal()
    client_id = f"{journal.state.drills.open.prefix}-close9"
    journal.record(ev.HOME, ev.DrillOrdered(client_id))
    paper.exchange.failing_lookups.add(client_id)
    assert len(paper.exchange.working) == 1
    [error] = paper.daemon.tick()
    paper.clock.sleep(2)
    assert client_id in str(error)
    assert not paper.exchange.working
