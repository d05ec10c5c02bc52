"""Freyberger, Neuhierl and Weber's additive splines, selected by an adaptive group LASSO.

Whatever survives enters as a curve, and size interacts with a characteristic only through their product.
"""

from itertools import takewhile

import numpy as np

from market.arrays import Bools, Floats
from signals.characteristics import rank
from signals.missing import averaged_where_missing
from signals.model import CrossSection, Forecast, Window
from signals.slasso.basis import Basis
from signals.slasso.dictionary import PARTNER, Block
from signals.slasso.fit import view_of
from signals.slasso.gram import SlidingGram
from signals.slasso.group import GroupLasso, adaptive_path
from signals.slasso.moments import Moments
from signals.slasso.selection import Bic, choose, most_terms
from signals.slasso.steps import Steps
from signals.slasso.target import window_moments

KNOTS = 4

FIRST_SHARES = tuple(np.logspace(0, -2, 41)[1:].tolist())
"""Unweighted blocks enter close together, so the first step's penalties are too."""


def quadratic_splines(knots: int) -> Basis:
    """Evenly spaced knots. The first function is the line."""
    places = np.linspace(-0.5, 0.5, knots + 2)[:-1, None]
    return Basis.of(lambda z: np.vstack([z, np.maximum(z - places, 0) ** 2]))


class SplineDictionary:
    """A spline in each characteristic's rank, and one in the rank of its product with size."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._basis = quadratic_splines(KNOTS)
        self._paired = [place for place, name in enumerate(names) if name != PARTNER]
        self.width = (len(names) + len(self._paired)) * (KNOTS + 2)
        terms = iter(np.arange(self.width).reshape(KNOTS + 2, len(names) + len(self._paired)).T)
        self.blocks = [Block(name, "curve", next(terms)) for name in names]
        self.blocks += [Block(names[place], "surface", next(terms)) for place in self._paired]

    def expand(self, z: Floats, size: Floats, missing: Bools) -> Floats:
        # The product is of ranks in (0, 1). Where either does not vary, it would only repeat the other.
        products = [
            rank((own + 0.5) * (size + 0.5)) if np.ptp(z[:, place]) and np.ptp(size) else np.zeros(len(size))
            for place, own in zip(self._paired, np.where(missing, np.nan, z).T[self._paired], strict=True)
        ]
        gaps = np.vstack([missing.T, missing.T[self._paired]])
        return averaged_where_missing(
            self.splines(np.vstack([z.T, *products])), np.tile(gaps, (KNOTS + 2, 1))
        )

    def splines(self, ranks: Floats) -> Floats:
        """The terms, from one row of ranks for each block."""
        return self._basis(ranks).reshape(self.width, -1)


def select_splines(moments: Moments, dictionary: SplineDictionary) -> Steps:
    """A group LASSO, then another weighted by the first. BIC picks both penalties."""
    blocks, criterion = [block.terms for block in dictionary.blocks], Bic(moments)
    path = GroupLasso(moments, blocks, np.ones(len(blocks))).path(FIRST_SHARES)
    first = choose(takewhile(lambda point: len(point.terms) <= most_terms(moments), path), criterion).solution
    second = choose(adaptive_path(moments, blocks, first), criterion)
    return Steps(first, second.solution, second.score)


class Fnw:
    """It has S-LASSO's target, so that the two differ only in their terms and their first step."""

    def __init__(self) -> None:
        self._use(())

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        if today.names != self._dictionary.names:
            self._use(today.names)
        steps = select_splines(window_moments(self._gram, window), self._dictionary)
        coefficients = steps.second.dense(self._dictionary.width)
        norms = {b.label: float(np.linalg.norm(coefficients[b.terms])) for b in self._dictionary.blocks}
        summary = {
            "converged": steps.converged,
            "picked": {name: size for name, size in norms.items() if size},
        }
        values = coefficients @ self._dictionary.expand(today.z, today.size, today.missing)
        return view_of(values - values.mean(), summary)

    def _use(self, names: tuple[str, ...]) -> None:
        self._dictionary = SplineDictionary(names)
        self._gram = SlidingGram(self._dictionary)
