"""What a venue says of some tickers' recent prices and corporate actions, ready for the rulebook."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain

import numpy as np

from execution.venue import Bar, Venue
from market.arrays import as_days
from market.rulebook import CorporateAction, History, Ruling, rule

RUN_UP = timedelta(days=110)
"""Enough prices before a record for the stock's ordinary range."""
MISDATED_BY = timedelta(days=10)


def fetch_actions(venue: Venue, symbols: Collection[str], first: date, last: date) -> list[CorporateAction]:
    """Also those under the tickers that `symbols` have become."""
    found, asked, wanted = list[CorporateAction](), set[str](), set(symbols)
    while wanted := wanted - asked:
        asked |= wanted
        found += venue.corporate_actions(wanted, first - MISDATED_BY, last)
        wanted = {action.other_symbol for action in found if action.kind == "rename"}
    return sorted(found, key=lambda action: action.day)


@dataclass(frozen=True)
class ActionFeed:
    """Records and bars by today's ticker, as far as they were known on `last`."""

    records: Mapping[str, list[CorporateAction]]
    bars: Mapping[str, dict[date, Bar]]
    last: date

    @classmethod
    def fetch(
        cls, venue: Venue, symbols: Collection[str], actions: list[CorporateAction], first: date, last: date
    ) -> "ActionFeed":
        """With the bars of `symbols`, and of the shares that `actions` hand out."""
        wanted = {*symbols, *(action.other_symbol for action in actions if action.other_symbol)}
        wanted |= {action.symbol for action in actions} | {s for each in actions for s, _ in each.stock}
        bars = defaultdict(dict, venue.bars(wanted, first - RUN_UP, last) if wanted else {})
        records = defaultdict(list)
        for action in actions:
            records[action.symbol].append(action)
        for rename in (action for action in actions if action.kind == "rename"):
            old, new = rename.symbol, rename.other_symbol
            bars[new] |= {day: bars[old].pop(day) for day in list(bars[old]) if day < rename.day}
            records[new] += [action for action in records[old] if action.day <= rename.day]
            records[old] = [action for action in records[old] if action.day > rename.day]
        return cls(dict(records), dict(bars), last)

    def through(self, day: date) -> "ActionFeed":
        return replace(self, last=day)

    def with_prices(self, prices: Mapping[str, float]) -> "ActionFeed":
        """`prices` stand in for the closes of `last` that are not there yet."""
        known = {s: {self.last: Bar(price, np.nan)} | self.bars.get(s, {}) for s, price in prices.items()}
        return replace(self, bars={**self.bars, **known})

    def actions(self, symbol: str) -> list[CorporateAction]:
        return [action for action in self.records.get(symbol, ()) if action.day <= self.last]

    def close(self, symbol: str, day: date) -> float | None:
        bar = self.bars.get(symbol, {}).get(day)
        return bar.close if bar else None

    def history(self, symbol: str) -> History:
        bars = self.bars.get(symbol, {})
        days = sorted(day for day in bars if day <= self.last)
        close, volume = np.fromiter(chain.from_iterable(map(bars.__getitem__, days)), float).reshape(-1, 2).T
        return History(as_days(days), close, volume)

    def first_close(self, symbol: str, day: date) -> float | None:
        return self.history(symbol).first_close(day)

    def rulings(self, symbol: str, own: Iterable[CorporateAction] = ()) -> list[Ruling]:
        """`own` are records from elsewhere than the venue."""
        records = [*self.actions(symbol), *(action for action in own if action.day <= self.last)]
        return rule(self.history(symbol), records, self.first_close)
