"""Temporary directories that the next run removes if their process was killed."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

SUFFIX_PATTERN = "[a-z0-9_]" * 8
LOCK_ERRORS = (OSError, NotImplementedError)
"""The lock is held, or the file system has no locks."""


@contextmanager
def create_scratch_directory(parent: Path, prefix: str) -> Iterator[Path]:
    """A temporary directory in `parent`, after removing those with the same `prefix` that no process holds."""
    for stale_directory in filter(Path.is_dir, parent.glob(prefix + SUFFIX_PATTERN)):
        with suppress(*LOCK_ERRORS):
            with FileLock(_get_lock_path(stale_directory), timeout=0):
                shutil.rmtree(stale_directory, ignore_errors=True)
            _get_lock_path(stale_directory).unlink(missing_ok=True)
    directory = parent / f"{prefix}{secrets.token_hex(4)}"
    with ExitStack() as cleanup:
        cleanup.callback(_get_lock_path(directory).unlink, missing_ok=True)
        # Locked before it exists, so that no other process can take it for stale.
        with suppress(*LOCK_ERRORS):
            cleanup.enter_context(FileLock(_get_lock_path(directory), timeout=0))
        directory.mkdir(mode=0o700)
        cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
        yield directory


def _get_lock_path(directory: Path) -> Path:
    return directory.with_name(f"{directory.name}.lock")
