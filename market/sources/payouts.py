"""Action records, each given to the listing that held the symbol on the day."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from market.arrays import as_date
from market.calendar import trading_days
from market.prices import SILENT_DAYS
from market.rulebook import CorporateAction, History
from market.rulebook.endings import find_merger, value_merger
from market.rulebook.history import FIRST_TRADE
from market.sources.actions import CorporateActions
from market.sources.alpaca import Bars
from market.sources.days import FIRST_DAY
from market.sources.manifest import Listing


def history_of(bars: Bars) -> History:
    return History.traded(bars["day"], bars["close"], bars["volume"])


class Holders:
    """Who traded under a symbol on a day."""

    def __init__(
        self, listings: Sequence[Listing], bars: Mapping[str, Bars], actions: CorporateActions
    ) -> None:
        self._bars = bars
        self._actions = actions
        self._last_day = max(
            (as_date(bars[listing.id]["day"][-1]) for listing in listings), default=FIRST_DAY
        )
        self._tenures: dict[str, list[tuple[date, date, str]]] = defaultdict(list)
        self._latest: dict[str, list[tuple[date, date, str]]] = defaultdict(list)
        for listing in sorted(listings, key=lambda listing: listing.live):
            first, last = (as_date(day) for day in bars[listing.id]["day"][[0, -1]])
            first = date.min if first < FIRST_DAY + FIRST_TRADE else first
            for since, until, symbol in actions.symbols(listing.symbol, date.max if listing.live else last):
                self._tenures[symbol].append((max(since, first), min(until - timedelta(1), last), listing.id))
            self._latest[listing.symbol].append((first, last, listing.id))

    def records(self) -> dict[str, list[CorporateAction]]:
        """By id."""
        owed = defaultdict(list)
        for symbol in self._tenures:
            for record in self._actions.records.get(symbol, ()):
                if id_ := self._holder(symbol, record.day):
                    owed[id_].append(record)
        return owed

    def first_close(self, symbol: str, day: date) -> float | None:
        for first, last, id_ in self._tenures.get(symbol, ()):
            if first <= day + FIRST_TRADE and day <= last:
                return history_of(self._bars[id_]).first_close(day)
        return None

    def compute_delisting_returns(self, listing: Listing) -> tuple[float | None, float | None]:
        """Return the delisting return by the listing's merger or removal, and the disputed one.

        An asset stays active for a while after its merger, and a halted one can have a pending merger on file. So
        a live listing's merger counts only after `SILENT_DAYS` sessions without a trade.
        """
        history, records = history_of(self._bars[listing.id]), self._actions.records.get(listing.symbol, [])
        if not len(history):
            return None, None
        merger = next((r for r in records if r.kind == "merger" and r.day == listing.ended), None)
        if listing.live and len(trading_days(history.day(-1) + timedelta(1), self._last_day)) >= SILENT_DAYS:
            merger = find_merger(records, history)
        if merger is None:
            return None, None
        exit_value, last_close = (
            value_merger(merger, records, history, self.first_close),
            float(history.close[-1]),
        )
        disputed_return = (
            None if exit_value.disputed_value is None else exit_value.disputed_value / last_close - 1
        )
        return exit_value.value / last_close - 1, disputed_return

    def _holder(self, symbol: str, day: date) -> str | None:
        for first, last, id_ in self._tenures.get(symbol, ()):
            if first <= day <= last:
                return id_
        # An old record may be filed under today's symbol, unless another company had that symbol then.
        if self._actions.given_up_after(symbol, day):
            return None
        return next((id_ for first, last, id_ in self._latest.get(symbol, ()) if first <= day <= last), None)
