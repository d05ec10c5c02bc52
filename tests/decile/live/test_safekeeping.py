"""Alerts, secrets and backups."""

import pytest

from config.errors import BadInputError
from decile.live import backups, daemon
from decile.live.daemon import Daemon
from decile.live.logs import start_logging
from decile.locks import trading_lock
from decile.operations.verify import verify
from state import events as ev
from tests.decile.live.helpers import at_order, oct_
from tests.paper import HANDOVER
from tests.simulation.template import FIRST, MONTH
from tests.standins.trading import environment, venue_for


def test_the_summary_follows_the_days_mark_and_its_hash_verifies(paper):
    paper.tick(FIRST)
    assert not paper.inbox.about(f"Summary for {MONTH}")
    paper.tick(FIRST, 17)
    paper.tick(oct_(2), 17)
    [summary] = paper.inbox.about(f"Summary for {MONTH}")
    [mark] = [mark for mark in paper.events(ev.Marked) if mark.day == FIRST]
    assert f"on {FIRST}: ${mark.equity:,.0f}" in summary
    assert verify(paper.home.journal(), summary.split()[-1]).head_found_at


def test_failing_alerts_block_nothing_and_are_delivered_later_in_order(paper):
    paper.inbox.working = False
    paper.tick(FIRST)
    paper.halt()
    paper.tick(FIRST, 17)
    assert (paper.account.cycle.finished.plan, paper.trips) == (MONTH, ["manual"])
    paper.restart()
    paper.inbox.working = True
    paper.tick()
    paper.tick()
    titles = [alert.splitlines()[0].partition(": ")[2] for alert in paper.inbox.alerts]
    assert titles == ["Trading is halted (manual)", f"Summary for {MONTH}"]


def test_an_outage_is_told_after_a_quarter_of_an_hour_and_starves_the_heartbeat(paper):
    paper.exchange.faults.always("500")
    for minute in (0, 10, 20, 30):
        assert paper.at(FIRST, 10, minute).daemon.tick()
    paper.exchange.faults.clear()
    paper.tick()
    assert paper.inbox.beats == [False, False, False, False, True]
    assert len(paper.inbox.about("Failed in reaching the broker")) == 1


def test_a_busy_lock_is_waited_out_without_an_alert(paper, monkeypatch):
    monkeypatch.setattr(daemon, "LOCK_SECONDS", 0)
    with trading_lock(paper.home):
        assert paper.at(FIRST).daemon.tick()
    assert not paper.inbox.alerts + paper.exchange.orders


def test_new_keys_are_taken_up_without_a_restart(paper, monkeypatch):
    def write_keys():
        (paper.path / ".env").write_text(
            "".join(f"{k}={v}\n" for k, v in environment(paper.exchange).items())
        )

    monkeypatch.setattr(daemon, "connect", lambda home: venue_for(paper.exchange))
    write_keys()
    running = Daemon(paper.home, paper.inbox)
    assert not running.tick()
    paper.exchange.secret_key = "another-secret-000000"
    assert running.tick()
    write_keys()
    assert not running.tick()


@pytest.mark.usefixtures("_logger_restored")
def test_secrets_reach_no_file_and_no_alert(paper):
    """Not even from a broker that echoes them, or a person who pastes them into a reason."""
    secrets = [paper.exchange.key_id, paper.exchange.secret_key, "json://127.0.0.1:9/tOken0123456789"]
    variables = environment(paper.exchange) | {"DECILE_ALERT_URLS": secrets[2]}
    (paper.path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    start_logging(paper.path / "logs", paper.home.secrets)

    def echo(call):
        if call.status >= 400:
            call.reply = {"code": 40310000, "message": f"no luck for {secrets[0]} {secrets[1]}"}

    paper.exchange.after_request.append(echo)
    paper.exchange.faults.next("reject")
    paper.tick(FIRST)
    paper.halt(" ".join(secrets))
    paper.resume(" ".join(secrets))
    paper.tick(FIRST, 17)
    paper.exchange.faults.always("500")
    for hour in (18, 19):
        paper.at(FIRST, hour).daemon.tick()
    files = {path.name: path.read_bytes() for path in paper.path.rglob("*") if path.is_file()}
    files["alerts"] = "".join(paper.inbox.alerts).encode()
    for name in ("ledger.db", "decile.log", "daemon.json", "alerts"):
        assert b"[secret]" in files[name]
    assert {name for name, text in files.items() if any(each.encode() in text for each in secrets)} == {
        ".env"
    }


def test_a_rebalance_is_backed_up_at_once_and_the_backup_restores(paper):
    paper.tick(FIRST)
    book, equity = paper.book, paper.account.portfolio.equity()
    paper.home.ledger_file.write_bytes(b"garbage")
    backups.restore(paper.home, None, "tester")
    assert (paper.book, paper.account.portfolio.equity(), paper.trips) == (book, equity, ["restored"])
    assert paper.account.cycle.finished.plan == MONTH


def test_an_older_backup_recovers_later_orders_on_their_own_days(paper):
    [old] = backups.backups(paper.home)
    before = paper.book
    paper.tick(oct_(2))
    paper.exchange.rename(min(paper.book.keys() - before.keys()), "NEW", oct_(4))
    paper.tick(oct_(9), 17)
    marks = [mark.equity for mark in paper.events(ev.Marked)]
    backups.restore(paper.home, old, "tester")
    paper.restart()
    paper.tick()
    assert (paper.book, paper.trips) == (paper.exchange.positions, ["restored"])
    assert [mark.equity for mark in paper.events(ev.Marked)] == pytest.approx(marks)
    assert paper.inbox.about("Orders were recovered")
    assert "recovered from the broker" in paper.events(ev.Missed)[0].reason
    paper.resume()
    assert verify(paper.home.journal()).ok


def test_flatten_after_a_restore_closes_the_recovered_positions_too(paper):
    [old] = backups.backups(paper.home)
    paper.tick(FIRST)
    backups.restore(paper.home, old, "tester")
    assert paper.flatten()[-1] == "Every position is closed."
    assert not paper.exchange.positions


def test_a_ledger_lost_in_the_first_rebalance_can_be_restored(fresh):
    at_order(fresh, 4, lambda: setattr(fresh, "stopping", True))
    fresh.tick(HANDOVER)
    fresh.home.ledger_file.unlink()
    backups.restore(fresh.home, None, "tester")
    fresh.restart()
    fresh.resume()
    fresh.tick()
    assert len(fresh.exchange.orders) <= 14
    assert fresh.book == fresh.exchange.positions
    assert (len(fresh.book), fresh.account.cycle.finished.outcome) == (10, "done")


def test_an_unsound_backup_changes_nothing(paper, tmp_path):
    head, bad = paper.home.journal().head, tmp_path / "bad.db"
    bad.write_bytes(backups.backups(paper.home)[0].read_bytes().replace(b'"equity":1', b'"equity":9'))
    with pytest.raises(BadInputError, match="no sound backup"):
        backups.restore(paper.home, bad, "tester")
    assert (paper.home.journal().head, paper.trips) == (head, [])
