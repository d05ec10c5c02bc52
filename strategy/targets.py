"""Long-short targets, and the turnover that they cost."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Protocol

from config.spec import TargetSettings
from market.view import Market
from state.records import Substitution
from strategy.ranking import Ranking

if TYPE_CHECKING:
    from strategy.risk_model import RiskModel


@dataclass(frozen=True)
class Barred:
    """The names that may not be held on each side."""

    long: Collection[str] = ()
    short: Collection[str] = ()


UNBARRED = Barred()


@dataclass(frozen=True)
class Problem:
    """All that a portfolio rule may see."""

    ranking: Ranking
    held: Mapping[str, float]
    """The drifted book, signed, in any unit."""
    barred: Barred
    view: Market
    """As of the decision."""
    risk: Callable[[], "RiskModel"]


@dataclass(frozen=True)
class Targets:
    weights: dict[str, float] = field(default_factory=dict)
    """Longs sum to 1 and shorts to -1. Empty for no view."""
    substitutions: list[Substitution] = field(default_factory=list)
    failure: str = ""
    """Why there are no weights, if there should have been."""


class Rule(Protocol):
    """From a ranking to a book. The same problem gives the same targets, whatever was asked before."""

    def targets(self, problem: Problem) -> Targets: ...


@dataclass(frozen=True)
class Quantiles:
    """Buy the top quantile and short the bottom one, at equal weights or by market value."""

    settings: TargetSettings

    def targets(self, problem: Problem) -> Targets:
        return build_targets(problem.ranking, self.settings, problem.held, problem.barred)


def build_targets(
    ranking: Ranking, settings: TargetSettings, held: Mapping[str, float], barred: Barred
) -> Targets:
    """Fill each leg in order of rank, from the stocks that are eligible for it. A barred name gives way to the next.

    A leg with too few eligible stocks is shorter, and still sums to 1. If either is empty, there are no targets.
    """
    weights: dict[str, float] = {}
    substitutions: list[Substitution] = []
    caps = dict(zip(ranking.ids, ranking.caps.tolist(), strict=True))
    for side, sign, out in (("long", 1, barred.long), ("short", -1, barred.short)):
        queue = _queue(ranking, sign, settings, held)
        wanted = queue[: len(ranking.ids) // settings.quantiles]
        leg = list(islice((id_ for id_ in queue if id_ not in out), len(wanted)))
        skipped = [id_ for id_ in wanted if id_ in out]
        taken = leg[len(wanted) - len(skipped) :]
        substitutions += [Substitution(side, *pair) for pair in zip_longest(skipped, taken)]
        if not leg:
            return Targets({}, substitutions)
        weights |= {id_: sign * (caps[id_] if settings.weighting == "value" else 1.0) for id_ in leg}
    return Targets(unit_legs(weights), substitutions)


def _queue(ranking: Ranking, sign: int, settings: TargetSettings, held: Mapping[str, float]) -> list[str]:
    """Best first, ties to the larger company; but holdings that are still inside the buffer come before all."""
    count = len(ranking.ids)
    order = [ranking.ids[index] for index in ranking.select_eligible(sign, count // settings.quantiles)]
    kept = [id_ for id_ in order[: round(settings.buffer * count)] if sign * held.get(id_, 0) > 0]
    return list(dict.fromkeys(kept + order))


def unit_legs(book: Mapping[str, float]) -> dict[str, float]:
    """The book with longs scaled to sum to 1, and shorts to -1."""
    long = sum(value for value in book.values() if value > 0)
    short = -sum(value for value in book.values() if value < 0)
    return {id_: value / (long if value > 0 else short) for id_, value in book.items() if value}


def turnover(targets: Mapping[str, float], held: Mapping[str, float]) -> float:
    """0.5 x sum |target - held| on unit legs: 1 to open from cash, 2 to replace the book, 0 with no targets."""
    if not targets:
        return 0.0
    before = unit_legs(held)
    return sum(abs(targets.get(id_, 0.0) - before.get(id_, 0.0)) for id_ in {**targets, **before}) / 2
