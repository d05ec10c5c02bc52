"""A table in a file as headings and cells, with the row numbers that a user would see."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from config.errors import BadInputError
from market.arrays import Bools, Floats, Ints

TEXT = pa.string()


@dataclass(frozen=True)
class Sheet:
    path: Path
    headings: list[str]
    types: list[pa.DataType]
    cells: Callable[[int], pa.ChunkedArray]
    """The column under the heading at that position. A CSV file's cells are text, or null where empty."""
    rows: range | Ints
    """Each row's number in the file."""
    separator: str = ","
    may_quote: bool = True
    """False where no cell can hold the separator."""
    title: Sequence[str] = ()
    """The cells of the line above the headings."""
    encoded: Callable[[int], pa.ChunkedArray] | None = None
    """As `cells`, with text left in the file's own dictionary, which takes a fraction of the memory."""

    def only(self, keep: Bools) -> "Sheet":
        if keep.all():
            return self
        bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits])
        return replace(self.take(np.flatnonzero(keep)), cells=lambda at: self.cells(at).filter(mask))

    def take(self, rows: Ints) -> "Sheet":
        numbers = self.rows[rows] if isinstance(self.rows, np.ndarray) else rows + self.rows.start
        return replace(self, cells=lambda at: self.cells(at).take(rows), rows=numbers, encoded=None)

    def error(self, row: int, at: int, problem: str) -> BadInputError:
        value = self.cells(at)[row].as_py()
        shown = "empty" if value is None else repr(str(value).strip()[:40])
        heading = self.headings[at] or f"column {at + 1}"
        return BadInputError(f"{self.path}, row {self.rows[row]}: {heading} is {shown}, {problem}")


def heading_key(heading: str) -> str:
    """What is left of a heading without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """The different values, null among them, and which of them each row has."""
    if pa.types.is_dictionary(cells.type) and cells.null_count:
        cells = cells.cast(cells.type.value_type)
    encoded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    return encoded.dictionary, cast(Ints, np.from_dlpack(encoded.indices))


def as_floats(cells: pa.ChunkedArray | pa.Array) -> Floats:
    """NaN for null. Arrow's own `to_numpy` would import pandas, which takes longer than most reads."""
    values, start = np.empty(len(cells)), 0
    for batch in pa.table([cells], ["cells"]).to_batches(2**16):
        floats = batch.set_column(0, "cells", batch[0].cast(pa.float64(), safe=False))
        values[start : start + len(batch)] = floats.to_tensor(null_to_nan=True).to_numpy()[:, 0]
        start += len(batch)
    return values


def release_memory() -> None:
    """Give the system what a large column has left behind in the allocator."""
    pa.default_memory_pool().release_unused()
