"""The tables inside the files that a user names."""

import gzip
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

from config.errors import BadInputError
from config.unpack_limits import require_free_space, require_unpacked_size, require_zip_limits

CHUNK_BYTES = 2**22
TABLE_SUFFIXES = (".csv", ".txt", ".parquet")


def unpack(path: Path, scratch: Path) -> Iterator[Path]:
    """The file itself, or those in it if it is a zip or gzip archive, as copies under `scratch`."""
    if not path.is_file():
        raise BadInputError(f"There is no file at {path}.")
    try:
        if path.suffix.lower() == ".gz":
            yield _extract_gzip(path, scratch)
        elif path.suffix.lower() == ".zip":
            yield from _extract_zip(path, scratch)
        else:
            yield path
    except (
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise BadInputError(f"{path} can't be unpacked: {error}. Download it again.") from None


def _extract_zip(path: Path, scratch: Path) -> Iterator[Path]:
    with zipfile.ZipFile(path) as archive:
        require_free_space(path, require_zip_limits(path, archive), scratch)
        for name in archive.namelist():
            if name.lower().endswith(TABLE_SUFFIXES) and not name.startswith("__MACOSX"):
                destination = Path(mkdtemp(dir=scratch), Path(name).name)
                with archive.open(name) as member, destination.open("wb") as file:
                    shutil.copyfileobj(member, file, CHUNK_BYTES)
                yield destination


def _extract_gzip(path: Path, scratch: Path) -> Path:
    """A gzip file declares its size only modulo 4 GiB, so the limits are checked while it is read."""
    destination = Path(mkdtemp(dir=scratch), path.stem)
    with path.open("rb") as source, gzip.open(source) as member, destination.open("wb") as file:
        while chunk := member.read(CHUNK_BYTES):
            require_unpacked_size(path, member.tell(), source.tell())
            require_free_space(path, len(chunk), scratch)
            file.write(chunk)
    return destination
