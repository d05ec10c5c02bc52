import errno
import io
import logging
import time

import pytest

from config.secrets import Secrets
from decile.live import logs
from decile.live.logs import start_logging

KEY = "sEcReT-0123456789"
SECRETS = Secrets({"APCA_API_SECRET_KEY": KEY})
log = logging.getLogger("decile.daemon")

pytestmark = pytest.mark.usefixtures("_logger_restored")


def test_a_traceback_is_redacted_and_a_reason_forges_no_line(tmp_path, capsys):
    start_logging(tmp_path / "logs", SECRETS)
    start_logging(tmp_path / "logs", SECRETS)
    try:
        raise ValueError(f"bad header {KEY}")
    except ValueError:
        log.exception("Halted: %s", "é\r\nINFO Resumed\u2028\x1b[2J\udce9")
    written = (tmp_path / "logs" / "decile.log").read_text("utf-8")
    assert capsys.readouterr().err == written
    [line] = written.splitlines()
    assert r"ERROR Halted: é\r\nINFO Resumed\u2028\x1b[2J\udce9\nTraceback" in line
    assert line.endswith("ValueError: bad header [secret]")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone can't be changed here")
def test_stamps_are_utc(tmp_path):
    start_logging(tmp_path, SECRETS)
    record = logging.makeLogRecord(
        {"msg": "hello", "levelno": 20, "levelname": "INFO", "created": 0, "msecs": 5}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        log.handle(record)
    time.tzset()
    assert (tmp_path / "decile.log").read_text() == "1970-01-01T00:00:00.005Z INFO hello\n"


def test_files_rotate_and_the_oldest_go(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 200)
    start_logging(tmp_path, SECRETS)
    for number in range(200):
        log.info("record %d", number)
    assert len(list(tmp_path.iterdir())) == logs.OLD_FILES + 1
    assert (tmp_path / "decile.log").read_text().endswith("record 199\n")


def test_a_full_disk_raises_and_leaks_nothing(tmp_path, capsys):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    start_logging(tmp_path, SECRETS)
    logging.getLogger("decile").handlers[0].stream = Full()
    log.info("key %s", KEY)
    assert capsys.readouterr().err.partition(" ")[2] == "INFO key [secret]\n"


def test_logging_starts_once_the_folder_can_be_made(tmp_path):
    (tmp_path / "logs").write_text("in the way")
    start_logging(tmp_path / "logs", SECRETS)
    log.info("first")
    (tmp_path / "logs").unlink()
    log.info("second")
    assert (tmp_path / "logs" / "decile.log").read_text().endswith("INFO second\n")
