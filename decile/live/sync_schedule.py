"""The daemon's hold on the market folder: when to sync it, and how far it reaches."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from config.errors import BadInputError, DecileError, RefusedError, ServiceError
from config.months import Month
from config.progress import Progress
from decile.home import Home
from decile.live.syncing import is_synced, sync_home
from decile.snapshot.data_age import data_stamp, note_last_day
from market.calendar import trading_days
from market.io.swap import folder_stamp
from market.sources.days import last_final_day
from strategy.gate import MAX_FACTOR_LAG

log = logging.getLogger("decile")

SYNC_RETRY = timedelta(hours=1)


@dataclass(frozen=True)
class DataCoverage:
    prices: date
    factors: Month

    def staleness(self, month: Month, previous_close: date) -> str | None:
        """Why `month` can't be decided yet. `eve` is the last session before it."""
        if self.prices < previous_close:
            return f"The prices end on {self.prices}, and the decision for {month} needs the close of {previous_close}."
        if self.factors < month - MAX_FACTOR_LAG:
            return f"The factors end in {self.factors}, more than {MAX_FACTOR_LAG} months before {month}."
        return None


class SyncSchedule:
    """It keeps no market between ticks, so that a daemon that is waiting holds little memory."""

    def __init__(self) -> None:
        self._seen: tuple[object, DataCoverage] | None = None
        self._synced_at: datetime | None = None
        self._failure: DecileError | None = None
        self._attempts: dict[str, tuple[object, BadInputError | RefusedError | None]] = {}

    def coverage(self, home: Home) -> DataCoverage:
        stamp = data_stamp(home)
        if self._seen is None or self._seen[0] != stamp:
            market = home.load_market()
            self._seen = stamp, DataCoverage(market.last_day, market.factors.last)
            note_last_day(home, stamp, market.last_day)
        return self._seen[1]

    def attempt(self, name: str, home: Home, inputs: object, work: Callable[[], None]) -> None:
        """Do `work`, or repeat its outcome if neither the folder nor its `inputs` have changed since.

        A folder that holds the record up would otherwise be loaded at every tick.
        """
        stamp = folder_stamp(home.market_folder), inputs
        if name not in self._attempts or self._attempts[name][0] != stamp:
            try:
                work()
            except (BadInputError, RefusedError) as error:
                self._attempts[name] = stamp, type(error)(*error.args)
            else:
                self._attempts[name] = stamp, None
        if refusal := self._attempts[name][1]:
            raise refusal.with_traceback(None)

    def sync(self, home: Home, now: datetime, progress: Progress) -> None:
        """Sync a folder that sync made, while it lacks a session that has closed, at most once an hour.

        Between attempts the last one's failure is raised again, since it still stands.
        """
        if not is_synced(home.market_folder) or self.coverage(home).prices >= _last_final_session(now):
            self._failure = None
        elif self._synced_at and now < self._synced_at + SYNC_RETRY:
            if self._failure:
                raise self._failure.with_traceback(None)
        else:
            self._synced_at, self._failure = now, None
            try:
                sync_home(home, now, progress)
            except (ServiceError, BadInputError) as error:
                self._failure = type(error)(*error.args)
                raise
            log.info("Synced the market folder through %s.", self.coverage(home).prices)


def _last_final_session(now: datetime) -> date:
    day = last_final_day(now)
    month = Month.of(day)
    return max(each for each in trading_days((month - 1).first_day, month.last_day) if each <= day)
