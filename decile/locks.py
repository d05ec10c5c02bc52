"""Locks between processes. The operating system frees them when a process dies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from config.errors import RefusedError
from decile.home import Home
from signals.user.interruption import interrupt_models_when
from state.halt_watcher import HaltWatcher

PROBE_SECONDS = 2


@contextmanager
def hold(home: Home, name: str, refusal: str, wait_seconds: float = 0) -> Iterator[None]:
    lock = FileLock(home.path / f"{name}.lock", timeout=wait_seconds)
    try:
        lock.acquire()
    except Timeout:
        raise RefusedError(refusal) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def trading_lock(home: Home, wait_seconds: float = 0) -> Iterator[None]:
    """Held by whoever changes an account. A user's model can't keep it from a halt or a flatten."""
    refusal = "Another process is trading this home. Try again when it is done."
    with hold(home, "trading", refusal, wait_seconds), interrupt_models_on_halt(home):
        yield


def interrupt_models_on_halt(home: Home) -> AbstractContextManager[None]:
    return interrupt_models_when(HaltWatcher(home.flags, home.journal).get_interrupt_reason)


def daemon_lock(home: Home) -> AbstractContextManager[None]:
    return hold(home, "run", "`decile run` is already running in this home. Stop it first.", wait_seconds=0.5)


def daemon_is_running(home: Home) -> bool | None:
    """Whether a daemon holds its lock. None if that can't be told, as in a home that is read-only."""
    if not (home.path / "run.lock").exists():
        return False
    try:
        # A probe takes the daemon's lock for an instant, so a second probe must not meet it there.
        with FileLock(home.path / "probe.lock", timeout=PROBE_SECONDS), hold(home, "run", ""):
            return False
    except RefusedError:
        return True
    except OSError:
        return None
