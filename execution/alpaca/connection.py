"""One of Alpaca's two hosts, as the broker's calls reach it."""

from dataclasses import replace
from typing import TypeVar

from requests.adapters import BaseAdapter

from config.clock import Clock
from config.operations import BrokerSettings
from config.secrets import AlpacaAccess
from market.sources.alpaca_api import CHECK_KEYS, key_headers
from market.sources.http import Backoff, CallError, Http, Query
from market.sources.rate_limit import RateLimiter

T = TypeVar("T")

BURST = 5
BACKOFF = Backoff(
    after_error=(0.5, 1.0, 2.0),
    # Together they outlast the limit's minute, and none keeps a halt waiting for long.
    after_throttling=(1.0, 2.0, *[5.0] * 13),
    is_lasting=lambda error: (
        bool(error.message) and 400 <= error.status < 500 and error.status not in (408, 429)
    ),
    longest=5.0,
)


class Connection:
    def __init__(
        self,
        url: str,
        access: AlpacaAccess,
        settings: BrokerSettings,
        clock: Clock,
        adapter: BaseAdapter | None,
    ) -> None:
        burst = min(BURST, settings.requests_per_minute)
        seconds = 60 * burst / settings.requests_per_minute
        limiter = RateLimiter(burst, seconds, lambda: clock.now().timestamp(), clock.sleep)
        self._url = url
        self.http = Http(
            "Alpaca", key_headers(access), settings.timeout_seconds, limiter, BACKOFF, clock.sleep, adapter
        )

    def get(self, path: str, query: Query, shape: type[T]) -> T:
        return self.http.retry(lambda: self.http.decode(path, self._once("GET", path, query), shape))

    def delete(self, path: str) -> None:
        """A gateway's page is no acknowledgement, so the reply must be empty or JSON."""
        self.http.retry(lambda: self.http.decode(path, self._once("DELETE", path) or b"null", object))

    def post(self, path: str, body: dict[str, str]) -> object:
        """Make exactly one request, at once: the caller has waited its turn."""
        return self.http.decode(path, self._once("POST", path, body=body), object)

    def _once(self, method: str, path: str, query: Query | None = None, body: object = None) -> bytes:
        try:
            return self.http.once(method, self._url + path, query, body)
        except CallError as error:
            if (
                error.status in (401, 403)
                and error.message
                and not error.coded
                and "subscription" not in error.message
            ):
                raise replace(error, text=f"{error} {CHECK_KEYS}") from None
            raise
