"""Our own books: cash, shares and the prices at which they are carried."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from math import fabs

from state.events import Adjustment, Fill, Marked


def legs(dollars: Collection[float]) -> tuple[float, float]:
    """The long and the short side of signed holdings, both positive."""
    net, gross = sum(dollars), sum(map(fabs, dollars))
    return (gross + net) / 2, (gross - net) / 2


@dataclass
class Portfolio:
    cash: float
    positions: dict[str, int] = field(default_factory=dict)
    prices: dict[str, float] = field(default_factory=dict)
    off_broker: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Cash that we have booked and that no trade explains, by cause. A paper broker pays none of it."""

    def dollars(self, prices: dict[str, float] | None = None) -> list[float]:
        """Each position's signed worth, at `prices` where they have it and else as carried."""
        prices = self.prices | prices if prices else self.prices
        return [prices[id_] * quantity for id_, quantity in self.positions.items()]

    def values(self, prices: dict[str, float] | None = None) -> dict[str, float]:
        return dict(zip(self.positions, self.dollars(prices), strict=True))

    def equity(self, prices: dict[str, float] | None = None) -> float:
        return self.cash + sum(self.dollars(prices))

    def compute_balances_without(self, fills: Collection[Fill]) -> tuple[float, dict[str, int]]:
        """The cash and positions that the portfolio would have if `fills` had not been applied."""
        cash, positions = self.cash, dict(self.positions)
        for fill in fills:
            cash += fill.quantity * fill.price + fill.commission
            positions[fill.id] = positions.get(fill.id, 0) - fill.quantity
        return cash, positions

    def fill(self, fill: Fill) -> None:
        self._move(fill.id, fill.quantity)
        self.cash -= fill.quantity * fill.price + fill.commission
        self.prices[fill.id] = fill.price

    def adjust(self, adjustment: Adjustment) -> None:
        self._move(adjustment.id, adjustment.shares)
        self.cash += adjustment.cash
        self.off_broker[adjustment.kind] += adjustment.cash
        self.prices[adjustment.id] = adjustment.price

    def mark(self, mark: Marked) -> None:
        self.cash -= mark.borrow_fee
        self.off_broker["borrow_fee"] -= mark.borrow_fee
        self.prices = dict(mark.prices)

    def _move(self, id_: str, shares: int) -> None:
        if quantity := self.positions.get(id_, 0) + shares:
            self.positions[id_] = quantity
        else:
            self.positions.pop(id_, None)
