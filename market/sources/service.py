"""A service that a sync asks, from a few threads at once, and leaves alone once it has said no."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import ParamSpec, Self, TypeVar
from urllib.parse import urlsplit

from config.errors import ServiceError
from config.sync import SyncSettings
from market.sources.http import Backoff, CallError, Http, Query
from market.sources.rate_limit import RateLimiter

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 6
"""Enough to keep to the pace while each reply takes most of a second."""
ATTEMPTS = 4
THROTTLED_ATTEMPTS = 7
"""By default these span just over a minute, which is Alpaca's window."""
LONGEST_WAIT_SECONDS = 600
OUTAGE = 25
"""This many requests given up in a row are the service's fault, and no longer one symbol's or company's."""


class Service:
    """One service for the length of one sync. Its messages quote no reply."""

    def __init__(
        self,
        name: str,
        settings: SyncSettings,
        pace: tuple[int, float],
        headers: Mapping[str, str],
        if_refused: str,
        publisher_domain: str | None = None,
    ) -> None:
        """`pace` is requests and the seconds that they take; `if_refused` is the advice on a 401 or 403.

        Redirects within `publisher_domain` are followed, so give it only if `headers` has no keys.
        """
        self.name = name
        self.requests = 0
        self._if_refused = if_refused
        self._failures = 0
        self._why_stopped = ""
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(THREADS)
        waits = [settings.backoff_seconds * 2**attempt for attempt in range(THROTTLED_ATTEMPTS - 1)]
        backoff = Backoff(waits[: ATTEMPTS - 1], waits, _is_lasting, LONGEST_WAIT_SECONDS)
        limiter = RateLimiter(*pace, sleep=self._stopped.wait)
        self._http = Http(
            name,
            headers,
            settings.timeout_seconds,
            limiter,
            backoff,
            self._stopped.wait,
            publisher_domain=publisher_domain,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop("The sync was stopped.")
        self._pool.shutdown(cancel_futures=True)
        self._http.close()

    def start(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Do `work` on one of this service's threads."""
        return self._pool.submit(work, *args, **kwargs)

    def json(self, url: str, shape: type[T], query: Query | None = None) -> T:
        return self._http.decode(url, self.get(url, query), shape)

    def get(self, url: str, query: Query | None = None, *, may_be_hidden: bool = False) -> bytes:
        """The reply's body. With `may_be_hidden`, a 403 says that the file is absent, not that we are unwelcome."""
        try:
            content = self._http.retry(lambda: self._ask(url, query))
        except CallError as error:
            raise self._failed(error, urlsplit(url).path, may_be_hidden) from None
        self._failures = 0
        return content

    def _ask(self, url: str, query: Query | None) -> bytes:
        if self._stopped.is_set():
            raise ServiceError(self._why_stopped)
        with self._lock:
            self.requests += 1
        return self._http.once("GET", url, query)

    def _failed(self, error: CallError, path: str, may_be_hidden: bool) -> ServiceError:
        status = error.status
        with self._lock:
            self._failures = 0 if 0 < status < 500 else self._failures + 1
        problem = f"{self.name} {f'answered {status} to' if status else 'did not answer'} {path}."
        if status == 401 or (status == 403 and not may_be_hidden):
            return self._stop(f"{problem} {self._if_refused}")
        if status == 429:
            return self._stop(f"{problem} That is its rate limit: stop other programs that use it.")
        if self._failures >= OUTAGE:
            return self._stop(f"{problem} It seems to be down.")
        return replace(error, text=problem)

    def _stop(self, why: str) -> ServiceError:
        """From now on every request fails at once, so a service that has said no is left alone."""
        self._why_stopped = self._why_stopped or why
        self._stopped.set()
        return ServiceError(self._why_stopped)


def _is_lasting(error: CallError) -> bool:
    return 0 < error.status < 500 and error.status != 429
