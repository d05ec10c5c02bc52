"""The ruling on one day that has records."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import expm1

from config.formats import dollars
from market.rulebook.actions import SHARE_KINDS, CorporateAction, Finding, Ruling
from market.rulebook.history import FAR_FROM, History, Range
from market.rulebook.readings import Reading, readings

NEGLIGIBLE_YIELD = FAR_FROM / 2
"""A smaller dividend can't account for half of a move that is far outside the range, so it always stands."""
CLEAR_REVERSE_SPLIT = 0.9
OVERSTATED_BY = 1.5
"""Times a far move. A smaller gain on a day with a record may well be real."""


@dataclass(frozen=True)
class RecordDay:
    """A bar of `history` with its records."""

    history: History
    bar: int
    records: Sequence[CorporateAction]

    @cached_property
    def range(self) -> Range:
        return self.history.range_before(self.bar)

    @cached_property
    def readings(self) -> list[Reading]:
        previous, close = self.history.close[self.bar - 1 : self.bar + 1].tolist()
        count_ratio = self.history.count_ratios[self.bar]
        return readings(self.records, previous, close, self.range.deviation, count_ratio)

    @property
    def usual(self) -> Reading:
        return self.readings[0]

    @property
    def raw_move(self) -> float:
        return float(self.history.moves[self.bar])

    def ruling(self) -> Ruling:
        if all(record.confirmed for record in self.records) and not self._has_unpriced_spin_off():
            return self._ruled(self.usual)
        fitting = self._fitting()
        reading = fitting or self._nearest()
        if self._has_unpriced_spin_off():
            return self._unvalued(reading.split)
        payout_is_stated = any(each.confirmed and each.kind not in SHARE_KINDS for each in self.records)
        if fitting is None and not payout_is_stated and self._fell_by_a_distribution():
            return self._unvalued(self._confirmed_split())
        return self._ruled(reading)

    def _fitting(self) -> Reading | None:
        """The usual reading, unless its return is far outside the range; then another that is inside it."""
        if abs(self.usual.move) <= self.range.far:
            return self.usual
        return min(filter(self._is_inside, self._rivals()), key=_plainest, default=None)

    def _is_inside(self, reading: Reading) -> bool:
        """A record never happened only if the price did not fall, since a fall may be what it was for."""
        leaves_the_fall = reading.drops and not reading.is_distribution
        return (
            -(self.range.still if leaves_the_fall else self.range.inside) <= reading.move <= self.range.inside
        )

    def _rivals(self) -> list[Reading]:
        """Those that halve the usual reading's move. Any other leaves a real move, whatever the records."""
        return [each for each in self.readings[1:] if abs(each.move) < abs(self.usual.move) / 2]

    def _nearest(self) -> Reading:
        """For a day on which the stock really moved, so that no reading is inside the range."""
        return min(self._rivals(), key=_plainest, default=self.usual)

    def _has_unpriced_spin_off(self) -> bool:
        return any(each.kind == "spin-off" and not each.other_close for each in self.records)

    def _fell_by_a_distribution(self) -> bool:
        """Whether the price fell, and the records show that something was handed out but not its worth.

        A fall that is only deeper than sound records explain is a real loss.
        """
        usual, fall = self.usual, -self.raw_move
        if fall <= self.range.still or (
            self.history.count_shows(self.bar, usual.split) and usual.move < fall
        ):
            return False
        if usual.move > max(OVERSTATED_BY * self.range.far, fall / 3):
            return True
        if any(each.kind == "spin-off" for each in self.records):
            return False
        reversed_ = any(each.kind == "split" and each.amount <= CLEAR_REVERSE_SPLIT for each in self.records)
        return reversed_ or any(term.spun_off != 1 for term in usual.terms)

    def _confirmed_split(self) -> float:
        terms = zip(self.records, self.usual.terms, strict=True)
        return next((term.split for record, term in terms if record.confirmed and term.split != 1), 1.0)

    def _unvalued(self, split: float) -> Ruling:
        """The fall that is left is a distribution of unknown value, and no return."""
        previous, close = self.history.close[self.bar - 1 : self.bar + 1].tolist()
        cash = self._nearest().payout if self._has_unpriced_spin_off() else 0.0
        payout = max(previous / split - close, cash)
        filed = " and ".join(map(str, self.records))
        why = "has no price" if self._has_unpriced_spin_off() else "does not fit the price"
        booked = (
            f"{dollars(payout, 2)} a share is booked as handed out" if payout else "nothing is booked for it"
        )
        detail = f"{filed} {why}, which went from {dollars(previous, 2)} to {dollars(close, 2)}; {booked}"
        day = self.history.day(self.bar)
        return Ruling(
            day, close, split, payout, True, "unvalued distribution", detail, unvalued_payout=payout - cash
        )

    def _ruled(self, reading: Reading) -> Ruling:
        changes = [term.change for term in reading.terms if term.change]
        finding: Finding | None = "dropped record" if reading.drops else "reread record" if changes else None
        detail = f"{', and '.join(changes)}, for a return of {expm1(reading.move):+.1%}" if changes else ""
        day, close = self.history.day(self.bar), float(self.history.close[self.bar])
        return Ruling(day, close, reading.split, reading.payout, reading.is_distribution, finding, detail)


def _plainest(reading: Reading) -> tuple[int, float]:
    return reading.departures, abs(reading.move)
