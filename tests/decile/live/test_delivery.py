"""Delivering the queue of alerts."""

from datetime import UTC, datetime

import pytest

from decile.live import summary
from state.journal import Journal
from tests.standins.clocks import FakeClock


class SelectiveNotifier:
    def __init__(self, rejected_titles):
        self.rejected_titles, self.bodies, self.attempt_count = rejected_titles, {}, 0

    def send(self, title, body):
        self.attempt_count += 1
        if title in self.rejected_titles:
            return False
        self.bodies[title] = body
        return True


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "ledger.db", FakeClock(datetime(2024, 10, 1, 19, 5, tzinfo=UTC)))
    for key in ("first", "second", "third"):
        journal.notice(key, key, "Body.")
    return journal


def test_a_rejected_alert_blocks_no_later_one_and_is_marked_as_delayed(journal):
    notifier = SelectiveNotifier({"Decile: first"})
    summary.deliver(journal, notifier)
    assert notifier.bodies == {"Decile: second": "Body.", "Decile: third": "Body."}
    assert list(journal.state.undelivered) == ["first"]
    notifier.rejected_titles = set()
    summary.deliver(journal, notifier)
    assert "queued at 2024-10-01 15:05 New York" in notifier.bodies["Decile: first"]
    assert not journal.state.undelivered


def test_a_failure_after_the_timeout_ends_the_deliveries(journal, monkeypatch):
    monkeypatch.setattr(summary, "DELIVERY_TIMEOUT_SECONDS", 0)
    notifier = SelectiveNotifier({"Decile: first"})
    summary.deliver(journal, notifier)
    assert notifier.attempt_count == 1
