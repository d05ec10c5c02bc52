"""What is reported between a restore and the recovery of the later orders."""

from decile.live.backups import restore
from tests.cli import done
from tests.decile.live.helpers import oct_


def test_after_a_flatten_on_a_damaged_ledger_the_backups_positions_are_not_reported_as_open(october):
    october.home.ledger_file.write_bytes(b"junk" * 999)
    october.at(oct_(2), 11).flatten()
    messages = restore(october.home, None, "tester").messages
    assert october.exchange.positions == {}
    assert not any("stopped the flatten" in message for message in messages)
    status_text = done("status", "--home", october.path).out
    assert "The positions at the broker are unknown" in status_text
    assert "10 positions" not in status_text

    october.restart()
    october.tick()
    snapshot = october.snapshot()
    assert snapshot.holding == "In cash."
    assert snapshot.flatten is None


def test_the_positions_are_known_again_when_there_was_no_order_to_recover(october):
    restore(october.home, None, "tester")
    assert "unknown" in october.snapshot().holding
    october.restart()
    october.tick()
    assert october.snapshot().holding.startswith("5 long and 5 short")


def test_a_restore_that_stops_a_queued_flatten_says_so_and_alerts_once(october):
    october.at(oct_(1), 20).flatten()
    messages = restore(october.home, None, "tester").messages
    assert any("stopped the flatten" in message for message in messages)
    october.restart()
    october.tick(oct_(2), 10)
    assert len(october.exchange.positions) == 10
    assert len(october.inbox.about("The flatten was stopped")) == 1
