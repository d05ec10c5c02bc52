"""Limits on what a zip or gzip file may unpack to."""

import shutil
from pathlib import Path
from zipfile import ZipFile

from config.errors import BadInputError

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBER_COUNT = 10_000
MAX_EXPANSION_RATIO = 200
RATIO_EXEMPT_BYTES = 250 * 10**6
"""Up to this unpacked size, any expansion ratio is accepted."""


def require_unpacked_size(path: Path, unpacked_bytes: int, compressed_bytes: int) -> None:
    """Raise if `compressed_bytes` of the file `path` may not unpack to `unpacked_bytes`."""
    ratio_limit = max(RATIO_EXEMPT_BYTES, MAX_EXPANSION_RATIO * compressed_bytes)
    if unpacked_bytes > min(MAX_UNPACKED_BYTES, ratio_limit):
        raise BadInputError(
            f"{path} unpacks to at least {unpacked_bytes:,} bytes. The limit is {MAX_UNPACKED_BYTES:,} bytes, "
            f"and {MAX_EXPANSION_RATIO} times the compressed size above {RATIO_EXEMPT_BYTES:,} bytes."
        )


def require_zip_limits(path: Path, archive: ZipFile) -> int:
    """Check the sizes that `archive` declares, beyond which `zipfile` never reads. Returns their sum."""
    members = archive.infolist()
    if len(members) > MAX_MEMBER_COUNT:
        raise BadInputError(f"{path} holds {len(members):,} files, and the limit is {MAX_MEMBER_COUNT:,}.")
    unpacked_bytes = sum(member.file_size for member in members)
    require_unpacked_size(path, unpacked_bytes, path.stat().st_size)
    return unpacked_bytes


def require_free_space(path: Path, required_bytes: int, directory: Path) -> None:
    """Raise unless the file system of `directory` has `required_bytes` free for unpacking `path`."""
    if required_bytes > (free_bytes := shutil.disk_usage(directory).free):
        raise BadInputError(
            f"Unpacking {path} needs {required_bytes:,} more bytes, and the disk of {directory.parent} has "
            f"{free_bytes:,} free."
        )
