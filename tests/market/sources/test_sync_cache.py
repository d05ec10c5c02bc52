"""The cached downloads of `sync` never change the tables that it writes."""

import shutil
from datetime import date

import pytest

from market.sources.update import SyncRun
from tests.decile.test_cache import flip_bit

TABLES = ("securities", "prices", "fundamentals")


def read_tables(rig):
    return {name: rig.table(name).to_csv() for name in TABLES}


def sync_from_scratch(rig):
    for directory in (rig.folder, rig.path / "cache"):
        shutil.rmtree(directory)
    rig.sync()
    return read_tables(rig)


def test_corrupting_each_download_in_turn_changes_no_table(rig, monkeypatch):
    stock = rig.world.stock("AAA")
    stock.splits, stock.dividends = {date(2017, 2, 1): 2}, {date(2016, 12, 28): 0.3}
    with monkeypatch.context() as patch:
        patch.setattr(SyncRun, "_publish", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rig.sync()
    downloads = {path: path.read_bytes() for path in (rig.path / "cache").rglob("*") if path.is_file()}
    assert {"bars", "profiles", "frames"} <= {path.parent.name for path in downloads}
    expected = sync_from_scratch(rig)
    for corrupt_path in downloads:
        shutil.rmtree(rig.folder)
        for path, content in downloads.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(flip_bit(content) if path == corrupt_path else content)
        rig.sync()
        assert read_tables(rig) == expected, corrupt_path


def test_losing_the_date_of_the_last_index_check_loses_no_filing(rig):
    rig.sync(date(2017, 1, 3))
    (checkpoint,) = (rig.path / "cache").glob("sync-*/checked")
    checkpoint.unlink()
    filer, last_filing_day = rig.world.filers[2], date(2017, 4, 1)
    filer.counts = [
        *(count for count in filer.counts if count[0] < last_filing_day),
        (last_filing_day, 130e6),
    ]
    rig.sync(date(2017, 12, 29))
    assert read_tables(rig) == sync_from_scratch(rig)


def test_a_sync_needs_no_writable_cache(rig):
    (rig.path / "cache").write_text("A file where the directory should be.")
    rig.sync()
    tables = read_tables(rig)
    (rig.path / "cache").unlink()
    (rig.path / "cache").mkdir()
    assert tables == sync_from_scratch(rig)
