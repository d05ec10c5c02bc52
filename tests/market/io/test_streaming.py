"""Reading a CSV file block by block."""

import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from config import unpack_limits
from config.errors import BadInputError
from market.io import files

HEADINGS = ("id", "name")


def read_rows(path):
    """Each row's number and cells, across all parts."""
    return [
        row
        for sheet, _ in files.sheet_parts(path, HEADINGS)
        for row in zip(list(sheet.rows), sheet.cells(0).to_pylist(), sheet.cells(1).to_pylist(), strict=True)
    ]


@pytest.fixture
def _small_blocks(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 256)
    monkeypatch.setattr(files, "PART_BYTES", 512)


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_quoted_line_breaks_and_row_numbers_survive_block_boundaries(tmp_path, encoding, line_ending):
    lines, expected_rows = ["A title", "id,name"], []
    for index in range(500):
        lines.append(f'{index},"café\n{index}, Inc.\n"')
        expected_rows.append((len(lines), str(index), f"café\n{index}, Inc.\n"))
        if index % 7 == 0:
            lines.append(",,,")
    path = tmp_path / "table.csv"
    path.write_bytes((line_ending.join(lines) + line_ending).encode(encoding))
    assert len(list(files.sheet_parts(path, HEADINGS))) > 10
    assert read_rows(path) == expected_rows


@pytest.mark.usefixtures("_small_blocks")
def test_an_invalid_row_in_a_later_block_is_named(tmp_path):
    (path := tmp_path / "table.csv").write_text("id,name\n" + "1,a\n" * 1000 + "2,b,c\n")
    with pytest.raises(BadInputError, match="row 1002: '2,b,c' has 3 cells"):
        read_rows(path)


@pytest.mark.parametrize("header", ['id,name,"last\nprice"', '"last\nprice",id,name'])
def test_a_heading_may_hold_a_line_break(tmp_path, header):
    (path := tmp_path / "table.csv").write_text(f"{header}\n1,2,3\n")
    with files.open_sheet(path, HEADINGS) as sheet:
        assert sorted(sheet.headings) == ["id", "last\nprice", "name"]
        assert sheet.cells(2).to_pylist() == ["3"]


@pytest.mark.parametrize(
    "start", [b"", b"id,name\n1,a\n", b"id,name\n" + (b"1," + b"a" * 1021 + b"\n") * 10_000], ids=len
)
def test_a_huge_row_is_refused_without_being_read(tmp_path, start):
    with (path := tmp_path / "table.csv").open("wb") as file:
        file.write(start + b'"a",' * 2**21)
        file.truncate(4 * 10**9)  # Sparse.
    started_at = time.process_time()
    with pytest.raises(BadInputError, match="more than 1,048,576 bytes"):
        read_rows(path)
    assert time.process_time() - started_at < 5


def test_a_long_first_line_is_refused_quickly(tmp_path):
    (path := tmp_path / "table.csv").write_bytes(b',"a' * 300_000)
    started_at = time.process_time()
    with pytest.raises(BadInputError):
        read_rows(path)
    assert time.process_time() - started_at < 5


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_process_that_abandons_a_file_exits_cleanly(tmp_path, encoding):
    (path := tmp_path / "table.csv").write_bytes(
        b"id,name\n" + "1,café and some padding\n".encode(encoding) * 3_000_000
    )
    program = (
        "import pathlib, sys; from market.io.files import sheet_parts\n"
        "parts = sheet_parts(pathlib.Path(sys.argv[1]), ['id']); next(parts)"
    )
    process = subprocess.run([sys.executable, "-c", program, path], cwd=Path(__file__).parents[3], timeout=60)
    assert process.returncode == 0


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(unpack_limits, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(path := tmp_path / "table.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(1001))
    with pytest.raises(BadInputError, match="The limit is 1,000 bytes"):
        read_rows(path)
