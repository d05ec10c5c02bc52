"""Dynamic programming over every way to cut the months into regimes."""

from heapq import nlargest
from typing import NamedTuple

import numpy as np

from config.models import RegimeSettings
from market.arrays import Floats, Ints
from signals.breaks.evidence import Evidence

MAX_BREAKS = 10
FIRST_SCORED = 24
"""The fewest months that the first regime scores. Splitting off a handful costs almost no evidence, so
without this floor about half of all steady markets would show a break just after the training months."""


class Span(NamedTuple):
    start: int
    end: int
    chance: float
    score: float


def likeliest(spans: list[list[Span]], count: int) -> list[tuple[float, list[int]]]:
    """The scores and cuts of the best partitions that these spans make up, the best first."""
    reached: dict[int, list[tuple[float, list[int]]]] = {spans[0][0].start: [(0.0, [])]}
    for regime in spans:
        longer: dict[int, list[tuple[float, list[int]]]] = {}
        for span in regime:
            ways = [(score + span.score, [*cuts, span.end]) for score, cuts in reached.get(span.start, ())]
            longer[span.end] = nlargest(count, [*longer.get(span.end, ()), *ways])
        reached = longer
    return [(score, cuts[:-1]) for ways in reached.values() for score, cuts in ways]


class Partitions:
    """Positions count months from the first, and a cut at p ends a regime with month p - 1.

    Spans are scored one end at a time, from months before that end alone. So the work stays valid, bit
    for bit, when months are appended.
    """

    def __init__(self, evidence: Evidence, settings: RegimeSettings) -> None:
        self.evidence = evidence
        self.origin = settings.training_months
        self.shortest = settings.min_months
        self.first_cut = max(self.origin + min(FIRST_SCORED, self.shortest), self.shortest)
        self._seen = evidence.returns
        self._scores: dict[int, Floats] = {}
        self._best = np.empty((MAX_BREAKS + 1, 0))
        """The best score of the months before each cut, by number of earlier breaks."""

    @property
    def end(self) -> int:
        return len(self.evidence.returns)

    @property
    def most_breaks(self) -> int:
        return max(0, min(MAX_BREAKS, (self.end - self.first_cut) // self.shortest))

    def adopt(self, evidence: Evidence) -> bool:
        """Move to more or fewer months, if they agree with those seen so far wherever they overlap."""
        overlap = min(len(self._seen), len(evidence.returns))
        if not np.array_equal(self._seen[:overlap], evidence.returns[:overlap]):
            return False
        self.evidence, self._seen = evidence, max(self._seen, evidence.returns, key=len)
        return True

    def best(self, breaks: int) -> tuple[float, list[int]]:
        """The highest score with this many breaks, and its cuts."""
        if not breaks:
            return float(self._ending(self.end)[0]), []
        self._extend()
        cuts, totals = [self.end], []
        for earlier in reversed(range(breaks)):
            later = self._ending(cuts[0])[1:]
            totals.append(self._best[earlier, : len(later)] + later)
            cuts.insert(0, self.first_cut + int(totals[-1].argmax()))
        return float(totals[0].max()), cuts[:-1]

    def posterior(self, breaks: int) -> Floats:
        """The chance that each break falls at each cut from the first, with all partitions equally likely."""
        before, after = self._messages(breaks)
        joint = before + after
        chances: Floats = np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))
        return chances

    def spans(self, breaks: int, least: float) -> list[list[Span]]:
        """For each regime in turn, the spans that it has at least this chance of being."""
        if not breaks:
            return [[Span(self.origin, self.end, 1.0, self.best(0)[0])]]
        before, after = self._messages(breaks)
        total, cuts = np.logaddexp.reduce(before[0] + after[0]), self._cuts(self.end).tolist()
        found: list[list[Span]] = [[] for _ in range(breaks + 1)]
        for index, end in enumerate([*cuts, self.end]):
            starts, scores = [self.origin, *cuts], self._ending(end)
            joint = np.full((breaks + 1, len(scores)), -np.inf)
            joint[0, 0], joint[1:, 1:] = 0, before[:, : len(scores) - 1]
            later = (
                np.append(after[:, index], -np.inf) if end < self.end else np.append([-np.inf] * breaks, 0)
            )
            chances = np.exp(joint + scores + later[:, None] - total)
            for regime, at in np.argwhere(chances >= least).tolist():
                found[regime].append(Span(starts[at], end, chances.item(regime, at), scores.item(at)))
        return found

    def _messages(self, breaks: int) -> tuple[Floats, Floats]:
        """By break and cut, the log of the summed likelihoods of all that can come before it, and after it."""
        cuts = self._cuts(self.end).tolist()
        before, after = np.full((2, breaks, len(cuts)), -np.inf)
        for index, cut in enumerate(cuts):
            scores = self._ending(cut)
            before[0, index] = scores[0]
            before[1:, index] = np.logaddexp.reduce(before[:-1, : len(scores) - 1] + scores[1:], axis=1)
        after[-1] = self._ending(self.end)[1:]
        for index, cut in reversed(list(enumerate(cuts))):
            later = self._ending(cut)[1:]
            reached = after[:-1, : len(later)]
            np.logaddexp(reached, after[1:, index, None] + later, out=reached)
        return before, after

    def _cuts(self, end: int) -> Ints:
        """Where a regime that ends at `end` can start, if it is not the first."""
        return np.arange(self.first_cut, end - self.shortest + 1)

    def _ending(self, end: int) -> Floats:
        """The scores of the regimes that end at `end`: from the origin, then from each cut."""
        if end not in self._scores:
            self._scores[end] = self.evidence.score(np.append(self.origin, self._cuts(end)), end)
        return self._scores[end]

    def _extend(self) -> None:
        done, cuts = self._best.shape[1], self._cuts(self.end).tolist()
        if len(cuts) <= done:
            return
        best = np.hstack([self._best, np.empty((MAX_BREAKS + 1, len(cuts) - done))])
        for index in range(done, len(cuts)):
            scores = self._ending(cuts[index])
            best[0, index] = scores[0]
            best[1:, index] = (best[:-1, : len(scores) - 1] + scores[1:]).max(axis=1, initial=-np.inf)
        self._best = best
