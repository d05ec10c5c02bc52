"""The broker's time, so that a wrong clock on this host cannot move the trading window."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from config.clock import Clock
from config.errors import ServiceError

MAX_MEASUREMENTS = 3
MAX_ROUND_TRIP = timedelta(seconds=60)


@dataclass(frozen=True)
class BrokerClock:
    local_clock: Clock
    offset: timedelta

    @classmethod
    def measure_offset(cls, fetch_time: Callable[[], datetime], local_clock: Clock) -> "BrokerClock":
        """Retry after a round trip over `MAX_ROUND_TRIP`: a host suspension inside it would skew `offset`."""
        for _ in range(MAX_MEASUREMENTS):
            request_time, broker_time, response_time = local_clock.now(), fetch_time(), local_clock.now()
            if abs(response_time - request_time) <= MAX_ROUND_TRIP:
                return cls(local_clock, broker_time - response_time)
        raise ServiceError(
            f"{MAX_MEASUREMENTS} requests for the broker's time each took over {MAX_ROUND_TRIP.seconds} s."
        )

    def now(self) -> datetime:
        return self.local_clock.now() + self.offset

    def sleep(self, seconds: float) -> None:
        self.local_clock.sleep(seconds)
