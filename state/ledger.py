"""The hash chain of events. Any prefix of a chain verifies, so its head is also kept in a file beside it."""

import hashlib
import sqlite3
import sys
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from config.codec import from_json, to_json
from config.errors import LedgerError
from config.files import write_atomically
from config.months import Month
from state.database import REMEDY, Database
from state.events import EVENT_TYPES, TAGS, Event, Forecasted

PAGE = 2000
ROW = "seq, at, stream, kind, hash, CAST(body AS BLOB)"
"""A body is stored as text, but is hashed and decoded as bytes."""


class Head(NamedTuple):
    seq: int
    hash: str


GENESIS = Head(0, "0" * 64)


class Entry(NamedTuple):
    at: datetime
    stream: str
    event: Event


class Draft(NamedTuple):
    """An entry as it will be stored, before it has a place in the chain."""

    at: str
    stream: str
    kind: str
    body: bytes

    @classmethod
    def of(cls, entry: Entry) -> "Draft":
        at, stream, event = entry
        return cls(at.isoformat(), stream, TAGS[type(event)], to_json(event))

    def event(self) -> Event:
        return from_json(self.body, EVENT_TYPES[self.kind])


class Row(NamedTuple):
    seq: int
    at: str
    stream: str
    kind: str
    hash: str
    body: bytes

    @property
    def head(self) -> Head:
        return Head(self.seq, self.hash)

    def entry(self) -> Entry:
        if self.kind not in EVENT_TYPES:
            raise LedgerError(f"Ledger entry {self.seq} was written by a newer Decile. Upgrade Decile.")
        try:
            event = from_json(self.body, EVENT_TYPES[self.kind])
            return Entry(datetime.fromisoformat(self.at), self.stream, event)
        except (msgspec.DecodeError, ValueError):
            raise LedgerError(f"Ledger entry {self.seq} ({self.kind}) is illegible. {REMEDY}") from None


class Ledger:
    """Reading never creates it; the first append does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.head_file = path.with_suffix(".head")
        self._database = Database(path)
        self._prepared = False

    def append(self, drafts: Sequence[Draft]) -> tuple[Head, Head]:
        """Commit all of `drafts` or none. Returns the head before them, and the head after."""
        with FileLock(self.path.with_suffix(".lock")):
            kept = self.kept_head()
            if kept == GENESIS:
                self._keep(GENESIS)
            elif not self.path.exists():
                raise self._behind(kept)
            with self._open().write() as connection:
                if kept != GENESIS and _head(connection, kept.seq) != kept:
                    raise self._behind(kept)
                before = _head(connection, sys.maxsize)
                rows = list(_chain(before, drafts))
                connection.executemany(
                    f"INSERT INTO events {Row._fields} VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT))", rows
                )
            self._keep(rows[-1].head)
        return before, rows[-1].head

    def verified(self, after: Head = GENESIS) -> Iterator[Row]:
        """The rows after `after`, each checked against the chain, and the chain against the kept head."""
        kept = self.kept_head()  # Read first: it is only ever written after the rows that it names.
        head = after
        for row in self.chain(after):
            if row.seq == kept.seq and row.hash != kept.hash:
                raise self._behind(kept)
            head = row.head
            yield row
        if head.seq < kept.seq:
            raise self._behind(kept)

    def chain(self, after: Head = GENESIS) -> Iterator[Row]:
        """As `verified`, for a copy that has no head file."""
        head = after
        for row in self._rows(after.seq):
            if row.seq != head.seq + 1:
                raise LedgerError(f"Ledger entry {head.seq + 1} has been deleted. {REMEDY}")
            if row.hash != compute_link_hash(head, row.at, row.stream, row.kind, row.body):
                raise LedgerError(f"Ledger entry {row.seq} ({row.kind}) has been altered. {REMEDY}")
            head = row.head
            yield row

    def entries(self, streams: Collection[str], kinds: Collection[type[Event]] = ()) -> Iterator[Entry]:
        """Oldest first, without verifying. With no `kinds`, every kind."""
        wanted = {"stream": list(streams)} | ({"kind": [TAGS[kind] for kind in kinds]} if kinds else {})
        return (row.entry() for row in self._rows(0, **wanted))

    def forecasts(self, stream: str, month: Month) -> Forecasted:
        query = (
            "SELECT body FROM events WHERE stream = ? AND kind = ? AND body LIKE ? ORDER BY seq DESC LIMIT 1"
        )
        with self._open().connect() as connection:
            (body,) = connection.execute(
                query, (stream, TAGS[Forecasted], f'{{"month":"{month}"%')
            ).fetchone()
        return from_json(body.encode(), Forecasted)

    def copy_to(self, path: Path) -> None:
        """A consistent copy, even while another process appends."""
        with self._open().connect() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))

    def adopt(self, source: Path, head: Head) -> None:
        """Move the ledger file `source`, whose head is `head`, into this one's place."""
        with FileLock(self.path.with_suffix(".lock")):
            self._keep(GENESIS)
            self.path.with_name(f"{self.path.name}-journal").unlink(missing_ok=True)
            source.replace(self.path)
            self._keep(head)
        self._prepared = False

    def kept_head(self) -> Head:
        exists = self.path.exists()
        try:
            seq, hash_ = self.head_file.read_text(encoding="ascii").split()
            return Head(int(seq), hash_)
        except FileNotFoundError:
            if not exists:
                return GENESIS
            raise LedgerError(
                f"{self.head_file} is missing, so entries may have been cut. {REMEDY}"
            ) from None
        except ValueError:
            raise LedgerError(f"{self.head_file} is damaged. {REMEDY}") from None

    def _keep(self, head: Head) -> None:
        write_atomically(self.head_file, f"{head.seq} {head.hash}\n".encode())

    def _behind(self, kept: Head) -> LedgerError:
        return LedgerError(
            f"The ledger lacks entry {kept.seq} as {self.head_file.name} records it: its last entries were "
            f"deleted or replaced. {REMEDY}"
        )

    def _open(self) -> Database:
        if not self._prepared:
            self._database.prepare()
            self._prepared = True
        return self._database

    def _rows(self, after: int, **among: list[str]) -> Iterator[Row]:
        """In pages, so that a slow reader neither holds the file's lock nor the whole ledger."""
        where = "".join(
            f" AND {column} IN ({', '.join('?' * len(values))})" for column, values in among.items()
        )
        query = f"SELECT {ROW} FROM events WHERE seq > ?{where} ORDER BY seq LIMIT {PAGE}"
        values = [value for each in among.values() for value in each]
        while self.path.exists():
            with self._open().connect() as connection:
                page = connection.execute(query, [after, *values]).fetchall()
            yield from map(Row._make, page)
            if len(page) < PAGE:
                return
            after = page[-1][0]


def _head(connection: sqlite3.Connection, through: int) -> Head:
    query = "SELECT seq, hash FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1"
    return Head(*(connection.execute(query, (through,)).fetchone() or GENESIS))


def _chain(head: Head, drafts: Sequence[Draft]) -> Iterator[Row]:
    for at, stream, kind, body in drafts:
        head = Head(head.seq + 1, compute_link_hash(head, at, stream, kind, body))
        yield Row(head.seq, at, stream, kind, head.hash, body)


def compute_link_hash(previous: Head, at: str, stream: str, kind: str, body: bytes) -> str:
    link = hashlib.sha256(f"{previous.hash}\n{at}\n{stream}\n{kind}\n".encode())
    link.update(body)
    return link.hexdigest()
