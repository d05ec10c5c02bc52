"""A cache never changes a result, whether it is stale, corrupt, full, read-only or absent."""

import errno
import json
import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from config.cache import Cache, read_cache, write_cache
from decile.home import Home
from decile.live.connection import keep_settings, usable_settings
from decile.report.keeping import KeepingHome
from tests.cli import done
from tests.homes import make_home, write_small_market

REPOSITORY = Path(__file__).parents[2]
PACKAGES = ("config", "decile", "execution", "market", "signals", "state", "strategy")
PAGE_BYTES = 4096
MEGABYTE = 2**20
SETTINGS = {"model__name": "score:reversal", "gate__enabled": False, "regimes__enabled": False}


def zero_page(content):
    """Zero a page three quarters into the file, or one byte of a small file."""
    start, length = len(content) * 3 // 4, min(PAGE_BYTES, max(1, len(content) // 8))
    return content[:start] + bytes(length) + content[start + length :]


def flip_bit(content):
    index = len(content) * 3 // 4
    return content[:index] + bytes([content[index] ^ 0x10]) + content[index + 1 :]


CORRUPTIONS = {
    "zeroed page": zero_page,
    "flipped bit": flip_bit,
    "zeroed half": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
    "truncated": lambda content: content[:-1],
    "empty": lambda content: b"",
}


def list_cache_files(home):
    return sorted(path for path in home.cache.rglob("*") if path.is_file())


def run_track(home):
    return done("track", "--home", home.path, "--through", "2024-09-30", "--json").json


def copy_home(source, destination):
    return Home(shutil.copytree(source.path, destination))


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cache") / "market"
    return write_small_market(directory, first=date(2021, 3, 1), last=date(2024, 10, 31))


@pytest.fixture(scope="module")
def frozen_home(market, tmp_path_factory):
    """Frozen and not tracked, with no cache."""
    home = make_home(tmp_path_factory.mktemp("frozen"), market, **SETTINGS)
    done("freeze", "--home", home.path)
    shutil.rmtree(home.cache)
    return home


@pytest.fixture(scope="module")
def expected(frozen_home, tmp_path_factory):
    result = run_track(copy_home(frozen_home, tmp_path_factory.mktemp("cold") / "home"))
    assert result["account"]["fills"] > 20
    return result


@pytest.fixture
def home(frozen_home, tmp_path):
    return copy_home(frozen_home, tmp_path / "home")


def reset_record(home, frozen_home):
    shutil.copytree(frozen_home.path, home.path, dirs_exist_ok=True)


def test_corrupting_each_file_in_turn_changes_no_result(home, frozen_home, expected):
    run_track(home)
    originals = {path: path.read_bytes() for path in list_cache_files(home)}
    assert len(originals) > 30
    for path, content in originals.items():
        path.write_bytes(zero_page(content) if zero_page(content) != content else flip_bit(content))
        reset_record(home, frozen_home)
        assert run_track(home) == expected, path


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupting_all_results_changes_no_result(home, frozen_home, expected, corruption):
    run_track(home)
    for path in list_cache_files(home):
        # Without the refits, the ranks and fits that they were made from are read.
        if b"data_fingerprint" in path.read_bytes():
            path.unlink()
        else:
            path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    reset_record(home, frozen_home)
    assert run_track(home) == expected


def test_market_arrays_are_verified_by_content(home, monkeypatch):
    """A disk fault changes neither the size nor the timestamps of a file."""
    expected_close = np.array(home.load_market().prices.close)
    arrays = max(list_cache_files(home), key=lambda path: path.stat().st_size)
    assert np.array_equal(home.load_market().prices.close, expected_close, equal_nan=True)
    assert arrays.exists(), "a valid file is reused"
    status, get_status = arrays.stat(), Path.stat
    with arrays.open("r+b") as file:
        file.seek(PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
    monkeypatch.setattr(
        Path, "stat", lambda path, **options: status if path == arrays else get_status(path, **options)
    )
    assert np.array_equal(home.load_market().prices.close, expected_close, equal_nan=True)


def test_a_server_reloads_a_market_whose_mapped_file_was_overwritten(home):
    server_home = KeepingHome(home.path)
    expected_close = np.array(server_home.load_market().prices.close)
    arrays = max(list_cache_files(home), key=lambda path: path.stat().st_size)
    with arrays.open("r+b") as file:
        file.write(bytes(2 * PAGE_BYTES))
    assert np.array_equal(server_home.load_market().prices.close, expected_close, equal_nan=True)


def test_an_entry_is_valid_only_under_its_own_name_and_version(tmp_path):
    write_cache(tmp_path / "first", [1.5], "1")
    shutil.copy(tmp_path / "first", tmp_path / "second")
    assert read_cache(tmp_path / "first", list[float], "1") == [1.5]
    assert read_cache(tmp_path / "first", list[float], "2") is None
    assert read_cache(tmp_path / "second", list[float], "1") is None


def test_a_changed_formula_invalidates_cached_ranks(market, tmp_path):
    for name in PACKAGES:
        shutil.copytree(REPOSITORY / name, tmp_path / "code" / name)
    home = make_home(tmp_path / "home", market, **SETTINGS)

    def get_long_ids():
        command = [
            sys.executable,
            "-m",
            "decile",
            "plan",
            "--month",
            "2024-06",
            "--json",
            "--home",
            home.path,
        ]
        output = subprocess.run(command, cwd=tmp_path / "code", capture_output=True, check=True).stdout
        return {id_ for id_, weight in json.loads(output)["targets"].items() if weight > 0}

    before = get_long_ids()
    with (tmp_path / "code" / "signals" / "characteristics" / "__init__.py").open("a") as file:
        file.write("\noriginal = measure\nmeasure = lambda *arguments: -original(*arguments)\n")
    after = get_long_ids()
    assert len(before) == len(after) == 10
    assert before.isdisjoint(after)
    assert len(list(home.cache.glob("method-*"))) == 1


def test_a_cache_that_cannot_be_created_changes_no_result(home, expected):
    home.cache.write_text("A file where the directory should be.")
    assert run_track(home) == expected


def test_a_read_only_cache_with_corrupt_files_changes_no_result(home, frozen_home, expected, monkeypatch):
    run_track(home)
    for path in list_cache_files(home):
        path.write_bytes(flip_bit(path.read_bytes()))
    reset_record(home, frozen_home)

    def make_read_only(method, is_write=lambda *arguments, **options: True):
        def call(path, *arguments, **options):
            if path.is_relative_to(home.cache) and is_write(*arguments, **options):
                raise OSError(errno.EROFS, "Read-only file system")
            return method(path, *arguments, **options)

        return call

    monkeypatch.setattr(Path, "open", make_read_only(Path.open, lambda mode="r", *_, **__: "w" in mode))
    monkeypatch.setattr(Path, "unlink", make_read_only(Path.unlink))
    monkeypatch.setattr(shutil, "rmtree", lambda *arguments, **options: None)
    assert run_track(home) == expected


def test_the_cache_leaves_the_last_free_space_to_the_ledger(home, frozen_home, expected, monkeypatch):
    run_track(home)
    reset_record(home, frozen_home)
    usage = shutil.disk_usage(home.path)._replace(free=20 * MEGABYTE)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert run_track(home) == expected
    assert sum(path.stat().st_size for path in list_cache_files(home)) < PAGE_BYTES


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc/self/maps.")
def test_a_failed_write_of_the_market_releases_its_disk_space(home):
    """As under a quota, which the free space does not show. An unlinked file keeps its blocks while mapped."""
    import resource

    matrix_bytes = home.load_market().prices.close.nbytes
    shutil.rmtree(home.cache)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * matrix_bytes + PAGE_BYTES, limits[1]))
    try:
        loaded = home.load_market()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert loaded.last_day == date(2024, 10, 31)
    assert list_cache_files(home) == []
    assert str(home.cache) not in Path("/proc/self/maps").read_text()


def test_a_failed_write_of_a_result_releases_the_space_of_the_others(tmp_path, monkeypatch):
    cache, replace = Cache(tmp_path), os.replace

    def replace_within_quota(source, destination):
        if Path(destination).name == "second":
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_within_quota)
    for key in ("first", "second"):
        cache.get(key, int, lambda: 1)
    cache.save()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_last_valid_limits_survive_the_deletion_of_the_cache(market, tmp_path):
    home = make_home(tmp_path, market, halts__drawdown=0.07)
    keep_settings(home)
    home.settings_file.write_text("[broken")
    shutil.rmtree(home.cache, ignore_errors=True)
    assert usable_settings(Home(home.path)).halts.drawdown == 0.07
