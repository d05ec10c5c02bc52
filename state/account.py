"""One account, as the fold of its stream."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from config.months import Month
from state import events as ev
from state.blotter import Blotter
from state.custody import Custody
from state.cycle import Cycle
from state.entitlements import CLOSURES, LATE_RECORDS, Entitlements
from state.orders import Plan
from state.portfolio import Portfolio
from state.tickers import Tickers

MEMORY = LATE_RECORDS + timedelta(days=14)
"""How long before the last reconciliation finished orders and booked actions are still remembered."""


@dataclass
class Account:
    """A simulated or a paper account. It routes each event to the parts that it concerns."""

    stream: str
    opened: ev.Opened
    portfolio: Portfolio
    custody: Custody
    peak: float
    """The `confirmed_equity` from which a drawdown is measured."""
    experiment: int | None = None
    """Whose record the paper account is."""
    closed: bool = False
    mark: ev.Marked | None = None
    unconfirmed_credit: float = 0.0
    """The dollars in the last mark's equity that were received as distributions of unknown value."""
    touched: set[str] = field(default_factory=set)
    """Names traded since the last mark."""
    unmarked_fills: list[ev.Fill] = field(default_factory=list)
    """The fills that no mark includes yet."""
    traded_on: date | None = None
    """The day of the last fill."""
    earlier_peak: float = 0.0
    """The peak before the last mark, which a later mark of that day replaces."""
    plan: Plan | None = None
    cycle: Cycle = field(default_factory=Cycle)
    blotter: Blotter = field(default_factory=Blotter)
    tickers: Tickers = field(default_factory=Tickers)
    entitlements: Entitlements = field(default_factory=Entitlements)
    price_exceptions: dict[str, ev.Questioned] = field(default_factory=dict)

    @classmethod
    def open(cls, stream: str, opened: ev.Opened, at: datetime) -> "Account":
        return cls(stream, opened, Portfolio(opened.cash), Custody(opened.broker_account, at), opened.cash)

    @property
    def equity(self) -> float:
        """Equity at the last mark."""
        return self.mark.equity if self.mark else self.opened.cash

    @property
    def confirmed_equity(self) -> float:
        """Equity at the last mark less `unconfirmed_credit`. The loss limits test this."""
        return self.equity - self.unconfirmed_credit

    @property
    def drawdown(self) -> float | None:
        """The fall from the peak, as the loss limit counts it: zero or negative."""
        return min(self.confirmed_equity / self.peak - 1, 0.0) if self.peak > 0 else None

    @property
    def as_of(self) -> date:
        """The day of its last mark, or of any later fill."""
        return max((self.mark or self.opened).day, self.traded_on or date.min)

    @property
    def is_flattening(self) -> bool:
        """Whether its plan is a flatten. `get_flatten_request` says whether that may still send orders."""
        return self.plan is not None and self.plan.purpose == "flatten"

    @property
    def book_month(self) -> Month | None:
        """The month whose targets it holds. None in cash."""
        return self.cycle.renewed.month if self.cycle.renewed and self.portfolio.positions else None

    def symbol(self, id_: str) -> str:
        """The name's ticker."""
        return self.tickers.current.get(id_, id_)

    def symbols_of(self, ids: Collection[str]) -> dict[str, str]:
        """The names' tickers, by id."""
        return dict(zip(ids, map(self.tickers.current.get, ids, ids), strict=True))

    def at_broker(self, id_: str) -> int:
        """Our shares as a broker that ignores splits counts them."""
        return self.portfolio.positions.get(id_, 0) - self.custody.pending_split_shares.get(id_, 0)

    def to_mark(self) -> list[str]:
        """The names that the next mark prices: the positions in their order, then any others that it concerns."""
        held = self.portfolio.positions
        return [*held, *sorted(self.touched.union(self.custody.pending_split_shares).difference(held))]

    def get_fills_after(self, day: date) -> list[ev.Fill]:
        """The unmarked fills dated after `day`. The mark of `day` must exclude them."""
        if self.blotter.last_fill_day <= day:
            return []
        return [fill for fill in self.unmarked_fills if fill.day > day]

    def unrepaired(self) -> dict[str, int]:
        """The quantities to restore after ignored splits that we don't hold yet."""
        held = self.portfolio.positions
        return {id_: wanted for id_, wanted in self.custody.repairs.items() if wanted != held.get(id_, 0)}

    def held_before(self, id_: str, day: date) -> int:
        """The shares held at the close before a recent `day`, and so entitled to its actions."""
        return self.portfolio.positions.get(id_, 0) - self.entitlements.gained_since(id_, day)

    def gain_waits(self, id_: str) -> bool:
        """Whether the holding is carried as it was before a split-like gain."""
        jump = self.price_exceptions.get(id_)
        if jump is None or jump.price is None:
            return False
        is_gain = self.portfolio.positions.get(id_, 0) * (jump.price - jump.carried) > 0
        return is_gain and not self.blotter.fills_since(id_, jump.day)

    def unpriced(self) -> set[str]:
        """The holdings that have stopped trading, and so can't be closed by an order."""
        return {id_ for id_, exception in self.price_exceptions.items() if exception.price is None}

    def rebase(self, trips: Collection[str]) -> None:
        """Count rejections afresh after a review, and a drawdown that tripped."""
        if "drawdown" in trips:
            self.peak = self.earlier_peak = self.confirmed_equity
        if self.plan:
            self.plan.rejections.clear()

    def apply(self, event: ev.Event, at: datetime) -> None:
        match event:
            case ev.Marked():
                self._mark(event)
            case ev.Adjusted():
                for adjustment in event.adjustments:
                    self._adjust(adjustment, event.day)
            case ev.Intended():
                self._intend(event, at)
            case ev.Reported():
                self._report(event, at)
            case ev.Decided():
                self._decide(event)
            case ev.Planned():
                self._plan(event)
            case ev.Finished():
                self.plan = None
                self.cycle.apply(event)
            case ev.Missed() | ev.Denied():
                self.cycle.apply(event)
            case ev.WouldHalt():
                self.rebase([event.trip])
            case ev.TookOver():
                self.experiment = event.experiment
            case ev.Closed():
                self.closed = True
            case ev.Renamed():
                self._rename(event)
            case ev.Questioned(reason=""):
                self.price_exceptions.pop(event.id, None)
            case ev.Questioned():
                self.price_exceptions[event.id] = event
            case ev.Corrected():
                self.entitlements.correct(event)
            case _:
                self.custody.apply(event)

    def _mark(self, event: ev.Marked) -> None:
        if self.mark is None or self.mark.day != event.day:
            self.earlier_peak = self.peak
        self.portfolio.mark(event)
        later_fills = self.get_fills_after(event.day) if event.excludes_later_fills else []
        self.portfolio.prices.update((fill.id, fill.price) for fill in later_fills)
        self.mark, self.unmarked_fills, self.touched = event, later_fills, {fill.id for fill in later_fills}
        self.unconfirmed_credit = self.entitlements.unconfirmed_credit
        self.peak = max(self.earlier_peak, self.confirmed_equity)

    def _decide(self, event: ev.Decided) -> None:
        self.cycle.apply(event)
        self.entitlements.forget_before(self._horizon())
        self.tickers.forget_before(self._horizon())
        # A holding keeps the ticker that the broker knows it by.
        self.tickers.current |= {k: v for k, v in event.symbols.items() if k not in self.portfolio.positions}

    def _plan(self, event: ev.Planned) -> None:
        if self.plan is None:
            self.plan = Plan(event.plan, event.purpose, event.day, event.leg_dollars)
            self.blotter.forget_before(self._horizon() if self.custody.account_id else date.max)
        self.plan.extend(event)
        self.cycle.planned_on[event.purpose] = self.plan.day
        self.cycle.apply(event)
        if event.purpose != "repair":
            repairs = self.custody.repairs
            for id_ in (repairs.keys() & event.targets.keys()) - self.custody.pending_split_shares.keys():
                del repairs[id_]

    def _horizon(self) -> date:
        """The first day that may still be asked of the broker or corrected. Forgetting the rest keeps memory flat."""
        last = (self.mark or self.opened).day
        if self.custody.account_id:
            last = min(last, (self.custody.reconciled or self.opened).day)
        return last - MEMORY

    def _rename(self, event: ev.Renamed) -> None:
        excluded, old = self.custody.excluded_shares, self.symbol(event.id)
        if old in excluded:
            excluded[event.symbol] = excluded.pop(old)
        self.tickers.rename(event)

    def _intend(self, event: ev.Intended, at: datetime) -> None:
        for order in event.orders:
            self.blotter.intend(order, at)
            self.tickers.current.setdefault(order.id, order.symbol)
        if self.plan:
            self.plan.unanswered = True

    def _report(self, event: ev.Reported, at: datetime) -> None:
        for fill in event.fills:
            self.blotter.fill(fill, at)
            self.portfolio.fill(fill)
            self.entitlements.moves[fill.id].append((fill.day, fill.quantity))
            self.touched.add(fill.id)
            if fill.id in self.custody.repairs and not self._is_mid_repair(fill.id):
                del self.custody.repairs[fill.id]
        if event.fills:
            self.unmarked_fills += event.fills
            self.traded_on = self.blotter.last_fill_day
        if self.plan and event.fills:
            self.plan.has_fills = True
            if self.plan.purpose == "rebalance":
                self.cycle.renewed = self.cycle.decided
        for update in event.updates:
            if self.blotter.update(update) and self.plan:
                self.plan.answered(self.blotter.orders[update.client_id], at)

    def _is_mid_repair(self, id_: str) -> bool:
        repairing = self.plan is not None and self.plan.purpose == "repair"
        return repairing and self.portfolio.positions.get(id_, 0) != self.custody.repairs[id_]

    def _adjust(self, adjustment: ev.Adjustment, day: date) -> None:
        self.portfolio.adjust(adjustment)
        if adjustment.kind == "relisted":
            self.custody.restore(adjustment, self.entitlements.closures[adjustment.id].pending_split_shares)
        self.entitlements.adjust(adjustment, day, self.custody.pending_split_shares.get(adjustment.id, 0))
        if adjustment.kind == "split":
            self._split(adjustment, day)
        elif adjustment.kind == "match":
            self.custody.match(adjustment)
        elif adjustment.kind == "accepted" or adjustment.kind in CLOSURES:
            self.custody.drop(adjustment.id)
            self.price_exceptions.pop(adjustment.id, None)
            if self.plan and adjustment.kind in CLOSURES:
                self.plan.drop(adjustment.id)

    def _split(self, split: ev.Adjustment, day: date) -> None:
        self.price_exceptions.pop(split.id, None)
        if self.plan:
            self.plan.split(split.id, split.ratio, day)
        if self.custody.account_id and split.shares:
            since = self.blotter.fills_since(split.id, day)
            resized = any(
                state.order.day >= day and not state.order.plan.startswith("repair") for state in since
            )
            self.custody.split(split, self.portfolio.positions.get(split.id, 0), resized=resized)
