"""Detecting skill so high that a model must have seen the future."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from config.months import Month
from config.spec import CUTOFF
from decile.analytics.records import TrackRecord
from state.records import Refitted, ShadowMonth

MIN_MONTHS = 6
MAX_MEAN_CORRELATION = 0.15
"""Of the monthly rank correlations. Published signals in large stocks stay under a third of it."""
MAX_CORRELATION_BY_RUN_MONTHS = {MIN_MONTHS: 0.35, 1: 0.8}
"""The limits for any run of consecutive months, so that a longer record can't dilute a leak."""
MAX_MEAN_RETURN = 0.10
"""Monthly, per unit leg. A leak about a few stocks raises the return, and hardly moves the rank correlation."""
ADVICE = "It probably holds the future: check how it is dated, and what it reads."


def describe_implausible_correlation(subject: str, correlations: Sequence[float]) -> str | None:
    """Return a warning if these monthly rank correlations pass a limit."""
    whole_record = max(len(correlations), MIN_MONTHS), MAX_MEAN_CORRELATION
    for month_count, limit in (whole_record, *MAX_CORRELATION_BY_RUN_MONTHS.items()):
        starts = range(len(correlations) - month_count + 1)
        mean = max(
            (fmean(correlations[start : start + month_count]) for start in starts), key=abs, default=0.0
        )
        if abs(mean) > limit:
            return (
                f"Too good to be true: {subject} has a rank correlation of {mean:.2f} with the returns that follow "
                f"it, over {month_count} month(s), where real signals stay under 0.05. {ADVICE}"
            )
    return None


def describe_implausible_skill(subject: str, shadows: Sequence[ShadowMonth]) -> str | None:
    """Return a warning if a shadow portfolio's rank correlations or returns pass a limit."""
    scored = [
        (shadow.rank_correlation, shadow.earned or 0.0)
        for shadow in shadows
        if shadow.rank_correlation is not None
    ]
    if warning := describe_implausible_correlation(subject, [correlation for correlation, _ in scored]):
        return warning
    if len(scored) >= MIN_MONTHS and (mean := fmean(earned for _, earned in scored)) > MAX_MEAN_RETURN:
        return (
            f"Too good to be true: {subject} earns {mean:.0%} a month before costs, over {len(scored)} months. "
            f"{ADVICE}"
        )
    return None


def list_leak_warnings(model_name: str, refits: Mapping[Month, Refitted]) -> list[str]:
    """Assess a model's in-sample months and its later ones separately."""
    shadows_by_period: dict[str, list[ShadowMonth]] = {"in sample": [], "since the cutoff": []}
    for month, refit in sorted(refits.items()):
        # A refit records the outcome of the month before it.
        period = "in sample" if month <= Month.of(CUTOFF) else "since the cutoff"
        shadows_by_period[period].append(refit.shadows[model_name])
    warnings = (
        describe_implausible_skill(f"the model {model_name}, {period},", shadows)
        for period, shadows in shadows_by_period.items()
    )
    return [warning for warning in warnings if warning]


def list_record_leak_warnings(record: TrackRecord) -> list[str]:
    return list_leak_warnings(record.spec.model.name, record.refits)
