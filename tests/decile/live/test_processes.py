"""The real `decile` process, over HTTP to the stand-in. Its clock is in the handover's window."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from decile.home import Home
from state import events as ev
from tests.cli import done
from tests.homes import make_home
from tests.paper import HANDOVER
from tests.standins.clocks import ShiftedClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.trading import environment, wsgi_app

PATIENCE = 120
QUICK = {"broker.requests_per_minute": 60_000, "broker.lag_seconds": 15, "broker.tick_seconds": 0.5}


@pytest.fixture(scope="module")
def frozen(small_market, tmp_path_factory):
    home = make_home(
        tmp_path_factory.mktemp("frozen"), small_market, broker__kind="alpaca", gate__enabled=False, **QUICK
    )
    done("freeze", "--home", home.path)
    return home


class Stage:
    def __init__(self, home, exchange, url):
        self.home, self.exchange, self.started = home, exchange, []
        self.environment = os.environ | environment(exchange, url) | {"TZ": "Asia/Tokyo"}

    def start(self, *words, **variables):
        command = [sys.executable, "-m", "decile", *words, "--home", self.home.path]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.started.append(subprocess.Popen(command, env=self.environment | variables, **pipes))
        return self.started[-1]

    def run(self, *words, code=0, **variables):
        return self.finish(self.start(*words, **variables), code)

    def finish(self, process, code=0):
        output, _ = process.communicate(timeout=PATIENCE)
        assert process.returncode == code, output
        return output

    def hold_order(self, number, hooks):
        """Keeps that order's request waiting. Returns the events `arrived` and `release`."""
        arrived, release = threading.Event(), threading.Event()
        seen = Counter()

        def hook(call):
            seen[call.endpoint] += 1
            if call.endpoint == "submit" and seen["submit"] == number:
                arrived.set()
                release.wait(PATIENCE)

        hooks.append(hook)
        return arrived, release

    def assert_exactly_the_planned_book(self):
        journal = self.home.journal()
        (plan,) = [event for event in journal.events(ev.PAPER) if isinstance(event, ev.Planned)]
        account = journal.state.paper
        assert self.exchange.positions == {
            account.symbol(id_): shares for id_, shares in plan.targets.items()
        }
        assert account.portfolio.positions == plan.targets
        assert len([order for order in self.exchange.orders if order.filled]) == len(plan.targets) == 20
        assert (account.cycle.finished.outcome, self.home.flags.read()) == ("done", [])
        done("verify", "--home", self.home.path)


@pytest.fixture
def stage(frozen, tmp_path):
    exchange = Exchange(frozen.load_market(), ShiftedClock(new_york(HANDOVER, 15, 5)))
    exchange.rate_limit = 10**6
    with serve(wsgi_app(exchange)) as url:
        stage = Stage(Home(shutil.copytree(frozen.path, tmp_path / "home")), exchange, url)
        yield stage
        for process in stage.started:
            with process:
                process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hard_kill_in_mid_batch_then_a_restart_ends_with_exactly_the_planned_book(stage):
    arrived, release = stage.hold_order(8, stage.exchange.after_request)
    daemon = stage.start("run")
    assert arrived.wait(PATIENCE)
    daemon.kill()
    daemon.communicate()
    release.set()
    assert (len(stage.exchange.orders), stage.home.journal().state.paper.portfolio.positions) == (8, {})
    stage.run("run", "--once")
    stage.assert_exactly_the_planned_book()
    assert len(stage.exchange.orders) == 20


def test_a_halt_from_another_process_lets_at_most_one_more_order_out(stage):
    stage.exchange.faults.next("no_fill", times=2)
    arrived, release = stage.hold_order(6, stage.exchange.before_request)
    daemon = stage.start("run", "--once")
    assert arrived.wait(PATIENCE)
    assert "cancel 2 open" in stage.run("halt", "--reason", "Stop!")
    sent_before = len(stage.exchange.orders)
    release.set()
    assert "Stop!" in stage.finish(daemon, code=3)
    assert (sent_before, len(stage.exchange.orders), stage.exchange.working) == (5, 6, [])
    assert "unfinished 2024-09 rebalance (16 names)" in stage.run("review")
    stage.run("resume", "--reason", "Checked.")
    stage.run("run", "--once")
    stage.assert_exactly_the_planned_book()


@pytest.mark.parametrize("command", ["halt", "resume"])
def test_a_command_in_another_process_stops_a_flatten(stage, command):
    stage.run("run", "--once")
    arrived, release = stage.hold_order(4, stage.exchange.before_request)
    flatten_process = stage.start("flatten", "--yes")
    assert arrived.wait(PATIENCE)
    stop_process = stage.start(command, "--reason", "Stop!")
    wait_until(lambda: len(stage.home.flags.read()) == 2)
    release.set()
    assert "16 position(s) remain" in stage.finish(flatten_process, code=1)
    assert "The flatten is stopped" in stage.finish(stop_process)
    assert len(stage.exchange.positions) == 16
    assert "Every position is closed." in stage.run("flatten", "--yes")


def test_a_flatten_with_no_readable_ledger_or_backup_exits_with_1(stage):
    stage.run("run", "--once")
    for path in (stage.home.ledger_file, *stage.home.backups.glob("*.db")):
        path.write_bytes(b"garbage" * 999)
    assert "Halted, but not flat" in stage.run("flatten", "--yes", code=1)
    assert len(stage.exchange.positions) == 20


@pytest.mark.skipif(os.name == "nt", reason="Windows can't send SIGTERM")
def test_the_daemon_trades_alone_keeps_its_secrets_and_stops_cleanly_on_sigterm(stage):
    arrived, release = stage.hold_order(4, stage.exchange.after_request)
    daemon = stage.start("run")
    assert arrived.wait(PATIENCE)
    assert "already running" in stage.run("run", "--once", code=3)
    daemon.send_signal(signal.SIGTERM)
    time.sleep(1)
    release.set()
    assert "Stopped." in stage.finish(daemon)
    account = stage.home.journal().state.paper
    assert (len(stage.exchange.orders), len(account.portfolio.positions), account.blotter.working) == (
        4,
        4,
        {},
    )
    daemon = stage.start("run")
    wait_until(lambda: stage.home.journal().state.paper.cycle.finished)
    assert done("status", "--json", "--home", stage.home.path).json["daemon"]["running"]
    daemon.send_signal(signal.SIGTERM)
    stage.finish(daemon)
    stage.assert_exactly_the_planned_book()
    written = b"".join(path.read_bytes() for path in stage.home.path.rglob("*") if path.is_file())
    assert b"The rebalance ended done" in (stage.home.path / "logs" / "decile.log").read_bytes()
    assert stage.exchange.secret_key.encode() not in written
    assert stage.exchange.key_id.encode() not in written


def test_check_and_run_refuse_a_small_account_and_pass_a_fit_one(stage):
    assert "Ready." in stage.run("check")
    stage.exchange.reset(cash=10_000)
    for words in (["check"], ["run", "--once"]):
        assert "$1,000,000" in stage.run(*words, code=3)
    assert not stage.exchange.orders
