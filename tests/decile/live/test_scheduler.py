import threading
import time
from datetime import datetime, timedelta

from decile.live.scheduler import run_every


def test_ticks_go_on_after_the_hosts_clock_is_set_back(monkeypatch):
    """APScheduler alone would wait out the hour."""
    ticks, stop = [], threading.Event()

    class SetBack(datetime):
        @classmethod
        def now(cls, tz=None):
            return super().now(tz) - timedelta(hours=bool(ticks))

    def tick():
        ticks.append(1)
        if len(ticks) == 3:
            stop.set()

    for module in ("apscheduler.schedulers.base", "apscheduler.executors.base", "decile.live.scheduler"):
        monkeypatch.setattr(f"{module}.datetime", SetBack)
    deadline = threading.Timer(20, stop.set)
    deadline.start()
    run_every(0.05, tick, stop)
    deadline.cancel()
    assert len(ticks) >= 3


def test_a_tick_that_outlasts_the_interval_logs_no_warning(caplog):
    stop = threading.Event()

    def run_slow_tick():
        time.sleep(0.3)
        stop.set()

    run_every(0.02, run_slow_tick, stop)
    assert [record.message for record in caplog.records if "skipped" in record.message] == []
