"""What the SEC knows about our companies, asked for again only when one has filed."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from config.progress import Progress
from market.sources.days import RUN_UP, quarters
from market.sources.downloads import read_download, write_download
from market.sources.facts import Facts
from market.sources.http import CallError
from market.sources.sec import Edgar, Profile

T = TypeVar("T")
Record = TypeVar("Record", Profile, Facts)

FACTS_FOLDER = "facts-2"
FACTS_LAG = timedelta(days=30)
"""A report's facts can appear weeks after it. For this long they are asked for at every sync."""
INDEX_LAG = timedelta(days=5)
"""A quarter's index appears after its first working day."""
MIN_FORMER_ASSETS = 100e6
"""Firms that never reached this are not searched for among the delisted: few could have been in a universe."""


@dataclass(frozen=True)
class Company:
    profile: Profile = field(default_factory=Profile)
    facts: Facts = field(default_factory=Facts)


class _Kept(msgspec.Struct, Generic[T]):
    fetched: date
    record: T


class _IndexCoverage(msgspec.Struct):
    """The days whose index of filings has been applied to the cached records."""

    first_day: date
    last_day: date


class Companies:
    """Downloads run on the SEC's threads from the moment that they are requested, beside Alpaca's."""

    def __init__(self, edgar: Edgar, cache: Path, today: date) -> None:
        self.failed: dict[int, str] = {}
        self.warnings: list[str] = []
        self._edgar = edgar
        self._cache = cache
        self._today = today
        self._companies: dict[int, Future[Company]] = {}
        self._profiles: dict[int, Future[Profile]] = {}
        self._assets: dict[int, float] = {}
        self._has_failed_write = False
        self._coverage = read_download(cache / "checked", _IndexCoverage) or _IndexCoverage(today, today)
        write_download(cache / "checked", self._coverage)
        self._reported = self._read_index(self._coverage.last_day)

    def start(self, listed: Iterable[int]) -> None:
        """Request the `listed` companies, and the profiles of all other sizeable filers since 2015."""
        frames = [self._edgar.start(self._frame, year) for year in range(RUN_UP.year, self._today.year)]
        self._request(listed)
        for frame in frames:
            for cik, assets in frame.result().items():
                self._assets[cik] = max(assets, self._assets.get(cik, 0))
        for cik, assets in self._assets.items():
            if assets >= MIN_FORMER_ASSETS and cik not in self._companies:
                self._profiles[cik] = self._edgar.start(self._profile, cik)

    def directory(self, progress: Progress) -> dict[int, Profile]:
        """Wait for all that `start` requested."""
        listed = self.get(self._companies, progress, "Listed companies")
        others = {cik: self._profiles[cik].result() for cik in progress(list(self._profiles), "Other filers")}
        return others | {cik: company.profile for cik, company in listed.items()}

    def get(self, ciks: Iterable[int], progress: Progress, label: str) -> dict[int, Company]:
        self._request(wanted := list(dict.fromkeys(ciks)))
        for cik in progress([cik for cik in wanted if not self._companies[cik].done()], label):
            self._companies[cik].result()
        return {cik: self._companies[cik].result() for cik in wanted}

    def size(self, cik: int) -> float:
        """The largest total assets that it has reported."""
        return self._assets.get(cik, 0.0)

    def mark_checked(self) -> None:
        """Every filing in the index has been acted on, so the next sync need not look as far back."""
        if not self._has_failed_write:  # Otherwise an outdated record may still be in the cache.
            write_download(self._cache / "checked", _IndexCoverage(self._coverage.first_day, self._today))

    def _write_record(self, path: Path, record: T) -> T:
        if not write_download(path, _Kept(self._today, record)):
            self._has_failed_write = True
        return record

    def _request(self, ciks: Iterable[int]) -> None:
        for cik in ciks:
            if cik not in self._companies:
                self._companies[cik] = self._edgar.start(self._company, cik)

    def _company(self, cik: int) -> Company:
        profile = self._profile(cik)
        if profile.kind in ("foreign", "fund") and not profile.domestic:
            return Company(profile)
        return Company(profile, self._current(cik, FACTS_FOLDER, _Kept[Facts], self._edgar.facts, Facts()))

    def _profile(self, cik: int) -> Profile:
        return self._current(cik, "profiles", _Kept[Profile], self._edgar.profile, Profile())

    def _current(
        self, cik: int, folder: str, shape: type[_Kept[Record]], fetch: Callable[[int], Record], empty: Record
    ) -> Record:
        path = self._cache / folder / str(cik)
        kept = read_download(path, shape)
        if kept and not self._outdated(cik, kept.fetched, kept.record.last_report):
            return kept.record
        try:
            return self._write_record(path, fetch(cik))
        except CallError as error:
            if error.status == 404 and (kept is None or kept.record == empty):
                return self._write_record(path, empty)
            self.failed[cik] = str(error)
            return kept.record if kept else empty

    def _outdated(self, cik: int, fetched: date, last_report: date | None) -> bool:
        if fetched >= self._today:
            return False
        if self._reported is None or fetched < self._coverage.first_day:
            return True
        filed = self._reported.get(cik)
        return filed is not None and filed > (last_report or date.min) and fetched < filed + FACTS_LAG

    def _read_index(self, checked: date) -> dict[int, date] | None:
        reported: dict[int, date] = {}
        for first, _ in quarters(checked - FACTS_LAG, self._today):
            try:
                reported |= self._edgar.reported(first)
            except CallError as error:
                if self._today - first > INDEX_LAG:
                    self.warnings.append(f"{error} Without that index, every company was asked for again.")
                    return None
        return reported

    def _frame(self, year: int) -> dict[int, float]:
        path = self._cache / "frames" / str(year)
        kept = read_download(path, _Kept[dict[int, float]])
        if kept and (kept.fetched.year > year + 1 or self._today - kept.fetched < FACTS_LAG):
            return kept.record
        try:
            return self._write_record(path, self._edgar.assets(year))
        except CallError as error:
            # The year's first annual reports come in late January.
            if error.status != 404 or self._today > date(year + 1, 3, 1):
                self.warnings.append(f"{error} Firms delisted around {year} may lack their filings.")
            return kept.record if kept else {}
