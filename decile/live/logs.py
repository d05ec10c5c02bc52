"""The daemon's log: rotating files and stderr, with no secret in either."""

import logging
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TextIO

from config.secrets import Secrets, WatchedSecrets

FILE_BYTES = 5_000_000
OLD_FILES = 9


def start_logging(folder: Path, secrets: Secrets | WatchedSecrets) -> None:
    """Send the `decile` logger to stderr and to `decile.log` in `folder`, in place of wherever it went before."""
    logger = logging.getLogger("decile")
    for old in list(logger.handlers):
        logger.removeHandler(old)
        with suppress(OSError):
            old.close()
    for handler in (_Files(folder / "decile.log"), _Terminal()):
        handler.setFormatter(_SafeLines(secrets))
        logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # The root's handlers don't redact.


class _SafeLines(logging.Formatter):
    """One line a record, so that no reason or reply can pass for a record of its own."""

    def __init__(self, secrets: Secrets | WatchedSecrets) -> None:
        super().__init__("%(asctime)s.%(msecs)03dZ %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S")
        self.converter = time.gmtime
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        text = self._secrets.redact(super().format(record))
        return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class _Quiet(logging.Handler):
    def handleError(self, record: logging.LogRecord) -> None:
        """The usual report of a failed write would print the record unredacted."""


class _Terminal(_Quiet, logging.StreamHandler[TextIO]):
    pass


class _Files(_Quiet, RotatingFileHandler):
    """Opens its file at the first record that it can write, so that logging resumes once a full disk has room."""

    def __init__(self, path: Path) -> None:
        RotatingFileHandler.__init__(self, path, "a", FILE_BYTES, OLD_FILES, "utf-8", delay=True)

    def emit(self, record: logging.LogRecord) -> None:
        if self.stream is None:
            with suppress(OSError):
                Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True)
        super().emit(record)
