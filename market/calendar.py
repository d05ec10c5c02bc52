"""The New York Stock Exchange's calendar, for when no broker is asked."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache

import numpy as np

from config.clock import NEW_YORK
from config.months import Month
from market.arrays import Days


@lru_cache(maxsize=8)
def trading_days(first: date, last: date) -> tuple[date, ...]:
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    return tuple(days[np.is_busday(days, holidays=_holidays(first.year, last.year))].tolist())


def sessions_by(days: Days) -> Days:
    """The last trading day on or before each of `days`."""
    first, last = days.min().item().year - 1, days.max().item().year
    sessions: Days = np.busday_offset(days, 0, "backward", holidays=_holidays(first, last))
    return sessions


def is_last_session(day: date) -> bool:
    """Whether its month has no trading day after `day`."""
    last = Month.of(day).last_day
    weekdays_left = np.busday_count(day + timedelta(days=1), last + timedelta(days=1))
    # The calendar takes a moment to load, and only a lone weekday that is left can be a holiday.
    return bool(
        weekdays_left == 0 or (weekdays_left == 1 and not trading_days(day + timedelta(days=1), last))
    )


def get_effective_day(timestamp: datetime) -> date:
    """The first day whose close is later than `timestamp`. It need not be a trading day."""
    local = timestamp.astimezone(NEW_YORK)
    day = local.date()
    follows_thanksgiving = day.month == 11 and 23 <= day.day <= 29 and day.weekday() == 4
    closes_early = follows_thanksgiving or (day.month, day.day) in ((7, 3), (12, 24))
    return day if local.time() < time(13 if closes_early else 16) else day + timedelta(days=1)


def _holidays(first_year: int, last_year: int) -> Days:
    import holidays

    return np.array(
        list(holidays.financial_holidays("NYSE", years=range(first_year, last_year + 2))), "M8[D]"
    )
