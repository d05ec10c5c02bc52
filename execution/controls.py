"""Which of the risk controls, the only trades that bypass the gate, an account calls for."""

from datetime import date

from config.months import Month
from config.spec import Spec
from execution.risk import Bounds, Trim
from state import events as ev
from state.account import Account


class Controls:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._bounds = spec, Bounds({}, spec.risk)

    def due(self, account: Account, day: date) -> ev.Purpose | None:
        """The risk control that the carried prices call for. Each is tried once a day."""
        tried = account.cycle.planned_on
        if tried.get("expiry") != day and self._has_expired(account, day):
            return "expiry"
        if tried.get("repair") != day and account.unrepaired():
            return "repair"
        if tried.get("trim") != day and account.portfolio.positions and self.trim(account).reasons:
            return "trim"
        return None

    def trim(self, account: Account, prices: dict[str, float] | None = None) -> Trim:
        portfolio, weights = account.portfolio, account.cycle.renewed.targets if account.cycle.renewed else {}
        if weights is not self._bounds.weights:
            self._bounds = Bounds(weights, self._spec.risk)
        dollars = portfolio.dollars(prices)
        leg = self._spec.account.leg * max(portfolio.cash + sum(dollars), 0)
        return self._bounds.trim(portfolio.positions, dollars, leg)

    def _has_expired(self, account: Account, day: date) -> bool:
        """Not before the month's gate has had its chance to renew the book."""
        month = Month.of(day)
        age = month.since(Month.of((account.cycle.renewed or account.opened).day))
        if age < self._spec.risk.expire_months:
            return False
        awaits_gate = age == self._spec.risk.expire_months and not account.cycle.has_settled(month)
        return not awaits_gate and bool(account.portfolio.positions.keys() - account.unpriced())
