"""Replacing several files of a market folder at once, while others may be reading it.

One rename commits a swap: the staged folder becomes `.incoming` inside the market folder. From then on its
files stand in for the old ones, wherever they are on their way into place. So readers need no lock and no
repair after a crash, and never write. They only start again if the files changed under them.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from config.errors import BadInputError, DecileError
from config.files import file_stamp

T = TypeVar("T")

INCOMING = ".incoming"
PATIENCE_SECONDS = 120
READ_ATTEMPTS = 10
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
RECORDS = ("sync.json", "import.json", ".synced", "SYNTHETIC.txt")
"""What `sync`, `import` and the synthetic market leave beside the tables."""
DATA_ENDING = re.compile(rf"(\.parquet|\.csv|(_csv)?\.zip|{'|'.join(map(re.escape, WORKBOOKS))})$")


def replace_tables(folder: Path, staging: Path) -> None:
    """Move every file of the flat folder `staging` into `folder`, all or none. `staging` is used up.

    Other files stay, but a replaced table in another format is set aside with the ending `.old`.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".swap.lock", timeout=PATIENCE_SECONDS):
            _move_into_place(folder)
            _commit(folder, staging)
            _move_into_place(folder)
    except Timeout:
        raise DecileError(f"Another process is still updating {folder}. Try again when it is done.") from None


def find_file(folder: Path, name: str, endings: tuple[str, ...]) -> Path | None:
    """The file that now holds `name`, in any letter case."""
    wanted = [f"{name}{ending}".lower() for ending in endings]
    found = {path.name: path for path in data_files(folder) if path.name.lower() in wanted}
    if len(found) > 1:
        raise BadInputError(f"{folder} has both {' and '.join(found)}. Keep the one that is right.")
    return next(iter(found.values()), None)


def folder_stamp(folder: Path) -> str:
    """Changes whenever a table or factor file does. No file is opened."""
    return read_consistently(folder, lambda: _stamp(_state(folder)))


def read_consistently(folder: Path, read: Callable[[], T]) -> T:
    """The outcome of a call of `read` during which no file in `folder` changed or moved."""
    for _ in range(READ_ATTEMPTS):
        before = _state(folder)
        try:
            result = read()
        except (DecileError, OSError):
            if _state(folder) == before:
                raise
        else:
            if _state(folder) == before:
                return result
        time.sleep(0.05)
    raise DecileError(f"The files in {folder} keep changing. Try again when nothing is writing to them.")


def _commit(folder: Path, staging: Path) -> None:
    # Staging may be on another drive, from which a move is a copy that can stop halfway.
    arriving = folder / ".arriving"
    shutil.rmtree(arriving, ignore_errors=True)
    shutil.move(staging, arriving)
    for path in arriving.iterdir():
        with suppress(PermissionError), path.open("r+b") as file:
            os.fsync(file.fileno())
    _move(arriving, folder / INCOMING)


def _move_into_place(folder: Path) -> None:
    incoming = folder / INCOMING
    for new in _files(incoming):
        for old in _files(folder):
            if table_of(old) == table_of(new) and old.name != new.name:
                _move(old, old.with_name(f"{old.name}.old"))
        _move(new, folder / new.name)
    with suppress(FileNotFoundError):
        incoming.rmdir()


def _move(source: Path, target: Path) -> None:
    """Windows won't move or replace a file while a reader has it open, so wait for the reader."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise DecileError(
                    f"{target} can't be replaced. Close any program that has it open, and try again."
                ) from None
            time.sleep(0.1)


def data_files(folder: Path) -> list[Path]:
    # Listed in the direction in which files move, so that none is missed.
    incoming = _files(folder / INCOMING)
    replaced = {table_of(path) for path in incoming}
    files = incoming + [path for path in _files(folder) if table_of(path) not in replaced]
    return [path for path in files if DATA_ENDING.search(path.name.lower())]


def folder_files(folder: Path) -> list[Path]:
    """The data files, and the records that `sync` and `import` keep of them."""
    records = {
        path.name: path for path in (*_files(folder), *_files(folder / INCOMING)) if path.name in RECORDS
    }
    return [*data_files(folder), *records.values()]


def _files(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except PermissionError:
        raise BadInputError(f"{folder} can't be listed. Give this user permission to read it.") from None


def table_of(path: Path) -> str:
    return DATA_ENDING.sub("", path.name.lower())


def _state(folder: Path) -> dict[Path, tuple[int, ...]]:
    return {path: file_stamp(path) for path in data_files(folder)}


def _stamp(state: dict[Path, tuple[int, ...]]) -> str:
    files = sorted((path.name, status) for path, status in state.items())
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]
