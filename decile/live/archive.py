"""A whole home in one zip file: all that it can't rebuild, and no keys."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from zipfile import ZIP_STORED, ZipFile

import msgspec

from config.clock import new_york_day
from config.errors import BadInputError, DecileError, LedgerError
from config.months import Month
from config.scratch import create_scratch_directory
from config.secrets import KEY_NAMES
from decile.analytics.strategies import candidate_file
from decile.home import Home
from decile.live.backups import BACKUP_PREFIX, list_expired
from decile.live.connection import usable_settings
from decile.live.id_backups import ID_FILES, back_up_ids, list_damaged_id_files, read_id_files
from decile.live.integrity import copy_verified_ledger
from decile.live.zip_files import HOME, MARKET, create_verified_zip, list_members
from market.io.swap import folder_files, read_consistently, table_of
from signals.registry import is_users
from signals.user.source import INSTALLED, target
from state.database import REMEDY
from state.fold import State
from state.journal import Journal
from state.seal import frozen_spec

INDEX = "decile-archive.json"
LATEST_DAY = 10
"""The month's archive waits for its rebalance until this day."""
KEPT_STRATEGY_BACKUPS = 2
REPAIR_REMEDY = "`decile restore --repair` replaces damaged ledgers and ids with sound copies."


class Index(msgspec.Struct, frozen=True):
    format: int = 1


@dataclass
class ArchiveContents:
    names: list[str] = field(default_factory=list)
    damage: dict[str, str] = field(default_factory=dict)
    """By member name, what is wrong with each file that was left out. `market` is a directory that does not load."""
    missing_names: list[str] = field(default_factory=list)
    """The candidates' ledgers that the home lacks."""

    def list_lost_names(self, other_archive: Path) -> list[str]:
        """The irreplaceable files in `other_archive` of which this archive has no sound version."""
        sound_keys = {
            _get_file_key(name)
            for name in self.names
            if not (MARKET in self.damage and name.startswith(f"{MARKET}/"))
        }
        return [
            name
            for name in list_members(other_archive)
            if _is_irreplaceable(name) and _get_file_key(name) not in sound_keys
        ]


def write_archive(home: Home, path: Path) -> ArchiveContents:
    """Archive the sound files of a home, which may be trading. It replaces no archive that holds more."""
    if not path.parent.is_dir():
        raise BadInputError(f"There is no folder {path.parent} for the archive.")
    if path.exists() and INDEX not in list_members(path):
        raise BadInputError(f"{path} exists, and is no archive of a home. Name another file.")
    state, market_directory = home.journal().state, home.market_folder
    with create_scratch_directory(path.parent, BACKUP_PREFIX) as scratch:
        draft = scratch / "draft.zip"

        def write_draft() -> ArchiveContents:
            contents = ArchiveContents(missing_names=_list_missing_ledgers(home, state))
            with create_verified_zip(draft) as archive:
                archive.writestr(INDEX, msgspec.json.encode(Index()))
                contents.damage |= _add_ledgers(archive, home, _list_ledgers(home), scratch)
                _add_written_files(archive, home, state)
                contents.damage |= _add_market(archive, home)
                contents.names = archive.namelist()
            return contents

        contents = read_consistently(market_directory, write_draft)
        if lost_names := contents.list_lost_names(path):
            raise DecileError(
                f"{path} was not replaced, because the home has no sound version of its {', '.join(lost_names)}. "
                f"{describe_damage(contents.damage)}Name another file. {REPAIR_REMEDY}"
            )
        draft.replace(path)
    return contents


def describe_damage(damage: dict[str, str]) -> str:
    return "".join(f"{name} is damaged. {cause} " for name, cause in damage.items())


def archive_if_due(home: Home, journal: Journal) -> None:
    """Make the month's backups once its rebalance is done, and back up the market's ids if they have changed."""
    today, account = new_york_day(journal.clock.now()), journal.state.account
    try:
        if today.day >= LATEST_DAY or (account and account.cycle.settled_month == Month.of(today)):
            _write_monthly_backups(home, journal, Month.of(today))
    finally:
        back_up_ids(home)


def find_market_damage(home: Home) -> str | None:
    """Why the home's market directory does not load. None if it does."""
    try:
        home.load_market()
    except DecileError as error:
        return str(error)
    return None


def _write_monthly_backups(home: Home, journal: Journal, month: Month) -> None:
    settings, home_id = usable_settings(home).backup, journal.state.home_id
    series: list[tuple[Path, str, Callable[[Home, Path], ArchiveContents], int]] = []
    if any(home.strategies.glob("*.db")):
        series.append((home.backups, f"strategies-{home_id}", _back_up_strategies, KEPT_STRATEGY_BACKUPS))
    if settings.folder:
        directory = home.path / Path(settings.folder).expanduser()
        series.append((directory, f"decile-{home_id}", write_archive, settings.kept))
    for directory, prefix, write, kept_count in series:
        path = directory / f"{prefix}-{month}.zip"
        if path.exists():
            continue
        contents = write(home, path)
        if contents.damage:
            body = (
                f"{describe_damage(contents.damage)}Older backups that hold these are kept. {REPAIR_REMEDY}"
            )
            journal.notice(
                f"backup-{month}-{'-'.join(contents.damage)}", "The month's backup is incomplete", body
            )
        for expired in list_expired(sorted(directory.glob(f"{prefix}-????-??.zip")), path, kept_count):
            if not contents.list_lost_names(expired):
                expired.unlink()


def _back_up_strategies(home: Home, path: Path) -> ArchiveContents:
    home.backups.mkdir(exist_ok=True)
    with create_scratch_directory(home.backups, BACKUP_PREFIX) as scratch:
        with create_verified_zip(scratch / path.name) as archive:
            damage = _add_ledgers(archive, home, sorted(home.strategies.glob("*.db")), scratch)
            contents = ArchiveContents(archive.namelist(), damage)
        (scratch / path.name).replace(path)
    return contents


def _add_ledgers(archive: ZipFile, home: Home, ledgers: Iterable[Path], scratch: Path) -> dict[str, str]:
    """Returns the damage of those that it left out. Damage to the home's own ledger raises."""
    damage, copy = {}, scratch / "ledger.db"
    for ledger in ledgers:
        try:
            copy_verified_ledger(ledger, copy)
            archive.write(copy, _get_member_name(home, ledger))
        except LedgerError as error:
            if ledger == home.ledger_file:
                raise LedgerError(f"{ledger} is damaged. {error} {REMEDY}") from None
            damage[_get_member_name(home, ledger)] = str(error)
        finally:
            copy.unlink(missing_ok=True)
    return damage


def _add_written_files(archive: ZipFile, home: Home, state: State) -> None:
    keys = [os.fsencode(key) for name in KEY_NAMES if (key := home.secrets.values.get(name))]
    for file in sorted(set(filter(Path.is_file, _written_files(home, state)))):
        content = file.read_bytes()
        if any(key in content for key in keys):
            raise BadInputError(
                f"{file} holds one of your Alpaca keys. Keep keys in .env alone, and try again."
            )
        archive.writestr(_get_member_name(home, file), content)


def _add_market(archive: ZipFile, home: Home) -> dict[str, str]:
    """Returns the damage. Tables that do not load are still added, since they may be the only copy."""
    files, damaged_names = (
        folder_files(home.market_folder),
        list_damaged_id_files(read_id_files(home.market_folder)),
    )
    for file in files:
        if file.name not in damaged_names:
            is_packed = file.suffix.lower() in (".parquet", ".zip")
            archive.write(file, f"{MARKET}/{file.name}", ZIP_STORED if is_packed else None)
    damage = {f"{MARKET}/{name}": "It can't be decoded." for name in damaged_names}
    if files and (cause := find_market_damage(home)):
        damage[MARKET] = cause
    return damage


def _get_member_name(home: Home, path: Path) -> str:
    return f"{HOME}/{path.relative_to(home.path).as_posix()}"


def _get_file_key(name: str) -> str:
    """The same for one table in any file format."""
    return table_of(Path(name))


def _is_irreplaceable(name: str) -> bool:
    path = PurePosixPath(name)
    if path.parts[0] == MARKET:
        return path.name in ID_FILES or _get_file_key(name) == "prices"
    return path.suffix == ".db"


def _list_missing_ledgers(home: Home, state: State) -> list[str]:
    paths = (candidate_file(home, name) for name in state.candidates)
    return [_get_member_name(home, path) for path in paths if not path.exists()]


def _list_ledgers(home: Home) -> Iterator[Path]:
    """The candidates' come first, since one that is behind the home's catches up. One frozen meanwhile comes last."""
    yield from (first := sorted(home.strategies.glob("*.db")))
    yield from filter(Path.exists, [home.ledger_file])
    yield from set(home.strategies.glob("*.db")).difference(first)


def _written_files(home: Home, state: State) -> Iterator[Path]:
    """What people wrote or decided: settings, corrections, halts, and their models' source."""
    yield from (home.settings_file, home.overrides_file, home.restricted_file)
    yield from home.flags.folder.glob("*.halt")
    yield from home.strategies.rglob("*.py")
    yield from home.path.glob("*.py")
    models = [home.settings.model, *(frozen_spec(candidate).model for candidate in state.candidates.values())]
    for model in (model for model in models if is_users(model.name)):
        folder = Path(os.path.normpath(home.path / (target(model.name) or ("",))[0])).parent
        if folder.is_relative_to(home.path):
            yield from folder.glob("*.py")
            yield from (folder / name for name in model.source if not name.startswith(INSTALLED))
