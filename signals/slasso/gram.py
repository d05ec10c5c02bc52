"""A window's Gram matrix, slid month by month with no trace of the months that came before.

Terms are rounded to whole multiples of 2^-16, far below any sampling error. Their products and sums
are then whole numbers that floats hold exactly, so adding a month and taking it off again restores
every bit, in any order and on any number of threads.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from market.arrays import Floats
from signals.model import Sample
from signals.slasso.dictionary import Dictionary
from signals.slasso.moments import PERFECT_FIT, Moments

UNITS = 2.0**16
EXACT_BELOW = 2.0**53

KEPT_BYTES = 150e6
"""Each month's own Gram matrix is kept if the window's fit in this. If not, it is computed again to leave."""


@dataclass(frozen=True, eq=False)
class MonthSums:
    """One month's sums of products. Terms and label are demeaned."""

    sample: Sample
    with_lines: Floats
    """Each line's product with each term."""
    with_label: Floats
    label_squares: float
    whole_gram: Floats | None
    """In whole numbers, or None if it was too large to keep."""


class SlidingGram:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._total = np.zeros((dictionary.width, dictionary.width))
        self.months: list[MonthSums] = []

    def move_to(self, samples: Sequence[Sample], known: Sequence[MonthSums] = ()) -> None:
        """Hold exactly these months. `known` offers work already done on the same dictionary."""
        # An interrupted move leaves no months on record, so the next one starts afresh.
        before, self.months = self.months, []
        sums = {month.sample.digest: month for month in (*known, *before)}
        held = Counter(month.sample.digest for month in before)
        leaving = held - Counter(sample.digest for sample in samples)
        sliding = 2 * leaving.total() < held.total() and self._is_exact()
        if sliding:
            for digest in leaving.elements():
                self._total -= self._gram_of(sums[digest])
        else:
            self._total.fill(0.0)
            held.clear()
        keep = self._total.nbytes * len(samples) <= KEPT_BYTES
        for sample in samples:
            held[sample.digest] -= 1
            if sample.digest not in sums:
                sums[sample.digest] = self._add_new(sample, keep)
            elif held[sample.digest] < 0:
                self._total += self._gram_of(sums[sample.digest])
        if sliding and not self._is_exact():
            # Past some two million stock-months the sums round, so their order has to be fixed.
            self.move_to(samples, list(sums.values()))
        else:
            self.months = [sums[sample.digest] for sample in samples]

    def moments(self, exposures: Floats) -> Moments:
        """The regression of label - lines @ exposure on the terms, given one row of exposures a month."""
        rows, lines = sum(len(month.sample.label) for month in self.months), exposures.shape[1]
        cross, squares = np.zeros(len(self._total)), 0.0
        for month, exposure in zip(self.months, exposures, strict=True):
            left = month.with_label - exposure @ month.with_lines if exposure.any() else month.with_label
            cross += left
            squares += month.label_squares - exposure @ (month.with_label[:lines] + left[:lines])
        if squares <= PERFECT_FIT * sum(month.label_squares for month in self.months):
            cross[:] = squares = 0.0
        return Moments(self._total * (1 / (rows * UNITS**2)), cross / rows, float(squares) / rows, rows)

    def _add_new(self, sample: Sample, keep: bool) -> MonthSums:
        terms = self._whole_terms(sample)
        # Subtracting the first label before the mean leaves exact zeros when all are equal.
        label = sample.label - sample.label[0]
        label -= label.mean()
        gram = terms @ terms.T
        self._total += gram
        with_lines = gram[: len(sample.section.names)] / UNITS**2
        return MonthSums(sample, with_lines, terms @ label / UNITS, label @ label, gram if keep else None)

    def _gram_of(self, month: MonthSums) -> Floats:
        if month.whole_gram is not None:
            return month.whole_gram
        terms = self._whole_terms(month.sample)
        return terms @ terms.T

    def _whole_terms(self, sample: Sample) -> Floats:
        terms = self._dictionary.expand(sample.section.z, sample.section.size, sample.section.missing)
        terms -= terms.mean(axis=1, keepdims=True)
        terms *= UNITS
        np.rint(terms, out=terms)
        return terms

    def _is_exact(self) -> bool:
        """By Cauchy-Schwarz, no partial sum anywhere in the matrix is above the largest on its diagonal."""
        return bool(self._total.diagonal().max() < EXACT_BELOW)
