"""Keeping a flexible model from singling out the stocks that lack a characteristic.

Their rank is 0, and a curve can put a spike just there. It would then trade a hole in the data, which also
foretells delistings in a database that was filled in later.
"""

from collections.abc import Sequence

import numpy as np

from market.arrays import Bools, Floats
from signals.model import CrossSection, Sample

FILLINGS = 8


def averaged_where_missing(terms: Floats, missing: Bools) -> Floats:
    """`terms`, changed in place so that a stock with no value has the mean term of those with one.

    Stocks are on the last axis of both, and the other axes broadcast.
    """
    if missing.any():
        known = np.maximum((~missing).sum(axis=-1, keepdims=True), 1)
        np.copyto(terms, terms.sum(axis=-1, keepdims=True, where=~missing) / known, where=missing)
    return terms


def filled_at(z: Floats, missing: Bools, quantiles: Floats) -> Floats:
    """Stocks by characteristics, with each missing rank at that quantile of the known ones."""
    filled, quantiles = z.copy(), np.broadcast_to(quantiles, z.shape)
    for column in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)).tolist():
        gaps = missing[:, column]
        known = np.sort(z[~gaps, column])
        filled[gaps, column] = known[(quantiles[gaps, column] * len(known)).astype(int)]
    return filled


def filled_months(samples: Sequence[Sample]) -> list[Floats]:
    """Each month's ranks, with the missing ones drawn at random."""
    rng, sections = np.random.default_rng(0), [sample.section for sample in samples]
    return [filled_at(each.z, each.missing, rng.random(each.z.shape)) for each in sections]


def training_rows(samples: Sequence[Sample]) -> tuple[Floats, Floats]:
    """The months' ranks, with the missing ones drawn at random, and their returns about each month's mean."""
    x = np.vstack(filled_months(samples))
    return x, np.concatenate([sample.label - sample.label.mean() for sample in samples])


def fillings(today: CrossSection) -> list[Floats]:
    """The ranks, with the missing ones spread evenly over the known. A forecast is the mean over these."""
    if not today.missing.any():
        return [today.z]
    grid = np.tile((np.arange(FILLINGS)[:, None] + 0.5) / FILLINGS, len(today.names))
    return [filled_at(today.z, today.missing, row) for row in np.random.default_rng(0).permuted(grid, axis=0)]
