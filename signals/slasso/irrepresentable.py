"""The irrepresentable condition, without which a LASSO need not find the true model however long the sample."""

from dataclasses import dataclass

import numpy as np

from signals.slasso.moments import Moments, Solution, solve_normal


@dataclass(frozen=True)
class Irrepresentable:
    """For each term that is left out, |G_jS G_SS^-1 sign(b_S)|, with the chosen terms S taken for the truth."""

    largest: float
    """The condition holds if this is under 1."""
    share: float
    """Of the terms that are left out, for which it is."""


def irrepresentable(moments: Moments, chosen: Solution) -> Irrepresentable | None:
    """None if no term is chosen, or all are."""
    terms, signs = chosen.terms[chosen.values != 0], np.sign(chosen.values[chosen.values != 0])
    if len(terms) in (0, len(moments.cross)):
        return None
    pulls = np.abs(np.delete(solve_normal(moments.select(terms).gram, signs) @ moments.gram[terms], terms))
    return Irrepresentable(float(pulls.max()), float(np.mean(pulls < 1)))
