"""A record as its periods, in sample, replayed and paper, and each period as its months."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from config.months import Month
from config.spec import Spec
from decile.analytics.history import (
    Day,
    Segment,
    by_month,
    get_last_book,
    group_by_month,
    is_forward,
    split_replay,
)
from decile.analytics.records import TrackRecord
from market.calendar import is_last_session
from state import events as ev
from strategy.gate import trading_cost

IN_SAMPLE = "backtest"


@dataclass(frozen=True)
class AccountMonth:
    month: Month
    last_day: date
    returned: float
    whole: bool
    """It has ended, and ended in this period."""
    invested: bool
    book: Month | None
    forward: bool
    decided: ev.Decided | None
    missed: str | None
    shadow: float | None
    """The traded model's shadow book: per unit leg, before costs."""
    shadow_net: float | None
    """The same at the account's leg, less the gate's cost of its turnover."""
    shadow_unconfirmed: float
    """The part of `shadow_net` that is distributions of unknown value."""

    @property
    def lacked_history(self) -> bool:
        return self.decided is not None and self.decided.gate.cause == "history"


@dataclass(frozen=True)
class Period:
    segment: Segment
    days: list[Day]
    months: list[AccountMonth]
    parts: dict[str, "Period"] = field(default_factory=dict)
    """For a replay with forward months: its `hindsight` and `forward` months as periods of their own."""

    @property
    def source(self) -> str:
        return self.segment.source

    def account_returns(self) -> dict[Month, float]:
        return {each.month: each.returned for each in self.months if each.whole}

    def shadow_returns(self) -> dict[Month, float]:
        return {each.month: each.shadow_net for each in self.months if each.shadow_net is not None}


def periods_of(record: TrackRecord) -> list[Period]:
    """Those with a marked day, in order."""
    marked = [(s, days) for s in record.segments if (days := s.days())]
    refits, periods = record.refits, []
    for segment, days in marked:
        ended = is_last_session(days[-1].day)
        months = _months(segment, days, ended, refits, record)
        parts = {
            name: Period(
                part, part.days(), [month for month in months if month.forward == (name == "forward")]
            )
            for name, part in split_replay(segment, record.frozen).items()
        }
        periods.append(Period(segment, days, months, parts))
    return periods


def _months(
    segment: Segment,
    days: list[Day],
    ended: bool,
    refits: Mapping[Month, ev.Refitted],
    record: TrackRecord,
) -> list[AccountMonth]:
    decisions = {decided.month: decided for decided in segment.of(ev.Decided)}
    missed = {event.month: event.reason for event in segment.of(ev.Missed)}
    returns, months = by_month(days), []
    for month, inside in group_by_month(days).items():
        whole = ended or inside[-1] is not days[-1]
        shadow, net, unconfirmed = _shadow(month, refits, record.spec) if whole else (None, None, 0.0)
        months.append(
            AccountMonth(
                month=month,
                last_day=inside[-1].day,
                returned=returns[month],
                whole=whole,
                invested=any(day.invested for day in inside),
                book=get_last_book(inside),
                forward=is_forward(month, segment.source, record.frozen),
                decided=decisions.get(month),
                missed=missed.get(month),
                shadow=shadow,
                shadow_net=net,
                shadow_unconfirmed=unconfirmed,
            )
        )
    return months


def _shadow(
    month: Month, refits: Mapping[Month, ev.Refitted], spec: Spec
) -> tuple[float | None, float | None, float]:
    """A month's shadow return is recorded by the next month's refit."""
    if month not in refits or month + 1 not in refits:
        return None, None, 0.0
    model = spec.model.name
    settled, turnover = refits[month + 1].shadows[model], refits[month].shadows[model].turnover
    earned, leg = settled.earned or 0.0, spec.account.leg
    return earned, leg * (earned - trading_cost(turnover, spec.gate)), leg * settled.unconfirmed
