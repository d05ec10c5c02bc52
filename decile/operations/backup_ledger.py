"""A writable copy of a backup, in which a flatten records its orders while the ledger is damaged."""

import shutil
from contextlib import suppress
from pathlib import Path

from config.errors import DecileError, LedgerError
from decile.home import Home
from decile.live.backups import backups, verify_backup
from state.journal import Journal
from state.ledger import Ledger


def open_backup_ledger(home: Home) -> tuple[Path, Journal]:
    """Return the newest backup that verifies and has a paper account, and a journal on its copy.

    The caller holds the trading lock.
    """
    for backup in reversed(backups(home)):
        with suppress(DecileError):
            journal = _open_copy(home, backup)
            if journal.state.paper:
                return backup, journal
    raise LedgerError(f"No backup in {home.backups} passes verification and has a paper account.")


def _open_copy(home: Home, backup: Path) -> Journal:
    """Reuse an earlier flatten's copy, which has its unconfirmed orders, unless that is damaged too."""
    copy_path = backup.with_name(f"flatten-{backup.name}")
    if copy_path.exists():
        with suppress(LedgerError):
            return Journal(copy_path, home.clock)
    temporary_path = copy_path.with_suffix(".tmp")
    try:
        shutil.copyfile(backup, temporary_path)
        Ledger(copy_path).adopt(temporary_path, verify_backup(temporary_path))
    finally:
        temporary_path.unlink(missing_ok=True)
    return Journal(copy_path, home.clock)
