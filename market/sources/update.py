"""One sync, from the first request to the swap."""

import gc
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from config.clock import new_york_day
from config.errors import BadInputError, ServiceError
from config.progress import Progress
from config.secrets import Secrets
from config.sync import SyncSettings
from market.io.sheets import release_memory
from market.io.swap import find_file, replace_tables
from market.sources.actions import CorporateActions, download_actions
from market.sources.alpaca import Alpaca, Asset
from market.sources.assembly import Findings, write_tables
from market.sources.bars import BarStore, read_bars
from market.sources.cboe import Cboe
from market.sources.companies import Companies, Company
from market.sources.days import FIRST_DAY, last_final_day
from market.sources.french import Library
from market.sources.histories import hold_back_partial_day, merge_twins, separate_holders
from market.sources.lineage import Directory
from market.sources.listings import Register, stock_assets
from market.sources.manifest import MANIFEST, Listing, Manifest, read_manifest
from market.sources.overrides import Override, assign_overrides
from market.sources.registry import SyncJob, SyncResult
from market.sources.sec import Edgar

MAX_FAILED_SHARE, ALWAYS_TOLERATED = 0.02, 5
"""With more failures than both, the market would be a different one, and nothing is published."""
MIN_LISTED_SHARE = 0.5
"""A list of assets or tickers that covers less of the last sync's listings is cut short."""


@dataclass(frozen=True)
class Sources:
    alpaca: Alpaca
    edgar: Edgar
    french: Library
    cboe: Cboe


class SyncRun:
    """No table changes before the last step, and downloads are kept for a next attempt."""

    def __init__(
        self, sources: Sources, folder: Path, cache: Path, now: datetime, progress: Progress
    ) -> None:
        self._sources = sources
        self._folder = folder
        self._cache = cache
        self._staging = folder / ".staging"
        self._progress = progress
        self._today = new_york_day(now)
        self._last = read_manifest(folder) or Manifest(FIRST_DAY, [], {}, {}, [])
        self._through = max(last_final_day(now), self._last.through)
        self._warnings: list[str] = []
        prices = find_file(folder, "prices", (".parquet",))
        self._store = (
            BarStore(read_bars(prices), self._last.fetched, cache) if prices else BarStore({}, {}, cache)
        )
        self._settled = set(self._store.bars)

    def run(self, overrides: Mapping[str, Override]) -> SyncResult:
        try:
            return self._download_and_publish(overrides)
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)

    def _download_and_publish(self, overrides: Mapping[str, Override]) -> SyncResult:
        alpaca, edgar, progress = self._sources.alpaca, self._sources.edgar, self._progress
        assets, tickers = alpaca.assets(), edgar.tickers()
        self._require_whole_lists(assets, tickers)
        self._stage_factors()
        self._stage_states()
        # The SEC's limit sets the pace of a first sync, so its requests start before anything else.
        companies = Companies(edgar, self._cache, self._today)
        companies.start(
            tickers[a.symbol] for a in stock_assets(assets, overrides) if a.listed and a.symbol in tickers
        )
        actions = download_actions(alpaca, self._cache, self._through, progress)
        register = Register(self._last.listings, tickers, actions, self._last.through, self._through)
        listings = register.updated(assets, overrides, self._store.last_days())
        assign_overrides(overrides, listings, actions)  # To refuse a misspelt one before the long wait.
        listings = self._with_filers(self._with_bars(listings, actions), companies, actions)
        assigned = assign_overrides(overrides, listings, actions)
        priced = [assigned.get(one.id, Override()).applied_to(one) for one in self._priced(listings)]
        filers = companies.get(_ciks(priced), progress, "Former companies")
        self._account_for_companies(priced, companies, filers)
        findings = Findings(priced, self._store.bars, actions, filers, tickers, assigned, self._through)
        self._publish(findings, listings)
        companies.mark_checked()
        return self._result(priced)

    def _require_whole_lists(self, assets: Sequence[Asset], tickers: Collection[str]) -> None:
        """Taken at its word, a list that is cut short would delist the market."""
        before = sum(listing.live and listing.cik is not None for listing in self._last.listings)
        now = sum(asset.listed and asset.symbol in tickers for asset in assets)
        if now <= MIN_LISTED_SHARE * before:
            raise ServiceError(
                f"Alpaca's assets and the SEC's tickers have only {now:,} listed stocks in common."
            )

    def _stage_factors(self) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir(parents=True)
        try:
            self._sources.french.download(self._staging)
        except ServiceError as error:
            if not self._last.listings:
                raise
            self._warnings.append(f"{error} The last factor files stay.")

    def _stage_states(self) -> None:
        try:
            self._sources.cboe.download(self._folder, self._staging)
        except (ServiceError, BadInputError) as error:
            self._warnings.append(f"{error} The last VIX stays.")

    def _with_bars(self, listings: list[Listing], actions: CorporateActions) -> list[Listing]:
        store = self._store
        store.download(self._sources.alpaca, listings, actions, self._through, self._progress)
        failed = {
            listing.symbol: store.failed[listing.id] for listing in listings if listing.id in store.failed
        }
        self._tolerate(failed, len(listings), "prices")
        separate_holders(listings, store.bars, self._settled, actions)
        listings = merge_twins(listings, store.bars, self._settled, self._last.through)
        if partial := hold_back_partial_day(
            [one for one in listings if one.id not in store.failed], store.bars
        ):
            self._warnings.append(partial)
        if not self._priced(listings):
            store.forget_downloads()
            raise ServiceError("Alpaca sent no prices.")
        self._note_silent(listings)
        return listings

    def _note_silent(self, listings: Sequence[Listing]) -> None:
        last_days = self._store.last_days()
        last = max(last_days.values())
        stopped = [
            one.symbol
            for one in listings
            if one.live and one.id not in self._store.failed and last_days.get(one.id, last) < last
        ]
        if stopped:
            self._warnings.append(f"Still listed, but with no bar on {last}: {_some(stopped)}.")

    def _with_filers(
        self, listings: list[Listing], companies: Companies, actions: CorporateActions
    ) -> list[Listing]:
        profiles = companies.directory(self._progress)
        priced, bars = self._priced(listings), self._store.bars
        directory = Directory(profiles, companies.size, actions)
        found = [directory.identified(one, bars[one.id]) for one in priced]
        known = companies.get(_ciks(found), self._progress, "Delisted companies")
        # A company that could not be read looks young, and must not be given a predecessor for it.
        known = {cik: company for cik, company in known.items() if cik not in companies.failed}
        traced = {one.id: directory.with_predecessor(one, bars[one.id], known) for one in found}
        return [traced.get(listing.id, listing) for listing in listings]

    def _account_for_companies(
        self, listings: Sequence[Listing], companies: Companies, filers: Mapping[int, Company]
    ) -> None:
        failed = {
            listing.symbol: companies.failed[filer.cik]
            for listing in listings
            for filer in listing.filers
            if filer.cik in companies.failed
        }
        self._tolerate(failed, len(filers), "filings")
        self._warnings += companies.warnings

    def _tolerate(self, failed: Mapping[str, str], total: int, what: str) -> None:
        if not failed:
            return
        problem = f"No new {what} for {_some(list(failed))}. {next(iter(failed.values()))}"
        if len(failed) > max(ALWAYS_TOLERATED, MAX_FAILED_SHARE * total):
            raise ServiceError(problem)
        self._warnings.append(f"{problem} The next sync asks again.")

    def _publish(self, findings: Findings, listings: list[Listing]) -> None:
        remarks = write_tables(findings, self._staging, self._progress)
        self._warnings += remarks.warnings
        behind = dict.fromkeys(self._store.failed, "its latest prices could not be fetched")
        fetched = {one.id: self._store.fetched[one.id] for one in listings if one.id in self._store.fetched}
        manifest = Manifest(
            self._through, listings, fetched, remarks.by_id | behind, self._warnings, remarks.rulings
        )
        (self._staging / MANIFEST).write_bytes(msgspec.json.encode(manifest))
        replace_tables(self._folder, self._staging)
        self._store.forget_downloads()

    def _priced(self, listings: Sequence[Listing]) -> list[Listing]:
        return [listing for listing in listings if len(self._store.bars.get(listing.id, ()))]

    def _result(self, listings: Sequence[Listing]) -> SyncResult:
        sources = self._sources
        return SyncResult(
            last_day=max(self._store.last_days().values()),
            listings=len(listings),
            listed=sum(listing.live for listing in listings),
            added=sum(listing.id not in self._settled for listing in listings),
            price_rows=sum(len(self._store.bars[listing.id]) for listing in listings),
            requests={
                "alpaca": sources.alpaca.requests,
                "sec": sources.edgar.requests,
                "french": sources.french.requests,
            },
            warnings=self._warnings,
        )


def _ciks(listings: Sequence[Listing]) -> list[int]:
    return [filer.cik for listing in listings for filer in listing.filers]


def _some(symbols: list[str], shown: int = 10) -> str:
    more = f" and {len(symbols) - shown:,} more" if len(symbols) > shown else ""
    return ", ".join(sorted(symbols)[:shown]) + more


@dataclass(frozen=True)
class FreeSources:
    """The built-in data source: Alpaca, the SEC and Ken French's library."""

    sources: Sources

    @classmethod
    def of(cls, settings: SyncSettings, secrets: Secrets) -> "FreeSources":
        """Check the keys and the contact address, asking no service."""
        email = secrets.values.get("DECILE_SEC_EMAIL") or settings.email.strip()
        return cls(
            Sources(
                Alpaca(secrets.alpaca(), settings), Edgar(email, settings), Library(settings), Cboe(settings)
            )
        )

    def update(self, job: SyncJob) -> SyncResult:
        _make_room()
        with self.sources.alpaca, self.sources.edgar, self.sources.french, self.sources.cboe:
            result = SyncRun(self.sources, job.folder, job.cache, job.now, job.progress).run(job.overrides)
        _make_room()
        return result


def _make_room() -> None:
    """A daemon holds the bars while it syncs and the market while it refits, and a small server can't hold both."""
    gc.collect()
    release_memory()
