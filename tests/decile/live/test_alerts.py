"""Apprise itself, against servers on loopback."""

import json
import logging
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from werkzeug.wrappers import Request, Response

from config.secrets import Secrets
from decile.live.alerts import AppriseNotifier
from tests.standins.server import serve

TOKEN = "T0ken-9f8e7d6c"


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    received, over = [], threading.Event()

    def drip():
        while not over.wait(0.1):
            yield b" "

    @Request.application
    def app(request):
        received.append((request.method, request.path, json.loads(request.get_data() or "null")))
        match request.path.split("/")[1]:
            case "hang":
                over.wait()
            case "drip":
                return Response(drip())
            case "fail":
                return Response(status=500)
            case "move":
                return Response(status=302, headers={"Location": "/ok"})
        return Response("ok")

    with serve(app) as url:
        yield SimpleNamespace(url=url, json=url.replace("http", "json"), received=received)
        over.set()


@pytest.fixture
def records():
    """All that reaches the root logger or ours, at any level."""
    found, handler = [], logging.Handler()
    handler.emit = lambda record: found.append(record.getMessage())
    root, loggers = logging.getLogger(), [logging.getLogger(), logging.getLogger("decile")]
    level = root.level
    root.setLevel(1)
    for logger in loggers:
        logger.addHandler(handler)
    yield found
    root.setLevel(level)
    for logger in loggers:
        logger.removeHandler(handler)


def notifier(*urls, heartbeat="", patience=10):
    values = {"DECILE_ALERT_URLS": " ".join(urls), "DECILE_HEARTBEAT_URL": heartbeat}
    return AppriseNotifier(Secrets(values | {"APCA_API_KEY_ID": "PKTESTKEY12345"}), patience)


def test_an_alert_counts_if_one_address_takes_it(service):
    assert notifier(f"{service.json}/fail", "nonsense", f"{service.json}/ok").send("Halted", "Down 21%")
    alert = next(body for _, path, body in service.received if path == "/ok")
    assert (alert["title"], alert["message"]) == ("Halted", "Down 21%")
    assert not notifier(f"{service.json}/fail", "nonsense").send("Halted", "Down 21%")
    assert not notifier().send("Halted", "Down 21%")


@pytest.mark.parametrize(
    ("style", "reason", "expected"),
    [
        ("html", "<b>&", "&lt;b&gt;&amp;"),
        ("markdown", "[a](b)*c*", r"\[a\]\(b\)\*c\*"),
        ("text", r"<b>C:\new :smile:", r"<b>C:\new :smile:"),
        ("text", "caf\udce9", "caf?"),
    ],
)
def test_a_reason_stays_text(service, style, reason, expected):
    assert notifier(f"{service.json}/ok?format={style}").send("Halted", reason)
    assert service.received[0][2]["message"] == expected


def test_no_secret_reaches_an_alert_or_a_log(service, records):
    urls = [f"{service.json}/ok/{TOKEN}", f"{service.json}/fail/{TOKEN}", f"nonsense://{TOKEN}"]
    alerts = notifier(*urls, heartbeat=f"{service.url}/fail/{TOKEN}")
    alerts.send("Key PKTESTKEY12345", f"{urls[0]} failed")
    alerts.beat(True)
    alert = service.received[0][2]
    assert (alert["title"], alert["message"]) == ("Key [secret]", "[secret] failed")
    assert "Alert address 2 did not take the alert: Key [secret]" in records
    assert "The heartbeat address did not take the heartbeat." in records
    assert not [line for line in records if TOKEN in line or "127.0.0.1" in line]


def test_stuck_servers_cost_one_wait_and_hold_up_no_other(service):
    alerts = notifier(*(f"{service.json}/{path}" for path in ("hang", "drip", "ok")), patience=1.5)
    alerts.problems()  # Loads Apprise's plugins, which is slow on a busy machine.
    start = time.monotonic()
    assert alerts.send("Halted", "Down 21%")
    notifier(heartbeat=f"{service.url}/hang", patience=0.2).beat(True)
    assert time.monotonic() - start < 3.5


def test_a_stuck_alert_does_not_keep_the_process_alive(service):
    program = (
        "from config.secrets import Secrets; from decile.live.alerts import AppriseNotifier\n"
        f"alerts = AppriseNotifier(Secrets({{'DECILE_ALERT_URLS': '{service.json}/drip'}}), 1)\n"
        "print(alerts.problems(), alerts.send('Halted', 'Down 21%'))"
    )
    root = Path(__file__).parents[3]
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=root, capture_output=True, text=True, timeout=30
    )
    assert (done.stdout, len(service.received)) == ("[] False\n", 1)


def test_the_heartbeat_goes_out_only_when_healthy_and_follows_no_redirect(service):
    notifier(heartbeat=f"{service.url}/ok").beat(False)
    notifier().beat(True)
    notifier(heartbeat=f"{service.url}/ok").beat(True)
    notifier(heartbeat=f"{service.url}/move").beat(True)
    assert service.received == [("GET", "/ok", None), ("GET", "/move", None)]


def test_a_server_that_is_down_raises_nothing(monkeypatch, records):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        alerts = notifier(f"json://{host}/{TOKEN}", heartbeat=f"http://{host}/{TOKEN}")
        assert not alerts.send("Halted", "")
        alerts.beat(True)
    assert "The heartbeat address did not take the heartbeat." in records
    assert TOKEN not in " ".join(records)


def test_problems_name_positions_and_send_nothing(service):
    problems = notifier(f"nonsense://{TOKEN}", f"{service.json}/ok", "json://[").problems()
    assert [problem.split(" in ")[0] for problem in problems] == ["Address 1", "Address 3"]
    assert TOKEN not in " ".join(problems)
    assert not service.received


@pytest.mark.parametrize(
    "broken_name", ["apprise.AppriseAsset.__init__", "apprise.Apprise.notify", "requests.Session.request"]
)
def test_an_internal_error_is_not_blamed_on_the_address(service, records, monkeypatch, broken_name):
    def raise_error(*_, **__):
        raise TypeError(f"unexpected keyword argument in {TOKEN}")

    monkeypatch.setattr(broken_name, raise_error)
    alerts = notifier(f"{service.json}/ok/{TOKEN}")
    assert not alerts.send("Halted", "Down 21%")
    messages = " ".join([*records, *alerts.problems()])
    assert "An internal error" in messages
    assert "address" not in messages.lower()
    assert TOKEN not in messages


def test_an_address_that_is_at_fault_is_named(service):
    urls = [
        f"{service.json}/fail",
        "nonsense",
        "json://[",
        f"{service.json}/ok/caf\udce9",
        f"{service.json}/ok",
    ]
    assert notifier(*urls).send_to_each("Halted", "Down 21%") == [
        *(f"Alert address {position} did not take the alert" for position in (1, 2, 3, 4)),
        None,
    ]
