"""A listing's daily share count: the latest believable one filed before the day, carried through splits.

Counts are compared on one basis, that before any split. Filings hold placeholders, single classes and
errors of a thousand times, so each count must be borne out by the stock's trading and by another figure.
"""

import statistics
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from operator import mul

import numpy as np

from market.arrays import Days, Floats, as_date
from market.sources.alpaca import Bars
from market.sources.days import RUN_UP
from market.sources.facts import Counts, Figure

MAX_AGE = timedelta(days=400)
"""From its filing. Enough for a firm that gives a usable count only once a year."""
MIN_COUNT = 10_000
MAX_SHRINK, MAX_GROWTH = 3, 30
"""How far a count may lie from a figure that bears it out. Offerings and mergers multiply counts."""
SCALE_ERROR = 100
TURNOVER_DAYS, MIN_TURNOVER_DAYS = 21, 10
MIN_TURNOVER, USUAL_TURNOVER, MAX_TURNOVER = 2e-5, 5e-3, 2.0
"""The share of a company that trades in a day."""
UNEQUAL_CLASSES = 10
"""Classes whose prices are this many times apart are counted in units of one of them."""
QUOTE_AGE = timedelta(days=7)


class Splits:
    def __init__(self, ratios: Mapping[date, float]) -> None:
        self._days = sorted(ratios)
        self._products = [1.0, *accumulate((ratios[day] for day in self._days), mul)]

    def through(self, day: date) -> float:
        """The shares that one has become by `day`."""
        return self._products[bisect_right(self._days, day)]

    def daily(self, days: Days) -> Floats:
        return np.array(self._products)[np.array(self._days, "M8[D]").searchsorted(days, side="right")]


@dataclass(frozen=True)
class Count:
    filed: date
    day: date
    unsplit: float
    estimated: bool = False


@dataclass(frozen=True)
class Quote:
    """A listing's latest close on some day, and the month's trading up to it."""

    day: date
    close: float
    dollar_volume: float
    days: int


class Tape:
    """One listing's bars, for many small look-ups."""

    def __init__(self, bars: Bars) -> None:
        self.days: Days = np.ascontiguousarray(bars["day"])
        self._close, self._dollars = bars["close"], bars["close"] * bars["volume"]

    def quote(self, day: date) -> Quote:
        """Before the first bar, that bar: nothing that follows from it is used any earlier."""
        stop = max(int(self.days.searchsorted(np.datetime64(day), side="right")), 1)
        month = self._dollars[max(stop - TURNOVER_DAYS, 0) : stop].tolist()
        return Quote(
            as_date(self.days[stop - 1]), float(self._close[stop - 1]), statistics.median(month), len(month)
        )


class ShareCounter:
    """Reads a company's filings in order, for one of its listings. `siblings` are its other classes."""

    def __init__(
        self, filings: Sequence[Counts], tape: Tape, splits: Splits, siblings: Sequence[Tape] = ()
    ) -> None:
        self._tape = tape
        self._splits = splits
        self._siblings = siblings
        self._counts: list[Count] = []
        self._doubted: date | None = None
        first, last = as_date(tape.days[0]), as_date(tape.days[-1])
        for filing in filings:
            if max(RUN_UP, first - MAX_AGE) <= filing.filed < last:
                self._read(filing)

    def daily(self, corrections: Mapping[date, float]) -> Floats:
        """NaN where there is none. The user's `corrections` replace the filings from the first of them on."""
        days = self._tape.days
        filed = np.array([date.min, *(count.filed for count in self._counts)], "M8[D]")
        latest = filed.searchsorted(days) - 1
        unsplit = np.array([np.nan, *(count.unsplit for count in self._counts)])[latest]
        unsplit[days - filed[latest] > np.timedelta64(MAX_AGE)] = np.nan
        for day, count in sorted(corrections.items()):
            unsplit[days >= np.datetime64(day)] = count / self._splits.through(day)
        shares: Floats = np.round(unsplit * self._splits.daily(days))
        return shares

    @property
    def remark(self) -> str:
        """What is amiss with the count on the last day."""
        latest = self._counts[-1] if self._counts else None
        if self._doubted and (latest is None or self._doubted > latest.filed):
            return f"the share count filed on {self._doubted} is at odds with its trading or its last one"
        if latest is None:
            return "it has filed no share count in a 10-K or 10-Q"
        if as_date(self._tape.days[-1]) - latest.filed > MAX_AGE:
            return f"its last share count, filed on {latest.filed}, is stale"
        return "its share count is estimated from its public float" if latest.estimated else ""

    def _read(self, filing: Counts) -> None:
        previous = self._counts[-1] if self._counts else None
        if previous and filing.filed - previous.filed > MAX_AGE:
            previous = None
        own = self._tape.quote(filing.filed)
        others = [
            q
            for tape in self._siblings
            if timedelta(0) <= own.day - (q := tape.quote(own.day)).day <= QUOTE_AGE
        ]
        stated = [_in_own_units(count, own, others, self._splits) for count in self._stated(filing, previous)]
        # An estimate may replace an estimate, or a count that will lapse before the next annual report.
        if not stated and (
            previous is None or previous.estimated or filing.filed - previous.filed > MAX_AGE / 2
        ):
            stated = self._from_float(filing)
        believable = [count for count in stated if self._fits_trading(count, previous, own, others)]
        chosen = _borne_out(believable, previous)
        if chosen is None:
            self._doubted = filing.filed if stated else self._doubted
        # An amendment repeats old counts, perhaps after a newer report.
        elif previous is None or chosen.estimated or chosen.day >= previous.day:
            self._counts.append(chosen)

    def _fits_trading(self, count: Count, previous: Count | None, own: Quote, others: list[Quote]) -> bool:
        """A whole filing can be in the wrong scale. Of two counts that far apart, turnover tells the right one."""
        leap = previous is not None and _apart(count.unsplit, previous.unsplit) >= SCALE_ERROR
        if own.days < MIN_TURNOVER_DAYS or not own.dollar_volume:
            return not leap
        turnover = _turnover(count.unsplit, own, others, self._splits)
        if previous and leap:
            before = _turnover(previous.unsplit, own, others, self._splits)
            if _apart(before, USUAL_TURNOVER) < _apart(turnover, USUAL_TURNOVER):
                return False
        return MIN_TURNOVER <= turnover <= MAX_TURNOVER

    def _stated(self, filing: Counts, previous: Count | None) -> list[Count]:
        """The freshest first. Statements are restated for a split just after their period; a cover is not."""

        def count(figure: Figure, usual: date, other: date) -> Count:
            bases = [figure.value / self._splits.through(day) for day in (usual, other)]
            unsplit = min(bases, key=lambda value: _apart(value, previous.unsplit) if previous else 0)
            return Count(filing.filed, figure.day, unsplit)

        found = [count(filing.cover, filing.cover.day, filing.filed)] if filing.cover else []
        found += [count(f, filing.filed, f.day) for f in (filing.balance_sheet, filing.weighted) if f]
        today = self._splits.through(filing.filed)
        return [c for c in found if c.unsplit * today >= MIN_COUNT and filing.filed - c.day <= MAX_AGE]

    def _from_float(self, filing: Counts) -> list[Count]:
        """For firms that report only by class, as Berkshire and Visa do. It leaves out insiders' shares."""
        if filing.public_float is None:
            return []
        quote = self._tape.quote(filing.public_float.day)
        if not timedelta(0) <= filing.public_float.day - quote.day <= QUOTE_AGE:
            return []
        unsplit = filing.public_float.value / quote.close / self._splits.through(quote.day)
        return [Count(filing.filed, quote.day, unsplit, estimated=True)]


def _apart(one: float, other: float) -> float:
    """How many times the larger is the smaller."""
    return max(one / other, other / one)


def _turnover(unsplit: float, own: Quote, others: Sequence[Quote], splits: Splits) -> float:
    return sum(quote.dollar_volume for quote in (own, *others)) / (
        unsplit * splits.through(own.day) * own.close
    )


def _in_own_units(count: Count, own: Quote, others: Sequence[Quote], splits: Splits) -> Count:
    """Filings don't say which of two unequal classes a total is in. Only one gives a sane turnover."""
    ratios = [
        other.close / own.close for other in others if _apart(other.close, own.close) >= UNEQUAL_CLASSES
    ]
    if not ratios or not (turnover := _turnover(count.unsplit, own, others, splits)):
        return count
    ratio = min([1.0, *ratios], key=lambda ratio: _apart(turnover / ratio, USUAL_TURNOVER))
    return Count(count.filed, count.day, count.unsplit * ratio)


def _borne_out(counts: Sequence[Count], previous: Count | None) -> Count | None:
    """The first that another in its filing supports, or else that the previous count does, or else the first."""

    def supports(witness: Count, count: Count) -> bool:
        return witness is not count and 1 / MAX_SHRINK <= count.unsplit / witness.unsplit <= MAX_GROWTH

    for witnesses in (counts, [previous] if previous else []):
        for count in counts:
            if any(supports(witness, count) for witness in witnesses):
                return count
    return counts[0] if counts else None
