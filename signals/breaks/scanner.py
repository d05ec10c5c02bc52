"""From factor returns to dated regimes, each with its risk factors and their premia."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from config.errors import BadInputError
from config.models import RegimeSettings
from config.months import Month
from market.factors import Factors
from signals.breaks.evidence import Evidence, log_mean
from signals.breaks.partitions import MAX_BREAKS, Partitions

MAX_FACTORS = 10
MAX_MONTHS = 6_000
USUAL_START = Month.parse("1963-07")


@dataclass(frozen=True)
class Regime:
    first: Month
    last: Month
    factors: tuple[str, ...]
    """The best set of risk factors."""
    premia: dict[str, float]
    """Their posterior mean returns, as monthly decimals."""
    log_ml: float
    """The log of the mean marginal likelihood over all sets. The regimes' add up to the scan's."""


@dataclass(frozen=True)
class Scan:
    log_ml: float
    breaks: tuple[Month, ...]
    """The last month of each regime but the latest."""
    regimes: tuple[Regime, ...]
    notes: tuple[str, ...]


class BreakScanner:
    """Keeps its table of spans while the data only grows. A result depends on its arguments alone."""

    def __init__(self, settings: RegimeSettings) -> None:
        self.settings = settings
        self._partitions: Partitions | None = None

    def scan(self, factors: Factors, *, breaks: int | None = None, at: Sequence[Month] | None = None) -> Scan:
        """The best number of breaks and their dates; or the best dates for `breaks`; or the dates `at`."""
        partitions = self.partitions(factors)
        if at is not None:
            cuts, notes = _given_cuts(partitions, factors, at, breaks), []
        else:
            _, cuts = max(map(partitions.best, self._counts(partitions, factors, breaks)), key=lambda b: b[0])
            notes = self._limits(partitions, factors, cuts, count_is_free=breaks is None)
        if factors.first != USUAL_START:
            notes.append(
                f"The factors start in {factors.first}, not {USUAL_START}, so the prior is trained on their "
                f"own first {partitions.origin} months, through {factors.first + (partitions.origin - 1)}."
            )
        regimes = tuple(_regimes(partitions, factors, cuts))
        dates = tuple(regime.last for regime in regimes[:-1])
        return Scan(sum(regime.log_ml for regime in regimes), dates, regimes, tuple(notes))

    def partitions(self, factors: Factors) -> Partitions:
        """The table for exactly these months. The kept one is reused if the two agree where they overlap."""
        self._check(factors)
        evidence = Evidence(np.array(factors.returns, float, order="C"), self.settings.training_months)
        if not (self._partitions and self._partitions.adopt(evidence)):
            self._partitions = Partitions(evidence, self.settings)
        return self._partitions

    def _counts(self, partitions: Partitions, factors: Factors, breaks: int | None) -> Sequence[int]:
        if breaks is None:
            return range(min(self.settings.max_breaks, partitions.most_breaks) + 1)
        if not 0 <= breaks <= partitions.most_breaks:
            raise BadInputError(
                f"Can't place {breaks} breaks in {factors.first} to {factors.last}: a regime takes "
                f"{partitions.shortest} months, and {MAX_BREAKS} breaks is the limit. "
                f"Ask for 0 to {partitions.most_breaks}."
            )
        return [breaks]

    def _limits(
        self, partitions: Partitions, factors: Factors, cuts: list[int], *, count_is_free: bool
    ) -> list[str]:
        notes = []
        if count_is_free and len(cuts) == self.settings.max_breaks:
            notes.append(f"The limit on breaks binds: the scan chose {len(cuts)}, the most that it may.")
        short = [
            f"{factors.first + start} to {factors.first + (end - 1)}"
            for start, end in pairwise([0, *cuts, partitions.end])
            if cuts and end - start == partitions.shortest
        ]
        if short:
            notes.append(
                f"The shortest regime allowed, {partitions.shortest} months, binds in {' and '.join(short)}."
            )
        if cuts and cuts[0] == partitions.first_cut:
            notes.append("The first break falls as early as it may.")
        return notes

    def _check(self, factors: Factors) -> None:
        months, count = factors.returns.shape
        training = self.settings.training_months
        if not 1 <= count <= MAX_FACTORS:
            raise BadInputError(f"The break scan takes 1 to {MAX_FACTORS} factors, not {count}.")
        if months > MAX_MONTHS:
            raise BadInputError(f"The break scan takes at most {MAX_MONTHS:,} months, not {months:,}.")
        if months < (needed := max(training + 1, self.settings.min_months)):
            raise BadInputError(
                f"Too little factor history for the break scan: {months} months from {factors.first}, and it "
                f"needs {needed}. Give it more months, or lower regimes.training_months (now {training}) or "
                f"regimes.min_months (now {self.settings.min_months})."
            )
        for row, column in np.argwhere(~np.isfinite(factors.returns))[:1].tolist():
            raise BadInputError(
                f"{factors.names[column]} has no return for {factors.first + row}. Fill it in."
            )
        trained = factors.returns[:training]
        new = np.abs(np.linalg.qr(trained - trained.mean(axis=0)).R.diagonal())
        for column in np.flatnonzero(new <= 1e-6 * np.linalg.norm(trained, axis=0))[:1]:
            raise BadInputError(
                f"In the first {training} months {factors.names[column]} is constant, or a combination of the "
                "factors before it, so the prior can't be trained. Leave it out."
            )


def _given_cuts(
    partitions: Partitions, factors: Factors, at: Sequence[Month], breaks: int | None
) -> list[int]:
    if breaks not in (None, len(at)):
        raise BadInputError(
            f"{breaks} breaks were asked for, but {len(at)} dated. Give the count or the dates."
        )
    cuts, earliest, latest = [], partitions.first_cut, partitions.end - partitions.shortest
    for month in sorted(at):
        cut = month.since(factors.first) + 1
        if not earliest <= cut <= latest:
            room = f"Date it from {factors.first + (earliest - 1)} to {factors.first + (latest - 1)}"
            raise BadInputError(
                f"A break can't fall in {month}: it must fall well after the prior's training, and leave each regime "
                f"{partitions.shortest} months. {room if earliest <= latest else 'Leave it out'}, or lower "
                "regimes.min_months."
            )
        cuts.append(cut)
        earliest = cut + partitions.shortest
    return cuts


def _regimes(partitions: Partitions, factors: Factors, cuts: list[int]) -> Iterator[Regime]:
    evidence, edges = partitions.evidence, np.array([partitions.origin, *cuts, partitions.end])
    by_set = evidence.by_set(edges[:-1], edges[1:])
    first = factors.first
    for (start, end), best, log_ml in zip(
        pairwise(edges.tolist()), by_set.argmax(axis=0).tolist(), log_mean(by_set).tolist(), strict=True
    ):
        premia, last = evidence.premia(start, end), factors.first + (end - 1)
        chosen = {factors.names[member]: float(premia[member]) for member in evidence.members(best)}
        yield Regime(first, last, tuple(chosen), chosen, log_ml)
        first = last + 1
