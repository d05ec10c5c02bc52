"""What a book would have earned over part of a month."""

from bisect import bisect_right
from collections.abc import Mapping
from datetime import date

import numpy as np

from config.months import Month
from market.arrays import compound
from market.store import page_out
from market.view import Market


class ForwardReturns:
    """Time is counted in closes: 0 is the last before the month, and 1 its first trading day's."""

    def __init__(self, market: Market, month: Month, sides: Mapping[str, float]) -> None:
        """`sides` has each id, with a number whose sign says whether it is held long or short."""
        self.days, rows = market.days(month.first_day, month.last_day), market.rows(month)
        self._ids, columns = market.securities.find(sides)
        self._daily = market.prices.get_holding_returns(
            rows, columns, np.array([sides[id_] for id_ in self._ids])
        )
        page_out()
        self._known: dict[tuple[int, int | None], dict[str, float]] = {}

    def close_of(self, day: date) -> int:
        return bisect_right(self.days, day)

    def returns(self, start: int, stop: int | None = None) -> dict[str, float]:
        if (start, stop) not in self._known:
            returns = compound(self._daily[start:stop]).tolist()
            self._known[start, stop] = dict(zip(self._ids, returns, strict=True))
        return self._known[start, stop]

    def by_name(self, book: Mapping[str, float], start: int, stop: int | None = None) -> dict[str, float]:
        """`book` is valued at the close `start`."""
        returns = self.returns(start, stop)
        return {id_: value * returns.get(id_, 0.0) for id_, value in book.items()}

    def earned(self, book: Mapping[str, float], start: int, stop: int | None = None) -> float:
        return sum(self.by_name(book, start, stop).values())
