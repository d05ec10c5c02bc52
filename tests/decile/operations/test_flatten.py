"""Stopping a flatten, the alert at its end, and flattening with a damaged ledger."""

import threading
import time
from contextlib import suppress

import pytest

from config.errors import DecileError, LedgerError, RefusedError, ServiceError
from decile.live.backups import back_up, restore
from decile.live.outcome import Outcome
from decile.locks import trading_lock
from decile.operations import control
from decile.operations.verify import verify
from state import events as ev
from state.flags import HaltFlags
from state.kill_switch import KillSwitch
from tests.decile.live.helpers import at_order, oct_
from tests.decile.operations.test_kill_switch import leave_orders_open, open_orders, tamper
from tests.simulation.template import EVE, FIRST

POSITION_COUNT = 10


def count_orders(paper):
    return len(paper.exchange.orders)


def wait_until(condition, timeout_seconds=20):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition not met in {timeout_seconds} s"
        time.sleep(0.01)


def start_in_thread(paper, action):
    """Run `action` as another process would. Returns the thread and its `Outcome` once it has set its flag."""
    outcome, flag_count = Outcome(), len(paper.home.flags.read())

    def run_action():
        with suppress(DecileError):
            action(paper.home, "tester", "A test.", outcome, paper.connect())

    thread = threading.Thread(target=run_action, daemon=True)
    thread.start()
    wait_until(lambda: len(paper.home.flags.read()) > flag_count and outcome.lines)
    return thread, outcome


def run_flatten(paper, runner):
    """Flatten on EVE at 11:00, in the command's own process or in the daemon's."""
    if runner == "command":
        return paper.at(EVE, 11).flatten()
    lines = paper.flatten()
    paper.tick(EVE, 11)
    return lines


def assert_stays_stopped(paper):
    order_count, positions = count_orders(paper), paper.exchange.positions
    paper.restart()
    paper.tick(EVE, 13)
    paper.tick(FIRST, 10)
    assert count_orders(paper) == order_count
    assert paper.exchange.positions == positions
    assert paper.book == positions
    assert paper.account.plan is None
    assert len(paper.inbox.about("The flatten was stopped")) == 1


# Stopping


@pytest.mark.parametrize("runner", ["command", "daemon"])
def test_a_halt_stops_the_flatten_after_the_order_in_flight(paper, runner):
    halt_lines = []
    at_order(paper, 3, lambda: halt_lines.extend(paper.halt()))
    lines = run_flatten(paper, runner)
    assert count_orders(paper) == 3
    assert len(paper.exchange.positions) == POSITION_COUNT - 3
    assert [line for line in halt_lines if "flatten is stopped" in line]
    if runner == "command":
        assert lines[-1].startswith("7 position(s) remain")
        assert "stopped" in lines[-1]
        assert paper.tones[-1] == "bad"
    assert_stays_stopped(paper)
    assert paper.flatten()[-1] == "Every position is closed."
    assert paper.exchange.positions == {}


@pytest.mark.parametrize("runner", ["command", "daemon"])
def test_a_resume_stops_the_flatten_after_the_order_in_flight(paper, runner):
    started = []
    at_order(paper, 3, lambda: started.extend(start_in_thread(paper, control.resume)))
    run_flatten(paper, runner)
    thread, outcome = started
    thread.join(60)
    assert count_orders(paper) == 3
    assert "The flatten is cancelled, with 7 positions still open." in [line.text for line in outcome.lines]
    assert not paper.snapshot().halts
    assert_stays_stopped(paper)


def test_a_stopped_flatten_cancels_the_order_that_the_halt_did_not_see(paper):
    def halt_before_third_order(call):
        if call.endpoint == "submit" and paper.exchange.calls["submit"] == 2:
            paper.halt()

    paper.exchange.faults.always("no_fill")
    paper.exchange.before_request.append(halt_before_third_order)
    paper.at(EVE, 11).flatten()
    assert [order.status for order in paper.exchange.orders] == ["canceled"] * 3


def test_a_halt_stops_a_queued_flatten(paper):
    paper.flatten()
    assert "flatten is stopped" in paper.halt()[1]
    assert "was stopped, with 10 positions open" in paper.snapshot().flatten
    assert "Close the remaining" not in paper.snapshot().next_step
    assert "flatten" not in paper.review()["resuming"]["summary"]
    assert_stays_stopped(paper)
    assert count_orders(paper) == 0


def test_a_halt_stops_the_flatten_though_the_host_clock_went_back_and_flags_were_deleted(paper):
    paper.flatten()
    paper.host_clock.error = -(paper.clock.now() - paper.clock.now().replace(hour=1))
    paper.halt()
    paper.home.flags.clear([halt.halt_id for halt in paper.home.flags.read()])
    assert_stays_stopped(paper)


def test_flags_are_read_in_the_order_in_which_they_were_set(tmp_path, paper):
    flags = HaltFlags(tmp_path / "halts")
    halts = [flags.set(paper.clock.now(), "tester", "manual", str(index)) for index in range(12)]
    assert flags.read() == halts


def test_a_refused_resume_still_stops_the_flatten(paper):
    paper.flatten()
    paper.exchange.faults.always("500")
    with pytest.raises(ServiceError, match="Still halted"):
        paper.resume()
    paper.exchange.faults.clear()
    assert_stays_stopped(paper)
    assert count_orders(paper) == 0


def test_a_halt_stops_a_flatten_that_is_waiting_for_the_lock(paper):
    paper.at(EVE, 11)
    with trading_lock(paper.home):
        thread, outcome = start_in_thread(paper, control.flatten)
        paper.halt()
    thread.join(60)
    assert count_orders(paper) == 0
    assert outcome.lines[-1].tone == "bad"
    assert_stays_stopped(paper)


def test_a_restore_does_not_revive_a_stopped_flatten(paper):
    paper.flatten()
    back_up(paper.home, paper.home.journal())
    paper.resume()
    restore(paper.home, None, "tester")
    assert_stays_stopped(paper)
    assert count_orders(paper) == 0


@pytest.mark.parametrize("runner", ["command", "daemon"])
def test_an_automatic_halt_or_an_earlier_manual_one_does_not_stop_the_flatten(paper, runner):
    paper.halt()
    at_order(
        paper, 3, lambda: KillSwitch(paper.home.flags, paper.home.journal()).trigger("daily_loss", "Loss.")
    )
    run_flatten(paper, runner)
    assert "daily_loss" in paper.trips
    assert paper.exchange.positions == {}


def test_a_tick_with_broken_settings_leaves_the_flattens_orders_open(paper):
    paper.exchange.faults.next("no_fill")
    paper.at(EVE, 11).flatten()
    paper.home.settings_file.write_text("[broker")
    assert paper.daemon.tick()
    assert len(open_orders(paper)) == 1


def test_a_halt_after_a_finished_flatten_does_not_mention_it(paper):
    paper.at(EVE, 11).flatten()
    assert not [line for line in paper.halt() + paper.resume() if "flatten" in line]


def test_a_flatten_does_not_say_that_no_order_will_be_sent(paper):
    lines = paper.at(EVE, 11).flatten()
    assert not [line for line in lines if "No order will be sent" in line]
    assert paper.tones[0] == "warn"


# Alerts


@pytest.mark.parametrize("runner", ["command", "daemon"])
def test_a_finished_flatten_alerts_once(paper, runner):
    run_flatten(paper, runner)
    paper.tick()
    paper.tick(EVE, 17)
    assert len(paper.inbox.about("The flatten has finished\nEvery position of ours is closed.")) == 1


def test_each_refused_flatten_alerts_once(paper):
    paper.at(EVE, 11).exchange.faults.always("reject")
    for expected_count in (1, 2):
        paper.flatten()
        paper.tick()
        assert (
            len(paper.inbox.about("The flatten left positions open\nStill open: 10 positions"))
            == expected_count
        )
    assert not paper.inbox.about("off their targets")


def test_a_flatten_that_could_not_start_alerts(paper):
    paper.exchange.faults.always("500")
    with pytest.raises(ServiceError):
        paper.flatten()
    paper.exchange.faults.clear()
    paper.tick()
    assert len(paper.inbox.about("The flatten did not start")) == 1


def test_a_second_flatten_does_not_alert_that_the_first_was_stopped(paper):
    paper.flatten()
    run_flatten(paper, "daemon")
    assert not paper.inbox.about("was stopped")
    assert len(paper.inbox.about("The flatten has finished")) == 1


def test_after_hours_a_flatten_checks_the_broker_before_it_reports_success(paper):
    paper.at(EVE, 11).flatten()
    paper.resume()
    backup = back_up(paper.home, paper.home.journal())
    paper.tick(FIRST)
    restore(paper.home, backup, "tester")
    assert paper.at(FIRST, 18).flatten()[-1].startswith(f"{len(paper.exchange.positions)} position(s) remain")
    paper.restart()
    paper.tick(oct_(2), 10)
    assert paper.exchange.positions == {}


# A damaged ledger

DAMAGE = [
    tamper,
    lambda paper: paper.home.ledger_file.write_bytes(b"garbage" * 999),
    lambda paper: paper.home.ledger_file.unlink(),
]


@pytest.mark.parametrize("damage_ledger", DAMAGE)
def test_a_flatten_on_a_damaged_ledger_closes_positions_that_the_backup_predates(paper, damage_ledger):
    old_backups = set(paper.home.backups.iterdir())
    paper.tick(FIRST)
    for path in set(paper.home.backups.iterdir()) - old_backups:
        path.write_bytes(b"garbage" * 999)
    damage_ledger(paper)
    ledger_file = paper.home.ledger_file
    content = ledger_file.exists() and ledger_file.read_bytes()
    lines = paper.flatten()
    assert paper.exchange.positions == {}
    assert "Every position is closed." in lines
    assert "decile restore" in lines[-1]
    assert paper.tones[-1] == "warn"
    assert (ledger_file.exists() and ledger_file.read_bytes()) == content
    assert len(paper.inbox.about("The flatten has finished")) == 1

    restore(paper.home, max(old_backups), "tester")
    paper.restart()
    paper.tick(FIRST, 17)
    paper.resume()
    assert paper.book == {}
    assert not paper.home.journal().state.unrun_flattens
    assert verify(paper.home.journal()).ok


def test_a_flatten_on_a_damaged_ledger_leaves_shares_that_are_not_ours(paper):
    extra_symbol, *_, reduced_symbol = sorted(symbol for symbol, shares in paper.book.items() if shares > 0)
    paper.at(EVE, 11).exchange.foreign_order(extra_symbol, 7)
    paper.exchange.set_position(reduced_symbol, 3)
    tamper(paper)
    lines = paper.flatten()
    assert paper.exchange.positions == {extra_symbol: 7, reduced_symbol: 3}
    assert paper.tones[-1] == "bad"
    assert "decile restore" in lines[-1]


def test_a_flatten_on_a_damaged_ledger_waits_for_an_order_that_the_broker_does_not_list_yet(paper):
    paper.exchange.order_lag = paper.exchange.fill_lag = paper.exchange.position_lag = 50
    at_order(paper, 3, lambda: tamper(paper, "DELETE FROM events WHERE seq > 20"))
    paper.at(FIRST).daemon.tick()
    paper.flatten()
    assert paper.exchange.positions == {}
    assert not paper.exchange.refusals


def test_damage_during_a_flatten_does_not_stop_it(paper):
    at_order(paper, 3, lambda: tamper(paper, "DELETE FROM events WHERE seq > 20"))
    paper.at(EVE, 11).flatten()
    assert paper.exchange.positions == {}
    assert count_orders(paper) == POSITION_COUNT


def test_a_flatten_on_a_damaged_ledger_cancels_open_orders(paper):
    leave_orders_open(paper)
    tamper(paper)
    paper.flatten()
    assert paper.exchange.positions == {}
    assert not open_orders(paper)


@pytest.mark.parametrize("action", ["halt", "resume"])
def test_a_person_can_stop_and_restart_a_flatten_on_a_damaged_ledger(paper, action):
    def stop_flatten():
        with suppress(LedgerError):
            getattr(paper, action)()

    tamper(paper)
    at_order(paper, 3, stop_flatten)
    paper.at(EVE, 11).flatten()
    assert count_orders(paper) == 3
    assert paper.tones[-1] == "bad"
    paper.flatten()
    assert count_orders(paper) == POSITION_COUNT
    assert paper.exchange.positions == {}


def test_a_flatten_on_a_damaged_ledger_is_not_queued_while_the_market_is_closed(paper):
    tamper(paper)
    lines = paper.flatten()
    assert paper.tones[-1] == "bad"
    assert "decile restore" in lines[-1]
    assert not [line for line in lines if "goes on closing" in line]
    assert count_orders(paper) == 0
    assert len(paper.inbox.about("The flatten left positions open")) == 1


def test_a_flatten_with_no_usable_backup_fails_with_the_steps(paper):
    for path in (paper.home.ledger_file, *paper.home.backups.iterdir()):
        path.write_bytes(b"garbage" * 999)
    with pytest.raises(
        LedgerError, match=r"(?s)Halted, but not flat.*decile restore.*decile flatten --yes"
    ) as error:
        paper.at(EVE, 11).flatten()
    assert error.value.exit_code == 1
    assert count_orders(paper) == 0
    assert len(paper.inbox.about("The flatten failed")) == 1


def test_a_flatten_that_cannot_get_the_lock_says_that_it_is_not_flat(paper, monkeypatch):
    monkeypatch.setattr("decile.operations.flattening.LOCK_SECONDS", 0)
    with trading_lock(paper.home), pytest.raises(RefusedError, match="Halted, but not flat"):
        paper.flatten()


def test_a_flatten_that_closes_nothing_on_another_account_is_a_failure(paper):
    paper.at(EVE, 11).flatten()
    paper.exchange.reset()
    paper.exchange.set_position("ZZAAB", 5)
    assert "another one" in paper.flatten()[-1]
    assert paper.tones[-1] == "bad"


def test_a_resume_that_left_its_flag_does_not_get_orders_cancelled(paper, monkeypatch):
    leave_orders_open(paper)
    halt = paper.home.flags.set(paper.clock.now(), "tester", "manual", "A test.")
    paper.home.journal().record(ev.HOME, halt, ev.Resumed([halt.halt_id], "tester", "Reviewed."))
    monkeypatch.setattr(HaltFlags, "clear", lambda *_: None)
    paper.home.settings_file.write_text("[broker")
    assert paper.daemon.tick()
    assert len(open_orders(paper)) == 3
