"""Driving the engine through the market's history with the simulated broker."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from config.months import Month
from config.settings import Settings
from decile.engine.choices import Choices, ChoiceTimeline
from decile.engine.handlers import Closing, Engine, Strategy
from execution import corporate
from execution.calendar import TradingDay
from execution.executor import Executor
from execution.simulated import SimulatedBroker
from market.rulebook import WAIT_DAYS, Ruling
from market.store import paged
from market.view import Market
from state import events as ev
from state.account import Account
from state.entitlements import LATE_RECORDS
from state.journal import Journal


@dataclass
class Unattended:
    """A replay has no one to review it, so it marks where it would have halted, and goes on."""

    journal: Journal
    stream: str
    paused: bool = False
    """A person has halted the home."""

    def halted(self) -> bool:
        return self.paused

    def may_send(self) -> bool:
        return True

    def violations(self, planned: ev.Planned, prices: Mapping[str, float]) -> list[str]:
        """The pre-trade limits are no part of the spec, so they must not change a replay."""
        return []

    def trigger(self, day: date, trip: str, reason: str) -> None:
        self.journal.record(self.stream, ev.WouldHalt(day, trip, reason))

    def alert(self, key: str, title: str, body: str) -> None:
        return


class Replay:
    """One simulated account. No real order leaves, so each call commits once, and a crash loses only time."""

    def __init__(
        self,
        journal: Journal,
        stream: str,
        experiment: int,
        settings: Settings,
        market: Market,
        timeline: ChoiceTimeline | None = None,
    ) -> None:
        """Without a `timeline`, the ledger's latest restricted list and `settings` apply to every day."""
        self._timeline = timeline or ChoiceTimeline(
            Choices(journal.state.restricted, settings.halts, settings.limits.model_seconds)
        )
        self._choices: Choices | None = None
        self._journal, self._stream, self._market = journal, stream, market
        self._equity = settings.account.equity
        self._broker = SimulatedBroker(market, settings.costs)
        self._executor = Executor(journal, stream, self._broker, journal.clock, prefix=stream)
        supervisor = Unattended(journal, stream)
        self._engine = Engine(
            journal, stream, self._broker, self._executor, supervisor, experiment, settings, settings.halts
        )

    @property
    def account(self) -> Account | None:
        return self._journal.state.accounts.get(self._stream)

    def run(self, strategy: Strategy, first: date, last: date) -> None:
        """Replay the trading days from `first` to `last`."""
        if not self._market.days(first, last):
            return
        with self._journal.batch():
            self._settle_late_records()
            for month in paged(Month.of(first).through(Month.of(last)), every=6):
                for number, day in enumerate(self._market.days(month.first_day, month.last_day), 1):
                    if first <= day <= last:
                        self._day(TradingDay(day, number), strategy)

    def close_out(self, purpose: ev.Purpose, name: str, reason: str) -> None:
        """Sell everything at the last replayed close, and pay for it."""
        mark = self._engine.account.mark
        assert mark is not None
        self._broker.move_to(mark.day)
        with self._journal.batch():
            self._engine.start_closing(mark.day, purpose, name, reason)
            self._executor.work(mark.day, lambda: True)
            self._engine.mark(mark.day, mark.prices)

    def _day(self, today: TradingDay, strategy: Strategy) -> None:
        choices = self._timeline.get_choices(today.day)
        self._apply_choices(choices)
        engine, broker = self._engine, self._broker
        broker.move_to(today.day)
        if self._stream not in self._journal.state.accounts:
            engine.record(ev.Opened(today.day, self._equity))
        if engine.decision_is_due(today):
            engine.on_decision(today, strategy)
        self._relist()
        for id_, ruling in broker.rulings(engine.account.portfolio.positions, today.day):
            engine.on_actions(id_, [ruling])
        engine.on_window(today)
        if choices.is_flattening and engine.account.portfolio.positions:
            self._flatten(today.day)
        names = engine.account.to_mark()
        closes = broker.closes(names)
        if len(closes) < len(names):
            self._end(engine.account.portfolio.positions.keys() - closes.keys())
        engine.on_close(today, Closing(closes, broker.sessions(WAIT_DAYS), broker.split_like()))

    def _apply_choices(self, choices: Choices) -> None:
        if choices is not self._choices:
            self._choices = choices
            self._engine = replace(
                self._engine,
                supervisor=Unattended(self._journal, self._stream, choices.is_halted),
                halts=choices.loss_limits,
                restricted=choices.restricted,
            )

    def _flatten(self, day: date) -> None:
        plan = self._engine.account.plan
        if plan is None or plan.purpose != "flatten":
            self._engine.start_closing(day, "flatten", f"flatten-{day}", "A flatten was requested.")
        self._executor.work(day, lambda: True)

    def _settle_late_records(self) -> None:
        """Book what the folder has added or changed, since they were replayed, about the last days."""
        account = self.account
        if account is None or account.mark is None:
            return
        first, last = account.mark.day - LATE_RECORDS, account.mark.day
        self._broker.move_to(last)
        listed, _ = self._market.securities.find({*account.portfolio.positions, *account.entitlements.moves})
        rulings: dict[str, list[Ruling]] = {id_: [] for id_ in sorted(listed)}
        for id_, ruling in self._broker.rulings(rulings, first):
            rulings[id_].append(ruling)
        for id_, own in rulings.items():
            self._engine.on_actions(id_, corporate.with_withdrawn(account, id_, own, first, last))
        self._end(account.entitlements.closures)

    def _relist(self) -> None:
        """A closed holding that trades again takes the move that it missed."""
        account, broker = self._engine.account, self._broker
        for id_ in list(filter(broker.resumes, account.entitlements.closures)):
            self._engine.record(*corporate.relist(account, id_))

    def _end(self, ids: Iterable[str]) -> None:
        for ending in filter(None, map(self._broker.ending, sorted(ids))):
            self._engine.end(ending)
