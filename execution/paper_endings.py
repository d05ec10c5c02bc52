"""A paper holding that stops trading: when it is closed, how it is carried until then, and when it is restored."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from math import prod

from config.errors import ServiceError
from execution.action_feed import ActionFeed, fetch_actions
from execution.corporate import Ending
from execution.paper_actions import Holding
from execution.reconciliation import account_difference
from execution.venue import Venue
from market.rulebook import History
from market.rulebook.endings import (
    FAILURE_RETURN,
    MAX_MERGER_DELAY,
    ExitValue,
    compute_total_returns,
    find_merger,
    is_presumed_failed,
    value_merger,
)

HIGH_LOOKBACK = timedelta(days=380)
"""Calendar days that contain `HIGH_LOOKBACK_DAYS` trading days."""


@dataclass(frozen=True)
class ListingStatus:
    """Whether a holding's listing still trades, as of `holding.feed.last`. Few holdings need a call to `venue`."""

    holding: Holding
    venue: Venue
    is_silent: bool
    """It has had no trade in `SILENT_DAYS` sessions."""

    def find_ending(self) -> Ending | None:
        """Return the filed ending once it is confirmed.

        A pending merger can be on file, and its stock halted on the provisional date. So one day without a
        trade confirms nothing.
        """
        ending = self._filed_ending
        is_closed = self.holding.id in self.holding.account.entitlements.closures
        return ending if ending and (is_closed or self.is_silent or self._is_removed_by_broker()) else None

    def is_closure_void(self) -> bool:
        """Whether the holding was closed, and its stock has traded since or the record has been withdrawn."""
        closure = self.holding.account.entitlements.closures.get(self.holding.id)
        if closure is None or not len(self._history):
            return False
        # A merger can take effect on the day of the last trade. Any other closure is dated after that day.
        last_day = self._history.day(-1)
        if last_day > closure.day or (last_day == closure.day and closure.kind != "merger"):
            return True
        was_filed = closure.kind in ("merger", "delisting") and closure.day >= self.holding.first
        return was_filed and self.is_silent and self._filed_ending is None

    def is_restorable(self) -> bool:
        """Whether the broker still has the shares that were set aside when the holding was closed."""
        account, id_, symbol = self.holding.account, self.holding.id, self.holding.symbol
        shares = account.entitlements.closures[id_].broker_shares
        excluded_shares = account.custody.excluded_shares.get(symbol, 0)
        if not shares or excluded_shares / shares < 1:
            return False
        return self._fetch_broker_quantity() == account.at_broker(id_) + excluded_shares

    def compute_carrying_price(self) -> float:
        """Return a silent holding's last close, written down by `FAILURE_RETURN` if it is presumed to have failed."""
        account, id_, history = self.holding.account, self.holding.id, self._history
        if not len(history):
            return account.portfolio.prices[id_]
        booked = account.entitlements.booked.get(id_, {})
        later_splits = prod(action.ratio for day, action in booked.items() if day > history.day(-1))
        price = float(history.close[-1]) / later_splits
        return price * (1 + FAILURE_RETURN) if self._is_presumed_failed() else price

    @cached_property
    def _history(self) -> History:
        return self.holding.feed.history(self.holding.symbol)

    @cached_property
    def _filed_ending(self) -> Ending | None:
        holding, feed = self.holding, self.holding.feed
        if feed.close(holding.symbol, feed.last) is not None or not len(history := self._history):
            return None
        if (stated_return := holding.override.delisting_return) is not None:
            value = ExitValue(float(history.close[-1]) * (1 + stated_return))
            return Ending(holding.id, history.day(-1) + timedelta(days=1), "delisting", value, "Delisted.")
        records = feed.actions(holding.symbol)
        if (merger := find_merger(records, history)) is None:
            return None
        value = value_merger(merger, records, history, feed.first_close)
        return Ending(holding.id, merger.day, "merger", value, "Closed by a merger.")

    def _is_removed_by_broker(self) -> bool:
        """The broker's lists describe the present, so they confirm only a stop after which there is no later bar."""
        holding = self.holding
        if max(holding.feed.bars[holding.symbol]) > holding.feed.last:
            return False
        if holding.account.at_broker(holding.id) and self._fetch_broker_quantity() == 0:
            return True
        with suppress(ServiceError):  # Without the list of assets, the merger waits for `is_silent`.
            assets = self.venue.assets()
            return bool(assets) and holding.symbol not in assets
        return False

    def _fetch_broker_quantity(self) -> float | None:
        """None if the keys open another account."""
        if account_difference(self.holding.account, self.venue.account()):
            return None
        return self.venue.positions().get(self.holding.symbol, 0.0)

    def _is_presumed_failed(self) -> bool:
        holding, last_day = self.holding, self._history.day(-1)
        records = holding.feed.actions(holding.symbol)
        if any(record.kind == "merger" and record.day >= last_day - MAX_MERGER_DELAY for record in records):
            return False
        first, last = last_day - HIGH_LOOKBACK, holding.feed.last
        symbols = {holding.symbol, *holding.account.tickers.former}
        actions = fetch_actions(self.venue, symbols, first, last)
        feed = ActionFeed.fetch(self.venue, [holding.symbol], actions, first, last)
        history = feed.history(holding.symbol)
        returns = compute_total_returns(history, feed.rulings(holding.symbol, holding.get_own_records()))
        return is_presumed_failed(float(self._history.close[-1]), returns)
