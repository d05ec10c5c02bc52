"""Clocks for tests."""

import threading
import time
from datetime import UTC, datetime, timedelta


class FakeClock:
    """Stands still until someone sleeps on it or sets it."""

    def __init__(self, start):
        self._lock = threading.Lock()
        self.set(start)

    def now(self):
        return self._now

    def sleep(self, seconds):
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        with self._lock:
            self._now += timedelta(seconds=seconds)

    def set(self, moment):
        assert moment.tzinfo, "a clock's time has a zone"
        with self._lock:
            self._now = moment.astimezone(UTC)


class ShiftedClock:
    """Runs at real speed from `start`. `ShiftedClock.ahead(clock.seconds_ahead)` is its twin in another process."""

    def __init__(self, start):
        self.set(start)

    @classmethod
    def ahead(cls, seconds):
        clock = cls.__new__(cls)
        clock.seconds_ahead = float(seconds)
        return clock

    def now(self):
        return datetime.fromtimestamp(time.time() + self.seconds_ahead, UTC)

    def sleep(self, seconds):
        time.sleep(seconds)

    def set(self, moment):
        self.seconds_ahead = moment.timestamp() - time.time()
