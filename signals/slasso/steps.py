"""S-LASSO's two steps at one basis size: a LASSO on every term, then an adaptive group LASSO."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from market.arrays import Ints
from signals.slasso.group import adaptive_path
from signals.slasso.lasso import lasso_path
from signals.slasso.moments import Moments, Solution
from signals.slasso.selection import Criterion, choose, most_terms


@dataclass(frozen=True, eq=False)
class Steps:
    first: Solution
    second: Solution
    score: float

    @property
    def converged(self) -> bool:
        return self.first.converged and self.second.converged


def tune(
    moments: Moments, blocks: Sequence[Ints], criterion: Criterion, max_terms: int, allow_empty: bool = True
) -> Steps:
    first = choose(lasso_path(moments, max_terms), criterion, allow_empty).solution
    second = choose(adaptive_path(moments, blocks, first), criterion, allow_empty)
    return Steps(first, second.solution, second.score)


def refit(moments: Moments, blocks: Sequence[Ints], tuned: Steps) -> Steps:
    """Each penalty carries over as a share of the one that empties the model, so a view stays a view."""
    if not len(tuned.second.terms):
        return tuned
    *_, first = lasso_path(moments, most_terms(moments), tuned.first.share)
    *_, second = adaptive_path(moments, blocks, first, [tuned.second.share])
    return Steps(first, replace(second, converged=second.converged and tuned.converged), tuned.score)
