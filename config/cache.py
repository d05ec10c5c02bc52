"""Cache files. One that is stale, corrupt, unwritable or absent costs time, and changes no result."""

import errno
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import xxhash

from config.codec import from_msgpack, to_msgpack
from config.files import write_atomically
from config.fingerprint import get_code_fingerprint
from config.spec import METHOD_VERSION

T = TypeVar("T")

CHECKSUM_BYTES = 16
RESERVED_BYTES = 256 * 2**20
"""Free disk space that no cache may use, so that the ledger can always be written."""


def read_cache(path: Path, value_type: type[T], version: str) -> T | None:
    """Return what `write_cache` wrote to `path` under `version`, or None if the file holds anything else."""
    with suppress(OSError, msgspec.DecodeError):
        content = path.read_bytes()
        checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if checksum == _compute_checksum(path, version, payload):
            return from_msgpack(payload, value_type)
    return None


def write_cache(path: Path, value: object, version: str) -> bool:
    """Write `value` with a checksum, and return whether that succeeded. `version` identifies the writer's code."""
    payload = to_msgpack(value)
    try:
        prepare_directory(path.parent, len(payload))
        write_atomically(path, _compute_checksum(path, version, payload) + payload, durable=False)
    except OSError:
        return False
    return True


def prepare_directory(directory: Path, byte_count: int) -> None:
    """Create `directory`. Raises OSError if writing `byte_count` bytes would leave less than `RESERVED_BYTES`."""
    directory.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(directory).free < RESERVED_BYTES + byte_count:
        raise OSError(
            errno.ENOSPC, f"Writing {byte_count:,} bytes would use the reserved space", str(directory)
        )


def evict_if_disk_is_low(directory: Path) -> None:
    """Delete a cache directory once other files have taken half of `RESERVED_BYTES`."""
    with suppress(OSError):
        if shutil.disk_usage(directory).free < RESERVED_BYTES // 2:
            shutil.rmtree(directory, ignore_errors=True)


def _compute_checksum(path: Path, version: str, payload: bytes) -> bytes:
    checksum = xxhash.xxh3_128(repr((path.name, version)).encode())
    checksum.update(payload)
    return checksum.digest()


class Cache:
    """Results by a digest of their inputs, in a directory that is specific to the code that computed them.

    Nothing is written before `save`, so a run that fails on bad input leaves no trace.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder / f"method-{METHOD_VERSION}-{get_code_fingerprint()}" if folder else None
        self._new: dict[str, Any] = {}
        self._parts: dict[str, Cache] = {}

    def get(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        """The value under `key`, computed if it is not there."""
        found: T | None = self._new.get(key)
        if found is None and self._folder:
            found = read_cache(self._folder / key, kind, self._get_version())
        if found is None:
            found = self._new[key] = compute()
        return found

    def during(self, stamp: str) -> "Cache":
        """The part for results that hold only while the market has this `stamp`. Saving it drops earlier ones."""
        if not stamp:
            return Cache()
        if stamp not in self._parts:
            self._parts[stamp] = part = Cache()
            part._folder = self._folder / f"market-{stamp[:16]}" if self._folder else None
        return self._parts[stamp]

    def save(self) -> None:
        """Write the new results, and delete those of other code or of other market data."""
        if self._folder is None:
            return
        evict_if_disk_is_low(self._folder)
        prefix = self._folder.name.partition("-")[0]
        with suppress(OSError):
            for stale_directory in set(self._folder.parent.glob(f"{prefix}-*")) - {self._folder}:
                shutil.rmtree(stale_directory, ignore_errors=True)
        for part in self._parts.values():
            part.save()
        new_values, self._new, version = self._new, {}, self._get_version()
        if not all(write_cache(self._folder / key, value, version) for key, value in new_values.items()):
            # The cause may be a quota, which the ledger shares.
            shutil.rmtree(self._folder, ignore_errors=True)

    def _get_version(self) -> str:
        """The directory's name has the code fingerprint, or the market stamp, which includes it."""
        return self._folder.name if self._folder else ""
