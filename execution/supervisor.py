"""What stands between an account's plans and its broker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Protocol

from execution import limits
from execution.live import LiveBroker
from state import events as ev
from state.account import Account
from state.kill_switch import KillSwitch


class Supervisor(Protocol):
    """What stands over an account: the kill switch, the pre-trade limits and the alerts."""

    def halted(self) -> bool: ...

    def may_send(self) -> bool: ...

    def violations(self, planned: ev.Planned, prices: Mapping[str, float]) -> list[str]: ...

    def trigger(self, day: date, trip: str, reason: str) -> None: ...

    def alert(self, key: str, title: str, body: str) -> None: ...


@dataclass(frozen=True)
class LiveSupervisor:
    """The paper account's supervisor."""

    switch: KillSwitch
    broker: LiveBroker
    stopping: Callable[[], bool]
    day: date
    """The tick's own. A machine that slept may wake in another day's window."""

    @property
    def _account(self) -> Account:
        return self.switch.journal.state.accounts[ev.PAPER]

    def halted(self) -> bool:
        return self.switch.halted()

    def may_send(self) -> bool:
        """Asked before every order."""
        plan, most = self._account.plan, self.broker.settings.halts.rejections
        if plan and len(plan.rejections) >= most:
            self.switch.trigger(
                "rejections",
                f"The broker rejected orders in {len(plan.rejections)} names; the limit is {most}.",
            )
        window = self.broker.calendar.window(self.switch.journal.clock.now())
        in_window = window is not None and window.day == self.day
        return in_window and not (self.stopping() or self.broker.saw_foreign_orders or self.halted())

    def violations(self, planned: ev.Planned, prices: Mapping[str, float]) -> list[str]:
        account, portfolio = self._account, self._account.portfolio
        fresh = portfolio.prices | dict(prices)
        priced = {id_: shares * fresh[id_] for id_, shares in (portfolio.positions | planned.targets).items()}
        whole = priced | {id_: weight * planned.leg_dollars for id_, weight in planned.deferred.items()}
        theirs = self.broker.venue.account()

        def judge(after: dict[str, float]) -> list[str]:
            proposal = limits.Proposal(
                before={account.symbol(id_): value for id_, value in portfolio.values(fresh).items()},
                after={account.symbol(id_): value for id_, value in after.items() if value},
                orders=limits.count_orders(planned.targets, portfolio.positions) + len(planned.deferred),
                equity=portfolio.equity(fresh),
                buying_power=theirs.buying_power,
                settings=self.broker.settings,
            )
            return limits.violations(proposal)

        unpriced = sum(map(abs, planned.deferred.values())) > 1
        problems = [theirs.problem, "Over half of the book has no fresh price." if unpriced else ""]
        # Deferred names may follow later, or never. Either book must be within the limits.
        return [problem for problem in problems if problem] + (judge(whole) or judge(priced))

    def trigger(self, day: date, trip: str, reason: str) -> None:
        self.switch.trigger(trip, reason)

    def alert(self, key: str, title: str, body: str) -> None:
        self.switch.journal.notice(key, title, body)
