"""What the daemon leaves in `daemon.json`: its last tick, and what is failing."""

from datetime import date, datetime

import msgspec
from msgspec import Struct, field

from config.codec import to_json
from config.files import write_atomically
from decile.home import Home


class Failure(Struct, frozen=True):
    step: str
    message: str
    since: datetime


class DaemonStatus(Struct, frozen=True):
    """It outlives the process, so that a daemon that cron starts afresh does not alert afresh."""

    at: datetime | None = None
    """When the last tick ended."""
    busy_since: datetime | None = None
    """When the tick in hand began."""
    next_window: datetime | None = None
    failures: list[Failure] = field(default_factory=list)
    alerted: dict[str, date] = field(default_factory=dict)
    """By step, the last day on which someone was told of its failure."""


def write_daemon_status(home: Home, status: DaemonStatus) -> None:
    write_atomically(home.daemon_status_file, to_json(status), durable=False)


def read_daemon_status(home: Home) -> DaemonStatus:
    try:
        return msgspec.json.decode(home.daemon_status_file.read_bytes(), type=DaemonStatus)
    except (OSError, msgspec.DecodeError):
        return DaemonStatus()
