"""Copies of the ledger, and restoring one."""

import shutil
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from config.errors import BadInputError, LedgerError
from config.inputs import replace_invalid_characters
from config.scratch import create_scratch_directory
from decile.home import Home
from decile.live.carry_over import find_lost_entries
from decile.live.halting import read_state_or_empty
from decile.live.integrity import copy_verified_ledger, verify_ledger
from decile.locks import daemon_lock, trading_lock
from execution.flatten_alerts import RESTART_HINT, STOPPED_TITLE
from state import events as ev
from state.database import REMEDY
from state.journal import Journal
from state.kill_switch import KillSwitch, get_flatten_request, halts_in_force, has_unfinished_flatten
from state.ledger import GENESIS, Draft, Head, Ledger

KEPT = 12
RESTORE_PREFIX, BACKUP_PREFIX = ".restoring-", ".archiving-"


@dataclass
class RestoreReport:
    messages: list[str] = field(default_factory=list)
    damage: dict[str, str] = field(default_factory=dict)
    """By file name, why each file could not be restored."""


def backups(home: Home) -> list[Path]:
    """Oldest first."""
    return sorted(home.backups.glob("ledger-*.db"))


def back_up(home: Home, journal: Journal) -> Path:
    """Add a verified copy of the ledger to the backups, and only then delete the oldest."""
    now = journal.clock.now().astimezone(UTC)
    path = home.backups / f"ledger-{now:%Y-%m-%dT%H%M%S}-{journal.head.seq:07d}.db"
    home.backups.mkdir(exist_ok=True)
    with create_scratch_directory(home.backups, BACKUP_PREFIX) as scratch:
        try:
            copy_verified_ledger(journal.ledger.path, scratch / path.name)
        except LedgerError as error:
            raise LedgerError(f"{journal.ledger.path} is damaged. {error} {REMEDY}") from None
        (scratch / path.name).replace(path)
    for expired in list_expired(backups(home), path, KEPT):
        expired.unlink()
    return path


def list_expired(paths: list[Path], newest: Path, kept_count: int) -> list[Path]:
    """The sorted `paths` beyond the last `kept_count`. `newest` is kept even if a wrong clock named it."""
    return [*(path for path in paths if path != newest), newest][:-kept_count]


def restore(home: Home, backup: Path | None, by: str) -> RestoreReport:
    """Restore `backup`, or else the newest sound one. The ledger that it replaces is kept beside the backups."""
    choices = [backup] if backup else backups(home)[::-1]
    if not choices or not choices[0].is_file():
        raise BadInputError(f"There is no backup at {backup or home.backups}. Name a copy of ledger.db.")
    rejections = []
    with (
        daemon_lock(home),
        trading_lock(home, wait_seconds=10),
        create_scratch_directory(home.path, RESTORE_PREFIX) as scratch,
    ):
        for index, path in enumerate(choices):
            copy = shutil.copyfile(path, scratch / f"ledger-{index}.db")
            try:
                head = verify_backup(copy)
            except LedgerError as error:
                rejections.append(f"{path} is no sound backup. {error}")
            else:
                return RestoreReport([*rejections, *install_ledger(home, copy, head, path, by)])
    raise BadInputError(f"{' '.join(rejections)} Nothing was changed.")


def verify_backup(path: Path) -> Head:
    """The head of a copy of a ledger. Raises `LedgerError` if it is damaged or empty."""
    if (head := verify_ledger(path)) == GENESIS:
        raise LedgerError("It holds no ledger entries.")
    return head


def install_ledger(home: Home, copy: Path, head: Head, origin: Path, by: str) -> list[str]:
    """Halt, and move `copy`, a verified ledger from `origin`, into place. The caller holds both locks."""
    lost_entries = find_lost_entries(copy, [*backups(home), home.ledger_file])
    staged = Ledger(copy.with_name("staged.db"))
    staged.adopt(copy, head)
    staged_head = staged.append(list(map(Draft.of, lost_entries)))[1] if lost_entries else head
    reason = replace_invalid_characters(f"The ledger was restored from {origin.name}.")
    stopped_request = _find_unfinished_flatten(home)
    halt = home.flags.set(home.clock.now(), by, "restored", reason)
    replaced = home.backups / f"replaced-{halt.halt_id}.db"
    if home.ledger_file.exists():
        home.backups.mkdir(exist_ok=True)
        shutil.copyfile(home.ledger_file, replaced)
    Ledger(home.ledger_file).adopt(staged.path, staged_head)
    journal = home.journal()
    KillSwitch(home.flags, journal).record()
    stop_message = f"The restore stopped the flatten, and what it has not closed stays open. {RESTART_HINT}"
    # A flatten plan that is in the backup queues its own alert when it is ended.
    if stopped_request and not (journal.state.paper and journal.state.paper.is_flattening):
        journal.notice(f"flatten-{stopped_request.halt_id}", STOPPED_TITLE, stop_message)
    events = [entry.event for entry in lost_entries]
    return [
        f"Restored {head.seq:,} entries from {origin}.",
        *([f"The ledger that it replaced is kept as {replaced}."] if replaced.exists() else []),
        *(
            f"Experiment {event.experiment}, frozen on {event.day}, is not in it, but still counts."
            for event in events
            if isinstance(event, ev.Forgotten)
        ),
        *(f"The candidate {event.name} stays retired." for event in events if isinstance(event, ev.Retired)),
        *([stop_message] if stopped_request else []),
        "Trading is halted. `decile run --once` recovers our later orders from the broker; then review and resume.",
    ]


def _find_unfinished_flatten(home: Home) -> ev.Halted | None:
    """The request of the paper account's unfinished flatten. A damaged ledger queues none."""
    state = read_state_or_empty(home)
    halts = halts_in_force(home.flags, state)
    return get_flatten_request(halts) if state.paper and has_unfinished_flatten(halts, state) else None
