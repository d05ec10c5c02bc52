"""Replacing damaged or missing strategy ledgers and id files, without touching the home's own ledger."""

from pathlib import Path

from config.errors import BadInputError
from config.scratch import create_scratch_directory
from decile.analytics.strategies import candidate_file, twin_file
from decile.experiment.candidates import strategies_lock
from decile.home import Home
from decile.live.backups import RESTORE_PREFIX, RestoreReport
from decile.live.id_backups import list_damaged_id_files, list_id_backups, read_id_files
from decile.live.integrity import find_ledger_damage
from decile.live.unpacking import (
    get_replaced_directory,
    is_archive_of,
    replace_file,
    replace_ledger,
    unpack_archive,
)
from decile.live.zip_files import MARKET
from decile.locks import daemon_lock
from state.fold import State


def repair_home(home: Home, archive: Path | None) -> RestoreReport:
    """Take each sound copy from `archive`, or else from the newest automatic backup that has one."""
    with daemon_lock(home), strategies_lock(home):
        state, report = home.journal().state, RestoreReport()
        automatic_backups = [
            *sorted(home.backups.glob(f"strategies-{state.home_id}-*.zip")),
            *list_id_backups(home),
        ]
        damage = _find_damage(home, state)
        for path in [archive] if archive else reversed(automatic_backups):
            try:
                repaired_files = _repair_from(home, state, path, damage, is_automatic=archive is None)
            except BadInputError as error:
                if archive:
                    raise
                report.messages.append(f"Skipped a backup. {error}")
            else:
                report.messages += [f"Restored {file} from {path}." for file in repaired_files]
    report.damage = {str(path): f"{cause} No sound copy was found." for path, cause in damage.items()}
    report.messages = report.messages or ["Nothing was replaced."]
    return report


def _find_damage(home: Home, state: State) -> dict[Path, str]:
    ledgers = {*home.strategies.glob("*.db"), *(candidate_file(home, name) for name in state.candidates)}
    causes = {
        path: find_ledger_damage(path) if path.exists() else "It is missing." for path in sorted(ledgers)
    }
    for name in list_damaged_id_files(read_id_files(home.market_folder)):
        causes[home.market_folder / name] = "It can't be decoded."
    return {path: cause for path, cause in causes.items() if cause}


def _repair_from(
    home: Home, state: State, archive: Path, damage: dict[Path, str], *, is_automatic: bool
) -> list[Path]:
    """Returns the files that it restored, and removes them from `damage`."""
    repaired_files, replaced_directory = [], get_replaced_directory(home)
    missing_twins = [path for frozen in state.experiments if not (path := twin_file(home, frozen)).exists()]
    with create_scratch_directory(home.path, RESTORE_PREFIX) as scratch:
        unpacked, heads, _ = unpack_archive(archive, scratch)
        if not (is_automatic or is_archive_of(home, unpacked)):
            raise BadInputError(f"{archive} is not an archive of the home {home.path}. Nothing was changed.")
        for source, head in heads.items():
            name = source.relative_to(unpacked.path)
            if home.path / name in (*damage, *missing_twins):
                replace_ledger(source, head, home.path / name, replaced_directory / name)
                repaired_files.append(home.path / name)
        current_ids, archived_ids = read_id_files(home.market_folder), read_id_files(scratch / MARKET)
        # A directory whose id files have other names has been rebuilt from another source.
        for file_name in archived_ids if current_ids.keys() <= archived_ids.keys() else ():
            destination = home.market_folder / file_name
            if destination in damage or file_name not in current_ids:
                replace_file(
                    scratch / MARKET / file_name, destination, replaced_directory / MARKET / file_name
                )
                repaired_files.append(destination)
    for path in repaired_files:
        damage.pop(path, None)
    return repaired_files
