"""The daemon goes on watching, and says so once, whatever has gone wrong around it."""

import logging
from datetime import date, timedelta

import pytest

from config.errors import ServiceError
from config.secrets import WatchedSecrets
from decile.live import sync_schedule
from decile.live.daemon import Daemon
from decile.live.logs import start_logging
from decile.locks import daemon_lock
from state import events as ev
from tests.decile.live.helpers import at_order, oct_, sink
from tests.homes import cut_market
from tests.simulation.template import EVE, FIRST
from tests.standins.exchange_tape import new_york


def cron(paper, day, hour, minute=0):
    """As `decile run --once`: a new process each time."""
    paper.at(day, hour, minute)
    daemon = Daemon(paper.home, paper.inbox, venue=paper.connect(), patience=timedelta(seconds=4))
    daemon.check()
    return daemon.tick_to_the_end()


def edit(paper, old, new):
    text = paper.home.settings_file.read_text(encoding="utf-8")
    assert old in text
    paper.home.settings_file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("leg = 0.5", "leg = 0.4", "The spec differs"),
        ("[halts]", "[halts", "not valid TOML"),
        ('kind = "alpaca"', 'kind = "simulated"', "must not be left"),
    ],
)
def test_with_bad_settings_a_loss_is_still_marked_halted_and_told(paper, old, new, words):
    paper.change_settings(halts__daily_loss=0.02)
    cron(paper, EVE, 9, 10)
    edit(paper, old, new)
    sink(paper, 0.035, EVE)
    failures = [cron(paper, EVE, 17, minute) for minute in (0, 10, 20)][-1]
    assert (paper.account.mark.day, paper.trips) == (EVE, ["daily_loss"])
    assert [words in str(each) for each in failures] == [True]
    assert (len(paper.inbox.about(words)), len(paper.inbox.about("Trading is halted"))) == (1, 1)
    assert sum(words in problem for problem in paper.snapshot().problems) == 1


def test_a_machine_that_wakes_in_a_later_window_sends_nothing_more(paper):
    at_order(paper, 4, lambda: paper.clock.set(new_york(oct_(22), 15, 10)))
    paper.at(FIRST).daemon.tick()
    sent = paper.exchange.calls["submit"]
    paper.tick(oct_(22), 17)
    assert sent == 4
    assert {fill.day for each in paper.events(ev.Reported) for fill in each.fills} <= {
        date(2024, 9, 3),
        FIRST,
    }
    assert [each.outcome for each in paper.events(ev.Finished) if each.plan == "2024-10"] == ["incomplete"]


def test_a_machine_that_sleeps_while_it_asks_the_time_goes_by_the_time_when_it_wakes(paper):
    def sleep(call):
        if call.endpoint == "clock":
            paper.clock.set(max(paper.clock.now(), new_york(FIRST, 22)))

    before = paper.exchange.calls["submit"]
    paper.exchange.after_request.append(sleep)
    paper.at(FIRST).daemon.tick()
    assert (paper.exchange.calls["submit"], paper.account.mark.day) == (before, FIRST)


def test_a_sync_that_keeps_failing_is_told_once_and_fails_every_tick(paper, monkeypatch, template, tmp_path):
    def fail(*_):
        attempts.append(paper.clock.now())
        raise ServiceError("The vendor is down.")

    attempts = []
    paper.change_settings(
        market__folder=str(cut_market(template.market, tmp_path / "cut", date(2024, 9, 26)))
    )
    monkeypatch.setattr(sync_schedule, "is_synced", lambda _: True)
    monkeypatch.setattr(sync_schedule, "sync_home", fail)
    failures = [paper.at(EVE, 10, minute).daemon.tick() for minute in range(0, 50, 10)]
    assert (len(attempts), all(failures), len(paper.inbox.about("The vendor is down."))) == (1, True, 1)
    assert cron(paper, EVE, 12)


def test_under_cron_an_outage_is_told_once_a_day(paper):
    paper.exchange.faults.chance("500", 1.0)
    for day, hour in ((EVE, 10), (EVE, 11), (EVE, 12), (FIRST, 10), (FIRST, 11)):
        assert cron(paper, day, hour)
    assert len(paper.inbox.about("Failed in")) == 2


@pytest.mark.usefixtures("_logger_restored")
def test_secrets_that_are_added_later_are_used_and_hidden(tmp_path):
    secrets = WatchedSecrets(tmp_path)
    start_logging(tmp_path / "logs", secrets)
    assert secrets.alert_urls == []
    for address in ("json://example.invalid/FirstToken123", "json://example.invalid/SecondToken456"):
        (tmp_path / ".env").write_text(f"DECILE_ALERT_URLS={address}\n")
        assert secrets.alert_urls == [address]
    logging.getLogger("decile").error("FirstToken123 and SecondToken456")
    assert (tmp_path / "logs" / "decile.log").read_text().endswith("[secret] and [secret]\n")


def test_the_heartbeat_stops_while_halted_and_on_old_data(paper, template, tmp_path):
    paper.tick(EVE, 10)
    paper.halt()
    paper.tick(EVE, 11)
    paper.resume()
    paper.tick(EVE, 12)
    paper.change_settings(
        market__folder=str(cut_market(template.market, tmp_path / "cut", date(2024, 9, 16)))
    )
    paper.tick(EVE, 13)
    assert paper.inbox.beats == [True, False, True, False]
    assert "The data is 14 days old." in paper.snapshot().concerns


def test_a_daemon_in_its_first_tick_is_running(paper):
    seen = []
    at_order(paper, 2, lambda: seen.append(paper.snapshot()))
    with daemon_lock(paper.home):
        paper.tick(FIRST)
    assert (seen[0].activity.answer, seen[0].healthy, seen[0].daemon.busy_since is None) == (
        "Yes",
        True,
        False,
    )
    assert paper.snapshot().activity.answer == "No"
