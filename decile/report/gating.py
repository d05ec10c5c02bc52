"""The gate month by month, and what shutting it saved or missed."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import stdev

from msgspec import Struct, field

from config.months import Month
from decile.analytics.history import Segment
from decile.analytics.periods import AccountMonth, Period
from state import events as ev
from state.records import Cause, Gate


class GateMonth(Struct, frozen=True):
    month: Month
    source: str
    whole: bool
    return_: float | None = field(name="return")
    """None until the month's first mark."""
    gate: Gate | None
    forecast_spread: float | None
    missed: str | None = None
    book: Month | None = None
    """The month whose targets the account last held in this one."""
    shadow_net: float | None = None
    saved: float | None = None
    invested: bool = False


class Saved(Struct, frozen=True):
    """The sum of what shutting saved over some months."""

    months: int
    value: float
    se: float | None


class GatePeriod(Struct, frozen=True):
    source: str
    causes: dict[Cause, int]
    missed: int
    judged: Saved | None
    history: Saved | None


class GateReport(Struct, frozen=True):
    months: list[GateMonth]
    latest: GateMonth | None
    periods: list[GatePeriod]


def gate_section(periods: Sequence[Period], segments: Sequence[Segment]) -> GateReport:
    """Every month's gate, with one that was decided today and has no mark yet."""
    # The cutoff's day belongs to both the backtest and the replay. The later one owns its month.
    months = {e.month: _month(e, period.source) for period in periods for e in period.months}
    for each in segments[-1].of(ev.Decided):
        months.setdefault(
            each.month, GateMonth(each.month, segments[-1].source, False, None, each.gate, each.spread)
        )
    decided = [month for month in months.values() if month.gate]
    return GateReport([*months.values()], decided[-1] if decided else None, [*map(_summary, periods)])


def _month(each: AccountMonth, source: str) -> GateMonth:
    gate, spread = (each.decided.gate, each.decided.spread) if each.decided else (None, None)
    return GateMonth(
        each.month,
        source,
        each.whole,
        each.returned,
        gate,
        spread,
        each.missed,
        each.book,
        each.shadow_net,
        _saved(each),
        each.invested,
    )


def _saved(each: AccountMonth) -> float | None:
    """In a shut month: what the account earned, less what the shadow book did after its costs."""
    if each.decided is None or each.decided.gate.open or each.shadow_net is None:
        return None
    return each.returned - each.shadow_net


def _summary(period: Period) -> GatePeriod:
    shut = [(each.lacked_history, saved) for each in period.months if (saved := _saved(each)) is not None]
    return GatePeriod(
        source=period.source,
        causes=Counter(each.decided.gate.cause for each in period.months if each.decided),
        missed=sum(each.missed is not None for each in period.months),
        judged=_total([saved for lacked_history, saved in shut if not lacked_history]),
        history=_total([saved for lacked_history, saved in shut if lacked_history]),
    )


def _total(saved: list[float]) -> Saved | None:
    if not saved:
        return None
    return Saved(len(saved), sum(saved), stdev(saved) * sqrt(len(saved)) if saved[1:] else None)
