"""Arguments and environment values with a byte that is not UTF-8, which Python passes on as a surrogate."""

import shutil
import sys

import pytest

from config.codec import to_json
from tests.cli import decile, done
from tests.stored import FIXTURES, extract_method_2_home

INVALID, REPLACED = "caf\udce9", "caf\ufffd"
needs_byte_paths = pytest.mark.skipif(sys.platform != "linux", reason="The file system requires valid text.")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", INVALID)
    return extract_method_2_home(tmp_path / "home")


def test_a_reason_and_a_user_name_are_recorded_with_the_byte_replaced(home):
    for words in (["retire", "mine"], ["halt"]):
        done(*words, "--reason", INVALID, "--home", home.path)
    state = home.journal().state
    for event in (state.retired["mine"], *state.halts.values(), *home.flags.read()):
        assert (event.by, event.reason) == (REPLACED, REPLACED)
    assert home.flags.raised()


@pytest.mark.parametrize(
    "words",
    [
        ["retire", INVALID, "--reason", "A test."],
        ["accept", INVALID, "--reason", "A test."],
        ["freeze", "--candidate", INVALID],
        ["backtest", "--set", f"market.folder={INVALID}"],
    ],
    ids=lambda words: words[0],
)
def test_any_other_text_is_refused(home, words):
    head = home.journal().head
    result = decile(*words, "--home", home.path)
    assert result.code == 2
    assert "not UTF-8" in result.err
    assert home.journal().head == head


@needs_byte_paths
def test_a_path_works_where_it_can(tmp_path, monkeypatch):
    archive = shutil.copyfile(FIXTURES / "archive-1.zip", tmp_path / f"{INVALID}.zip")
    monkeypatch.setenv("DECILE_HOME", str(tmp_path / INVALID))
    done("restore", archive)
    assert f"{REPLACED}.zip" in done("status").out
    assert "not UTF-8" in decile("check", "--json").out


@needs_byte_paths
def test_a_path_that_can_not_be_used_is_refused_and_leaves_nothing(home, tmp_path):
    market_directory = home.market_folder.rename(tmp_path / INVALID)
    table = tmp_path / "table.csv"
    table.write_text("ticker,date,close,volume,closeadj,closeunadj\nAAA,2024-07-01,80,1000,80,80\n")
    output_directory = tmp_path / f"new-{INVALID}"
    for words in (["init", "--market", market_directory, "--home"], ["import", table, "--to"]):
        result = decile(*words, output_directory)
        assert result.code == 2
        assert "not UTF-8" in result.err
        assert not output_directory.exists()


def test_a_key_with_such_a_byte_stops_no_backup(home, tmp_path, monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", INVALID)
    done("backup", "--to", tmp_path / "home.zip", "--home", home.path)


def test_json_replaces_the_byte_and_changes_nothing_else():
    document = {"path": INVALID, "values": [0.1, float("nan"), 7]}
    assert to_json(document).decode() == f'{{"path":"{REPLACED}","values":[0.1,null,7]}}'
