"""The port for time. Nothing else reads the wall clock."""

import time
from datetime import UTC, date, datetime
from typing import Protocol
from zoneinfo import ZoneInfo

NEW_YORK = ZoneInfo("America/New_York")


def new_york_day(moment: datetime) -> date:
    return moment.astimezone(NEW_YORK).date()


class Clock(Protocol):
    def now(self) -> datetime:
        """With a time zone."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
