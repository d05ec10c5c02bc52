"""A month's decision for one account: targets, then the gate."""

from collections.abc import Mapping
from dataclasses import dataclass

from config.months import Month
from state.records import Forecasted, Gate, ShadowMonth, Substitution
from strategy.forecaster import Forecaster
from strategy.gate import judge
from strategy.ranking import rank_by
from strategy.rules import make_rule
from strategy.targets import Barred, Targets, turnover


@dataclass(frozen=True)
class Decision:
    targets: dict[str, float]
    substitutions: list[Substitution]
    spread: float | None
    """The targets' forecast return. It is shown beside the alpha, and never opens the gate."""
    gate: Gate


def decide(
    forecaster: Forecaster,
    forecasts: Forecasted,
    shadows: Mapping[Month, ShadowMonth],
    held: Mapping[str, float],
    barred: Barred,
    failure: str = "",
) -> Decision:
    """Decide a month. `shadows` is the traded model's shadow book so far, and `held` the account's in dollars."""
    spec, month = forecaster.spec, forecasts.month
    ranking = rank_by(spec.model.name, forecasts)
    targets = (
        Targets(failure=failure)
        if failure
        else forecaster.targets(make_rule(spec), month, ranking, held, barred)
    )
    factors = forecaster.market.before(month).factors
    gate = judge(month, shadows, factors, targets, turnover(targets.weights, held), spec.gate)
    return Decision(
        targets.weights, targets.substitutions, ranking.spread(targets.weights) if ranking else None, gate
    )
