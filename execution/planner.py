"""Plans: what the account should hold next, in whole shares at fresh prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from config.months import Month
from config.spec import Spec
from execution.broker import Broker
from execution.controls import Controls
from execution.restricted import in_breach
from execution.sizing import size
from state import events as ev
from state.account import Account
from state.records import Restriction


@dataclass(frozen=True)
class Planner:
    account: Account
    broker: Broker
    spec: Spec

    def rebalance(self, decided: ev.Decided, day: date) -> tuple[ev.Planned, dict[str, float]]:
        """The plan, and the prices on which it was sized."""
        unpriced = self.account.unpriced()
        held = [id_ for id_ in self.account.portfolio.positions if id_ not in unpriced]
        symbols = self.account.symbols_of([*held, *decided.targets])
        prices = self.broker.quotes(symbols)
        leg = self._leg(prices)
        shares, deferred = size(decided.targets, prices, leg)
        exits = {id_: 0 for id_ in held if id_ not in decided.targets}
        splits = self.broker.splits(symbols, Month.of(day).first_day)
        decided_at = {id_: price / splits.get(id_, 1.0) for id_, price in decided.prices.items()}
        reason = decided.gate.reason
        return ev.Planned(
            str(decided.month), "rebalance", day, reason, leg, exits | shares, deferred, decided_at
        ), prices

    def deferred(self, day: date) -> ev.Planned | None:
        """Size those of the plan's deferred names that now have a price."""
        plan = self.account.plan
        if plan is None or not plan.deferred:
            return None
        shares, deferred = size(
            plan.deferred, self.broker.quotes(self.account.symbols_of(plan.deferred)), plan.leg_dollars
        )
        return (
            ev.Planned(plan.id, plan.purpose, day, "", plan.leg_dollars, shares, deferred, {})
            if shares
            else None
        )

    def control(self, purpose: ev.Purpose, day: date, controls: Controls) -> ev.Planned | None:
        match purpose:
            case "expiry":
                reason = f"The gate has not renewed the book for {self.spec.risk.expire_months} months."
                return self.close_all(f"expiry-{day}", "expiry", day, reason)
            case "repair":
                reason = "Restores the exposure after a split that the broker ignored."
                return self._planned(f"repair-{day}", "repair", day, reason, self.account.unrepaired())
            case "trim":
                positions = self.account.portfolio.positions
                cut = controls.trim(self.account, self.broker.prices(self.account.symbols_of(positions)))
                targets = cut.targets(positions)
                return (
                    self._planned(f"trim-{day}", "trim", day, "; ".join(cut.reasons), targets)
                    if targets
                    else None
                )
        return None

    def close_restricted(self, ids: Sequence[str], day: date) -> ev.Planned:
        reason = f"Restricted: {', '.join(map(self.account.symbol, ids))}."
        return self._planned(f"restriction-{day}", "restriction", day, reason, dict.fromkeys(ids, 0))

    def without_restricted(self, rows: Sequence[Restriction], day: date) -> list[ev.Planned]:
        """Amend the plan in hand, if it would end with a name that has been restricted since it was made."""
        plan = self.account.plan
        if plan is None or not (
            named := in_breach(rows, day, self.account, {**plan.targets, **plan.deferred})
        ):
            return []
        deferred = {id_: weight for id_, weight in plan.deferred.items() if id_ not in named}
        return [
            ev.Planned(
                plan.id, plan.purpose, day, "", plan.leg_dollars, dict.fromkeys(named, 0), deferred, {}
            )
        ]

    def close_all(self, name: str, purpose: ev.Purpose, day: date, reason: str) -> ev.Planned:
        names = [
            *self.account.portfolio.positions,
            *(state.order.id for state in self.account.blotter.working.values()),
        ]
        return self._planned(name, purpose, day, reason, dict.fromkeys(names, 0))

    def _planned(
        self, name: str, purpose: ev.Purpose, day: date, reason: str, targets: dict[str, int]
    ) -> ev.Planned:
        carried = self.account.portfolio.prices
        prices = {id_: carried[id_] for id_ in targets if id_ in carried}
        return ev.Planned(name, purpose, day, reason, self._leg(), targets, {}, prices)

    def _leg(self, prices: dict[str, float] | None = None) -> float:
        return self.spec.account.leg * max(self.account.portfolio.equity(prices), 0)
