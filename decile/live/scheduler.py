"""Firing the tick under APScheduler until the process is told to stop."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl-C only set the event, so that the order in flight is recorded before we leave."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    before = {kind: signal.signal(kind, lambda *_: stop.set()) for kind in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


def run_every(seconds: float, tick: Callable[[], object], stop: threading.Event) -> None:
    """An interval in UTC, with no stored jobs: no clock change or missed run can matter to it."""
    from apscheduler.schedulers.background import BackgroundScheduler

    # A tick that trades outlasts the interval, and APScheduler would warn of each run that it then skips.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
    scheduler = BackgroundScheduler(timezone=UTC)
    job = scheduler.add_job(
        tick,
        "interval",
        seconds=seconds,
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
        coalesce=True,
    )
    scheduler.start()
    # Short waits, because Windows delivers no signal during a long one.
    while not stop.wait(0.5):
        # If the host's clock is set back, the next run would be that much further off.
        due = scheduler.get_job(job.id).next_run_time
        if (due - datetime.now(UTC)).total_seconds() > 2 * seconds:
            job.modify(next_run_time=datetime.now(UTC))
    scheduler.shutdown(wait=True)
