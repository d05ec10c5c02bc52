"""A restore rewinds the accounts, and undoes nothing that a person stopped or chose since."""

from datetime import date

import pytest

from decile.home import Home
from decile.live import backups
from state import events as ev
from state.journal import Journal
from state.kill_switch import KillSwitch, halts_in_force
from state.records import Restriction
from tests.cli import done
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york
from tests.stored import FIXTURES, extract_method_2_home

ARCHIVE = FIXTURES / "archive-1.zip"
DAY = date(2024, 10, 2)


@pytest.fixture
def home(tmp_path):
    return Home(extract_method_2_home(tmp_path / "home").path, FakeClock(new_york(DAY, 12)))


@pytest.fixture(params=["ledger", "archive"])
def backup(request, home):
    return ARCHIVE if request.param == "archive" else backups.back_up(home, home.journal())


def list_trips(home):
    return sorted(halt.trip for halt in halts_in_force(home.flags, home.journal().state))


def test_a_retired_candidate_stays_retired(home, backup):
    done("retire", "mine", "--reason", "It lost.", "--home", home.path)
    for _ in range(2):
        done("restore", backup, "--home", home.path)
    assert home.journal().state.tracked_candidates == []
    retirements = [event for event in home.journal().events(ev.HOME) if isinstance(event, ev.Retired)]
    assert [(event.name, event.reason) for event in retirements] == [
        ("size", "No signal."),
        ("mine", "It lost."),
    ]


def test_a_retirement_survives_the_loss_of_the_ledger(home, backup):
    done("retire", "mine", "--reason", "It lost.", "--home", home.path)
    home.ledger_file.write_bytes(b"garbage")
    done("restore", backup, "--home", home.path)
    assert home.journal().state.tracked_candidates == []


def test_a_bad_entry_hides_no_later_one_and_is_not_carried_over(home, backup):
    home.journal().record(
        ev.HOME,
        ev.SpecTried("undecodable", {}),
        ev.OverridesChanged("# original"),
        ev.Retired("mine", DAY, "tester", "It lost."),
    )
    content = home.ledger_file.read_bytes().replace(b'"undecodable"', b"\xff" * 13)
    home.ledger_file.write_bytes(content.replace(b"# original", b"# modified"))
    done("restore", backup, "--home", home.path)
    assert home.journal().state.tracked_candidates == []
    assert home.journal().state.overrides == ""


def test_a_restriction_keeps_its_timestamp_and_its_file(home, backup):
    change = ev.RestrictionsChanged(DAY, [Restriction("ZZAAE", None, None, "both")])
    home.restricted_file.write_text("symbol\nZZAAE\n")
    home.journal().record(ev.HOME, change)
    for _ in range(2):
        done("restore", backup, "--home", home.path)
    entries = list(home.journal().ledger.entries([ev.HOME], [ev.RestrictionsChanged]))
    assert [(entry.at, entry.event) for entry in entries[1:]] == [(new_york(DAY, 12), change)]
    assert home.restricted_file.read_text() == "symbol\nZZAAE\n"


def test_an_archive_keeps_tighter_limits_and_replaces_an_invalid_file(home):
    home.settings_file.write_text(home.settings_file.read_text().replace("drawdown = 0.", "drawdown = 0.0"))
    expected_settings, archived_list = home.settings_file.read_text(), home.restricted_file.read_text()
    assert "drawdown = 0.0" in expected_settings
    home.restricted_file.write_text("symbol,side\nZZAAE,sideways\n")
    done("restore", ARCHIVE, "--home", home.path)
    assert home.settings_file.read_text() == expected_settings
    assert home.restricted_file.read_text() == archived_list


def test_a_halt_whose_flag_is_gone_stays_in_force(home, backup):
    KillSwitch(home.flags, home.journal()).trigger("drawdown", "A test.")
    home.flags.clear([halt.halt_id for halt in home.flags.read()])
    done("restore", backup, "--home", home.path)
    assert list_trips(home) == ["drawdown", "restored"]


@pytest.mark.parametrize("is_archive", [False, True])
def test_a_flatten_that_was_called_off_is_not_revived(home, tmp_path, is_archive):
    halt = home.flags.set(home.clock.now(), "tester", "manual", "A test.", flatten=True)
    KillSwitch(home.flags, home.journal()).record()
    done("backup", "--to", tmp_path / "home.zip", "--home", home.path)
    ledger_backup = backups.back_up(home, home.journal())
    KillSwitch(home.flags, home.journal()).resume([halt], "tester", "Called off.")
    done("restore", tmp_path / "home.zip" if is_archive else ledger_backup, "--home", home.path)
    assert list_trips(home) == ["restored"]
    assert [flag.trip for flag in home.flags.read()] == ["restored"]


def test_a_later_drawdown_halt_does_not_reset_the_peak_at_the_backup(home, backup):
    journal = home.journal()
    expected_peak, switch = journal.state.paper.peak, KillSwitch(home.flags, journal)
    switch.trigger("drawdown", "A test.")
    switch.resume(home.flags.read(), "tester", "Reviewed.")
    assert journal.state.paper.peak < expected_peak
    done("restore", backup, "--home", home.path)
    assert home.journal().state.paper.peak == expected_peak


def test_an_unfinished_drill_is_still_open(home, backup):
    home.journal().record(ev.HOME, ev.DrillBegan("prefix", "ZZAAA"), ev.DrillOrdered("prefix-1"))
    done("restore", backup, "--home", home.path)
    assert list(home.journal().state.drills.open.ordered_at) == ["prefix-1"]


def test_an_archive_does_not_rewind_a_sound_candidate(home):
    path = home.strategies / "candidate-mine.db"
    Journal(path, home.clock).notice("later", "A later entry", "")
    done("restore", ARCHIVE, "--home", home.path)
    assert Journal(path, home.clock).head.seq == 241


def test_an_archives_unrecorded_flatten_precedes_the_restores_halt(home, tmp_path):
    """A later halt is what stops a flatten."""
    home.flags.set(home.clock.now(), "tester", "manual", "A test.", flatten=True)
    done("backup", "--to", tmp_path / "home.zip", "--home", home.path)
    done("restore", tmp_path / "home.zip", "--home", tmp_path / "moved")
    halts = Home(tmp_path / "moved").journal().state.halts.values()
    assert [halt.trip for halt in halts] == ["manual", "restored"]
