"""Works the account's plan until it is done, or may go no further.

A name has at most one order working, and each order is for the gap between its position and its target.
So filled + open + unknown never exceeds the plan, and starting again after a crash is the same as going on.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from config.clock import Clock
from config.errors import ServiceError
from execution.broker import Broker, OrderReport
from execution.flatten_alerts import queue_flatten_alert
from execution.order_ids import client_id
from execution.reports import new_fills
from execution.waves import Trade, interleave, next_trades
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.orders import Plan

POLL_SECONDS = 1.0
MAX_POLL_SECONDS = 15.0
MAX_REJECTIONS = 3
"""Of one name in one plan."""
MAX_ATTEMPTS_A_DAY = 5
MAX_UNANSWERED = 6
"""Batches in a row, before the broker is taken to be down."""
MAX_OVERSIZE = 1.5
"""Of a name's planned dollars. A price that has run further since sizing may hide a reverse split."""
RETRY_AFTER = timedelta(seconds=20)
"""Longer than positions lag fills, which is the usual cause of a rejection that passes."""
REDUCTIONS_FIRST_FOR = timedelta(seconds=120)
"""One stuck reduction holds up the rest of the plan for this long, and no longer."""


@dataclass(frozen=True)
class Executor:
    journal: Journal
    stream: str
    broker: Broker
    clock: Clock
    prefix: str

    @property
    def account(self) -> Account:
        return self.journal.state.accounts[self.stream]

    def work(
        self, day: date, may_send: Callable[[], bool], leave: Iterable[str] = (), patience: float = math.inf
    ) -> None:
        """Returns when no order is working and none can be sent today, or once `may_send` says no.

        The names in `leave` are not traded. With nothing to send, it waits for at most `patience` seconds.
        """
        pause, waited, skipped, silences = POLL_SECONDS, 0.0, set(leave), list[str]()
        room = self._room()
        while waited < patience and may_send():
            if len(silences) >= MAX_UNANSWERED:
                raise ServiceError(f"The broker is taking no orders. {silences[-1]}")
            self.poll()
            plan = self.account.plan
            if plan is None:
                return
            trades = self._trades(plan, day, skipped)
            if wave := self._wave(plan, trades):
                reports = self._send(plan, _within(wave, room, skipped), day, may_send, skipped)
                if not (reports and plan.unanswered):
                    pause, waited, silences = POLL_SECONDS, 0.0, []
                    continue
                silences.append(reports[0].reason)
            elif not trades and not self.account.blotter.working:
                self._finish_if_over(plan, day)
                return
            self.clock.sleep(pause)
            pause, waited = min(pause * 1.5, MAX_POLL_SECONDS), waited + pause

    def poll(self) -> None:
        if working := list(self.account.blotter.working.values()):
            self.apply_reports(self.broker.poll(working))

    def apply_reports(self, reports: Iterable[OrderReport]) -> None:
        if reported := new_fills(reports, self.account.blotter.orders):
            self.journal.record(self.stream, reported)

    def cancel_orders(
        self, client_ids: Collection[str], timeout: timedelta, keep_waiting: Callable[[], bool]
    ) -> None:
        """Cancel these orders, and wait up to `timeout` to see each end. A cancel can lose to a fill.

        It does not wait for an order whose cancel request fails. That order stays working.
        """
        deadline, pause = self.clock.now() + timeout, POLL_SECONDS
        with suppress(ServiceError):  # It only saves cancelling what has ended.
            self.poll()
        while orders := [state for key, state in self.account.blotter.working.items() if key in client_ids]:
            failed_ids = self.broker.cancel(orders)
            if len(failed_ids) == len(orders) or self.clock.now() >= deadline or not keep_waiting():
                return
            self.clock.sleep(pause)
            pause = min(pause * 2, MAX_POLL_SECONDS)
            self.poll()

    def finish(self, day: date, *, cancelled: bool = False) -> None:
        plan = self.account.plan
        assert plan is not None
        unfilled = plan.unfilled(self.account.portfolio.positions)
        outcome: ev.Outcome = "done" if not unfilled else "incomplete" if plan.has_fills else "missed"
        outcome = "cancelled" if cancelled and unfilled else outcome
        with self.journal.batch():
            self.journal.record(self.stream, ev.Finished(plan.id, plan.purpose, day, outcome, unfilled))
            if plan.purpose == "flatten" and not cancelled:
                queue_flatten_alert(self.journal, self.account)

    def _room(self) -> dict[str, int]:
        """Today's limit in shares, for the names that would pass it. Getting out of everything has none."""
        plan, held = self.account.plan, self.account.portfolio.positions
        if plan is None or plan.purpose in ("flatten", "handover"):
            return {}
        room = self.broker.room(plan.targets)
        return {id_: most for id_, most in room.items() if most < abs(plan.targets[id_] - held.get(id_, 0))}

    def _finish_if_over(self, plan: Plan, day: date) -> None:
        if all(
            plan.rejections[id_] >= MAX_REJECTIONS for id_ in plan.unfilled(self.account.portfolio.positions)
        ):
            self.finish(day)

    def _trades(self, plan: Plan, day: date, skipped: set[str]) -> list[Trade]:
        """What is left to try today, for the names that have no order working."""
        account = self.account
        barred = (
            skipped
            | {state.order.id for state in account.blotter.working.values()}
            | account.custody.pending_split_shares.keys()
        )
        barred |= {id_ for id_, times in plan.rejections.items() if times >= MAX_REJECTIONS}
        if plan.failed_at:
            orders = (state.order for state in account.blotter.orders.values() if state.status == "cancelled")
            today = Counter(order.id for order in orders if order.day == day and order.plan == plan.id)
            barred |= {id_ for id_, times in today.items() if times >= MAX_ATTEMPTS_A_DAY}
        trades = next_trades(plan.targets, account.portfolio.positions)
        if account.price_exceptions:
            barred |= {
                trade.id for trade in trades if trade.step == "add" and trade.id in account.price_exceptions
            }
        if account.custody.excluded_shares:
            # One ticker is one position at the broker, so this would trade away shares that are not ours.
            opposed = (
                t
                for t in trades
                if t.quantity * account.custody.excluded_shares.get(account.symbol(t.id), 0) < 0
            )
            barred |= {trade.id for trade in opposed if trade.step == "add"}
        return [trade for trade in trades if trade.id not in barred]

    def _wave(self, plan: Plan, trades: list[Trade]) -> list[Trade]:
        """Reductions first: they free the buying power that the rest needs."""
        now, positions = self.clock.now(), self.account.portfolio.positions
        ready = [t for t in trades if t.id not in plan.failed_at or now >= plan.failed_at[t.id] + RETRY_AFTER]
        if reductions := [trade for trade in ready if trade.step == "reduce"]:
            return reductions
        for state in self.account.blotter.working.values():
            reducing = state.order.quantity * positions.get(state.order.id, 0) < 0
            if reducing and now < state.intended_at + REDUCTIONS_FIRST_FOR:
                return []
        return ready

    def _send(
        self, plan: Plan, wave: list[Trade], day: date, may_send: Callable[[], bool], skipped: set[str]
    ) -> list[OrderReport]:
        """Send the wave's first batch. A broker that is not answering is tried with a single order."""
        account, carried = self.account, self.account.portfolio.prices
        if not wave:
            return []
        size = 1 if plan.unanswered else self.broker.batch_size
        batch = interleave(wave, carried | plan.decision_prices)[:size]
        symbols = account.symbols_of([trade.id for trade in batch])
        prices = self._prices(plan, batch[0].step, symbols)
        skipped.update(symbols.keys() - prices.keys(), self._oversized(plan, batch, prices))
        orders = self._orders(plan, [t for t in batch if t.id not in skipped], day, symbols, prices)
        if not orders:
            return []
        self.journal.record(self.stream, ev.Intended(orders))
        reports = self.broker.submit(orders, may_send)
        self.apply_reports(reports)
        return reports

    def _oversized(self, plan: Plan, trades: list[Trade], prices: dict[str, float]) -> list[str]:
        if plan.purpose != "rebalance" or not (decided := self.account.cycle.decided):
            return []
        most = MAX_OVERSIZE * plan.leg_dollars
        added = (trade.id for trade in trades if trade.step == "add" and trade.id in prices)
        return [
            id_
            for id_ in added
            if (abs(plan.targets[id_]) - 1) * prices[id_] > most * abs(decided.targets[id_])
        ]

    def _prices(self, plan: Plan, step: str, symbols: dict[str, str]) -> dict[str, float]:
        """For a wave, whose trades are all of one `step`."""
        if plan.purpose not in ("flatten", "handover"):
            return self.broker.prices(symbols) if step == "reduce" else self.broker.quotes(symbols)
        # Getting out never waits for a good price.
        prices = dict(self.account.portfolio.prices)
        with suppress(ServiceError):
            prices |= self.broker.prices(symbols)
        return prices

    def _orders(
        self, plan: Plan, trades: list[Trade], day: date, symbols: dict[str, str], prices: dict[str, float]
    ) -> list[ev.Order]:
        """The same order again gets the same id, so that a late arrival of the first would clash with it."""
        known, orders = self.account.blotter.orders, []
        for trade in trades:
            id_, attempt = trade.id, 1
            while (name := client_id(self.prefix, plan.id, trade, attempt)) in known:
                if known[name].is_unsent(symbols[id_], trade.quantity):
                    break
                attempt += 1
            decided_at = plan.decision_prices.get(id_, prices[id_])
            orders.append(
                ev.Order(name, plan.id, day, id_, symbols[id_], trade.quantity, decided_at, prices[id_])
            )
        return orders


def _within(wave: list[Trade], room: dict[str, int], skipped: set[str]) -> list[Trade]:
    """Cut each trade to its name's `room`, and use that up. A name with none left is `skipped` for the day."""
    if not room:
        return wave
    trades = []
    for trade in wave:
        shares = min(abs(trade.quantity), room.get(trade.id, abs(trade.quantity)))
        if trade.id in room:
            room[trade.id] -= shares
        if shares:
            trades.append(Trade(trade.id, shares if trade.quantity > 0 else -shares, trade.step))
        else:
            skipped.add(trade.id)
    return trades
