"""The simulated broker: it fills at the day's close, and replays the market's corporate actions."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from config.spec import CostSettings
from execution.broker import OrderReport, Restrictions
from execution.corporate import Ending
from market.arrays import Bools, Floats, compound
from market.impact import price_impact
from market.prices import LONGEST_SUSPENSION
from market.rulebook import Ruling
from market.rulebook.endings import ExitValue
from market.view import Market
from state.events import Order
from state.orders import OrderState

MAX_IMPACT = 0.5


class SimulatedBroker:
    """It keeps no state of its own, so the ledger alone can resume a replay. It sees no day but `move_to`'s."""

    batch_size = sys.maxsize

    def __init__(self, market: Market, costs: CostSettings) -> None:
        self._securities, self._prices, self._costs = market.securities, market.prices, costs
        self._days: list[date] = market.prices.days.tolist()
        self._row = -1
        self._asked: list[str] = []
        self._found = market.securities.find([])
        ended = market.prices.delistings
        self._delisting_index = {column: index for index, column in enumerate(ended.column.tolist())}
        self._split_like: dict[int, list[str]] = {}
        for row, column, finding, _ in market.prices.remarks:
            if finding == "split-like move":
                self._split_like.setdefault(row, []).append(market.securities.ids[column])

    def move_to(self, day: date) -> None:
        self._row = bisect_right(self._days, day) - 1

    def sessions(self, count: int) -> list[date]:
        """The latest trading days, through today."""
        return self._days[max(0, self._row + 1 - count) : self._row + 1]

    def restrictions(self, symbols: Mapping[str, str]) -> Restrictions:
        """History has no borrow flags, so every short counts as borrowable."""
        return Restrictions()

    def closes(self, ids: Collection[str]) -> dict[str, float]:
        """Of the names that traded today."""
        return self._closes(ids, self._prices.traded(self._row))

    def prices(self, symbols: Collection[str]) -> dict[str, float]:
        """No order fills on the day of a suspect price, which may never have been on offer."""
        return self._closes(symbols, self._prices.traded(self._row) & ~self._prices.suspect[self._row])

    def quotes(self, symbols: Collection[str]) -> dict[str, float]:
        return self.prices(symbols)

    def room(self, ids: Collection[str]) -> dict[str, int]:
        listed, columns = self._securities.find(ids)
        most = self._prices.volume[self._row][columns] * self._costs.max_participation
        return {id_: int(shares) for id_, shares in zip(listed, most.tolist(), strict=True) if shares >= 0}

    def splits(self, symbols: Mapping[str, str], since: date) -> dict[str, float]:
        ratios: dict[str, float] = {}
        for id_, ruling in self.rulings(symbols, since):
            if ruling.split != 1:
                ratios[id_] = ratios.get(id_, 1.0) * ruling.split
        return ratios

    def submit(self, orders: Sequence[Order], may_send: Callable[[], bool]) -> list[OrderReport]:
        slips = self._costs.slippage_bps / 1e4 + self._impacts(orders)
        return [
            OrderReport(
                order.client_id,
                "filled",
                order.quantity,
                order.arrival_price * (1 + slip if order.quantity > 0 else 1 - slip),
                self._costs.per_share,
            )
            for order, slip in zip(orders, slips.tolist(), strict=True)
        ]

    def poll(self, working: Sequence[OrderState]) -> list[OrderReport]:
        return []

    def cancel(self, working: Sequence[OrderState]) -> set[str]:
        return set()

    def rulings(self, ids: Container[str], since: date) -> Iterator[tuple[str, Ruling]]:
        """These names' splits and payouts from `since` through today, oldest first."""
        prices, first = self._prices, bisect_left(self._days, since)
        for row, column, split, payout, unvalued in prices.actions.between(first, self._row + 1):
            if (id_ := self._securities.ids[column]) in ids:
                close = prices.close.item(row, column)
                yield (
                    id_,
                    Ruling(self._days[row], close, split, payout, unvalued > 0, unvalued_payout=unvalued),
                )

    def split_like(self) -> list[str]:
        """The names whose move today looks like a split that has no record."""
        return self._split_like.get(self._row, [])

    def resumes(self, id_: str) -> bool:
        """Whether a silent name trades today, within `LONGEST_SUSPENSION` of its last trade."""
        column, row = self._securities.column.get(id_), self._row
        if column is None or not self._prices.close.item(row, column) > 0:
            return False
        columns = np.array([column])
        return bool(
            self._prices.traded(row, columns) & ~self._prices.stopped(row - 1, columns, LONGEST_SUSPENSION)
        )

    def ending(self, id_: str) -> Ending | None:
        """For a name with no trade today: its delisting, or else that it has been silent for too long."""
        column, today = self._securities.column.get(id_), self._days[self._row]
        if column is None:
            return Ending(id_, today, "vanished", None)
        prices, columns = self._prices, np.array([column])
        index = self._delisting_index.get(column)
        if index is not None and prices.delistings.row[index] <= self._row:
            return Ending(id_, today, "delisting", prices.delistings.get_exit_value(index))
        if not prices.stopped(self._row, columns).item():
            return None
        last_row = prices.find_last_trade(self._row, column)
        if last_row is None:
            return Ending(id_, today, "vanished", None)
        write_down = compound(prices.get_holding_returns(slice(last_row + 1, self._row + 1), columns)).item()
        value = ExitValue(prices.close.item(last_row, column) * (1 + write_down))
        return Ending(id_, today, "presumed_failed" if write_down else "vanished", value)

    def _impacts(self, orders: Sequence[Order]) -> Floats:
        """How far each order moves its price, as a decimal."""
        impacts = np.zeros(len(orders))
        if self._costs.impact:
            listed = [order.id in self._securities.column for order in orders]
            _, columns = self._securities.find(order.id for order in orders)
            shares = np.array([order.quantity for order in orders], float)[listed]
            impacts[listed] = self._costs.impact * price_impact(self._prices, self._row, columns, shares)
        return impacts.clip(max=MAX_IMPACT)

    def _closes(self, ids: Collection[str], priced: Bools) -> dict[str, float]:
        if (asked := list(ids)) != self._asked:  # Between rebalances, it is asked the same each day.
            self._asked, self._found = asked, self._securities.find(asked)
        listed, columns = self._found
        closes = dict(zip(listed, self._prices.close[self._row][columns].tolist(), strict=True))
        for index in (~priced)[columns].nonzero()[0]:
            del closes[listed[index]]
        return closes
