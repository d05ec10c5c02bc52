"""The listing ids in `sync.json` and an import's records are backed up, and are never assigned anew."""

import shutil
from datetime import date

import pytest

from config.errors import BadInputError
from decile.home import Home
from decile.live.archive import archive_if_due
from tests.cli import decile, done
from tests.homes import make_home
from tests.stored import extract_fixture


def read_ids(rig):
    return dict(rig.table("securities")[["symbol", "id"]].to_numpy())


def test_a_sync_into_a_lost_directory_keeps_the_ids(rig):
    rig.sync()
    expected_ids = read_ids(rig)
    shutil.rmtree(rig.folder)
    rig.world.stock(
        "AAA"
    ).id += "-new"  # Alpaca gives it another asset id, from which a first sync derives ours.
    rig.sync(date(2017, 6, 20))
    assert read_ids(rig) == expected_ids
    assert rig.prices("AAA").index.min() == date(2016, 1, 4)


def test_a_damaged_manifest_displaces_no_backup_and_is_repaired(rig):
    rig.sync()
    manifest, home = rig.folder / "sync.json", Home(rig.path)
    expected_content = manifest.read_bytes()
    manifest.write_bytes(expected_content[:100])
    with pytest.raises(BadInputError, match=r"sync\.json is damaged"):
        archive_if_due(home, home.journal())
    assert "restore --repair" in decile("sync", "--home", rig.path).err
    done("restore", "--repair", "--home", rig.path)
    assert manifest.read_bytes() == expected_content


def test_an_older_archive_does_not_take_back_the_ids_assigned_since(rig, tmp_path):
    Home(rig.path).journal().begin()
    rig.sync()
    done("backup", "--to", tmp_path / "home.zip", "--home", rig.path)
    rig.add("DDD", 4, first=date(2017, 6, 19))
    rig.sync(date(2017, 6, 20))
    expected_files = rig.files()
    done("restore", tmp_path / "home.zip", "--home", rig.path)
    assert rig.files() == expected_files


def test_the_daemon_backs_up_an_imported_directorys_ids_once(tmp_path):
    directory = extract_fixture("imported-market-1", tmp_path) / "market"
    home = make_home(tmp_path / "home", directory)
    expected_contents = {path: path.read_bytes() for path in directory.glob("import*")}
    for _ in range(2):
        archive_if_due(home, home.journal())
    assert len(list(home.backups.iterdir())) == 1
    for path in expected_contents:
        path.unlink()
    done("restore", "--repair", "--home", home.path)
    assert {path: path.read_bytes() for path in directory.glob("import*")} == expected_contents
