"""From the models' forecasts to the one ranking that a book is built on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from market.arrays import Floats, Ints
from signals.registry import BLEND, CORE
from state.records import Forecasted

TIE_TOLERANCE = 1e-12
"""Scores within this fraction of the largest magnitude are tied: equal inputs can differ by rounding error."""


@dataclass(frozen=True)
class Ranking:
    ids: Sequence[str]
    """Largest company first."""
    caps: Floats
    scores: Floats
    expected: Floats
    """Forecast returns. For a single model these are its scores."""
    unscored: frozenset[str] = frozenset()
    """The ids that have no value for any input of the model. Their entries in `scores` are placeholders."""

    def spread(self, weights: Mapping[str, float]) -> float:
        """The forecast return of a book."""
        return float(self.expected @ [weights.get(id_, 0.0) for id_ in self.ids])

    def sort_scored(self, sign: int) -> tuple[Ints, Ints]:
        """The indexes of the scored stocks, best first for the side `sign`, and each one's tie group from 0.

        Within a tie group the larger company comes first.
        """
        indexes = np.flatnonzero([id_ not in self.unscored for id_ in self.ids])
        indexes = indexes[np.argsort(-sign * self.scores[indexes], kind="stable")]
        return indexes, np.unique(-sign * self.scores[indexes], return_inverse=True)[1]

    def select_eligible(self, sign: int, leg_size: int) -> list[int]:
        """The indexes of the stocks that the leg `sign` may hold, best first.

        A tie group is eligible for at most one leg: the one whose half of the scored stocks contains all of
        it. The group that spans the median is eligible only if it has the extreme score on this side, and the
        other leg can take `leg_size` stocks without it, as with a 0/1 indicator.
        """
        indexes, tie_groups = self.sort_scored(sign)
        group_ends = np.bincount(tie_groups).cumsum()[tie_groups]
        is_in_half = group_ends <= len(indexes) // 2
        is_extreme = (tie_groups == 0) & (len(indexes) - group_ends >= max(leg_size, 1))
        eligible: list[int] = indexes[is_in_half | is_extreme].tolist()
        return eligible


def rank_by(model: str, month: Forecasted) -> Ranking | None:
    """Rank a month's universe by one model's forecasts. None for no view."""
    return rank_forecasts(model, month.ids, month.caps, month.forecasts, month.unscored)


def rank_forecasts(
    model: str,
    ids: Sequence[str],
    caps: Sequence[float],
    forecasts: Mapping[str, Sequence[float] | None],
    unscored: Mapping[str, Collection[str]] | None = None,
) -> Ranking | None:
    """As `rank_by`. The blend averages standardised forecasts, to which a model with no view adds nothing."""
    given = {name: forecasts[name] for name in (CORE if model == BLEND else (model,))}
    views = {name: np.array(values) for name, values in given.items() if values and np.ptp(values) > 0}
    if not views:
        return None
    expected = np.mean(list(views.values()), axis=0)
    scores = np.mean([standardise(view) for view in views.values()], axis=0) if model == BLEND else expected
    unscored_ids = frozenset.intersection(*(frozenset((unscored or {}).get(name, ())) for name in views))
    return Ranking(ids, np.array(caps), _merge_ties(scores), expected, unscored_ids)


def _merge_ties(scores: Floats) -> Floats:
    """Give scores that are within `TIE_TOLERANCE` of each other the lowest of their values."""
    ordered = np.sort(scores)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > TIE_TOLERANCE * np.abs(scores).max()]
    merged: Floats = distinct[distinct.searchsorted(scores, "right") - 1]
    return merged


def standardise(values: Floats) -> Floats:
    scores: Floats = (values - values.mean()) / values.std()
    return scores
