"""Backups of the files that hold a market directory's listing ids, which no download can rebuild."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZipFile

import msgspec

from config.errors import BadInputError
from config.files import write_atomically
from config.scratch import create_scratch_directory
from decile.home import Home
from decile.live.backups import BACKUP_PREFIX, KEPT, list_expired
from decile.live.zip_files import MARKET, ZIP_ERRORS, create_verified_zip
from market.io.swap import folder_files, read_consistently
from market.sources.manifest import MANIFEST, Manifest

ID_FILES = (MANIFEST, "import.json", "import-listings.parquet", "import-links.parquet")
PARQUET_MAGIC = b"PAR1"


def back_up_ids(home: Home) -> None:
    """Save the id files unless the newest backup has the same content. A damaged one raises."""
    directory = home.market_folder
    contents = read_consistently(directory, lambda: read_id_files(directory))
    if not contents:
        return
    saved_paths = list_id_backups(home)
    if saved_paths and read_id_backup(saved_paths[-1]) == contents:
        return
    if damaged_names := list_damaged_id_files(contents):
        raise BadInputError(f"{directory / damaged_names[0]} is damaged. Run `decile restore --repair`.")
    number = int(saved_paths[-1].stem.rpartition("-")[2]) + 1 if saved_paths else 1
    path = home.backups / f"{_get_backup_prefix(home)}-{number:06d}.zip"
    home.backups.mkdir(exist_ok=True)
    with create_scratch_directory(home.backups, BACKUP_PREFIX) as scratch:
        with create_verified_zip(scratch / path.name) as archive:
            for name, content in contents.items():
                archive.writestr(f"{MARKET}/{name}", content)
        (scratch / path.name).replace(path)
    for expired in list_expired(saved_paths, path, KEPT):
        expired.unlink()


def recover_manifest(home: Home) -> None:
    """Write a missing `sync.json` from its newest sound backup, so that a sync assigns no new ids."""
    if MANIFEST not in read_id_files(home.market_folder):
        for path in reversed(list_id_backups(home)):
            if content := read_id_backup(path).get(MANIFEST):
                write_atomically(home.market_folder / MANIFEST, content)
                return


def list_id_backups(home: Home) -> list[Path]:
    """Those of the home's current market directory, oldest first."""
    return sorted(home.backups.glob(f"{_get_backup_prefix(home)}-{'[0-9]' * 6}.zip"))


def read_id_backup(path: Path) -> dict[str, bytes]:
    """Its files by name. Empty if it is damaged."""
    try:
        with ZipFile(path) as archive:
            return {name.removeprefix(f"{MARKET}/"): archive.read(name) for name in archive.namelist()}
    except (*ZIP_ERRORS, OSError):
        return {}


def read_id_files(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder_files(directory) if path.name in ID_FILES}


def list_damaged_id_files(contents: Mapping[str, bytes]) -> list[str]:
    return [name for name, content in contents.items() if not _is_well_formed(name, content)]


def _is_well_formed(name: str, content: bytes) -> bool:
    if name.endswith(".parquet"):
        return content.startswith(PARQUET_MAGIC) and content.endswith(PARQUET_MAGIC)
    try:
        msgspec.json.decode(content, type=Manifest if name == MANIFEST else dict)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return True


def _get_backup_prefix(home: Home) -> str:
    """It depends on `market.folder`, so that one directory's ids are never written into another."""
    return f"ids-{hashlib.sha256(home.settings.market.folder.encode()).hexdigest()[:8]}"
