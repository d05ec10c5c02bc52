"""The stand-in exchange's calendar, prices and corporate actions: a Market, and what tests add to it."""

import itertools
import math
import uuid
import zlib
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

import numpy as np

from config.clock import NEW_YORK
from execution.venue import Session

CUSIP = "000000000"


@lru_cache(maxsize=20_000)
def new_york(day, hour=0, minute=0):
    return datetime.combine(day, time(hour, minute), NEW_YORK).astimezone(UTC)


def day_of(moment):
    return moment.astimezone(NEW_YORK).date()


@lru_cache(maxsize=50_000)
def id_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


@dataclass
class Listing:
    """One ticker. It has a column of the market's prices, or else a flat price of 1, times its factors."""

    symbol: str
    column: int | None
    first: date
    last: date
    factors: list[tuple[date, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Notice:
    """A corporate action as the data API lists it."""

    group: str
    row: dict
    known: date


class Tape:
    def __init__(self, market, seed, holidays, half_days, through, intraday_spread):
        self._market, self._seed, self._spread = market, seed, intraday_spread
        self._market_days = market.prices.days.tolist()
        later = np.arange(market.last_day + timedelta(1), through + timedelta(1), dtype="datetime64[D]")
        closed = set(holidays)
        self.days = [d for d in self._market_days + later[np.is_busday(later)].tolist() if d not in closed]
        self._half_days = set(half_days)
        self.listings = {
            listing.symbol: listing for listing in sorted(self._listings(), key=lambda x: x.last)
        }
        self.notices, self._serial = [], itertools.count()
        self.unreported = set()
        self.halts = set()
        """Each (symbol, day) on which an active listing has no trade and no quote."""

    def _listings(self):
        traded = self._market.prices.traded(slice(None))
        firsts, lasts = traded.argmax(0), len(traded) - 1 - traded[::-1].argmax(0)
        for column in np.flatnonzero(traded.any(0)).tolist():
            last = date.max if traded[-1, column] else self._market_days[lasts[column]]
            yield Listing(
                self._market.securities.symbols[column], column, self._market_days[firsts[column]], last
            )

    def session(self, day):
        return Session(day, new_york(day, 9, 30), new_york(day, 13 if day in self._half_days else 16))

    def days_between(self, first, last):
        return self.days[bisect_left(self.days, first) : bisect_right(self.days, last)]

    def day_after(self, day):
        return self.days[bisect_right(self.days, day)]

    def current_session(self, moment):
        """The one that is open, or else the next."""
        session = self.session(self.days[bisect_left(self.days, day_of(moment))])
        return session if moment < session.close else self.session(self.day_after(session.day))

    def phase(self, moment):
        """The last day that has opened, and whether it is still open. Prices change only with the phase."""
        session = self.current_session(moment)
        if moment >= session.open:
            return session.day, True
        return self.days[max(0, bisect_left(self.days, session.day) - 1)], False

    def is_active(self, symbol, day):
        return (listing := self.listings.get(symbol)) is not None and listing.first <= day <= listing.last

    def bar(self, symbol, day, unfinished=False):
        """The day's (price, volume), or None. Past the market's data, its last day repeats."""
        listing = self.listings.get(symbol)
        if listing is None or day < listing.first or (symbol, day) in self.halts:
            return None
        price, volume = 1.0, 1e6
        if listing.column is not None:
            prices, row = self._market.prices, bisect_right(self._market_days, day) - 1
            price, volume = prices.close.item(row, listing.column), prices.volume.item(row, listing.column)
        # A dead listing's zero-volume bars go on, as they do at Alpaca.
        if math.isnan(price) or (day > listing.last and volume != 0):
            return None
        for start, factor in listing.factors:
            price *= factor if day >= start else 1
        if unfinished:
            price *= 1 + self._spread * (zlib.crc32(f"{self._seed}{symbol}{day}".encode()) / 2**31 - 1)
        return price, 1e6 if math.isnan(volume) else volume

    def last_trade(self, symbol, phase):
        """The latest (day, price) by then, or None."""
        day, is_open = phase
        if listing := self.listings.get(symbol):
            for index in range(bisect_right(self.days, min(day, listing.last)) - 1, -1, -1):
                on = self.days[index]
                if on < listing.first:
                    break
                if (bar := self.bar(symbol, on, is_open and on == day)) and bar[1]:
                    return on, bar[0]
        return None

    def market_actions(self, first, last):
        """The market's own (day, symbol, split, dividend), under the ticker of that day."""
        rows = bisect_left(self._market_days, first), bisect_right(self._market_days, last)
        actions = self._market.prices.actions.rows(*rows)
        if not len(actions.row):
            return
        tickers = {}
        for listing in self.listings.values():
            tickers.setdefault(listing.column, []).append(listing)
        columns = (a.tolist() for a in (actions.row, actions.column, actions.split, actions.dividend))
        for row, column, split, dividend in zip(*columns, strict=True):
            day = self._market_days[row]
            for listing in tickers.get(column, ()):
                if listing.first <= day <= listing.last:
                    yield day, listing.symbol, split, dividend

    def announce(self, group, day, late_days, **row):
        """None for `late_days` is never."""
        if late_days is not None:
            self.notices.append(notice(group, day, day + timedelta(late_days), next(self._serial), **row))

    def withdraw(self, symbol):
        """Remove the announced mergers of `symbol` from the data API."""
        self.notices = [n for n in self.notices if n.row.get("acquiree_symbol") != symbol]

    def known_notices(self, first, last, today):
        """By their process dates. A dividend is processed two weeks after its ex-date."""
        found = list(self.notices)
        for day, symbol, split, dividend in self.market_actions(first - timedelta(14), min(last, today)):
            if split != 1 and symbol not in self.unreported:
                group, row = split_row(symbol, split, day)
                found.append(notice(group, day, day, symbol, **row))
            if dividend:
                row = {"symbol": symbol, "cusip": CUSIP, "rate": dividend, "special": False, "foreign": False}
                found.append(
                    notice("cash_dividends", day + timedelta(14), day, symbol, ex_date=str(day), **row)
                )
        listed = (n for n in found if n.known <= today and str(first) <= n.row["process_date"] <= str(last))
        return sorted(listed, key=lambda n: (n.row["process_date"], n.row["id"]))


def notice(group, processed, known, tag, /, **row):
    return Notice(
        group, {"id": id_of(f"{group}{processed}{tag}"), "process_date": str(processed), **row}, known
    )


def split_row(symbol, ratio, day):
    row = {"symbol": symbol, "ex_date": str(day)}
    if ratio > 1:
        return "forward_splits", row | {"cusip": CUSIP, "new_rate": ratio, "old_rate": 1}
    return "reverse_splits", row | {
        "old_cusip": CUSIP,
        "new_cusip": CUSIP,
        "new_rate": 1,
        "old_rate": 1 / ratio,
    }
