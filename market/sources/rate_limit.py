"""Keeping under a service's rate limit."""

import threading
import time
from collections import deque
from collections.abc import Callable


class RateLimiter:
    """Lets through at most `limit` calls in any `seconds`, however many threads share it."""

    def __init__(
        self,
        limit: int,
        seconds: float,
        now: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._seconds = seconds
        self._now = now
        self._sleep = sleep
        self._turns: deque[float] = deque(maxlen=limit)
        self._lock = threading.Lock()

    def wait(self) -> None:
        """Return when one more call is allowed."""
        # The time is noted after the sleep, so that callers who wake late can't go through in a bunch.
        with self._lock:
            if len(self._turns) == self._turns.maxlen:
                # Capped, so that a clock that is set back stalls nothing.
                early = min(self._turns[0] + self._seconds - self._now(), self._seconds)
                if early > 0:
                    self._sleep(early)
            self._turns.append(self._now())
