"""Each month's Z'Z and Z'r, where Z = [1, z]: all that a linear model needs of a window."""

from dataclasses import dataclass

import numpy as np

from market.arrays import Floats
from signals.model import Sample, Window


@dataclass(frozen=True, eq=False)
class CrossMoments:
    """One entry a month. The constant is the first instrument."""

    zz: Floats
    zr: Floats
    rr: Floats

    @property
    def counts(self) -> Floats:
        return self.zz[:, 0, 0]

    def centred(self) -> tuple[Floats, Floats]:
        """z'z and z'r about each month's means, so that the market's move explains nothing."""
        sums = self.zz[:, 0, 1:]
        means = sums / self.counts[:, None]
        zz = self.zz[:, 1:, 1:] - sums[..., None] * means[:, None]
        # Of a constant, only rounding error is left.
        varies = np.einsum("tii->i", zz) > 1e-12 * np.einsum("tii->i", self.zz)[1:]
        return zz * np.outer(varies, varies), (self.zr[:, 1:] - means * self.zr[:, :1]) * varies


class RollingMoments:
    """Computes each month once, and forgets it when it leaves the window."""

    def __init__(self) -> None:
        self._kept: dict[str, Floats] = {}

    def of(self, window: Window) -> CrossMoments:
        kept = self._kept
        self._kept = {s.digest: kept[s.digest] if s.digest in kept else _products(s) for s in window.samples}
        months = np.array([self._kept[sample.digest] for sample in window.samples])
        return CrossMoments(zz=months[:, :-1, :-1], zr=months[:, -1, :-1], rr=months[:, -1, -1])


def whitener(gram: Floats) -> Floats:
    """B with B' gram B = I, which leaves out the directions of constant or duplicate columns."""
    scale = np.sqrt(gram.diagonal())
    scale = np.where(scale > 0, scale, np.inf)
    values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
    keep = values > 1e-10 * values.max(initial=0)
    basis: Floats = vectors[:, keep] / np.sqrt(values[keep]) / scale[:, None]
    return basis


def _products(sample: Sample) -> Floats:
    columns = np.column_stack([np.ones(len(sample.label)), sample.section.z, sample.label])
    products: Floats = columns.T @ columns
    return products
