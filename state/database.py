"""The ledger's SQLite file: its schema and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from config.errors import DecileError, LedgerError

REVISION = "0001"
BUSY_SECONDS = 30
REMEDY = "Put a backup in place with `decile restore`."

SCHEMA = (
    "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
    f"INSERT INTO alembic_version VALUES ('{REVISION}')",
    "CREATE TABLE events (seq INTEGER NOT NULL PRIMARY KEY, at TEXT NOT NULL, stream TEXT NOT NULL, "
    "kind TEXT NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX events_by_kind ON events (stream, kind, seq)",
    *(
        f"CREATE TRIGGER no_{verb.lower()} BEFORE {verb} ON events "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        for verb in ("UPDATE", "DELETE")
    ),
)
"""The format keeps its revision where Alembic looks for it."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """A new connection each time: one that outlived a restore would go on reading the replaced file."""
        try:
            with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)) as connection:
                yield connection
        except sqlite3.OperationalError as error:
            raise DecileError(f"Can't use the ledger {self.path}: {error}.") from None
        except sqlite3.Error as error:
            raise LedgerError(f"The ledger {self.path} is damaged: {error}. {REMEDY}") from None

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Takes the write lock at once, so that two processes can't both extend the same head."""
        with self.connect() as connection:
            # A day's mark is most of a 4 kB page. This has no effect on a file that already has a table.
            connection.execute("PRAGMA page_size = 16384")
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            yield connection  # On an error, closing the connection rolls back.
            connection.execute("COMMIT")

    def prepare(self) -> None:
        """Give a new file the schema, and refuse one of a later revision."""
        with self.connect() as connection:
            revision = _revision(connection)
        if revision is None:
            with self.write() as connection:
                for statement in () if _revision(connection) else SCHEMA:
                    connection.execute(statement)
        elif revision != REVISION:
            raise LedgerError(f"{self.path} was written by a newer Decile. Upgrade Decile.")


def _revision(connection: sqlite3.Connection) -> str | None:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return None
    revision: str | None = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    return revision
