"""The ways in which one day's records can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import isclose, log, prod
from typing import NamedTuple

from market.rulebook.actions import CASH_KINDS, SHARE_KINDS, CorporateAction
from market.rulebook.ratios import is_declared

MAX_READINGS = 1000
TWO_DIVIDENDS_BY = 0.5
"""The log-likelihood by which the price must favour paying both of an equal regular and special dividend."""


class Term(NamedTuple):
    """One reading of one record."""

    split: float = 1.0
    per_new_share: float = 0.0
    per_old_share: float = 0.0
    spun_off: float = 1.0
    """A ratio that prices a distribution, and hands out no shares."""
    is_distribution: bool = False
    change: str = ""
    """How it departs from the record as filed, if it does."""
    drops: bool = False


@dataclass(frozen=True)
class Reading:
    """One reading of all of a day's records."""

    terms: tuple[Term, ...]
    departures: int
    """From the source's usual reading."""
    split: float
    payout: float
    """Per new share."""
    move: float
    """The holder's log return."""

    @classmethod
    def of(cls, terms: tuple[Term, ...], departures: int, previous: float, close: float) -> "Reading":
        split = prod(term.split for term in terms)
        payout = sum(term.per_new_share + term.per_old_share / split for term in terms)
        payout += close * (prod(term.spun_off for term in terms) - 1)
        return cls(terms, departures, split, payout, log((close + payout) * split / previous))

    @property
    def drops(self) -> bool:
        return any(term.drops for term in self.terms)

    @property
    def is_distribution(self) -> bool:
        return any(term.is_distribution for term in self.terms)


def readings(
    records: Sequence[CorporateAction], previous: float, close: float, deviation: float, count_ratio: float
) -> list[Reading]:
    """Every reading, with the source's usual one first. `count_ratio` is the day's change in share count."""
    day = _Day(records, previous, close, deviation, count_ratio)
    options = [list(enumerate(day.terms(place))) for place in range(len(records))]
    return [
        Reading.of(tuple(term for _, term in chosen), sum(rank > 0 for rank, _ in chosen), previous, close)
        for chosen in islice(product(*options), MAX_READINGS)
    ]


def usual_ratio(record: CorporateAction) -> float:
    """New shares per old. Alpaca's rate for a stock dividend is the whole factor, but its example is not."""
    return 1 + record.amount if record.kind == "stock dividend" and record.amount < 1 else record.amount


@dataclass(frozen=True)
class _Day:
    records: Sequence[CorporateAction]
    previous: float
    close: float
    deviation: float
    count_ratio: float

    def terms(self, place: int) -> list[Term]:
        """The readings of one record, the usual one first."""
        record = self.records[place]
        counted = list(self._counted(record))
        if record.confirmed:
            return counted[:1]
        if self._is_repeat(place):
            return [Term(change=f"{record} repeats another record"), *counted]
        return [*counted, Term(change=f"{record} is dropped", drops=True)]

    def _counted(self, record: CorporateAction) -> Iterator[Term]:
        amount = record.amount
        if record.kind == "stock dividend":
            yield Term(split=usual_ratio(record))
            if amount >= 1:
                yield Term(split=1 + amount, change=f"{record} is read as {1 + amount:.5g} for 1")
        elif self._prices_a_spin_off(record):
            yield Term(spun_off=amount, is_distribution=True, change=f"{record} is read as a spin-off")
        elif record.kind in SHARE_KINDS:
            yield Term(split=amount)
        elif record.kind == "capital return":
            yield Term(per_old_share=amount)
        elif record.kind in CASH_KINDS:
            yield Term(per_new_share=amount)
            yield Term(per_old_share=amount, change=f"{record} is read as per old share")
        else:
            worth = amount * (record.other_close or 0.0)
            yield Term(per_old_share=worth, is_distribution=True)
            yield Term(per_new_share=worth, is_distribution=True, change=f"{record} is read as per new share")

    def _prices_a_spin_off(self, record: CorporateAction) -> bool:
        if record.kind != "split" or record.confirmed or record.amount <= 1 or is_declared(record.amount):
            return False
        return not abs(self.count_ratio - record.amount) < (record.amount - 1) / 10

    def _is_repeat(self, place: int) -> bool:
        """Whether the record is, by the usual reading, another of the day's filed a second time."""
        record, earlier = self.records[place], self.records[:place]
        if record.kind == "split" and self._repeats_a_spin_off(record):
            return True
        if record.kind in SHARE_KINDS:
            ratios = (usual_ratio(other) for other in earlier if other.kind in SHARE_KINDS)
            return any(isclose(ratio, usual_ratio(record), rel_tol=1e-3) for ratio in ratios)
        if record.kind in CASH_KINDS and self._repeats_a_stock_dividend(record):
            return True
        twins = [
            other.kind
            for other in earlier
            if (other.amount, other.other_symbol) == (record.amount, record.other_symbol)
            and other.kind not in SHARE_KINDS
        ]
        return record.kind in twins or (bool(twins) and not self._fell_by_two(record.amount))

    def _repeats_a_spin_off(self, split: CorporateAction) -> bool:
        worth = sum(
            each.amount * (each.other_close or 0.0) for each in self.records if each.kind == "spin-off"
        )
        if not worth or split.amount <= 1:
            return False
        return self._prices_a_spin_off(split) or isclose(split.amount - 1, worth / self.close, rel_tol=0.1)

    def _repeats_a_stock_dividend(self, cash: CorporateAction) -> bool:
        return any(each.kind == "stock dividend" and each.amount == cash.amount for each in self.records)

    def _fell_by_two(self, dividend: float) -> bool:
        once, twice = (log((self.close + times * dividend) / self.previous) for times in (1, 2))
        return (once**2 - twice**2) / (2 * self.deviation**2) > TWO_DIVIDENDS_BY
