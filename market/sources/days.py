"""The dates that bound a sync."""

from datetime import date, datetime, time, timedelta

from config.clock import NEW_YORK

FIRST_DAY = date(2016, 1, 1)
"""Where Alpaca's bars start."""
RUN_UP = date(2015, 1, 1)
"""The first day's share counts were filed, and perhaps split, in the year before it."""
LAST_TRADE = time(20)
"""A daily bar's volume grows until extended trading ends."""
EMBARGO = timedelta(minutes=20)
"""Consolidated bars are free once 15 minutes old. The rest allows for a fast clock."""


def last_final_day(now: datetime) -> date:
    """The latest day, trading or not, whose bars are complete and free to read."""
    settled = (now - EMBARGO).astimezone(NEW_YORK)
    return settled.date() - timedelta(days=settled.time() < LAST_TRADE)


def quarters(first: date, last: date) -> list[tuple[date, date]]:
    """The first and last day of each calendar quarter from that of `first` to that of `last`."""
    numbers = range(first.year * 4 + (first.month - 1) // 3, last.year * 4 + (last.month - 1) // 3 + 1)
    return [(_quarter_start(number), _quarter_start(number + 1) - timedelta(1)) for number in numbers]


def _quarter_start(number: int) -> date:
    return date(number // 4, number % 4 * 3 + 1, 1)
