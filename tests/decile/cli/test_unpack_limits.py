"""The limits on what `import` and `restore` unpack, and their temporary directories."""

import gzip
import os
import shutil
import signal
import zipfile
from types import SimpleNamespace

import pytest

from config import unpack_limits
from market.vendors import importing
from tests.cli import decile, done
from tests.stored import FIXTURES

TABLE = b"ticker,date,close,volume,closeadj,closeunadj\nAAA,2024-07-01,80,1000,80,80\n"


def write_zip(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, content in enumerate(contents):
            archive.writestr(f"{index}.csv", content)
    return path


def run_command(command, path, directory):
    return decile(command, path, "--to" if command == "import" else "--home", directory)


def list_leftovers(directory):
    return [path.name for path in directory.glob("*") if path.suffix != ".lock"]


@pytest.mark.parametrize("command", ["import", "restore"])
def test_a_zip_that_declares_more_than_the_limit_is_not_unpacked(tmp_path, command):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr("table.csv", TABLE)
        archive.getinfo("table.csv").file_size = 50 * 10**9 + 1
    result = run_command(command, tmp_path / "large.zip", tmp_path / "output")
    assert result.code == 2
    assert "at least 50,000,000,001 bytes. The limit is 50,000,000,000 bytes" in result.err
    assert list_leftovers(tmp_path / "output") == []


@pytest.mark.parametrize("command", ["import", "restore"])
def test_a_zip_with_too_many_files_is_refused(tmp_path, command):
    result = run_command(command, write_zip(tmp_path / "many.zip", [b""] * 10_001), tmp_path / "output")
    assert result.code == 2
    assert "10,001 files, and the limit is 10,000" in result.err


@pytest.mark.parametrize(("command", "suffix"), [("import", ".gz"), ("import", ".zip"), ("restore", ".zip")])
def test_a_file_that_expands_too_much_or_does_not_fit_is_refused(tmp_path, monkeypatch, command, suffix):
    path, content = tmp_path / f"zeros.csv{suffix}", bytes(10**7)
    if suffix == ".gz":
        path.write_bytes(gzip.compress(content))
    else:
        write_zip(path, [content])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "has 1,000 free" in run_command(command, path, tmp_path / "output").err
    monkeypatch.setattr(unpack_limits, "RATIO_EXEMPT_BYTES", 10**6)
    assert "200 times the compressed size" in run_command(command, path, tmp_path / "output").err
    assert list_leftovers(tmp_path / "output") == []


def test_each_command_removes_what_a_killed_run_left(tmp_path):
    home = tmp_path / "home"
    leftovers = [
        home / ".restoring-a1b2_c3d",
        tmp_path / ".archiving-a1b2_c3d",
        tmp_path / "imported" / ".import-a1b2_c3d",
    ]
    for directory in leftovers:
        directory.mkdir(parents=True)
        (directory / "partial.csv").touch()
    (tmp_path / "table.csv").write_bytes(TABLE)
    done("restore", FIXTURES / "archive-1.zip", "--home", home)
    done("backup", "--to", tmp_path / "home.zip", "--home", home)
    done("import", tmp_path / "table.csv", "--to", tmp_path / "imported")
    assert [directory for directory in leftovers if directory.exists()] == []


def test_a_terminated_import_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "write_download", lambda *_: os.kill(os.getpid(), signal.SIGTERM))
    (tmp_path / "table.csv").write_bytes(TABLE)
    assert decile("import", tmp_path / "table.csv", "--to", tmp_path / "imported").code == 143
    assert not (tmp_path / "imported").exists()
