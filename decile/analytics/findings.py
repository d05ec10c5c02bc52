"""What the out-of-sample months show against the in-sample ones."""

from collections.abc import Callable, Sequence
from datetime import date
from math import prod

from decile.analytics.periods import IN_SAMPLE, AccountMonth, Period
from strategy.prediction import predicted_range
from strategy.verdict import Finding, Verdict, verdict

DAYS_A_MONTH = 365.25 / 12

TITLES: dict[Finding, str] = {
    "no_months": "No whole month yet",
    "in_cash": "Untested: it stayed in cash",
    "too_early": "Too early to tell",
    "working": "It made money, beyond luck",
    "weaker": "It made money, but less than in sample",
    "fell_short": "It fell short of its in-sample returns",
    "losing": "It lost money, beyond luck",
}
BAD: tuple[Finding, ...] = ("fell_short", "losing")

ReturnSelector = Callable[[Sequence[AccountMonth]], list[float | None]]
"""Returns the known monthly returns of one portfolio, with None for a month in cash."""


def select_account_returns(months: Sequence[AccountMonth]) -> list[float | None]:
    return [month.returned if month.invested else None for month in months if month.whole]


def select_shadow_returns(months: Sequence[AccountMonth]) -> list[float | None]:
    return [month.shadow_net or None for month in months if month.shadow is not None]


def judge_periods(
    periods: Sequence[Period], experiment_count: int, select_returns: ReturnSelector
) -> dict[str, Verdict]:
    """Return the verdicts on the `paper` months, and on the simulated `forward` and `replayed` months."""

    def list_returns(source: str, *, forward: bool) -> list[float | None]:
        months = [month for period in periods if period.source == source for month in period.months]
        return select_returns([month for month in months if month.forward == forward])

    in_sample = [value for value in list_returns(IN_SAMPLE, forward=False) if value is not None]
    samples = {
        "paper": list_returns("paper", forward=True),
        "forward": list_returns("replayed", forward=True),
        "replayed": list_returns("replayed", forward=False),
    }
    return {
        name: verdict(
            [value for value in returns if value is not None],
            returns.count(None),
            in_sample,
            experiment_count,
        )
        for name, returns in samples.items()
    }


def list_prediction_basis(periods: Sequence[Period]) -> list[float]:
    """Return the in-sample monthly returns, without the months shut for lack of history, which can't recur."""
    return [
        month.returned
        for period in periods
        for month in period.months
        if period.source == IN_SAMPLE and month.whole and not month.lacked_history
    ]


def count_months(first_day: date, last_day: date) -> float:
    return (last_day - first_day).days / DAYS_A_MONTH


def find_return_below_range(periods: Sequence[Period]) -> float | None:
    """Return the account's total return since the cutoff if it is below the predicted range, and else None."""
    in_sample_days = [day for period in periods if period.source == IN_SAMPLE for day in period.days]
    later_days = [day for period in periods if period.source != IN_SAMPLE for day in period.days]
    if not (in_sample_days and later_days):
        return None
    horizon = count_months(in_sample_days[-1].day, later_days[-1].day)
    predicted = predicted_range(list_prediction_basis(periods), [horizon]) if horizon >= 1 else None
    growth = prod(1 + day.returned for day in later_days)
    return growth - 1 if predicted and growth < predicted.low[0] else None


def compute_current_drawdown(periods: Sequence[Period]) -> float:
    """Return the account's fall from its peak since the cutoff: zero or negative."""
    share_of_peak = 1.0
    for day in (day for period in periods if period.source != IN_SAMPLE for day in period.days):
        share_of_peak = min(share_of_peak * (1 + day.returned), 1.0)
    return share_of_peak - 1
