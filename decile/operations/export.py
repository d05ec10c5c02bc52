"""Writing a table as CSV or Parquet."""

import csv
import io
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from config.errors import BadInputError
from config.files import write_atomically
from decile.analytics.history import Segment
from decile.analytics.records import TrackRecord
from decile.analytics.tables import TABLES, Row


def export_table(name: str, record: TrackRecord, segments: Sequence[Segment], path: Path) -> int:
    """Returns the number of rows. Those from made-up data say so in a column of their own."""
    label = {"synthetic": True} if record.synthetic else {}
    columns = TABLES[name].columns | dict.fromkeys(label, bool)
    rows = [row | label for row in TABLES[name].rows(record, segments)]
    write_atomically(path, (_csv if path.suffix.lower() == ".csv" else _parquet)(columns, rows))
    return len(rows)


def check_destination(path: Path, endings: Sequence[str]) -> None:
    if path.suffix.lower() not in endings:
        raise BadInputError(f"Can't tell the format of {path}. End its name with {' or '.join(endings)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise BadInputError(f"Can't write {path}: give --to a file in a folder that exists.")


def _csv(columns: dict[str, type], rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_as_text(row[column]) for column in columns] for row in rows)
    return text.getvalue().encode()


def _as_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip()[:1] in ("=", "+", "-", "@")
    )
    return f"'{value}" if risky else value


def _parquet(columns: dict[str, type], rows: list[Row]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {date: pa.date32(), str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    sink = io.BytesIO()
    pq.write_table(
        pa.Table.from_pylist(rows, pa.schema({name: types[kind] for name, kind in columns.items()})), sink
    )
    return sink.getvalue()
