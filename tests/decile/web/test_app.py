import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from decile.home import Home
from decile.locks import daemon_is_running, daemon_lock
from decile.snapshot.daemon_status import DaemonStatus, write_daemon_status
from decile.web import pages
from decile.web.app import create_app
from state import events as ev
from state.kill_switch import halts_in_force
from tests.cli import decile
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york

TOKEN = "the-token"
OWN = {"Origin": "http://localhost"}
PAGE = f"/?token={TOKEN}"


@pytest.fixture
def client(home):
    return create_app(home, TOKEN).test_client()


def post(client, action, headers=OWN, **form):
    return client.post(f"/{action}", data={"token": TOKEN, "reason": "Because."} | form, headers=headers)


def halt_ids(home):
    return [halt.halt_id for halt in home.flags.read()]


@pytest.mark.parametrize(
    ("headers", "token"),
    [
        (OWN, ""),
        (OWN, "wröng"),
        ({}, TOKEN),
        ({"Origin": "null"}, TOKEN),
        ({"Origin": "http://localhost:8000"}, TOKEN),
        ({"Origin": "http://other.example", "Host": "other.example"}, TOKEN),
        ({"Origin": "http://localhost.example", "Host": "localhost.example"}, TOKEN),
    ],
)
def test_a_post_needs_the_token_our_host_and_our_origin(client, home, headers, token):
    assert post(client, "halt", headers, token=token).status_code == 403
    assert not home.flags.raised()


def test_reading_needs_the_token_and_our_host(client):
    for address, headers in [
        ("/", {}),
        ("/review", {}),
        (PAGE, {"Host": "other.example"}),
        ("/health", {"Host": "x"}),
    ]:
        reply = client.get(address, headers=headers)
        assert (reply.status_code, TOKEN in reply.text) == (403, False)


def test_a_get_changes_nothing(client, home):
    def files():
        found = [path for path in home.path.rglob("*") if not path.is_relative_to(home.cache)]
        return {path: path.read_bytes() for path in found if path.is_file()}

    before = files()
    codes = [
        client.get(f"/{path}?token={TOKEN}&reason=x&confirm=yes").status_code
        for path in ("", "review", "halt", "flatten")
    ]
    assert codes == [200, 200, 405, 405]
    assert files() == before
    headers = client.get(PAGE).headers
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert (headers["Cache-Control"], headers.get("Set-Cookie")) == ("no-store", None)


def test_resume_and_flatten_need_a_reason_and_a_confirmation(client, home):
    assert post(client, "flatten").status_code == 400
    assert post(client, "flatten", confirm="yes", reason=" ").status_code == 400
    assert not home.flags.raised()
    assert post(client, "halt").status_code == 303
    assert post(client, "resume", halt=halt_ids(home)).status_code == 400
    assert post(client, "resume", halt=halt_ids(home), confirm="yes", reason="").status_code == 400
    assert home.flags.raised()
    assert post(client, "resume", halt=halt_ids(home), confirm="yes").status_code == 303
    assert not home.flags.raised()


def test_an_old_page_cannot_end_a_halt_that_it_did_not_show(client, home):
    post(client, "halt")
    seen = halt_ids(home)
    home.flags.set(home.clock.now(), "decile", "drawdown", "A later trip.")
    reply = post(client, "resume", halt=seen, confirm="yes")
    assert (reply.status_code, len(halt_ids(home))) == (409, 2)
    assert "A later trip." in reply.text


def spoil_ledger(home, _):
    content = home.ledger_file.read_bytes()
    home.ledger_file.write_bytes(content.replace(b'"cash":1000000.0', b'"cash":2000000.0'))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda home, _: home.settings_file.write_text("[gate"), "decile.toml"),
        (spoil_ledger, "has been altered"),
        (lambda home, _: home.ledger_file.write_bytes(b"junk" * 999), "The record can"),
        (lambda _, patch: patch.setattr(pages, "read_history", lambda *_, **__: 1 / 0), "could not be built"),
    ],
)
def test_a_person_can_halt_whatever_is_broken(client, home, monkeypatch, damage, words):
    assert words not in client.get(PAGE).text
    damage(home, monkeypatch)
    client = create_app(home, TOKEN).test_client() if "built" in words else client
    page = client.get(PAGE).text
    assert words in page
    assert 'action="/halt"' in page
    assert "Halted. No order will be sent" in client.get(post(client, "halt").location).text
    assert home.flags.raised()


def test_the_market_is_loaded_once_and_the_page_still_follows_the_ledger(client, home, monkeypatch):
    loads, load = [], Home.load_market
    monkeypatch.setattr(Home, "load_market", lambda self: loads.append(1) or load(self))
    assert "never been halted" in client.get(PAGE).text
    assert decile("halt", "--home", home.path, "--reason", "From the terminal.").code == 0
    assert "From the terminal." in client.get(PAGE).text
    assert len(loads) == 1


def test_health_is_good_only_while_a_daemon_runs_unhalted_on_fresh_data(home):
    clock = FakeClock(new_york(date(2026, 1, 9), 9))
    client = create_app(Home(home.path, clock), TOKEN).test_client()
    write_daemon_status(home, DaemonStatus(clock.now()))
    with daemon_lock(home):
        assert client.get("/health").status_code == 503
    clock = FakeClock(new_york(date(2026, 1, 2), 9))
    client = create_app(Home(home.path, clock), TOKEN).test_client()
    assert client.get("/health").status_code == 503
    with daemon_lock(home):
        assert client.get("/health").status_code == 200
        post(client, "halt", reason="A private matter.")
        reply = client.get("/health")
    assert (reply.status_code, reply.json["state"], "private" in reply.text) == (503, "halted", False)


def test_health_is_bad_when_the_daemon_has_stopped_ticking(client, home):
    write_daemon_status(home, DaemonStatus(home.clock.now().replace(year=2020, day=1)))
    with daemon_lock(home):
        assert client.get("/health").status_code == 503
        assert "Stalled" in client.get(PAGE).text


def test_a_port_in_use_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        result = decile("serve", "--home", home.path, "--port", ours.getsockname()[1])
    assert (result.code, "--port" in result.err) == (2, True)


def test_two_probes_that_meet_do_not_take_each_other_for_a_daemon(home):
    with daemon_lock(home):
        pass
    (home.path / "run.lock").touch()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(daemon_is_running, [home] * 80)) == {False}


def test_a_form_that_is_sent_twice_acts_once(client, home):
    assert [post(client, "halt", once="a").status_code for _ in range(2)] == [303, 303]
    (first,) = halt_ids(home)
    home.flags.set(home.clock.now(), "decile", "drawdown", "A later trip.")
    resume = {"once": "b", "halt": [first], "confirm": "yes", "reason": "Typed with care."}
    refused = post(client, "resume", **resume)
    assert (refused.status_code, 'value="Typed with care."' in refused.text) == (409, True)
    home.flags.clear([each for each in halt_ids(home) if each != first])
    assert (post(client, "resume", **resume).status_code, halt_ids(home)) == (409, [first])


def test_a_used_halt_form_still_stops_trading_that_has_resumed(client, home):
    post(client, "halt", once="a")
    post(client, "resume", halt=halt_ids(home), confirm="yes")
    assert not home.flags.raised()
    post(client, "halt", once="a")
    assert home.flags.raised()


def test_a_used_halt_form_stops_trading_though_a_resume_left_its_flag(client, home):
    post(client, "halt", once="a")
    home.journal().record(ev.HOME, ev.Resumed(halt_ids(home), "tester", "Reviewed."))
    post(client, "halt", once="a")
    assert halts_in_force(home.flags, home.journal().state)


def test_a_halt_with_an_old_token_says_that_nothing_was_halted(client):
    assert "Nothing was halted" in post(client, "halt", token="yesterdays").text
