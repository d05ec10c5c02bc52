"""Restoring an archive of a home, on this machine or another. Nothing that is there is lost."""

import filecmp
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from os.path import normpath
from pathlib import Path

import msgspec

from config.errors import BadInputError, DecileError, LedgerError
from config.file import read_settings, render_settings
from config.scratch import create_scratch_directory
from decile.experiment.candidates import strategies_lock
from decile.experiment.restricted import read_restricted
from decile.home import Home
from decile.live.archive import INDEX, Index, describe_damage, find_market_damage
from decile.live.backups import RESTORE_PREFIX, RestoreReport, backups, install_ledger, verify_backup
from decile.live.id_backups import list_damaged_id_files, read_id_files
from decile.live.integrity import find_ledger_damage, verify_ledger
from decile.live.zip_files import HOME, MARKET, extract_members
from decile.locks import daemon_lock, trading_lock
from market.io.swap import INCOMING, folder_files, table_of
from market.sources.overrides import read_overrides
from state.ledger import Head, Ledger
from state.salvage import salvage_home_id

REQUIRED_MEMBERS = {
    INDEX,
    *(f"{HOME}/{name}" for name in ("ledger.db", "decile.toml", "restricted.csv", "overrides.toml")),
}
"""If one of these is damaged, the rest would trade under other rules, so nothing is restored."""


def restore_archive(home: Home, path: Path, by: str) -> RestoreReport:
    """Check the whole archive, and move its sound files in. Files that it replaces are kept under `backups`."""
    home.path.mkdir(parents=True, exist_ok=True)
    with (
        daemon_lock(home),
        trading_lock(home, wait_seconds=10),
        strategies_lock(home),
        create_scratch_directory(home.path, RESTORE_PREFIX) as scratch,
    ):
        unpacked, heads, damage = unpack_archive(path, scratch)
        _require_restorable(path, scratch, damage)
        messages, replaced_directory = [f"Unpacked {path} into {home.path}."], get_replaced_directory(home)
        is_same_home = is_archive_of(home, unpacked)
        if is_same_home:
            messages += _keep_current_choices(home, unpacked)
        market_directory, market_message = _choose_market_directory(home, unpacked, damage, is_same_home)
        messages += filter(None, [market_message])
        # The archive's halts precede the restore's own, which is raised before any other file changes.
        for flag in list(unpacked.flags.folder.glob("*.halt")):
            _move(flag, home.flags.folder / flag.name)
        if home_head := heads.pop(unpacked.ledger_file, None):
            ledger_copy = unpacked.ledger_file.rename(scratch / "ledger.db")
            messages += install_ledger(home, ledger_copy, home_head, path, by)
        if market_directory:
            _install_market(scratch / MARKET, market_directory, replaced_directory / MARKET)
        for file in list(filter(Path.is_file, unpacked.path.rglob("*"))):
            name = file.relative_to(unpacked.path)
            if file not in heads:
                replace_file(file, home.path / name, replaced_directory / name)
            elif not _continues_from(home.path / name, heads[file]):
                replace_ledger(file, heads[file], home.path / name, replaced_directory / name)
    if replaced_directory.exists():
        messages.append(f"The files that it replaced are kept in {replaced_directory}.")
    if not (home.path / ".env").exists():
        messages.append(f"An archive has no keys: put yours in {home.path / '.env'}.")
    return RestoreReport([*messages, "Stop the daemon of the home that it came from."], damage)


def unpack_archive(path: Path, scratch: Path) -> tuple[Home, dict[Path, Head], dict[str, str]]:
    """Extract the sound files of `path`. Returns their home, its ledgers' heads, and the damage by member name."""
    damage, unpacked, heads = extract_members(path, scratch), Home(scratch / HOME), {}
    for ledger in filter(Path.exists, [unpacked.ledger_file, *sorted(unpacked.strategies.glob("*.db"))]):
        try:
            heads[ledger] = verify_backup(ledger)
        except LedgerError as error:
            damage[ledger.relative_to(scratch).as_posix()] = str(error)
            if ledger != unpacked.ledger_file:  # The home's own still identifies the archive.
                ledger.unlink()
    for name in list_damaged_id_files(read_id_files(scratch / MARKET)):
        damage[f"{MARKET}/{name}"] = "It can't be decoded."
        (scratch / MARKET / name).unlink()
    return unpacked, heads, damage


def is_archive_of(home: Home, unpacked: Home) -> bool:
    home_id = salvage_home_id(home.ledger_file, *reversed(backups(home)))
    return home_id is not None and home_id == salvage_home_id(unpacked.ledger_file)


def get_replaced_directory(home: Home) -> Path:
    return home.backups / f"replaced-{home.clock.now():%Y%m%dT%H%M%S%f}"


def replace_ledger(source: Path, head: Head, destination: Path, replaced_path: Path) -> None:
    """Move the ledger `source` to `destination`, and any ledger that is there to `replaced_path`."""
    ledger = Ledger(destination)
    for path in filter(Path.exists, [destination, ledger.head_file]):
        _move(path, replaced_path.with_name(path.name))
    destination.parent.mkdir(exist_ok=True)
    ledger.adopt(source, head)


def replace_file(source: Path, destination: Path, replaced_path: Path) -> None:
    """Move `source` to `destination`, and any different file that is there to `replaced_path`."""
    if destination.exists():
        if filecmp.cmp(source, destination, shallow=False):
            return
        _move(destination, replaced_path)
    _move(source, destination)


def _require_restorable(path: Path, scratch: Path, damage: dict[str, str]) -> None:
    problem = describe_damage({name: cause for name, cause in damage.items() if name in REQUIRED_MEMBERS})
    if not problem:
        try:
            if msgspec.json.decode((scratch / INDEX).read_bytes(), type=Index) != Index():
                raise BadInputError(f"{path} was written by a newer Decile. Upgrade Decile.")
            return
        except (FileNotFoundError, msgspec.DecodeError):
            problem = f"It has no valid {INDEX}. "
    raise BadInputError(f"{path} is no sound archive of a home. {problem}Nothing was changed.")


def _keep_current_choices(home: Home, unpacked: Home) -> Iterator[str]:
    """Copy the home's valid settings, restricted list and overrides over the archive's older ones."""
    validators: dict[Path, Callable[[], bool]] = {
        home.settings_file: lambda: (
            read_settings(home.settings_file).values() == read_settings(unpacked.settings_file).values()
        ),
        home.restricted_file: lambda: read_restricted(Home(home.path)) is not None,
        home.overrides_file: lambda: read_overrides(home.overrides_file) is not None,
    }
    for current, is_valid in validators.items():
        archived = unpacked.path / current.name
        with suppress(DecileError):
            if (
                current.exists()
                and archived.exists()
                and current.read_bytes() != archived.read_bytes()
                and is_valid()
            ):
                shutil.copyfile(current, archived)
                yield f"{current} differs from the archive's, and is kept."


def _choose_market_directory(
    home: Home, unpacked: Home, damage: dict[str, str], is_same_home: bool
) -> tuple[Path | None, str | None]:
    """Where the archive's market goes, if anywhere, and a message. Nothing is written outside the home."""
    settings = read_settings(unpacked.settings_file)
    directory = Path(normpath(home.path / Path(settings.market.folder).expanduser()))
    is_inside_home = directory.is_relative_to(home.path)
    if folder_files(directory):
        is_damaged = any(name.startswith(f"{MARKET}/") for name in damage)
        if is_damaged or not is_inside_home or (is_same_home and _has_sound_ids(home, directory)):
            return None, f"The market folder {directory} is here already, and is left as it is."
    if is_inside_home:
        return directory, None
    unpacked.settings_file.write_text(render_settings(settings.changed({"market.folder": MARKET})), "utf-8")
    return (
        home.path / MARKET,
        f"There is no {directory} here, so market.folder is now the home's own `{MARKET}`.",
    )


def _has_sound_ids(home: Home, directory: Path) -> bool:
    """Whether `directory` loads and has id files. An older copy would lack the ids that were assigned since."""
    id_files, current = read_id_files(directory), Home(home.path)
    if not id_files or list_damaged_id_files(id_files):
        return False
    return find_market_damage(current) is None and normpath(current.market_folder) == str(directory)


def _install_market(source_directory: Path, directory: Path, replaced_directory: Path) -> None:
    files = folder_files(source_directory)
    tables, names = set(map(table_of, files)), {file.name for file in files}
    if files and (directory / INCOMING).exists():  # An interrupted swap's files would hide the restored ones.
        _move(directory / INCOMING, replaced_directory / INCOMING)
    for current in folder_files(directory):
        if table_of(current) in tables and current.name not in names:
            _move(current, replaced_directory / current.name)
    for file in files:
        replace_file(file, directory / file.name, replaced_directory / file.name)


def _continues_from(ledger: Path, head: Head) -> bool:
    """Whether `ledger` is sound and includes `head`. Rewinding it would let its months be replayed anew."""
    try:
        verify_ledger(ledger, head)
    except LedgerError:
        return False
    return find_ledger_damage(ledger) is None


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)
