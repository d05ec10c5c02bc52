"""One import, from the files that are named to the swap."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from msgspec import Struct

from config.errors import BadInputError, RefusedError
from config.progress import Progress, silent
from config.scratch import create_scratch_directory
from market.io import french
from market.io.columns import AUTO, Notation
from market.io.files import headings_of, open_sheet, sheet_parts
from market.io.sheets import Sheet, heading_key, release_memory
from market.io.swap import data_files, table_of
from market.io.tables import LAYOUTS
from market.vendors.download import Download, Mapping
from market.vendors.histories import Check
from market.vendors.registry import KINDS, RECORDS, FileKind, known_headings, recognise
from market.vendors.rows import Rows
from market.vendors.target import Target
from market.vendors.unpacking import unpack
from market.vendors.writing import write_download

T = TypeVar("T")
RELEASED_EVERY = 16
"""Parts. After each one, it would take half as long again to fetch the memory back."""
NEEDED = {
    "prices": "prices",
    french.FIVE_FACTORS: "French's five factors",
    french.MOMENTUM: "French's momentum factor",
    "fundamentals": "yearly accounts, which five of the default characteristics need",
}


class Taken(Struct, frozen=True):
    file: str
    kind: str
    rows: int


class Imported(Struct, frozen=True):
    """What `decile import --json` prints."""

    folder: str
    files: list[Taken]
    tables: dict[str, int]
    """The rows now in each table that was written."""
    converted: dict[str, int]
    left_out: dict[str, int]
    check: Check
    notes: list[str]


def import_files(
    files: Sequence[Path],
    folder: Path,
    notation: Notation = AUTO,
    signals: Collection[str] = (),
    progress: Progress = silent,
) -> Imported:
    """Add vendors' files to a market folder, all or none. Where two overlap, the later one stands."""
    with _scratch(folder) as scratch:
        target, download, staging = Target(folder), Download(signals), scratch / "staging"
        staging.mkdir()
        taken, tables = [], []
        for path in (each for file in files for each in unpack(file, scratch)):
            if kind := recognise(path):
                tables.append((kind, path))
            else:
                taken.append(_take_factors(path, staging, target))
        target.load(download)
        if any(kind.stage != RECORDS for kind, _ in tables):
            target.load_prices(download)
        for download.file, (kind, path) in enumerate(sorted(tables, key=lambda each: each[0].stage), 1):
            if kind.ids:
                target.require_ids(kind.ids + " permaticker" * bool(download.id_of_ticker))
            taken.append(_take(path, kind, download, notation, progress))
        check = write_download(download, staging, progress)
        written = {path.stem: pq.read_metadata(path).num_rows for path in sorted(staging.glob("*.parquet"))}
        left_out = dict(+download.left_out)
        if not any(staging.iterdir()) and (tables or not taken):
            why = "; ".join(f"{count:,} {what}" for what, count in left_out.items())
            raise BadInputError(
                f"There was nothing to import. Left out: {why or 'rows for which there are no prices'}."
            )
        target.publish(staging, download.id_of_ticker)
    held = set(map(table_of, data_files(folder)))
    lacks = [f"The folder still lacks {what}." for name, what in NEEDED.items() if name.lower() not in held]
    rows = {name: count for name, count in written.items() if name in LAYOUTS}
    return Imported(
        str(folder), taken, rows, dict(+download.converted), left_out, check, [*download.notes, *lacks]
    )


def _take(path: Path, kind: FileKind, into: Download, notation: Notation, progress: Progress) -> Taken:
    mapping: Mapping = resolve_name(kind.mapping)
    size, rows, shown = path.stat().st_size // 10**6 + 1, 0, 0
    megabytes = iter(progress(range(size), f"Reading the megabytes of {path.name}"))
    parts = _whole(path) if kind.whole else _ahead(sheet_parts(path, known_headings()))
    for number, (sheet, share) in enumerate(parts, 1):
        if len(sheet.rows):
            mapping(Rows(sheet, notation), into)
        if number % RELEASED_EVERY == 0:
            release_memory()
        rows, shown = rows + len(sheet.rows), shown + len(list(islice(megabytes, int(share * size) - shown)))
    list(megabytes)
    if not rows:
        raise BadInputError(f"{path} has headings but no rows. Download it again.")
    return Taken(path.name, kind.name, rows)


def _whole(path: Path) -> Iterator[tuple[Sheet, float]]:
    with open_sheet(path, known_headings()) as sheet:
        yield sheet, 1.0


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """`items`, each made on another thread while the one before is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while item := coming.result():
            coming = pool.submit(next, items, None)
            yield item


def _take_factors(path: Path, staging: Path, target: Target) -> Taken:
    """One of French's files, which is kept as it is. Raises for a file of no known kind."""
    keys = set(
        map(heading_key, headings_of(path, [name for names in french.HEADINGS.values() for name in names]))
    )
    for name, headings in french.HEADINGS.items():
        if heading_key(headings[0]) in keys:
            factors, content = french.read_file(path, headings), french.unpacked(path)
            held = [
                french.unpacked(each) for each in data_files(target.folder) if table_of(each) == name.lower()
            ]
            if content not in held:
                (staging / f"{name}.csv").write_bytes(content)
            return Taken(path.name, f"French's factors, to {factors.last}", len(factors.returns))
    raise BadInputError(
        f"{path} has the headings {', '.join(headings_of(path, known_headings()))[:200]!r}, which fit none of: "
        f"{'; '.join(kind.name for kind in KINDS)}; French's factors. Nothing was imported."
    )


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A place to work in inside the folder, which is locked meanwhile. A failure leaves no new folder behind."""
    is_new = not folder.exists()
    if not is_new and not folder.is_dir():
        raise BadInputError(f"{folder} is a file. Give --to a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(folder / ".import.lock", timeout=0),
            create_scratch_directory(folder, ".import-") as path,
        ):
            yield path
    except Timeout:
        raise RefusedError(f"Another import is writing to {folder}. Wait for it to finish.") from None
    except BaseException:
        with suppress(OSError):
            if is_new:
                (folder / ".import.lock").unlink(missing_ok=True)
                folder.rmdir()
        raise
