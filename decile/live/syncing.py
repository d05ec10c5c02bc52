"""Bringing a home's market folder up to date, for `decile sync` and for the daemon."""

from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from config.errors import BadInputError, RefusedError, ServiceError
from config.progress import Progress
from decile.home import Home
from decile.live.id_backups import back_up_ids, recover_manifest
from market.sources.manifest import find_manifest
from market.sources.overrides import read_overrides
from market.sources.registry import SOURCES, SyncJob, SyncResult

MARKER = ".synced"


def is_synced(folder: Path) -> bool:
    """Whether a sync made this folder."""
    return find_manifest(folder) is not None or (folder / MARKER).exists()


def sync_home(home: Home, now: datetime, progress: Progress) -> SyncResult:
    """Sync the folder. Raises ServiceError if it can't finish, and then a next call resumes."""
    folder, name = home.market_folder, home.settings.sync.source
    _refuse_own_folder(folder)
    overrides = read_overrides(home.overrides_file)
    source = SOURCES[name].make(SOURCES.settings(name, home.settings), home.secrets)
    cache = home.cache / f"sync-{SOURCES[name].version}"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".sync.lock", timeout=0):
            recover_manifest(home)
            result = source.update(SyncJob(folder, cache, now, overrides, progress))
            (folder / MARKER).touch()
            back_up_ids(home)
            return result
    except Timeout:
        raise RefusedError(f"Another sync is updating {folder}. Wait for it to finish.") from None
    except ServiceError as error:
        raise ServiceError(
            f"{error} The market folder is unchanged. Run `decile sync` again: it resumes where it stopped."
        ) from None


def _refuse_own_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file. Set market.folder to a folder.")
    if not is_synced(folder) and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise RefusedError(
            f"{folder} holds files that `decile sync` did not write, and it is left alone. To sync, set "
            "market.folder to a new folder."
        )
