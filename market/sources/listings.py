"""Which listings there are, under ids that last through renames and reused tickers."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from market.sources.actions import CorporateActions
from market.sources.alpaca import Asset
from market.sources.days import FIRST_DAY
from market.sources.kinds import may_be_stock
from market.sources.manifest import Filer, Listing

HANDOVER = timedelta(days=14)
"""The time that Alpaca and the SEC may take to catch up with a change. Later, it is another security."""
BOILERPLATE = re.compile(
    r"/\w+/?|\((the|de|new)\)|\b(class [a-z]|series [a-z]|common|ordinary|american deposit\w+)\b.*"
    r"|\b(the|inc|incorporated|corp|corporation|co|company|ltd|limited|plc|llc|l\.?p|n\.?v|s\.?a|and)\b"
    r"|[^a-z0-9]"
)


def bare_name(name: str) -> str:
    """The same for `Carbo Ceramics, Inc. Common Stock` and `CARBO CERAMICS INC /DE/`."""
    return BOILERPLATE.sub("", name.lower())


def stock_assets(assets: Sequence[Asset], named: Collection[str]) -> list[Asset]:
    """Those that may be stocks, and those that the user has `named`."""
    return [
        asset for asset in assets if asset.symbol in named or may_be_stock(asset.symbol, asset.name or "")
    ]


def with_filer(listing: Listing, cik: int | None, since: date) -> Listing:
    """A new CIK follows the old, whose filings stay the listing's history."""
    if cik is None or cik == listing.cik:
        return listing
    return replace(listing, filers=(*listing.filers, Filer(cik, since if listing.filers else None)))


class Register:
    """Brings the known listings up to date. None is ever dropped, and no id ever changes."""

    def __init__(
        self,
        known: Sequence[Listing],
        tickers: Mapping[str, int],
        actions: CorporateActions,
        last_sync: date,
        through: date,
    ) -> None:
        self._listings = {listing.id: listing for listing in known}
        self._last_holders = {(listing.symbol, listing.cik): listing.id for listing in known}
        self._tickers = tickers
        self._actions = actions
        self._last_sync = last_sync
        self._through = through

    def updated(
        self, assets: Sequence[Asset], named: Collection[str], last_days: Mapping[str, date]
    ) -> list[Listing]:
        """`last_days` has the last stored bar of each known listing."""
        stocks = stock_assets(assets, named)
        self._follow_listed(assets, stocks)
        self._add_unlisted(stocks)
        others = {asset.symbol for asset in assets if not asset.listed} - {asset.symbol for asset in stocks}
        self._add_ended(others, last_days)
        return sorted(self._listings.values(), key=lambda listing: listing.id)

    def _follow_listed(self, assets: Sequence[Asset], stocks: Sequence[Asset]) -> None:
        holders = {asset: listing for listing in self._listings.values() for asset in listing.assets}
        unseen = dict(self._listings)
        for asset in assets:
            holder = holders.get(asset.id)
            if asset.listed and holder and holder.id in unseen and not self._reassigned(holder, asset):
                self._list(unseen.pop(holder.id), asset)
        taken = {listing.assets[-1] for id_, listing in self._listings.items() if id_ not in unseen}
        recent = [old for old in unseen.values() if (old.closed or date.max) >= self._through - HANDOVER]
        for asset in stocks:
            if asset.listed and asset.id not in taken:
                same = next((old for old in recent if old.id in unseen and self._became(old, asset)), None)
                self._list(unseen.pop(same.id) if same else Listing(self._new_id(asset.id), ""), asset)
        for listing in unseen.values():
            self._listings[listing.id] = replace(listing, closed=listing.closed or self._through)

    def _reassigned(self, holder: Listing, asset: Asset) -> bool:
        """A long-dead listing's asset id, back under another company's name."""
        long_dead = (holder.closed or date.max) < self._through - HANDOVER
        return long_dead and not self._same_company(holder, asset)

    def _became(self, old: Listing, asset: Asset) -> bool:
        renamed = self._actions.followed(old.symbol, self._last_sync - HANDOVER)
        return renamed == asset.symbol or (old.symbol == asset.symbol and self._same_company(old, asset))

    def _same_company(self, listing: Listing, asset: Asset) -> bool:
        same_name = bool(listing.name) and bare_name(listing.name) == bare_name(asset.name or "")
        return same_name or (listing.cik is not None and listing.cik == self._tickers.get(asset.symbol))

    def _list(self, listing: Listing, asset: Asset) -> None:
        assets = (*(id_ for id_ in listing.assets if id_ != asset.id), asset.id)
        listing = Listing(listing.id, asset.symbol, asset.name or listing.name, assets, listing.filers)
        cik = self._tickers.get(asset.symbol)
        # For some days after a ticker changes hands, the SEC's list can still name its last holder.
        if listing.filers and self._last_holders.get((asset.symbol, cik), listing.id) != listing.id:
            cik = None
        self._listings[listing.id] = with_filer(listing, cik, self._last_sync)

    def _add_unlisted(self, stocks: Sequence[Asset]) -> None:
        """Inactive assets, and those that trade over the counter, may once have been on an exchange."""
        seen = {asset for listing in self._listings.values() for asset in listing.assets}
        for asset in stocks:
            if asset.id in seen or (asset.status != "active" and self._old_name(asset.symbol)):
                continue
            # Today's list of tickers says nothing of a dead one: it may have a new holder.
            cik = self._tickers.get(asset.symbol) if asset.status == "active" else None
            found = Listing(
                self._new_id(asset.id), asset.symbol, asset.name or "", (asset.id,), closed=FIRST_DAY
            )
            self._listings[found.id] = with_filer(found, cik, self._last_sync)

    def _old_name(self, symbol: str) -> bool:
        """The last that we know of `symbol` is that a listing went on under another."""
        left = [r.day for r in self._actions.renamed_from.get(symbol, ()) if r.new != symbol]
        return bool(left) and not self._actions.given_up_after(symbol, left[-1])

    def _add_ended(self, others: Collection[str], last_days: Mapping[str, date]) -> None:
        """Alpaca's assets omit many a dead stock, but its merger or removal is on record."""
        holders = defaultdict(list)
        for listing in self._listings.values():
            holders[listing.symbol].append(listing)
        for symbol in self._actions.endings:
            if symbol in holders or (may_be_stock(symbol, "") and symbol not in others):
                for listing in self._ended(symbol, holders[symbol], last_days):
                    self._listings[listing.id] = listing

    def _ended(self, symbol: str, holders: list[Listing], last_days: Mapping[str, date]) -> Iterator[Listing]:
        accounted = [holder.ended for holder in holders if holder.ended]
        unended = [holder for holder in holders if not holder.live and holder.ended is None]
        known_live = any(holder.live and holder.id in last_days for holder in holders)
        endings = [ending for ending in self._actions.endings[symbol] if ending.day >= FIRST_DAY]
        for ending in reversed(endings):
            if any(abs(ending.day - day) <= HANDOVER for day in accounted):
                continue
            accounted.append(ending.day)
            fitting = [one for one in unended if last_days.get(one.id, date.min) <= ending.day + HANDOVER]
            if fitting:
                holder = max(fitting, key=lambda one: last_days.get(one.id, date.min))
                unended.remove(holder)
                # Nothing says which of a symbol's dead holders a name was, so the SEC's records must tell.
                unsure = endings[-1].day - endings[0].day > HANDOVER and holder.id not in last_days
                yield replace(holder, ended=ending.day, name="" if unsure else holder.name)
            # An asset stays active for a while after its merger, and will claim this ending when it closes.
            elif not known_live:
                yield Listing(self._new_id(ending.id), symbol, closed=FIRST_DAY, ended=ending.day)

    def _new_id(self, origin: str) -> str:
        """Made from Alpaca's own id, so that a resumed or repeated first sync gives the same ones."""
        id_ = hashlib.sha256(origin.encode()).hexdigest()[:12]
        return self._new_id(id_) if id_ in self._listings else id_
