import itertools
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from market.folder import load_market
from market.io.french import MOMENTUM
from market.io.swap import folder_stamp, read_consistently, replace_tables
from tests.market.user_files import assert_same, tables, write


class Crash(BaseException):
    pass


def edition(folder, seed, *, parquet=True):
    return write(folder, tables(seed), parquet=parquet)


def marks(market):
    """A number from each table that differs between editions."""
    records = market.fundamentals.values["assets"], market.characteristics.values["quality"]
    return market.prices.close[0, 0], records[0][0], records[1][0]


def test_a_crash_at_any_step_leaves_one_whole_set(tmp_path, monkeypatch):
    old, new = (marks(load_market(edition(tmp_path / f"{seed}", seed))) for seed in (0, 1))
    last, seen, replace = load_market(edition(tmp_path / "2", 2)), [], Path.replace
    for steps in range(14):
        folder, calls = edition(tmp_path / f"market{steps}", 0, parquet=False), itertools.count()

        def failing(source, target, steps=steps, calls=calls):
            if next(calls) == steps:
                raise Crash
            return replace(source, target)

        with monkeypatch.context() as patch, suppress(Crash):
            patch.setattr(Path, "replace", failing)
            replace_tables(folder, edition(tmp_path / "staging", 1))
        seen.append(marks(load_market(folder)))
        replace_tables(folder, edition(tmp_path / "staging", 2))
        assert_same(load_market(folder), last)
        assert not any(path.is_dir() for path in folder.iterdir())
    assert seen == [old] + [new] * 13
    assert next(calls) < 13


def test_a_reader_never_sees_a_mixture(tmp_path):
    whole = {marks(load_market(edition(tmp_path / f"staging{seed}", seed))) for seed in range(8)}
    folder = edition(tmp_path / "market", 0)
    go = threading.Semaphore(0)

    def swap():
        for seed in range(8):
            go.acquire()
            replace_tables(folder, tmp_path / f"staging{seed}")

    writer = threading.Thread(target=swap, daemon=True)
    writer.start()
    while writer.is_alive():
        go.release()
        assert marks(load_market(folder)) in whole


def test_a_read_that_a_swap_overtook_starts_again(tmp_path):
    folder, staging = edition(tmp_path / "market", 0), edition(tmp_path / "staging", 1)
    expected = (staging / "prices.parquet").read_bytes()

    def read():
        content = (folder / "prices.parquet").read_bytes()
        if staging.exists():
            replace_tables(folder, staging)
        return content

    assert read_consistently(folder, read) == expected


def test_the_swap_waits_for_a_file_that_is_open(tmp_path, monkeypatch):
    folder, refusals, replace = edition(tmp_path / "market", 0), [PermissionError] * 2, Path.replace

    def as_on_windows(source, target):
        if target.name == "prices.parquet" and refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    replace_tables(folder, edition(tmp_path / "staging", 1))
    assert not refusals
    assert_same(load_market(folder), load_market(edition(tmp_path / "expected", 1)))


def test_nothing_else_in_the_folder_is_lost(tmp_path):
    folder = edition(tmp_path / "market", 0, parquet=False)
    mine = (folder / "prices.csv").read_bytes()
    replace_tables(folder, write(tmp_path / "staging", parquet=True, characteristics=None))
    assert (folder / "prices.csv.old").read_bytes() == mine
    assert (folder / "characteristics.csv").exists()


def test_reading_writes_nothing(tmp_path):
    before = sorted(write(tmp_path).iterdir()), tmp_path.stat().st_mtime_ns, folder_stamp(tmp_path)
    load_market(tmp_path)
    assert (sorted(tmp_path.iterdir()), tmp_path.stat().st_mtime_ns, folder_stamp(tmp_path)) == before


@pytest.mark.parametrize("name", ["prices.csv", "characteristics.csv", f"{MOMENTUM}.csv"])
def test_the_stamp_follows_each_file(tmp_path, name):
    stamps = [folder_stamp(write(tmp_path))]
    with (tmp_path / name).open("a") as file:
        file.write("\n")
    stamps.append(folder_stamp(tmp_path))
    (tmp_path / name).unlink()
    assert len({*stamps, folder_stamp(tmp_path)}) == 3
