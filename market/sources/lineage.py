"""Finding filers that today's list of tickers does not name: those of dead stocks, and former CIKs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import date, timedelta

from msgspec.structs import replace

from market.arrays import as_date
from market.sources.actions import CorporateActions
from market.sources.alpaca import Bars
from market.sources.companies import Company
from market.sources.listings import bare_name
from market.sources.manifest import Filer, Listing
from market.sources.sec import Profile

REPORTING_GAP = timedelta(days=200)
"""A listed company never goes this long without a report."""


class Directory:
    """Filers by name, and by the tickers in their reports' file names."""

    def __init__(
        self, profiles: Mapping[int, Profile], size: Callable[[int], float], actions: CorporateActions
    ) -> None:
        self._profiles = profiles
        self._size = size
        self._actions = actions
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_ticker: dict[str, set[int]] = defaultdict(set)
        for cik, profile in profiles.items():
            for name in filter(None, map(bare_name, profile.names)):
                self._by_name[name].add(cik)
            for ticker in {ticker for _, ticker in profile.reports if ticker}:
                self._by_ticker[ticker].add(cik)

    def identified(self, listing: Listing, bars: Bars) -> Listing:
        """A dead listing with the filer that reported under its ticker or name towards its end."""
        if listing.filers or listing.live:
            return listing
        last = as_date(bars["day"][-1])
        cik = self._best(listing, max(as_date(bars["day"][0]), last - 2 * REPORTING_GAP), last, set())
        return listing if cik is None else replace(listing, filers=(Filer(cik),))

    def with_predecessor(self, listing: Listing, bars: Bars, companies: Mapping[int, Company]) -> Listing:
        """A stock that traded long before its filer's first report had another filer then."""
        if not listing.filers or (oldest := companies.get(listing.filers[0].cik)) is None:
            return listing
        reports = [day for day, _ in oldest.profile.reports[:1]]
        began = min(filter(None, [oldest.facts.first_report, *reports]), default=as_date(bars["day"][-1]))
        if began - as_date(bars["day"][0]) < REPORTING_GAP:
            return listing
        own = {filer.cik for filer in listing.filers}
        cik = self._best(listing, began - REPORTING_GAP, began - timedelta(1), own)
        return listing if cik is None else replace(listing, filers=(Filer(cik), *listing.filers))

    def _best(self, listing: Listing, first: date, last: date, own: set[int]) -> int | None:
        """Subsidiaries share their parent's report, and with it the file name: the largest is the parent."""
        held = list(self._actions.symbols(listing.symbol, listing.ended or date.max))
        tenures = [(since, until, symbol.replace(".", "")) for since, until, symbol in held]
        named = self._by_name.get(bare_name(listing.name), set())
        scores = []
        for cik in named.union(*(self._by_ticker.get(ticker, ()) for *_, ticker in tenures)) - own:
            reports = [(day, ticker) for day, ticker in self._profiles[cik].reports if first <= day <= last]
            tickers = [[t for since, until, t in tenures if since <= day < until] for day, _ in reports]
            by_ticker = any(ticker in then for (_, ticker), then in zip(reports, tickers, strict=True))
            by_name = bool(reports) and cik in named
            # A buyer that took the name goes on reporting, where the firm that it bought stops.
            stopped = (self._profiles[cik].last_report or date.min) <= last + REPORTING_GAP
            if by_ticker or by_name:
                scores.append((by_ticker, by_name, by_ticker or stopped, self._size(cik), cik))
        return max(scores)[-1] if scores else None
