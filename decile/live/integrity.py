"""Verifying ledger files, and making verified copies of them."""

import os
from collections.abc import Iterator
from pathlib import Path

from config.errors import DecileError, LedgerError
from state.audit import audit
from state.database import REMEDY, Database
from state.ledger import GENESIS, Entry, Head, Ledger


def verify_ledger(path: Path, required_head: Head = GENESIS) -> Head:
    """Check the file structure, hash chain and books of `path`, whose chain must include `required_head`.

    Returns its head. Raises `LedgerError` for every kind of damage.
    """
    head, has_required_head = GENESIS, required_head == GENESIS

    def read_entries() -> Iterator[Entry]:
        nonlocal head, has_required_head
        for row in Ledger(path).chain():
            head = row.head
            has_required_head |= head == required_head
            yield row.entry()

    try:
        if path.exists():
            with Database(path).connect() as connection:
                (structure,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if structure != "ok":
                raise LedgerError(f"SQLite's integrity check failed: {' '.join(structure.split())}.")
        audit(read_entries())
    except (DecileError, TypeError, UnicodeError) as error:  # SQLite returns whatever a corrupt cell holds.
        raise LedgerError(str(error).removesuffix(REMEDY).strip()) from None
    if not has_required_head:
        raise LedgerError(f"It lacks entry {required_head.seq}: its last entries were deleted or replaced.")
    return head


def find_ledger_damage(path: Path) -> str | None:
    """What is wrong with the ledger `path` or its head file. None if both are sound."""
    try:
        verify_ledger(path, Ledger(path).kept_head())
    except LedgerError as error:
        return str(error).removesuffix(REMEDY).strip()
    return None


def copy_verified_ledger(source: Path, destination: Path) -> Head:
    """Copy a ledger that may be in use, and verify the copy. Raises `LedgerError` only if `source` is damaged."""
    ledger = Ledger(source)
    try:
        required_head = ledger.kept_head()
        ledger.copy_to(destination)
        head = verify_ledger(destination, required_head)
    except (DecileError, UnicodeError) as error:
        if damage := find_ledger_damage(source):
            raise LedgerError(damage) from None
        raise DecileError(f"The ledger {source} could not be copied to {destination}: {error}") from None
    flush_file(destination)
    return head


def flush_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
