"""The order in which a plan's trades go out."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Trade(Struct, frozen=True, order=True, gc=False):
    id: str
    quantity: int
    step: Literal["reduce", "add"]


def next_trades(targets: Mapping[str, int], positions: Mapping[str, int]) -> list[Trade]:
    """One trade for each name that is off its target. No order may cross zero, so a flip first closes."""
    trades = []
    for id_, target in targets.items():
        held = positions.get(id_, 0)
        goal = 0 if held * target < 0 else target
        if goal != held:
            trades.append(Trade(id_, goal - held, "reduce" if abs(goal) < abs(held) else "add"))
    return trades


def interleave(trades: list[Trade], prices: Mapping[str, float]) -> list[Trade]:
    """Buys and sells advance in step by dollars, so that an interruption leaves a balanced book.

    A name with no price yet, such as one that was deferred and has been closed since, counts for next to nothing.
    """
    keyed = []
    for side in ([t for t in trades if t.quantity > 0], [t for t in trades if t.quantity < 0]):
        dollars = [abs(trade.quantity) * prices.get(trade.id, 0.01) for trade in side]
        total, done = sum(dollars), 0.0
        for trade, amount in zip(side, dollars, strict=True):
            keyed.append(((done + amount / 2) / total, trade))
            done += amount
    return [trade for _, trade in sorted(keyed)]
