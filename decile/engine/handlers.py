"""The handlers. A backtest, a replay and live trading all run these, and differ only in what they are given."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from math import isnan
from typing import Protocol

from config.months import Month
from config.operations import HaltSettings
from config.spec import Spec
from execution import corporate, price_exceptions
from execution.broker import Broker, Restrictions
from execution.calendar import LAST_REBALANCE_DAY, TradingDay
from execution.controls import Controls
from execution.executor import Executor
from execution.loss_limits import check_daily_loss, check_drawdown
from execution.planner import Planner
from execution.restricted import add_account_restrictions, in_breach
from execution.supervisor import Supervisor
from market.rulebook import Ruling
from market.view import Market
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.portfolio import legs
from state.records import Restriction
from strategy.decision import Decision


class Strategy(Protocol):
    """The source of each month's decision."""

    @property
    def market(self) -> Market: ...

    def universe(self, month: Month) -> list[str]: ...

    def decide(self, month: Month, held: Mapping[str, float], restrictions: Restrictions) -> Decision: ...


@dataclass(frozen=True)
class Closing:
    """What the market says at one close."""

    prices: dict[str, float]
    sessions: Sequence[date]
    """The last few trading days, through this one."""
    split_like: Collection[str] = ()
    """The names whose move looks like a split that has no record."""
    silent: Mapping[str, float] = field(default_factory=dict)
    """The holdings that have stopped trading, with the price at which each is carried."""


@dataclass(frozen=True)
class Engine:
    """One account's day: `on_decision`, `on_actions`, `on_window` and `on_close`."""

    journal: Journal
    stream: str
    broker: Broker
    executor: Executor
    supervisor: Supervisor
    experiment: int
    spec: Spec
    halts: HaltSettings
    restricted: Sequence[Restriction] | None = None
    """The list in force on a replayed day. None for the paper account, which obeys the latest recorded."""

    @property
    def account(self) -> Account:
        return self.journal.state.accounts[self.stream]

    @cached_property
    def controls(self) -> Controls:
        return Controls(self.spec)

    @cached_property
    def _spec_hash(self) -> str:
        return self.spec.digest()

    @property
    def _restricted(self) -> Sequence[Restriction]:
        return self.journal.state.restricted if self.restricted is None else self.restricted

    @property
    def planner(self) -> Planner:
        return Planner(self.account, self.broker, self.spec)

    def record(self, *events: ev.Event) -> None:
        self.journal.record(self.stream, *events)

    def decision_is_due(self, today: TradingDay) -> bool:
        """Whether the month's decision has yet to be made, and may be made today."""
        undecided = self._month_is_open(today) and self.account.cycle.decision_for(today.month) is None
        return undecided and not self.supervisor.halted()

    def on_decision(self, today: TradingDay, strategy: Strategy) -> None:
        """Make the month's one decision. It sees nothing after the last close of the month before."""
        self._lapse(today.day, today.number)
        account, view = self.account, strategy.market.before(today.month)
        held, securities = account.portfolio.values(), view.securities
        universe = securities.tickers(strategy.universe(today.month))
        barred, restricted_ids = add_account_restrictions(
            self.broker.restrictions(universe),
            self._restricted,
            today.day,
            universe,
            account.price_exceptions,
        )
        decision = strategy.decide(today.month, held, barred)
        listed, columns = securities.find({**decision.targets, **held})
        closes = view.prices.close[-1, columns].tolist()
        decided = ev.Decided(
            month=today.month,
            day=today.day,
            experiment=self.experiment,
            spec_hash=self._spec_hash,
            targets=decision.targets,
            substitutions=decision.substitutions,
            spread=decision.spread,
            gate=decision.gate,
            symbols={id_: universe[id_] for id_ in decision.targets},
            prices={id_: close for id_, close in zip(listed, closes, strict=True) if not isnan(close)},
            restricted=restricted_ids,
        )
        self.record(decided)
        if decided.gate.cause == "failed":
            self.supervisor.alert(
                f"failed-{today.month}", f"{today.month} has no targets", decided.gate.reason
            )

    def on_actions(self, id_: str, rulings: Iterable[Ruling]) -> None:
        """Bring a holding's splits and payouts in line with the rulebook."""
        for adjusted in corporate.settle(self.account, id_, rulings):
            self.record(adjusted)

    def end(self, ending: corporate.Ending) -> None:
        """Close a holding whose stock has ceased to trade."""
        self.record(*corporate.end(self.account, ending))

    def has_work(self, today: TradingDay) -> bool:
        """Whether `on_window` could send anything. It asks no broker."""
        awaits_plan = self._month_is_open(today) and self.account.cycle.decision_for(today.month)
        account = self.account
        due = (
            awaits_plan
            or account.plan
            or account.custody.pending_split_shares
            or self.controls.due(account, today.day)
            or self._restricted_holdings(today.day)
        )
        return bool(due) and not self.supervisor.halted()

    def on_window(self, today: TradingDay) -> None:
        """Trade the month's rebalance if it is due, and otherwise the risk controls."""
        self._lapse(today.day, today.number)
        if self.supervisor.halted():
            return
        if self.account.plan:
            planned = self.planner.deferred(today.day)
        else:
            planned = self._rebalance(today) or self._control(today.day)
        if planned:
            self.record(planned)
        if self.account.plan:
            self.record(*self.planner.without_restricted(self._restricted, today.day))
            self.executor.work(today.day, self.supervisor.may_send)
            self.alert_if_unfinished()

    def start_closing(self, day: date, purpose: ev.Purpose, name: str, reason: str) -> None:
        """Drop the plan in hand for one that closes every position."""
        with self.journal.batch():
            if self.account.plan:
                self.executor.finish(day, cancelled=True)
            self.record(self.planner.close_all(name, purpose, day, reason))

    def on_close(self, today: TradingDay, closing: Closing) -> None:
        """Mark the books, end what has run out of time, and trip on a loss or a failed trim."""
        previous_equity, previous_credit = self.account.equity, self.account.unconfirmed_credit
        with self.journal.batch():
            self.mark(today.day, self._believed(closing))
            self._lapse(today.day, today.number + 1, day_is_over=True)
            self.alert_if_unfinished()
            if today.number == LAST_REBALANCE_DAY and self._month_is_open(today):
                self._miss(today)
            for trip, reason in self._trips(today.day, previous_equity, previous_credit):
                self.supervisor.trigger(today.day, trip, reason)

    def mark(self, day: date, closes: dict[str, float]) -> None:
        """Value the account at `closes`, or as carried where a name has none, and charge the borrow fee.

        A fill dated after `day` is excluded. It is booked first if its order was in flight while the host
        was suspended, or if a flatten ran before `day` could be marked.
        """
        portfolio, last, names = self.account.portfolio, self.account.mark, self.account.to_mark()
        cash, positions, carried_prices = portfolio.cash, portfolio.positions, portfolio.prices
        if later_fills := self.account.get_fills_after(day):
            cash, positions = portfolio.compute_balances_without(later_fills)
            marked_prices = last.prices if last else {}
            carried_prices = carried_prices | {
                fill.id: marked_prices[fill.id] for fill in later_fills if fill.id in marked_prices
            }
        prices = closes
        if list(closes) != names:
            prices = {id_: closes.get(id_) or carried_prices[id_] for id_ in names}
        values = [prices[id_] * shares for id_, shares in positions.items()]
        fee = last.short * self.spec.costs.borrow_rate * (day - last.day).days / 365 if last else 0.0
        self.record(ev.Marked(day, cash - fee + sum(values), *legs(values), fee, prices, bool(later_fills)))

    def _believed(self, closing: Closing) -> dict[str, float]:
        """Raise and end the day's price exceptions. Returns the prices to mark at."""
        account, prices, day = self.account, closing.prices, closing.sessions[-1]
        if not (account.price_exceptions or closing.split_like or closing.silent):
            return prices
        self.record(*price_exceptions.lapsed(account, prices, closing.sessions))
        for raised in list(price_exceptions.raised(account, day, prices, closing.split_like, closing.silent)):
            self.record(raised)
            title = f"The price of {account.symbol(raised.id)} is in question"
            self.supervisor.alert(
                f"question-{raised.id}-{day}", title, f"{raised.reason} See `decile review`."
            )
        return {
            id_: price for id_, price in {**prices, **closing.silent}.items() if not account.gain_waits(id_)
        }

    def _month_is_open(self, today: TradingDay) -> bool:
        return today.number <= LAST_REBALANCE_DAY and not self.account.cycle.has_settled(today.month)

    def _rebalance(self, today: TradingDay) -> ev.Planned | None:
        decided = self.account.cycle.decision_for(today.month)
        if decided is None or not self._month_is_open(today):
            return None
        planned, prices = self.planner.rebalance(decided, today.day)
        violations = self.supervisor.violations(planned, prices)
        if not violations:
            return planned
        if not (self.account.cycle.denied and self.account.cycle.denied.day == today.day):
            self.record(ev.Denied(planned.plan, today.day, violations))
        title = f"A limit stopped the {planned.plan} rebalance"
        self.supervisor.alert(f"denied-{planned.plan}", title, " ".join(violations))
        return None

    def _control(self, day: date) -> ev.Planned | None:
        if restricted := self._restricted_holdings(day):
            return self.planner.close_restricted(restricted, day)
        purpose = self.controls.due(self.account, day)
        return self.planner.control(purpose, day, self.controls) if purpose else None

    def _restricted_holdings(self, day: date) -> list[str]:
        """The holdings that the restricted list names and an order can close. They are tried once a day."""
        account = self.account
        named = in_breach(self._restricted, day, account, account.portfolio.positions)
        if not named or account.cycle.planned_on.get("restriction") == day:
            return []
        return [id_ for id_ in named if id_ not in account.unpriced()]

    def _lapse(self, day: date, number: int, *, day_is_over: bool = False) -> None:
        """A rebalance lasts through the fifth trading day, a flatten until it is done, and the rest a day."""
        plan = self.account.plan
        if plan is None or plan.purpose == "flatten":
            return
        if plan.purpose == "rebalance":
            over = number > LAST_REBALANCE_DAY or Month.of(day) != Month.of(plan.day)
        else:
            over = day_is_over or day > plan.day
        if over:
            self.executor.finish(day)
            self.alert_if_unfinished()

    def _miss(self, today: TradingDay) -> None:
        month, denied = today.month, self.account.cycle.denied
        if any(state.order.plan == str(month) for state in self.account.blotter.orders.values()):
            reason = "This ledger holds no plan for it, but the orders of one were recovered from the broker."
        elif self.supervisor.halted():
            reason = "Trading was halted."
        elif denied and denied.plan == str(month):
            reason = " ".join(denied.reasons)
        else:
            reason = (
                "No window found Decile running, with its frozen spec, fresh data and a broker that answered."
            )
        self.record(ev.Missed(month, reason))
        self.supervisor.alert(f"missed-{month}", f"The {month} rebalance was missed", reason)

    def alert_if_unfinished(self) -> None:
        """The executor queues a flatten's own alert."""
        finished = self.account.cycle.finished
        if finished and finished.purpose != "flatten" and finished.outcome in ("incomplete", "missed"):
            names = ", ".join(self.account.symbol(id_) for id_ in finished.unfilled[:20])
            self.supervisor.alert(
                f"unfinished-{finished.purpose}-{Month.of(finished.day)}",
                f"The {finished.purpose} ({finished.plan}) ended {finished.outcome}",
                f"{len(finished.unfilled)} names are off their targets: {names}.",
            )

    def _trips(self, day: date, previous_equity: float, previous_credit: float) -> Iterable[tuple[str, str]]:
        account, finished = self.account, self.account.cycle.finished
        if reason := check_drawdown(account, self.halts.drawdown):
            yield "drawdown", reason
        if reason := check_daily_loss(account, day, previous_equity, previous_credit, self.halts.daily_loss):
            yield "daily_loss", reason
        trim_failed = finished and finished.purpose == "trim" and finished.day == day and finished.unfilled
        if trim_failed and (breaches := self.controls.trim(account).reasons):
            yield "exposure", f"Trimming failed to bring the book back in bounds: {'; '.join(breaches)}."
