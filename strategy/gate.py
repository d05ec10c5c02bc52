"""The gate: trade only if the shadow book's realised alpha clears the cost of the trade."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from config.months import Month
from config.spec import GateSettings
from market.factors import Factors
from state.records import Cause, Gate, ShadowMonth
from strategy.alpha import alpha_odds, factor_alpha, months_with_factors
from strategy.targets import Targets

MAX_FACTOR_LAG = 6


def trading_cost(turnover: float, settings: GateSettings) -> float:
    return settings.cost_per_turnover * turnover


def net_alpha(alpha: float, se: float, cost: float, settings: GateSettings) -> float:
    """The gate opens if this is positive."""
    return alpha - settings.margin * se - cost


def factors_are_stale(factors: Factors, month: Month) -> bool:
    return factors.last < month - MAX_FACTOR_LAG


def shadow_returns(shadows: Mapping[Month, ShadowMonth]) -> dict[Month, float]:
    """A shadow book's returns by the month that earned them, which is the one before the refit that has them."""
    return {month - 1: each.earned for month, each in shadows.items() if each.earned is not None}


def strategy_turnover(shadows: Mapping[Month, ShadowMonth], months: Sequence[Month]) -> float | None:
    """The shadow book's mean turnover in `months`, without the month in which it first bought in."""
    entry = min((month for month, each in shadows.items() if each.turnover), default=None)
    turnovers = [shadows[month].turnover for month in months if month != entry]
    return fmean(turnovers) if turnovers else None


def judge(
    month: Month,
    shadows: Mapping[Month, ShadowMonth],
    factors: Factors,
    targets: Targets,
    turnover: float,
    settings: GateSettings,
) -> Gate:
    """Open or shut the gate.

    Parameters
    ----------
    month : Month
    shadows : mapping
        The traded model's shadow book, through `month`.
    factors : Factors
        As of the decision, so the alpha ends two months before `month` at the latest.
    targets : Targets
    turnover : float
        Of this month's trade, on unit legs.
    settings : GateSettings
    """
    returns = shadow_returns(shadows)
    span = months_with_factors(returns, factors)[-settings.window_months :]
    months = len(span)
    alpha = factor_alpha(returns, factors, months) if months >= settings.min_months else None
    if settings.turnover == "strategy" and (usual := strategy_turnover(shadows, span)) is not None:
        turnover = usual
    cost = trading_cost(turnover, settings)
    cause: Cause
    if factors_are_stale(factors, month):
        cause = "stale_factors"
        why = f"the factors end in {factors.last}, more than {MAX_FACTOR_LAG} months back; update French's files"
    elif targets.failure:
        cause, why = "failed", f"no targets could be made, since {targets.failure}"
    elif not targets.weights:
        cause, why = "no_view", "the model has no view this month, so there is nothing to trade"
    elif not settings.enabled:
        cause, why = "disabled", "the gate is switched off, so every view is traded"
    elif alpha is None:
        cause = "history"
        why = f"the shadow book has {months} months with factors, and its alpha needs {settings.min_months}"
    else:
        spare = net_alpha(alpha.value, alpha.se, cost, settings)
        cause = "cleared" if spare > 0 else "cost"
        charged = "mean turnover" if settings.turnover == "strategy" else "turnover"
        margin = f", less {settings.margin:g} standard errors," if settings.margin else ""
        why = (
            f"alpha of {alpha.value:.3%} a month (standard error {alpha.se:.3%}, {months} months){margin} "
            f"{'clears' if spare > 0 else 'falls short of'} the cost of {cost:.3%} "
            f"({settings.cost_per_turnover:.2%} x {charged} {turnover:.3f}) by {abs(spare) * 1e4:.1f} bp"
        )
    is_open = cause in ("cleared", "disabled")
    reason = f"{'Open' if is_open else 'Shut'}: {why}."
    if alpha is None:
        return Gate(None, None, months, turnover, cost, is_open, cause, reason)
    mean, (low, high, chance) = (
        fmean(returns[each] for each in span),
        alpha_odds(returns, factors, span, cost),
    )
    return Gate(
        alpha.value, alpha.se, months, turnover, cost, is_open, cause, reason, mean, low, high, chance
    )
