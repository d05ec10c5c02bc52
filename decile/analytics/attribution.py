"""Why the account differs from its shadow book, in parts that are each computed on their own.

The account's month is its opening book held to the month's end, plus what each change to that book went on to
earn, less what the changes cost. The shadow's is its old book for a day, and then its targets. The parts are the
steps from one to the other. None is taken from the account's recorded return, so the remainder is a real check.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from msgspec import Struct

from config.months import Month
from decile.analytics.forward_returns import ForwardReturns
from decile.analytics.periods import AccountMonth, Period
from decile.analytics.trading import TradingMonth
from execution.calendar import LAST_REBALANCE_DAY
from market.view import Market
from state import events as ev
from state.records import ShadowBook

PARTS = (
    "leg_size",
    "gate",
    "history",
    "halts",
    "missed",
    "timing",
    "drift",
    "costs",
    "slippage",
    "rounding",
    "unfilled",
    "substituted",
    "controls",
    "actions",
)
LEDGER_PARTS = ("leg_size", "costs", "slippage")
"""Those that need no prices."""

PART_OF_PURPOSE = {
    "flatten": "halts",
    "trim": "controls",
    "expiry": "controls",
    "handover": "controls",
    "restriction": "controls",
}
"""Any other change but a rebalance follows from a corporate action."""


class AttributedMonth(Struct, frozen=True):
    """The shadow's return, plus the parts and the remainder, is the account's."""

    month: Month
    shadow: float
    parts: dict[str, float]
    remainder: float
    account: float


class Attribution(Struct, frozen=True):
    """One period's months, and their sums."""

    source: str
    priced: bool
    count: int
    shadow: float
    parts: dict[str, float]
    remainder: float
    account: float
    months: list[AttributedMonth]


@dataclass(frozen=True)
class Attributor:
    leg: float
    shadow_books: Mapping[Month, ShadowBook]
    market: Market | None
    was_halted: Callable[[date, date], bool]
    """At any time from one day to another."""

    def section(self, period: Period, trading: Mapping[Month, TradingMonth]) -> Attribution | None:
        """Totals are sums of monthly returns, which add up where compounded ones would not."""
        rows, behind = [], "drift"
        for each in period.months:
            if each.shadow is not None and trading[each.month].opening_equity > 0:
                parts, behind = self._parts(each, each.shadow, trading[each.month], behind)
                remainder = each.returned - each.shadow - sum(parts.values())
                rows.append(AttributedMonth(each.month, each.shadow, parts, remainder, each.returned))
        if not rows:
            return None
        names = [name for name in PARTS if all(name in row.parts for row in rows)]
        parts = {name: sum(row.parts[name] for row in rows) for name in names}
        shadow, account = sum(row.shadow for row in rows), sum(row.account for row in rows)
        remainder, priced = account - shadow - sum(parts.values()), len(names) == len(PARTS)
        return Attribution(period.source, priced, len(rows), shadow, parts, remainder, account, rows)

    def _parts(
        self, each: AccountMonth, shadow: float, trading: TradingMonth, behind: str
    ) -> tuple[dict[str, float], str]:
        """`behind` is the part to blame for the book that the month starts with. Returns the next month's."""
        equity, book = trading.opening_equity, self.shadow_books[each.month]
        dollars = dict.fromkeys(PARTS, 0.0) | {
            "leg_size": (self.leg - 1) * shadow * equity,
            "costs": -trading.costs,
            "slippage": sum(c.shares * (c.arrival - c.price) for c in trading.changes if c.is_fill),
        }
        if (
            self.market is None
            or self.market.last_day < each.last_day
            or self.market.first_day > each.last_day
        ):
            return {name: dollars[name] / equity for name in LEDGER_PARTS}, behind
        targets = each.decided.targets if each.decided else {}
        sides = (
            {c.id: 0.0 for c in trading.changes} | book.held | book.targets | targets | trading.opening_book
        )
        sides |= targets if trading.rebalance else {}
        steps = _Steps(trading, ForwardReturns(self.market, each.month, sides), self.leg * equity, dollars)
        steps.changes()
        if trading.rebalance:
            steps.first_day(book, behind)
            steps.rebalance(trading.rebalance, book.targets, targets, self.was_halted)
            behind = "halts" if any(c.cause == "flatten" for c in trading.changes) else "drift"
        else:
            behind = self._why_idle(each, steps.forward.days)
            dollars[behind] += steps.forward.earned(trading.opening_book, 0) - self.leg * shadow * equity
        return {name: value / equity for name, value in dollars.items()}, behind

    def _why_idle(self, each: AccountMonth, days: Sequence[date]) -> str:
        if each.decided and not each.decided.gate.open:
            return "history" if each.lacked_history else "gate"
        return "halts" if self.was_halted(days[0], days[:LAST_REBALANCE_DAY][-1]) else "missed"


@dataclass(frozen=True)
class _Steps:
    """Each adds to `dollars`."""

    trading: TradingMonth
    forward: ForwardReturns
    leg_dollars: float
    dollars: dict[str, float]
    traded: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """What the rebalance's fills went on to earn from their day's close, by name."""

    def changes(self) -> None:
        for change in self.trading.changes:
            close = self.trading.closes.get(change.day, {}).get(change.id, change.arrival)
            returns = self.forward.returns(self.forward.close_of(change.day))
            that_day = change.shares * (close - (change.arrival if change.is_fill else change.price))
            later = change.shares * close * returns.get(change.id, 0.0)
            if change.cause == "rebalance":
                self.dollars["timing"] += that_day
                self.traded[change.id] += later
            else:
                self.dollars[PART_OF_PURPOSE.get(change.cause, "actions")] += that_day + later

    def first_day(self, shadow: ShadowBook, behind: str) -> None:
        ours, theirs = (self.forward.earned(book, 0, 1) for book in (self.trading.opening_book, shadow.held))
        self.dollars[behind] += ours - self.leg_dollars * theirs

    def rebalance(
        self,
        plan: ev.Planned,
        shadow_targets: Mapping[str, float],
        targets: Mapping[str, float],
        was_halted: Callable[[date, date], bool],
    ) -> None:
        """From the shadow's targets on the first day, to ours, to the plan's day, size and shares, to the fills."""
        trading, forward, dollars = self.trading, self.forward, self.dollars
        start, end = forward.close_of(plan.day), trading.rebalance_end or forward.days[-1]
        last_fill = max((c.day for c in trading.changes if c.cause == "rebalance"), default=plan.day)
        late = "halts" if last_fill > forward.days[0] and was_halted(forward.days[0], last_fill) else "timing"
        on_time, ideal = forward.earned(targets, 1), forward.by_name(targets, start)
        dollars["substituted"] += self.leg_dollars * (on_time - forward.earned(shadow_targets, 1))
        waited = forward.earned(trading.opening_book, 0, start) - forward.earned(trading.opening_book, 0, 1)
        dollars[late] += waited + self.leg_dollars * (sum(ideal.values()) - on_time)
        dollars["leg_size"] += (plan.leg_dollars - self.leg_dollars) * sum(ideal.values())

        closes = trading.closes.get(plan.day, {})
        whole = {id_: shares * closes[id_] for id_, shares in plan.targets.items() if id_ in closes}
        planned = {id_: plan.leg_dollars * earned for id_, earned in ideal.items()} | forward.by_name(
            whole, start
        )
        dollars["rounding"] += sum(planned.values()) - plan.leg_dollars * sum(ideal.values())

        stopped = "halts" if was_halted(end, end) else "unfilled"
        short = dict.fromkeys(trading.unfilled if trading.rebalance_end else plan.targets, stopped)
        short |= dict.fromkeys(short.keys() & trading.rejected, "unfilled")
        before = forward.by_name(trading.opening_book, 0, start)
        kept = {
            id_: all_month - before[id_]
            for id_, all_month in forward.by_name(trading.opening_book, 0).items()
        }
        for id_ in {**kept, **planned, **self.traded}:
            dollars[short.get(id_, late)] += kept.get(id_, 0.0) + self.traded[id_] - planned.get(id_, 0.0)
