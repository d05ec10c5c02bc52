"""A paper account's corporate actions, which the broker leaves to us."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from math import log

from execution import corporate
from execution.action_feed import MISDATED_BY, ActionFeed
from execution.live import agrees
from market.rulebook import WAIT_DAYS, CorporateAction, Ruling
from market.rulebook.actions import SHARE_KINDS
from market.rulebook.ratios import common_split
from market.rulebook.readings import usual_ratio
from market.sources.overrides import Override
from state import events as ev
from state.account import Account
from state.entitlements import LATE_RECORDS

LATE_RENAMES = timedelta(days=14)
BROKER = "the broker"


def watched(account: Account) -> dict[str, str]:
    """By ticker, the ids that an action could still concern: lately held, planned, or held."""
    recent = [*account.entitlements.moves, *(state.order.id for state in account.blotter.working.values())]
    planned = [*account.plan.targets, *account.plan.deferred] if account.plan else []
    return {
        account.symbol(id_): id_
        for id_ in (*recent, *planned, *account.custody.pending_split_shares, *account.portfolio.positions)
    }


def renamed(account: Account, rename: CorporateAction, today: date) -> list[ev.Event]:
    """Nothing if it is booked, or if we came to the ticker after another company had left it."""
    id_, key = watched(account).get(rename.symbol), f"rename:{rename.key}"
    if id_ is None or key in account.tickers.changes:
        return []
    is_fresh = today - rename.day <= LATE_RENAMES and not account.blotter.fills_since(id_, rename.day)
    is_ours = is_fresh or account.held_before(id_, rename.day)
    return [ev.Renamed(rename.day, id_, rename.other_symbol, key)] if is_ours else []


@dataclass(frozen=True)
class Holding:
    """One of the account's names, with all that is known of its recent days."""

    account: Account
    id: str
    feed: ActionFeed
    overrides: Mapping[str, Override]

    @property
    def symbol(self) -> str:
        return self.account.symbol(self.id)

    @property
    def override(self) -> Override:
        return self.overrides.get(self.id) or self.overrides.get(self.symbol) or Override()

    @property
    def first(self) -> date:
        """The earliest day that can still be corrected."""
        return self.feed.last - LATE_RECORDS

    def rulings(self) -> list[Ruling]:
        """From `first` to its last bar. A later day stays as it is booked until it has a price."""
        feed = self._feed_with_confirmed_split()
        history = feed.history(self.symbol)
        if not len(history):
            return []
        rulings = feed.rulings(self.symbol, self.get_own_records())
        return corporate.with_withdrawn(self.account, self.id, rulings, self.first, history.day(-1))

    def split_by_broker(self, positions: Mapping[str, float]) -> ev.Corrected | None:
        """A split that the broker's quantity shows, with today's record or a recent move to match."""
        account = self.account
        ours, theirs = account.at_broker(self.id), positions.get(self.symbol, 0.0)
        if (
            ours * theirs <= 0
            or self.id in account.custody.pending_split_shares
            or agrees(account, self.id, positions)
        ):
            return None
        for day, ratio in self._possible_splits(theirs / ours, tolerance=1.5 / abs(theirs)):
            untraded = account.held_before(self.id, day) == ours
            if untraded and abs(ours * ratio - theirs) <= 1:
                return ev.Corrected(day, self.id, ratio, None, BROKER)
        return None

    def _possible_splits(self, quantity_ratio: float, tolerance: float) -> Iterator[tuple[date, float]]:
        history = self.feed.history(self.symbol)
        for record in self.feed.actions(self.symbol):
            if record.kind in SHARE_KINDS and history.bar_from(record.day) >= len(history) - 1:
                yield record.day, usual_ratio(record)
        if ratio := common_split(quantity_ratio, tolerance):
            for bar in range(max(1, len(history) - WAIT_DAYS), len(history)):
                if abs(history.moves[bar] + log(ratio)) < abs(history.moves[bar]) / 2:
                    yield history.day(bar), ratio

    def get_own_records(self) -> Iterator[CorporateAction]:
        """Yield the records that come from overrides, corrections and the books, and not from the venue."""
        corrections = self.account.entitlements.corrections.get(self.id, {})
        yield from (record for record in self.override.records() if record.day not in corrections)
        for day, correction in corrections.items():
            if correction.split is not None:
                yield CorporateAction(day, "split", correction.split, confirmed=True)
            if correction.dividend is not None:
                yield CorporateAction(day, "dividend", correction.dividend, confirmed=True)
        # A split that drops out of the feed stays for as long as the price shows it.
        filed = [
            each.day for each in self.feed.actions(self.symbol) if each.kind in (*SHARE_KINDS, "spin-off")
        ]
        for day, booked in self.account.entitlements.booked.get(self.id, {}).items():
            if booked.ratio != 1 and not any(abs(day - other) <= MISDATED_BY for other in filed):
                yield CorporateAction(day, "share exchange", booked.ratio)

    def _feed_with_confirmed_split(self) -> ActionFeed:
        """The broker follows a split before the open, so the books must too, before there is a price."""
        history = self.feed.history(self.symbol)
        today = self.account.entitlements.corrections.get(self.id, {}).get(self.feed.last)
        if today is None or today.split is None or not len(history):
            return self.feed
        return self.feed.with_prices({self.symbol: float(history.close[-1]) / today.split})
