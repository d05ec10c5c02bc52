"""A damaged file never displaces its last sound backup, and whatever is sound can be restored."""

import random
import sqlite3
import zipfile
from contextlib import closing
from datetime import date

import pytest

from config.errors import LedgerError
from decile.home import Home
from decile.live import backups
from decile.live.archive import archive_if_due
from decile.live.integrity import find_ledger_damage
from state.ledger import Ledger
from state.salvage import salvage_home_entries
from tests.cli import decile, done
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york
from tests.stored import FIXTURES, extract_fixture, extract_method_2_home

ARCHIVE = FIXTURES / "archive-1.zip"
RETIRED_LEDGER = "strategies/candidate-size.db"


@pytest.fixture
def home(tmp_path):
    return extract_method_2_home(tmp_path / "home")


def corrupt_entry(path):
    path.write_bytes(path.read_bytes().replace(b'"equity":1', b'"equity":9', 1))


def delete_last_entry(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "DROP TRIGGER no_delete; DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)"
        )


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def delete(path):
    path.unlink()


def corrupt_member(source, name, destination):
    """Invert one byte in the middle of the member's stored data."""
    with zipfile.ZipFile(source) as archive:
        member = archive.getinfo(name)
    content = bytearray(source.read_bytes())
    content[member.header_offset + 30 + len(name) + member.compress_size // 2] ^= 0xFF
    destination.write_bytes(content)
    return destination


def run_monthly_backup(home, month):
    dated_home = Home(home.path, FakeClock(new_york(date(2025, month, 15), 12)))
    archive_if_due(dated_home, dated_home.journal())


def list_months(directory, prefix):
    return [int(path.stem[-2:]) for path in sorted(directory.glob(f"{prefix}-*.zip"))]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (RETIRED_LEDGER, corrupt_entry),
        (RETIRED_LEDGER, delete_last_entry),
        (RETIRED_LEDGER, truncate),
        (RETIRED_LEDGER, delete),
        ("market/prices.parquet", truncate),
        ("market/prices.parquet", delete),
    ],
)
def test_backup_names_a_damaged_file_and_keeps_the_sound_archive(home, tmp_path, name, damage):
    archive = tmp_path / "home.zip"
    archive.write_bytes(ARCHIVE.read_bytes())
    damage(home.path / name)
    result = decile("backup", "--to", archive, "--home", home.path)
    assert result.code == 1
    assert name in result.err
    assert archive.read_bytes() == ARCHIVE.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "home.zip"]


def test_backup_to_a_new_file_saves_what_is_sound_and_fails(home, tmp_path):
    corrupt_entry(home.path / RETIRED_LEDGER)
    result = decile("backup", "--to", tmp_path / "new.zip", "--home", home.path)
    assert result.code == 1
    assert RETIRED_LEDGER in result.err
    done("restore", tmp_path / "new.zip", "--home", tmp_path / "restored")
    assert [path.name for path in Home(tmp_path / "restored").strategies.glob("*.db")] == [
        "candidate-mine.db"
    ]


def test_backup_replaces_an_archive_of_a_sound_home(home, tmp_path):
    archive = tmp_path / "home.zip"
    archive.write_bytes(ARCHIVE.read_bytes())
    home.restricted_file.write_text("symbol\nNEW\n")
    done("backup", "--to", archive, "--home", home.path)
    with zipfile.ZipFile(archive) as packed:
        assert packed.read("home/restricted.csv") == b"symbol\nNEW\n"


def test_restore_skips_a_ledger_that_was_archived_damaged(tmp_path):
    directory = extract_fixture("archive-1", tmp_path / "unpacked")
    corrupt_entry(directory / "home" / RETIRED_LEDGER)
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for path in directory.rglob("*"):
            archive.write(path, path.relative_to(directory))
    result = decile("restore", tmp_path / "bad.zip", "--home", tmp_path / "restored")
    assert result.code == 1
    assert RETIRED_LEDGER in result.err
    restored = Home(tmp_path / "restored")
    assert not (restored.path / RETIRED_LEDGER).exists()
    assert Ledger(restored.strategies / "candidate-mine.db").kept_head().seq == 240
    done("verify", "--home", restored.path)


@pytest.mark.parametrize("name", [f"home/{RETIRED_LEDGER}", "market/prices.parquet"])
def test_restore_skips_a_corrupt_member(tmp_path, name):
    archive = corrupt_member(ARCHIVE, name, tmp_path / "bad.zip")
    result = decile("restore", archive, "--home", tmp_path / "restored")
    assert result.code == 1
    assert name in result.err
    assert not (tmp_path / "restored" / name.removeprefix("home/")).exists()
    assert done("status", "--json", "--home", tmp_path / "restored").json["positions"] == 10


@pytest.mark.parametrize("name", ["home/ledger.db", "home/decile.toml", "home/restricted.csv"])
def test_restore_changes_nothing_if_a_required_member_is_corrupt(tmp_path, name):
    archive = corrupt_member(ARCHIVE, name, tmp_path / "bad.zip")
    result = decile("restore", archive, "--home", tmp_path / "restored")
    assert result.code == 2
    assert name in result.err
    assert [path for path in (tmp_path / "restored").iterdir() if path.suffix != ".lock"] == []


@pytest.mark.parametrize("damage", [corrupt_entry, delete])
def test_rotation_keeps_the_last_backups_of_a_ledger_and_repair_uses_them(home, tmp_path, damage):
    (directory := tmp_path / "archives").mkdir()
    settings = home.settings_file.read_text().replace('folder = ""', f'folder = "{directory.as_posix()}"')
    home.settings_file.write_text(settings.replace("kept = 12", "kept = 1"))
    sound_head = Ledger(home.path / RETIRED_LEDGER).kept_head()
    run_monthly_backup(home, 1)
    damage(home.path / RETIRED_LEDGER)
    for month in (2, 3, 4):
        run_monthly_backup(home, month)
    assert list_months(directory, "decile") == [1, 4]
    assert list_months(home.backups, "strategies") == [1, 3, 4]
    alerts = [alert for alert in home.journal().state.undelivered.values() if RETIRED_LEDGER in alert.body]
    assert len(alerts) == (3 if damage is corrupt_entry else 0)
    home_head = home.journal().head
    done("restore", "--repair", "--home", home.path)
    assert list(Ledger(home.path / RETIRED_LEDGER).verified())[-1].head == sound_head
    assert home.journal().head == home_head
    assert not home.flags.raised()
    run_monthly_backup(home, 5)
    assert list_months(directory, "decile") == [5]


def test_repair_takes_a_ledger_from_an_archive_of_the_same_home_only(home, tmp_path):
    corrupt_entry(home.path / RETIRED_LEDGER)
    damaged_content = (home.path / RETIRED_LEDGER).read_bytes()
    assert decile("restore", "--repair", "--home", home.path).code == 1
    done("restore", "--repair", ARCHIVE, "--home", home.path)
    done("verify", "--home", home.path)
    assert [path.read_bytes() for path in home.backups.rglob("candidate-size.db")] == [damaged_content]
    other_home = extract_fixture("paper-method-1", tmp_path / "other")
    assert "not an archive of the home" in decile("restore", "--repair", ARCHIVE, "--home", other_home).err


@pytest.mark.parametrize("damage", [corrupt_entry, delete_last_entry, truncate])
def test_a_ledger_damaged_while_open_displaces_no_backup(home, monkeypatch, damage):
    monkeypatch.setattr(backups, "KEPT", 1)
    journal = home.journal()
    sound_backup = backups.back_up(home, journal)
    sound_content = sound_backup.read_bytes()
    damage(home.ledger_file)
    with pytest.raises(LedgerError, match=r"ledger\.db is damaged"):
        backups.back_up(home, journal)
    assert list(home.backups.iterdir()) == [sound_backup]
    assert sound_backup.read_bytes() == sound_content


def test_rotation_keeps_the_new_backup_after_the_clock_was_set_back(home, monkeypatch):
    monkeypatch.setattr(backups, "KEPT", 1)
    for year in (2099, 2025):
        dated_home = Home(home.path, FakeClock(new_york(date(year, 1, 15), 12)))
        backups.back_up(dated_home, dated_home.journal())
    assert [path.name[:11] for path in backups.backups(home)] == ["ledger-2025"]


def test_restore_falls_back_to_the_newest_sound_backup(home):
    sound_backup = backups.back_up(home, home.journal())
    damaged_backup = home.backups / "ledger-2099-01-01T000000-0000224.db"
    damaged_backup.write_bytes(sound_backup.read_bytes())
    corrupt_entry(damaged_backup)
    output = done("restore", "--home", home.path).out
    assert f"{damaged_backup} is no sound backup" in output
    assert f"Restored 224 entries from {sound_backup}" in output


def test_any_bad_byte_is_reported_or_leaves_every_entry_unchanged(home):
    path, generator = home.path / RETIRED_LEDGER, random.Random(0)
    original_content, original_rows = path.read_bytes(), list(Ledger(path).chain())
    schema_offsets = range(original_content.index(b"CREATE"), 16_384, 13)
    for offset in [*range(0, 120, 3), *schema_offsets, *generator.sample(range(len(original_content)), 60)]:
        content = bytearray(original_content)
        content[offset] ^= 0xFF
        path.write_bytes(content)
        assert find_ledger_damage(path) or list(Ledger(path).chain()) == original_rows, offset
        assert len(salvage_home_entries(path)) <= len(original_rows)
