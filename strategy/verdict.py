"""The verdict on out-of-sample months, by a rule that can be applied again every month.

An ordinary t-test, repeated monthly, sooner or later approves a worthless strategy. This uses a confidence
sequence instead: Lai's (1976) normal mixture for a mean with unknown variance. The chance that it ever leaves
out the true mean is at most its level, however often it is looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from statistics import fmean, pstdev
from typing import Literal

LEVEL = 0.05
"""Shared equally among the experiments that have seen the holdout."""
MIN_MONTHS = 12
MAX_MONTHS = 1200
PRIOR_MONTHS = 12
"""The mixture is over annual Sharpe ratios with a standard deviation of 1. Any value would be valid."""

Finding = Literal["no_months", "in_cash", "too_early", "working", "weaker", "fell_short", "losing"]


@dataclass(frozen=True)
class MoreMonths:
    """Invested months until even odds of a conclusion. None if unknown, or over a century."""

    at_in_sample: int | None
    at_pace: int | None
    at_sharpe_of_one: int | None


@dataclass(frozen=True)
class Verdict:
    """Returns are monthly means over invested months."""

    finding: Finding
    months: int
    cash_months: int
    mean: float | None
    low: float | None
    high: float | None
    in_sample: float | None
    more_months: MoreMonths


def verdict(
    returns: Sequence[float], cash_months: int, in_sample: Sequence[float], experiments: int
) -> Verdict:
    """Both series are of invested months only, since a month in cash says nothing of the strategy."""
    count, level = len(returns), LEVEL / experiments
    promised = fmean(in_sample) if len(in_sample) >= MIN_MONTHS else None
    claim = max(promised or 0.0, 0.0)
    mean, deviation = (fmean(returns), pstdev(returns)) if returns else (0.0, 0.0)
    readable = count >= MIN_MONTHS and deviation > 0
    reach = radius(count, level) * deviation if readable else inf

    def more(effect: float, scale: float) -> int | None:
        needed = months_needed(effect / scale, level) if scale else None
        return needed and max(needed - count, 1)

    empty: Finding = "in_cash" if cash_months else "no_months"
    return Verdict(
        finding=_finding(mean - reach, mean + reach, claim) if returns else empty,
        months=count,
        cash_months=cash_months,
        mean=mean if returns else None,
        low=mean - reach if reach < inf else None,
        high=mean + reach if reach < inf else None,
        in_sample=promised,
        more_months=MoreMonths(
            at_in_sample=more(claim, pstdev(in_sample)) if claim else None,
            at_pace=more(max(abs(mean), claim - mean), deviation) if readable else None,
            at_sharpe_of_one=more(1, sqrt(12)),
        ),
    )


def radius(months: int, level: float) -> float:
    """Half the interval's width, in (population) standard deviations of the months seen."""
    weight = months + PRIOR_MONTHS
    bound = (level**2 * PRIOR_MONTHS / weight) ** (1 / months)
    room = weight * bound - PRIOR_MONTHS
    return sqrt(weight * (1 - bound) / room) if room > 0 else inf


def months_needed(monthly_sharpe: float, level: float) -> int | None:
    """The first month in which a record with exactly this Sharpe ratio would be conclusive."""
    return next((n for n in range(MIN_MONTHS, MAX_MONTHS + 1) if radius(n, level) < monthly_sharpe), None)


def _finding(low: float, high: float, claim: float) -> Finding:
    if high < 0:
        return "losing"
    if low > 0:
        return "weaker" if high < claim else "working"
    return "fell_short" if high < claim else "too_early"
