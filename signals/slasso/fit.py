"""A fitted model: the blocks that were chosen, and what each says about a stock."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from market.arrays import Floats
from signals.missing import averaged_where_missing
from signals.model import CrossSection, Forecast
from signals.slasso.basis import MAIN_EFFECTS, TENSOR_FACTORS
from signals.slasso.dictionary import Kind, label_of
from signals.slasso.irrepresentable import Irrepresentable


@dataclass(frozen=True, eq=False)
class ChosenBlock:
    characteristic: str
    kind: Kind
    coefficients: Floats
    """One for a line, k for a curve, and k x k for a surface: the characteristic's factors by size's."""
    partner: str | None = None
    """What takes the place of size in a surface, if anything."""

    @property
    def label(self) -> str:
        return label_of(self.characteristic, self.kind, self.partner)

    @property
    def norm(self) -> float:
        """The standard deviation of its effect on monthly returns, when ranks are uniform and independent."""
        return float(np.linalg.norm(self.coefficients))

    def evaluate(self, z: ArrayLike, size: ArrayLike = 0.0) -> Floats:
        """The effect at ranks in (-0.5, 0.5). They broadcast: `z[:, None]` and `z` give a surface's grid."""
        own, partner = np.broadcast_arrays(np.asarray(z, float), np.asarray(size, float))
        return self._effect(self._terms(own), TENSOR_FACTORS(partner))

    def contribution(self, today: CrossSection) -> Floats:
        """The effect on each stock, less its mean. A characteristic that does not vary has none."""
        column = today.names.index(self.characteristic)
        z = today.z[:, column]
        partner = TENSOR_FACTORS(today.size)
        if self.partner:
            other = today.names.index(self.partner)
            partner = averaged_where_missing(TENSOR_FACTORS(today.z[:, other]), today.missing[:, other])
        effect = self._effect(averaged_where_missing(self._terms(z), today.missing[:, column]), partner)
        return effect - effect.mean() if np.ptp(z) else np.zeros(len(z))

    def _terms(self, z: Floats) -> Floats:
        k, first = len(self.coefficients), int(self.kind == "curve")
        return TENSOR_FACTORS(z)[:k] if self.kind == "surface" else MAIN_EFFECTS(z)[first : first + k]

    def _effect(self, terms: Floats, partner: Floats) -> Floats:
        if self.kind != "surface":
            return np.tensordot(self.coefficients, terms, axes=1)
        slopes = np.tensordot(self.coefficients, partner[: len(terms)], axes=1)
        return np.asarray((terms * slopes).sum(axis=0))


@dataclass(frozen=True, eq=False)
class SlassoFit:
    k: int
    lasso_penalty: float
    group_penalty: float
    blocks: tuple[ChosenBlock, ...]
    """Empty when the model has no view."""
    converged: bool
    irrepresentable: Irrepresentable | None = None

    def contributions(self, today: CrossSection) -> Floats:
        """Stocks by `blocks`. A row adds up to the stock's forecast, relative to the average stock."""
        columns = [block.contribution(today) for block in self.blocks]
        return np.column_stack(columns) if columns else np.empty((len(today.z), 0))

    def forecast(self, today: CrossSection) -> Forecast:
        return view_of(self.contributions(today).sum(axis=1), self.summary())

    def summary(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "converged": self.converged,
            "lasso_penalty": self.lasso_penalty,
            "group_penalty": self.group_penalty,
            "picked": {block.label: block.norm for block in self.blocks},
        }


def view_of(values: Floats, summary: dict[str, Any]) -> Forecast:
    """A forecast that is the same for every stock is no view, and must never be sorted."""
    # BLAS can round equal inputs differently by their position, which would break true ties at random.
    values = values.round(12)
    return Forecast.of(values, summary)
