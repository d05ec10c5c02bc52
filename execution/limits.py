"""Pre-trade limits. Each judges the whole plan before its first order. To add one, list it in LIMITS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from config.formats import dollars
from config.settings import Settings
from execution.waves import next_trades

SHORT_MARKUP = 1.03
"""Alpaca charges a market short against buying power at the ask plus 3%."""


@dataclass(frozen=True)
class Proposal:
    """Holdings are in signed dollars at fresh prices, by ticker."""

    before: dict[str, float]
    after: dict[str, float]
    orders: int
    equity: float
    buying_power: float
    settings: Settings

    @property
    def leg(self) -> float:
        return self.settings.account.leg * self.equity


def count_orders(targets: Mapping[str, int], positions: Mapping[str, int]) -> int:
    flips = sum(target * positions.get(id_, 0) < 0 for id_, target in targets.items())
    return len(next_trades(targets, positions)) + flips


def _gross(book: Mapping[str, float]) -> float:
    return sum(map(abs, book.values()))


def _above(what: str, amount: float, limit: float, name: str) -> str | None:
    return (
        f"{what} would be {dollars(amount)}, above the {dollars(limit)} of {name}."
        if amount > limit
        else None
    )


def order_size(plan: Proposal) -> str | None:
    def added(symbol: str) -> float:
        before, after = plan.before.get(symbol, 0.0), plan.after[symbol]
        return abs(after) - (abs(before) if before * after > 0 else 0)

    largest = max(plan.after, key=added, default="")
    limit = plan.settings.limits.max_order * plan.equity
    return _above(f"The order for {largest}", added(largest), limit, "limits.max_order") if largest else None


def name_weight(plan: Proposal) -> str | None:
    largest = max(plan.after, key=lambda symbol: abs(plan.after[symbol]), default="")
    limit = plan.settings.limits.max_name * plan.equity
    return _above(f"The position in {largest}", abs(plan.after.get(largest, 0)), limit, "limits.max_name")


def gross_exposure(plan: Proposal) -> str | None:
    return _above(
        "Gross exposure", _gross(plan.after), plan.settings.risk.max_gross * 2 * plan.leg, "risk.max_gross"
    )


def net_exposure(plan: Proposal) -> str | None:
    net = abs(sum(plan.after.values()))
    return _above("Net exposure", net, plan.settings.risk.max_net * plan.leg, "risk.max_net")


def order_count(plan: Proposal) -> str | None:
    limit = plan.settings.limits.max_orders
    return (
        f"The plan has {plan.orders:,} orders, above the {limit:,} of limits.max_orders."
        if plan.orders > limit
        else None
    )


def buying_power(plan: Proposal) -> str | None:
    needed = (_gross(plan.after) - _gross(plan.before)) * SHORT_MARKUP
    return _above("The added exposure", needed, plan.buying_power, "the account's Reg T buying power")


LIMITS: tuple[Callable[[Proposal], str | None], ...] = (
    order_size,
    name_weight,
    gross_exposure,
    net_exposure,
    order_count,
    buying_power,
)


def violations(plan: Proposal) -> list[str]:
    return [violation for limit in LIMITS if (violation := limit(plan))]
