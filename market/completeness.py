"""Whether a folder's days are whole: none missing, none half downloaded, none under the wrong ids."""

from collections.abc import Collection
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from market.arrays import Floats, as_date, count_through
from market.calendar import trading_days
from market.store import paged
from market.view import Market

LARGEST = 1000
MAX_LOST_SHARE, ALWAYS_LOST = 0.05, 5
"""Of the largest companies, in a day. In twelve years of US data, the most is 3.5%."""
JUMP = 2
MAX_JUMPING_SHARE = 0.2
"""Of the largest companies, whose market cap doubles or halves in a day."""


class Flaw(NamedTuple):
    day: date
    """The first that it spoils."""
    problem: str


def first_missing_day(market: Market, first: date, last: date, closed: Collection[date] = ()) -> Flaw | None:
    """The first session of the exchange from `first` to `last` that has no prices."""
    present = set(market.days(first, last))
    weekdays = (first + timedelta(offset) for offset in range((last - first).days + 1))
    absent = {day for day in weekdays if day.weekday() < 5} - present - set(closed)
    missing = sorted(absent.intersection(trading_days(first, last))) if absent else []
    if not missing:
        return None
    more = f" or {len(missing) - 1} later trading day(s)" if missing[1:] else ""
    return Flaw(
        missing[0],
        f"The prices run to {market.last_day}, but have no row for {missing[0]}{more}. Add the rows, or remove "
        "any with a stray date. If the exchange was shut that day, list it in market.closed_days.",
    )


def first_broken_day(market: Market, first: date, last: date) -> Flaw | None:
    """The first day on which many of the largest companies lose their data, or become other companies."""
    prices, ended = market.prices, market.prices.delistings
    start = max(1, count_through(prices.days, first - timedelta(1)))
    rows = range(start - 1, count_through(prices.days, last))
    for row, (before, today) in enumerate(pairwise(_caps(market, row) for row in paged(rows)), start):
        before[ended.rows(row, row + 1).column] = 0
        largest = np.flatnonzero(before >= max(np.sort(before)[-LARGEST:][0], 1))
        lost = largest[today[largest] == 0]
        ratios = today[largest] / before[largest]
        jumped = largest[(ratios > JUMP) | ((ratios > 0) & (ratios < 1 / JUMP))]
        day = as_date(prices.days[row])
        if len(jumped) > max(ALWAYS_LOST, MAX_JUMPING_SHARE * len(largest)):
            return Flaw(
                day,
                f"On {day}, the market caps of {len(jumped):,} of the {len(largest):,} largest stocks double "
                f"or halve, such as {market.securities.symbols[jumped[0]]}'s. From that day, the rows seem "
                "to have other ids or other units. Download them again.",
            )
        if len(lost) > max(ALWAYS_LOST, MAX_LOST_SHARE * len(largest)):
            return Flaw(
                day,
                f"The prices of {day} are incomplete: {len(lost):,} of the {len(largest):,} largest stocks have "
                f"no trade or no share count, such as {market.securities.symbols[lost[0]]}. Download that day "
                "again. If the exchange was shut, remove its rows; if they were delisted, give their delisting_return.",
            )
    return None


def _caps(market: Market, row: int) -> Floats:
    """0 for all but the common stocks that traded and have a share count."""
    prices = market.prices
    caps = prices.close[row] * prices.shares[row]
    return np.where(prices.traded(row) & market.securities.common & (caps > 0), caps, 0.0)
