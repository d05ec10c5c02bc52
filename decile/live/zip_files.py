"""The zip layout that archives and partial backups share, and verified writing and extraction."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from config.errors import BadInputError, DecileError
from config.unpack_limits import require_free_space, require_zip_limits
from decile.live.integrity import flush_file

HOME, MARKET = "home", "market"
"""The two top-level directories."""
ZIP_ERRORS = (BadZipFile, EOFError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)
"""What `zipfile` raises for corrupt bytes. A corrupt header can also look like encryption or a new version."""


@contextmanager
def create_verified_zip(path: Path) -> Iterator[ZipFile]:
    """A new zip file, which is flushed and read back when the block ends."""
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        yield archive
    flush_file(path)
    try:
        with ZipFile(path) as archive:
            require_zip_limits(path, archive)
            if name := archive.testzip():
                raise BadZipFile(f"{name} fails its checksum")
    except ZIP_ERRORS as error:
        raise DecileError(f"{path} does not read back as it was written: {error}. Check the disk.") from None


def list_members(path: Path) -> list[str]:
    """The names in the zip file `path`. Empty if it is missing or unreadable."""
    try:
        with ZipFile(path) as archive:
            return archive.namelist()
    except (*ZIP_ERRORS, OSError):
        return []


def extract_members(path: Path, directory: Path) -> dict[str, str]:
    """Extract the sound members of `path` into `directory`. Returns the error for each other member, by name."""
    damage = {}
    try:
        with ZipFile(path) as archive:
            require_free_space(path, require_zip_limits(path, archive), directory)
            for member in archive.infolist():
                if error_text := _find_member_damage(archive, member.filename):
                    damage[member.filename] = error_text
                else:
                    archive.extract(member, directory)
    except ZIP_ERRORS as error:
        raise BadInputError(f"{path} is no sound archive of a home: {error}. Nothing was changed.") from None
    return damage


def _find_member_damage(archive: ZipFile, name: str) -> str | None:
    """Reading it before extraction tells a corrupt member from a failed write, and leaves no partial file."""
    try:
        with archive.open(name) as member:
            while member.read(2**20):
                pass
    except (*ZIP_ERRORS, OSError) as error:
        return f"It can't be unpacked: {error}."
    return None
