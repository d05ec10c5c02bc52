"""Opening a Parquet file, a CSV file or a workbook as a sheet."""

import csv
import io
import json
import math
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import gettempdir
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from config.errors import BadInputError
from config.scratch import create_scratch_directory
from config.unpack_limits import require_zip_limits
from market.arrays import Bools
from market.io.sheets import TEXT, Sheet, as_floats, heading_key
from market.io.swap import WORKBOOKS

MAX_CSV_BYTES = 10 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_ROWS = 250_000_000
MAX_COLUMNS = 2000
MAX_ROW_BYTES = 2**20
MAX_TITLE_ROWS = 50
EXCEL_ROW_LIMITS = (65_536, 1_048_576)
SEPARATORS = ",;\t|"
HEAD_BYTES = 2**23
"""The encoding is that of so much of a file."""
SNIFFED_CHARACTERS = 2**13
"""Of the header. `csv.Sniffer` takes quadratic time."""
TAIL_BYTES = 64
BLOCK_BYTES = MAX_ROW_BYTES
"""Arrow reads any row that fits in one block, and reads up to 32 blocks ahead."""
PART_BYTES, PART_ROWS = 2**24, 2**18


@contextmanager
def open_sheet(path: Path, expected: Collection[str]) -> Iterator[Sheet]:
    """The whole table. `expected` are headings, by which its header is told from a title above it."""
    with _readable(path):
        if path.suffix.lower() == ".parquet":
            with _parquet(path) as file:
                yield _typed_sheet(path, file, range(1, file.metadata.num_rows + 1))
        else:
            _limit(path, path.stat().st_size, MAX_CSV_BYTES, "bytes")
            yield read_csv(path, _as_text(path, expected), expected)


def sheet_parts(path: Path, expected: Collection[str]) -> Iterator[tuple[Sheet, float]]:
    """A table of any length in parts, each with the share of the file that has been read."""
    with _readable(path):
        if path.suffix.lower() == ".parquet":
            with _parquet(path) as file:
                start = 1
                for batch in file.iter_batches(PART_ROWS):
                    rows, start = range(start, start + len(batch)), start + len(batch)
                    yield _typed_sheet(path, pa.table(batch), rows), (start - 1) / file.metadata.num_rows
        else:
            yield from _Text.of(path, _as_text(path, expected), expected).read_parts(PART_BYTES)


def headings_of(path: Path, expected: Collection[str]) -> list[str]:
    with _readable(path):
        if path.suffix.lower() == ".parquet":
            return [name.strip() for name in pyarrow.parquet.read_schema(path).names]
        return _Text.of(path, _as_text(path, expected), expected).headings


def read_csv(path: Path, content: Path | bytes, expected: Collection[str], *, prose: bool = False) -> Sheet:
    """With `prose`, lines of another width than the header are notes, and are left out."""
    ((sheet, _),) = _Text.of(path, content, expected).read_parts(math.inf, prose=prose)
    return sheet


def workbook_as_csv(path: Path, expected: Collection[str]) -> bytes:
    """The worksheet that has the most of the `expected` headings."""
    from python_calamine import CalamineError, CalamineWorkbook

    _limit(path, path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
    with suppress(BadZipFile), ZipFile(path) as archive:  # Every workbook format but .xls is a zip file.
        require_zip_limits(path, archive)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise _unreadable(path, error) from None
    keys = set(map(heading_key, expected))
    found = {
        name: max((_matches(keys, map(str, row)) for row in rows[: MAX_TITLE_ROWS + 1]), default=0)
        for name, rows in sheets.items()
    }
    best, *rivals = [name for name in sheets if found[name] == max(found.values())]
    if rivals and found[best]:
        raise BadInputError(f"{path} has the table in both of its sheets {best} and {rivals[0]}. Keep one.")
    text = io.StringIO()
    csv.writer(text).writerows(sheets[best])
    return text.getvalue().encode()


@dataclass(frozen=True)
class _Text:
    """Delimited text, and how it is laid out."""

    path: Path
    content: Path | bytes
    encoding: str
    separator: str
    header_row: int
    headings: list[str]
    title: list[str]

    @classmethod
    def of(cls, path: Path, content: Path | bytes, expected: Collection[str]) -> "_Text":
        """The header is the first line that has the most of the `expected` headings."""
        from bs4.dammit import UnicodeDammit

        head = _read_head(path, content)
        decoded = UnicodeDammit(head, user_encodings=[json.detect_encoding(head), "cp1252"])
        lines = list(
            islice(io.StringIO((decoded.unicode_markup or "")[: 2**20], newline=None), MAX_TITLE_ROWS + 1)
        )
        if not "".join(lines).strip():
            raise BadInputError(f"{path} is empty. Fill it, under the headings {', '.join(expected)}.")
        keys = set(map(heading_key, expected))
        line = max(lines, key=lambda text: _matches(keys, re.split(f"[{SEPARATORS}]", text)))
        row, sample = lines.index(line), line[:SNIFFED_CHARACTERS]
        odd_quote_rows = [index for index in range(row + 1) if lines[index].count('"') % 2]
        if odd_quote_rows[-1:] == [row] and len(odd_quote_rows) % 2 == 0:
            row = odd_quote_rows[-2]  # The line closes a quoted heading that has a line break.
        try:
            separator = (
                csv.Sniffer().sniff(sample, SEPARATORS).delimiter if set(sample) & {*SEPARATORS} else ","
            )
            title, headings = (
                [
                    cell.strip()
                    for cell in next(csv.reader(each, delimiter=separator, skipinitialspace=True), [])
                ]
                for each in (lines[max(row - 1, 0) : row], lines[row:])
            )
        except csv.Error:
            raise BadInputError(
                f"{path} has no header such as {','.join(expected)}. Save it as CSV, with the headings in one row."
            ) from None
        _limit(path, len(headings), MAX_COLUMNS, "columns")
        return cls(path, content, decoded.original_encoding or "utf-8", separator, row + 1, headings, title)

    def read_parts(self, part_bytes: float, *, prose: bool = False) -> Iterator[tuple[Sheet, float]]:
        """The rows in parts of about `part_bytes`, at least one, each with the share of the text that was read."""
        size = self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)
        skipped_rows: list[int] = []
        batches: list[pa.RecordBatch] = []
        last_row = self.header_row - 1
        for block_count, batch in enumerate(self._read_batches(skipped_rows, prose=prose)):
            if len(batches) * BLOCK_BYTES >= part_bytes:
                sheet, last_row = self._build_sheet(pa.Table.from_batches(batches), last_row, skipped_rows)
                yield sheet, min(block_count * BLOCK_BYTES / size, 1.0)
                batches = []
            batches.append(batch)
        if not batches:
            raise BadInputError(f"{self.path} has no row with the {len(self.headings)} cells of its header.")
        table = pa.Table.from_batches(batches)
        self._require_closed_quote(table)
        sheet, last_row = self._build_sheet(table, last_row, skipped_rows)
        row_count = max([last_row, *skipped_rows])
        _limit(self.path, row_count, MAX_ROWS, "rows")
        _refuse_cut_off(self.path, row_count)
        yield sheet, 1.0

    def _read_batches(self, skipped_rows: list[int], *, prose: bool) -> Iterator[pa.RecordBatch]:
        """One batch per block, starting with the header row. Adds the rows that it skips to `skipped_rows`."""
        invalid_rows: list[pyarrow.csv.InvalidRow] = []

        def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
            if prose or not row.text.strip(f' "{SEPARATORS}\x1a'):
                skipped_rows.append(row.number)
                return "skip"
            invalid_rows.append(row)
            return "error"

        names = [str(index) for index in range(len(self.headings))]
        try:
            with (
                _transcode(self.content, self.encoding) as source,
                pyarrow.csv.open_csv(
                    source,
                    # Only a single thread knows row numbers.
                    pyarrow.csv.ReadOptions(
                        use_threads=False,
                        block_size=BLOCK_BYTES,
                        skip_rows=self.header_row - 1,
                        column_names=names,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=handle_invalid_row,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(names, TEXT), null_values=[""], strings_can_be_null=True
                    ),
                ) as reader,
            ):
                yield from reader
        except (pa.ArrowInvalid, UnicodeError) as error:
            if invalid_rows:
                raise self._misfit(invalid_rows[0]) from None
            is_row_too_long = "straddl" in str(error)
            raise (
                _build_long_row_error(self.path) if is_row_too_long else _unreadable(self.path, error)
            ) from None

    def _build_sheet(self, table: pa.Table, previous_row: int, skipped_rows: list[int]) -> tuple[Sheet, int]:
        """`table`, whose rows follow row `previous_row` of the file, without the header. Also its last row's number."""
        if previous_row < self.header_row:
            table, previous_row = table.slice(1), self.header_row
        later_skipped_rows = [row for row in skipped_rows if row > previous_row]
        rows = range(previous_row + 1, previous_row + 1 + len(table) + len(later_skipped_rows))
        numbers = np.setdiff1d(rows, later_skipped_rows)[: len(table)] if later_skipped_rows else rows
        may_quote = isinstance(self.content, Path) or b'"' in self.content
        sheet = Sheet(
            self.path,
            self.headings,
            table.schema.types,
            table.column,
            numbers,
            self.separator,
            may_quote,
            self.title,
        )
        return sheet.only(_filled(table)), int(numbers[-1]) if len(table) else previous_row

    def _require_closed_quote(self, last_table: pa.Table) -> None:
        """Arrow takes the end of the text for a closing quote, so the last cell then ends in the last line break."""
        if len(last_table) and (last_table.columns[-1][-1].as_py() or "").endswith(("\n", "\r")):
            with _open_binary(self.content) as stream:
                stream.seek(max(0, stream.seek(0, io.SEEK_END) - TAIL_BYTES))
                tail = stream.read().replace(b"\0", b"")
            if not re.search(rb'[\r\n]"[\r\n\x1a]*$', tail):
                raise BadInputError(
                    f"{self.path} has a quotation mark that is never closed. Close it, or remove it."
                )

    def _misfit(self, row: pyarrow.csv.InvalidRow) -> BadInputError:
        return BadInputError(
            f"{self.path}, row {row.number}: {row.text[:60]!r} has {row.actual_columns} cells, but the "
            f"header has {row.expected_columns}. Mend or remove the row. A cell that holds the separator needs quotes."
        )


@contextmanager
def _transcode(content: Path | bytes, encoding: str) -> Iterator[Path | pa.Buffer]:
    """`content` in UTF-8, as a file or a buffer that Arrow owns.

    Arrow reads ahead on a thread of its own. If that thread calls Python, as it does to convert an encoding, a
    process that exits before the end of the file deadlocks.
    """
    if isinstance(content, bytes):
        stream = pa.BufferOutputStream()
        stream.write(content.decode(encoding).encode())
        yield stream.getvalue()
    elif encoding.startswith("utf-8"):
        yield content
    else:
        with create_scratch_directory(Path(gettempdir()), "decile-csv-") as scratch:
            with (
                content.open(encoding=encoding, newline="") as source,
                (scratch / "utf-8.csv").open("w", encoding="utf-8", newline="") as destination,
            ):
                shutil.copyfileobj(source, destination, BLOCK_BYTES)
            yield scratch / "utf-8.csv"


def _open_binary(content: Path | bytes) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def _read_head(path: Path, content: Path | bytes) -> bytes:
    """The whole lines within the first `HEAD_BYTES` of `content`."""
    with _open_binary(content) as stream:
        head = stream.read(HEAD_BYTES)
    if max(map(len, head.splitlines()), default=0) > MAX_ROW_BYTES:
        raise _build_long_row_error(path)
    if len(head) < HEAD_BYTES:
        return head
    end = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
    code_unit_bytes = {"utf-16": 2, "utf-32": 4}.get(json.detect_encoding(head)[:6], 1)
    return head[: end + -end % code_unit_bytes]


def _build_long_row_error(path: Path) -> BadInputError:
    return BadInputError(
        f"{path} has a row of more than {MAX_ROW_BYTES:,} bytes, which is the limit. It lacks line breaks, or has "
        "a quotation mark that is never closed."
    )


def _as_text(path: Path, expected: Collection[str]) -> Path | bytes:
    return workbook_as_csv(path, expected) if path.suffix.lower() in WORKBOOKS else path


def _matches(keys: set[str], cells: Iterator[str] | Sequence[str]) -> int:
    return len(keys.intersection(map(heading_key, cells)))


def _filled(table: pa.Table) -> Bools:
    """The rows that hold more than spaces."""
    filled = np.zeros(len(table), bool)
    for cells in table.columns:
        filled |= as_floats(pc.binary_length(pc.ascii_trim_whitespace(cells))) > 0
        if filled.all():
            break
    return filled


def _parquet(path: Path) -> pyarrow.parquet.ParquetFile:
    file = pyarrow.parquet.ParquetFile(path)
    _limit(path, file.metadata.num_rows, MAX_ROWS, "rows")
    _limit(path, len(file.schema_arrow), MAX_COLUMNS, "columns")
    return file


def _typed_sheet(path: Path, source: pyarrow.parquet.ParquetFile | pa.Table, rows: range) -> Sheet:
    """From a file, each column is read when it is asked for."""
    is_file = isinstance(source, pyarrow.parquet.ParquetFile)
    schema = source.schema_arrow if is_file else source.schema
    types = [_plain(kind) for kind in schema.types]

    def cells(at: int) -> pa.ChunkedArray:
        column = source.read([schema.names[at]], use_threads=False)[0] if is_file else source[at]
        return column.cast(types[at])

    def encoded(at: int) -> pa.ChunkedArray:
        if schema.types[at] != TEXT:
            return cells(at)
        with pyarrow.parquet.ParquetFile(path, read_dictionary=[name := schema.names[at]]) as file:
            return file.read([name], use_threads=False)[0]

    headings = [name.strip() for name in schema.names]
    return Sheet(path, headings, types, cells, rows, encoded=encoded if is_file else None)


def _plain(kind: pa.DataType) -> pa.DataType:
    """Categories as their values, and every kind of text as one."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    return TEXT if kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.null()) else kind


def _refuse_cut_off(path: Path, rows: int) -> None:
    if rows in EXCEL_ROW_LIMITS:
        raise BadInputError(
            f"{path} has exactly {rows:,} rows, which is where Excel cuts a longer file off. Export it again "
            "without Excel. If it is complete, add an empty line at its end."
        )


def _limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise BadInputError(
            f"{path} has {count:,} {unit}, and the limit is {limit:,}. Keep only what you need."
        )


def _unreadable(path: Path, error: Exception) -> BadInputError:
    if isinstance(error, UnicodeEncodeError):
        return BadInputError(f"The path {path} has a byte that is not UTF-8. Rename it.")
    return BadInputError(f"{path} can't be read: {error}. Save it again, as Parquet or as CSV in UTF-8.")


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise BadInputError(
            f"{path} does not fit in this machine's memory. Keep only what you need."
        ) from None
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise _unreadable(path, error) from None
