"""Archives of a whole home, and moving to another machine."""

import shutil
import threading
import zipfile
from datetime import date

import pytest

from decile.home import Home
from decile.live.archive import write_archive
from decile.live.unpacking import restore_archive
from state import events as ev
from tests.cli import decile, done
from tests.decile.live.helpers import at_order, oct_
from tests.homes import cut_market, make_home
from tests.simulation.template import FIRST

KEY = "PKEXAMPLE00000000KEY"
MODEL = "from sklearn.linear_model import Ridge\nfrom shared import ALPHA\n\ndef make():\n    return Ridge(ALPHA)\n"


@pytest.fixture(scope="module")
def archived(small_market, tmp_path_factory):
    """A tracked home whose market lies outside it, and its archive."""
    root = tmp_path_factory.mktemp("archived")
    home = make_home(
        root / "home", cut_market(small_market, root / "market", date(2024, 9, 30)), model__name="ols"
    )
    (home.path / ".env").write_text(f"APCA_API_KEY_ID={KEY}\n")
    (home.path / "models").mkdir()
    (home.path / "models" / "mine.py").write_text(MODEL)
    (home.path / "models" / "shared.py").write_text("ALPHA = 1.0\n")
    home.restricted_file.write_text("symbol\nNONE\n")
    for words in (
        ["freeze"],
        ["freeze", "--candidate", "mine", "--set", "model.name=models/mine.py:make"],
        ["track"],
    ):
        done(*words, "--home", home.path)
    done("backup", "--to", root / "home.zip", "--home", home.path)
    return home, root / "home.zip"


def test_on_another_machine_the_home_is_whole_and_halted(archived, tmp_path):
    home, archive = archived
    before, folder = done("track", "--json", "--home", home.path).json, home.market_folder
    with zipfile.ZipFile(archive) as packed:
        assert not any(KEY.encode() in packed.read(name) or "cache" in name for name in packed.namelist())
    folder.rename(folder.with_name("away"))
    try:
        assert "no keys" in done("restore", archive, "--home", tmp_path).out
    finally:
        folder.with_name("away").rename(folder)
    assert [halt.trip for halt in Home(tmp_path).flags.read()] == ["restored"]
    done("verify", "--home", tmp_path)
    done("resume", "--reason", "Moved.", "--home", tmp_path)
    assert done("track", "--json", "--home", tmp_path).json == before
    assert (tmp_path / "models" / "shared.py").exists()
    assert Home(tmp_path).load_market().synthetic


def test_over_a_home_in_use_nothing_is_lost(archived, small_market, tmp_path):
    home = make_home(tmp_path, small_market, model__name="ridge")
    done("freeze", "--home", tmp_path)
    settings = home.settings_file.read_bytes()
    done("restore", archived[1], "--home", tmp_path)
    assert [path.read_bytes() for path in home.backups.rglob("decile.toml")] == [settings]
    assert len(list(home.backups.glob("replaced-*.db"))) == 1
    assert home.journal().state.experiments_seen == 3


def test_a_truncated_archive_changes_nothing(archived, tmp_path):
    content = archived[1].read_bytes()
    (tmp_path / "bad.zip").write_bytes(content[: len(content) // 2])
    result = decile("restore", tmp_path / "bad.zip", "--home", tmp_path / "home")
    assert (result.code, "no sound archive" in result.err) == (2, True)
    assert [path for path in (tmp_path / "home").iterdir() if path.suffix != ".lock"] == []


def test_it_overwrites_no_other_file_and_takes_no_key_along(archived, tmp_path):
    home = Home(shutil.copytree(archived[0].path, tmp_path / "home"))
    assert "no archive" in decile("backup", "--to", home.settings_file, "--home", home.path).err
    home.overrides_file.write_text(f"# {KEY}\n")
    result = decile("backup", "--to", tmp_path / "a.zip", "--home", home.path)
    assert (result.code, "overrides.toml" in result.err, KEY in result.err) == (2, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_one_taken_in_mid_rebalance_recovers_the_later_orders(paper, tmp_path):
    def back_up():
        writer = threading.Thread(target=write_archive, args=(paper.home, tmp_path / "a.zip"))
        writer.start()
        writer.join()

    at_order(paper, 3, back_up)
    paper.tick(FIRST)
    book, sent = paper.book, len(paper.exchange.orders)
    paper.path = tmp_path / "elsewhere"
    restore_archive(paper.home, tmp_path / "a.zip", "tester")
    paper.restart()
    paper.tick(FIRST, 15, 30)
    paper.resume()
    paper.tick()
    assert (paper.book, len(paper.exchange.orders), paper.trips) == (book, sent, [])


def test_the_daemon_writes_one_a_month_after_the_rebalance_and_tells_of_a_lost_folder(paper, tmp_path):
    folder = tmp_path / "elsewhere"
    paper.change_settings(backup__folder=str(folder), backup__kept=1)
    assert (len(paper.daemon.tick()), len(paper.inbox.about("no folder"))) == (1, 1)
    folder.mkdir()
    paper.tick()
    paper.tick(FIRST, 10)
    assert [path.name[-11:] for path in folder.iterdir()] == ["2024-09.zip"]
    paper.run_through(oct_(2))
    (archive,) = folder.iterdir()
    restore_archive(moved := Home(tmp_path / "moved"), archive, "tester")
    finished = [each.plan for each in moved.journal().events(ev.PAPER) if isinstance(each, ev.Finished)]
    assert (archive.name[-11:], finished[-1]) == ("2024-10.zip", "2024-10")
