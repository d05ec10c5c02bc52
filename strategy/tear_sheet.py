"""The statistics of a signal, from months-by-stocks matrices of scores and returns. NaN is absent."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from market.arrays import Bools, Floats, Ints
from strategy.uncertainty import mean_error


class Mean(Struct, frozen=True):
    """A monthly mean, with its Newey-West error."""

    value: float | None
    se: float | None
    months: int


def mean_of(series: Floats) -> Mean:
    known = series[np.isfinite(series)]
    return Mean(
        float(known.mean()) if len(known) else None, mean_error(known) if len(known) > 2 else None, len(known)
    )


class _Sorted(NamedTuple):
    """A matrix with each row sorted once, so that ranks among any of its cells cost no further sort.

    Places are those in the flattened matrix.
    """

    known: Bools
    order: Ints
    """The cells in sorted order."""
    first: Ints
    after: Ints
    """For each cell, where its run of ties begins and ends in that order."""

    @classmethod
    def of(cls, values: Floats) -> "_Sorted":
        order = (values.argsort(axis=1) + values.shape[1] * np.arange(len(values))[:, None]).ravel()
        ordered, begins = values.ravel()[order], np.ones(values.size + 1, bool)
        begins[1:-1] = ordered[1:] != ordered[:-1]
        begins[:: max(values.shape[1], 1)] = True
        run = np.empty(values.size, np.intp)
        run[order] = begins[:-1].cumsum() - 1
        edges = np.flatnonzero(begins)
        return cls(
            np.isfinite(values), order, edges[run].reshape(values.shape), edges[run + 1].reshape(values.shape)
        )

    def centred_ranks(self, rows: slice, among: Bools) -> Floats:
        """Twice each cell's rank less the mean rank, `among` some cells of these rows. The rest get 0."""
        counted, below = np.zeros(self.known.shape, bool), np.zeros(self.known.size + 1, np.int32)
        counted[rows] = among
        np.cumsum(counted.take(self.order), out=below[1:])
        row_edges = below[:: max(self.known.shape[1], 1)]
        ranks = below.take(self.first[rows]) + below.take(self.after[rows])
        ranks -= (row_edges[:-1] + row_edges[1:])[rows, None]
        return (ranks * among).astype(float)


def rank_correlations(scores: Floats, returns: Floats) -> Floats:
    """Spearman's correlation in each month, over the stocks that have both."""
    return _correlations(_Sorted.of(scores), _Sorted.of(returns), lag=0)


def decay(scores: Floats, returns: Floats, horizons: int) -> list[Floats]:
    """The monthly rank correlations with the return of the first month after the score, the second, and so on."""
    both = _Sorted.of(scores), _Sorted.of(returns)
    return [_correlations(*both, lag) for lag in range(min(horizons, len(scores)))]


def quantiles_of(scores: Floats, count: int) -> Ints:
    """Each stock's quantile in its month, from 1 for the lowest scores, and 0 for no score.

    Tied stocks share the middle one of the quantiles that they span.
    """
    found = np.zeros(scores.shape, np.intp)
    for row, values in zip(found, scores, strict=True):
        if (known := np.isfinite(values)).any():
            edges = np.quantile(values[known], np.arange(1, count) / count)
            lowest, highest = (edges.searchsorted(values[known], side) for side in ("left", "right"))
            row[known] = (lowest + highest) // 2 + 1
    return found


def select_legs(groups: Ints) -> tuple[Bools, Bools]:
    """The members of each month's highest and lowest occupied quantiles. A month with only one has no legs."""
    highest = groups.max(axis=1, keepdims=True)
    lowest = np.where(groups > 0, groups, highest).min(axis=1, keepdims=True)
    return (groups == highest) & (lowest < highest), (groups == lowest) & (lowest < highest)


def quantile_returns(groups: Ints, returns: Floats, count: int) -> Floats:
    """Months by quantiles: each one's equal-weighted return."""
    cells = (np.arange(len(groups))[:, None] * (count + 1) + groups * np.isfinite(returns)).ravel()
    size = len(groups) * (count + 1)
    sums, members = (
        np.bincount(cells, np.nan_to_num(returns).ravel(), size),
        np.bincount(cells, minlength=size),
    )
    means: Floats = np.divide(sums, members, out=np.full(size, np.nan), where=members > 0)
    return means.reshape(len(groups), -1)[:, 1:]


def replaced_share(members: Bools) -> Floats:
    """For each month but the first, the share of its members that were none the month before."""
    counts = members[1:].sum(axis=1)
    new: Floats = np.divide(
        (members[1:] & ~members[:-1]).sum(axis=1), counts, out=np.full(len(counts), np.nan), where=counts > 0
    )
    return new


def _correlations(scores: _Sorted, returns: _Sorted, lag: int) -> Floats:
    earlier, later = slice(len(scores.known) - lag), slice(lag, None)
    both = scores.known[earlier] & returns.known[later]
    first, second = scores.centred_ranks(earlier, both), returns.centred_ranks(later, both)
    scale = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    correlations: Floats = np.divide(
        np.vecdot(first, second), scale, out=np.full(len(scale), np.nan), where=scale > 0
    )
    return correlations
