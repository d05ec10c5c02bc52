import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest

from config.clock import SystemClock
from config.errors import LedgerError
from state import events as ev
from state.audit import audit
from state.journal import Journal

DAY = date(2024, 7, 1)


def open_journal(folder):
    return Journal(folder / "ledger.db", SystemClock())


@pytest.fixture
def journal(tmp_path):
    journal = open_journal(tmp_path)
    for number in range(5):
        journal.record(ev.HOME, ev.SpecTried(str(number), {}))
    return journal


def tamper(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {statement};")


def test_reading_creates_nothing(tmp_path):
    assert open_journal(tmp_path).state.frozen is None
    assert not list(tmp_path.iterdir())


def test_the_database_itself_refuses_changes(journal):
    with closing(sqlite3.connect(journal.ledger.path)) as connection:
        for statement in ("DELETE FROM events", "UPDATE events SET body = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                connection.execute(statement)


@pytest.mark.parametrize("seq", [1, 3, 5])
@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM events",
        *(f"UPDATE events SET {c} = {c} || ' '" for c in ("at", "stream", "kind", "body", "hash")),
    ],
)
def test_any_edited_or_deleted_row_is_found(journal, tmp_path, change, seq):
    tamper(journal.ledger.path, f"{change} WHERE seq = {seq}")
    with pytest.raises(LedgerError, match=f"entry {seq}"):
        open_journal(tmp_path)


@pytest.mark.parametrize("name", ["ledger.db", "ledger.head"])
def test_a_missing_file_is_no_fresh_start(journal, tmp_path, name):
    (tmp_path / name).unlink()
    with pytest.raises(LedgerError):
        open_journal(tmp_path)


def test_an_append_cannot_paper_over_a_cut(journal):
    tamper(journal.ledger.path, "DELETE FROM events WHERE seq = 5")
    with pytest.raises(LedgerError, match="entry 5"):
        journal.record(ev.HOME, ev.SpecTried("later", {}))


def test_a_crash_between_the_commit_and_the_head_file_is_harmless(journal, tmp_path):
    before = journal.ledger.head_file.read_bytes()
    journal.record(ev.HOME, ev.SpecTried("later", {}))
    journal.ledger.head_file.write_bytes(before)
    assert "later" in open_journal(tmp_path).state.specs_tried


def test_a_batch_is_all_or_nothing_in_the_file_and_in_the_state(journal, tmp_path):
    def fail_halfway():
        with journal.batch():
            journal.record(ev.HOME, ev.SpecTried("half", {}))
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail_halfway()
    assert journal.state.specs_tried == open_journal(tmp_path).state.specs_tried == set("01234")


def test_processes_that_append_at_once_make_one_chain(tmp_path):
    script = (
        "import sys, pathlib; from config.clock import SystemClock; from state import events, journal\n"
        "ledger = journal.Journal(pathlib.Path(sys.argv[1]), SystemClock())\n"
        "for n in range(30): ledger.record('home', events.SpecTried(f'{sys.argv[2]}{n}', {}))"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "ledger.db", name]) for name in "abc"
    ]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    journal = open_journal(tmp_path)
    assert (journal.head.seq, len(journal.state.specs_tried)) == (90, 90)


def test_a_ledger_from_a_newer_release_is_left_alone(journal, tmp_path):
    tamper(journal.ledger.path, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="newer"):
        open_journal(tmp_path)


@pytest.mark.parametrize(
    ("filled", "equity", "problem"), [(10, 1011.0, "adds up to 1,010.00"), (11, 1011.0, "was for 10 shares")]
)
def test_the_audit_finds_books_that_do_not_balance(journal, filled, equity, problem):
    journal.record(
        "replayed-1",
        ev.Opened(DAY, 1000.0),
        ev.Intended([ev.Order("o", "plan", DAY, "a", "A", 10, 5.0, 5.0)]),
        ev.Reported([], [ev.Fill("o", DAY, "a", filled, 5.0, 0.0)]),
        ev.Marked(DAY, equity, 60.0, 0.0, 0.0, {"a": 6.0}),
    )
    with pytest.raises(LedgerError, match=problem):
        audit(row.entry() for row in journal.ledger.verified())
