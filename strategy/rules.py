"""The portfolio rules by name. To add one, implement `Rule` and give it an entry here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from config.registry import Entry, Registry
from config.spec import OptimiserSettings, Spec, TargetSettings

if TYPE_CHECKING:
    from strategy.targets import Rule

QUANTILE_RULES = ("equal", "value")
OPTIMAL = "optimal"


def _quantiles(settings: TargetSettings, _: Spec) -> "Rule":
    from strategy.targets import Quantiles

    return Quantiles(settings)


def _optimal(settings: OptimiserSettings, spec: Spec) -> "Rule":
    from strategy.optimiser import Optimiser

    return Optimiser(settings, spec.targets.quantiles, spec.gate.cost_per_turnover)


RULES: Registry[Callable[[Any, Spec], "Rule"]] = Registry(
    "targets.weighting",
    Entry("equal", _quantiles, TargetSettings),
    Entry("value", _quantiles, TargetSettings),
    Entry(OPTIMAL, _optimal, OptimiserSettings),
)


def make_rule(spec: Spec) -> "Rule":
    """Build the spec's portfolio rule."""
    name = spec.targets.weighting
    return RULES.require(name).make(RULES.settings(name, spec), spec)
