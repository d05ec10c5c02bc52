"""Premia and weights month by month, averaged over where the breaks may have fallen."""

from typing import NamedTuple

import numpy as np

from market.arrays import Floats
from signals.breaks.evidence import Evidence
from signals.breaks.partitions import Span


class Paths(NamedTuple):
    """Months by factors."""

    selected: Floats
    """The chance of being in the best set of the month's regime."""
    premia: Floats
    """The posterior mean, were it a risk factor."""
    weights: Floats
    """In the tangency portfolio of that set, and so 0 outside it."""


def averaged_paths(evidence: Evidence, regimes: list[list[Span]]) -> Paths:
    """The months that train the prior go with the first regime."""
    sums, mass = np.zeros((3, *evidence.returns.shape)), np.zeros((len(evidence.returns), 1))
    for number, spans in enumerate(regimes):
        starts, ends = (np.array(each) for each in list(zip(*spans, strict=True))[:2])
        for span, best in zip(spans, evidence.by_set(starts, ends).argmax(axis=0).tolist(), strict=True):
            members, found = evidence.members(best), np.zeros((3, evidence.count))
            found[0, members], found[1] = 1, evidence.premia(span.start, span.end)
            prices = np.linalg.solve(
                evidence.scatter(span.start, span.end)[np.ix_(members, members)], found[1, members]
            )
            found[2, members] = prices / abs(prices.sum())
            months = slice(span.start if number else 0, span.end)
            sums[:, months] += span.chance * found[:, None]
            mass[months] += span.chance
    return Paths(*sums / mass)


def averaged_premia(evidence: Evidence, spans: list[Span]) -> Floats:
    """One regime's, for each factor."""
    premia = [evidence.premia(span.start, span.end) for span in spans]
    mean: Floats = np.average(premia, axis=0, weights=[span.chance for span in spans])
    return mean
