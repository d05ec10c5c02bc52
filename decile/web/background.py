"""Slow work kept off the request, so that the kill switch never waits for it."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from threading import Lock, Thread
from typing import Generic, TypeVar

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a thread that does not keep the process alive, as a pool's would."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


class Refreshed(Generic[T]):
    """A value that is worked out again in the background whenever its key changes, one job at a time."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._running: tuple[Hashable, Future[T]] | None = None
        self._done: tuple[Hashable, Future[T]] | None = None

    def get(
        self, key: Hashable, work: Callable[[], T], seconds: float | None
    ) -> tuple[Future[T] | None, bool]:
        """The latest finished job after waiting so long, and whether it is the one for `key`."""
        for _ in range(2):  # The job in hand may be for an older key.
            job = self._job(key, work)
            if not wait([job], seconds).done:
                break
        self._job(key, work)
        done = self._done
        return (done[1], done[0] == key) if done else (None, False)

    def _job(self, key: Hashable, work: Callable[[], T]) -> Future[T]:
        with self._lock:
            if self._running and self._running[1].done():
                self._done, self._running = self._running, None
            if self._done and self._done[0] == key:
                return self._done[1]
            self._running = self._running or (key, start(work))
            return self._running[1]
