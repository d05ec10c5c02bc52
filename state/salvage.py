"""Reading the home stream of a ledger that may be damaged anywhere."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from config.errors import LedgerError
from state import events as ev
from state.database import BUSY_SECONDS
from state.ledger import GENESIS, ROW, Entry, Head, Row, compute_link_hash

MIN_ROW_BYTES = 64
"""The length of a row's hash. It bounds the row count, should the largest sequence number be corrupt."""


class SalvagedEntry(NamedTuple):
    entry: Entry
    is_intact: bool
    """Whether its hash matches its content and the hash stored in the previous row."""


def salvage_home_entries(path: Path) -> list[SalvagedEntry]:
    """Every entry of the home stream that can be decoded. Each is read alone, so a bad one hides no other."""
    if not path.is_file():
        return []
    entries = []
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(path, BUSY_SECONDS)) as connection:
        connection.execute("SELECT seq FROM events LIMIT 0")
        last_seq = path.stat().st_size // MIN_ROW_BYTES
        with suppress(sqlite3.Error):
            last_seq = min(last_seq, connection.execute("SELECT max(seq) FROM events").fetchone()[0] or 0)
        for seq in range(1, last_seq + 1):
            with suppress(sqlite3.Error, LedgerError, TypeError):
                query = f"SELECT {ROW} FROM events WHERE seq = ? AND stream = ?"
                if values := connection.execute(query, (seq, ev.HOME)).fetchone():
                    row = Row(*values)
                    entries.append(SalvagedEntry(row.entry(), _is_intact(connection, row)))
    return entries


def salvage_home_id(*paths: Path) -> str | None:
    """The home id in the first of `paths` that has an intact one."""
    for path in paths:
        for entry, is_intact in salvage_home_entries(path):
            if is_intact and isinstance(entry.event, ev.HomeCreated):
                return entry.event.home_id
    return None


def _is_intact(connection: sqlite3.Connection, row: Row) -> bool:
    with suppress(sqlite3.Error):
        query = "SELECT seq, hash FROM events WHERE seq = ?"
        previous = Head(*(connection.execute(query, (row.seq - 1,)).fetchone() or GENESIS))
        return row.hash == compute_link_hash(previous, row.at, row.stream, row.kind, row.body)
    return False
