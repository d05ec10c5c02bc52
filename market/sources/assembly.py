"""From what the sources said to the market folder's tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from config.progress import Progress
from market.arrays import Floats, as_days
from market.io.sheets import release_memory
from market.io.tables import LAYOUTS
from market.rulebook import Ruling, rule
from market.rulebook.actions import SHARE_KINDS
from market.rulebook.readings import usual_ratio
from market.sources.actions import CorporateActions
from market.sources.alpaca import Bars
from market.sources.companies import Company
from market.sources.facts import FURTHER, Counts, Quarter, Year
from market.sources.kinds import classify
from market.sources.manifest import Listing, Ruled
from market.sources.overrides import Override
from market.sources.payouts import Holders, history_of
from market.sources.shares import ShareCounter, Splits, Tape

Filed = TypeVar("Filed", Counts, Quarter, Year)

LISTINGS_PER_ROW_GROUP = 50
RECENT = timedelta(days=45)
PRICES, FUNDAMENTALS, QUARTERS = (
    pa.schema(LAYOUTS[name].types) for name in ("prices", "fundamentals", "quarters")
)
SECURITIES = pa.schema(LAYOUTS["securities"].types | {"sic": pa.int32()})


@dataclass(frozen=True)
class Findings:
    """Each of `listings` has bars."""

    listings: Sequence[Listing]
    bars: Mapping[str, Bars]
    actions: CorporateActions
    companies: Mapping[int, Company]
    tickers: Mapping[str, int]
    overrides: Mapping[str, Override]
    through: date


@dataclass
class Remarks:
    by_id: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    rulings: list[Ruled] = field(default_factory=list)


def write_tables(findings: Findings, folder: Path, progress: Progress) -> Remarks:
    tables = _Tables(findings)
    pyarrow.parquet.write_table(tables.securities(), folder / "securities.parquet")
    pyarrow.parquet.write_table(tables.fundamentals(), folder / "fundamentals.parquet")
    pyarrow.parquet.write_table(tables.quarters(), folder / "quarters.parquet")
    listings = findings.listings
    repeating = ["date", "id", "shares", "split", "dividend", "confirmed", "unvalued"]
    with pyarrow.parquet.ParquetWriter(folder / "prices.parquet", PRICES, use_dictionary=repeating) as writer:
        for start in progress(range(0, len(listings), LISTINGS_PER_ROW_GROUP), "Writing prices"):
            group = listings[start : start + LISTINGS_PER_ROW_GROUP]
            writer.write_table(pa.concat_tables(map(tables.prices, group)))
            release_memory()
    return tables.remarks


class _Tables:
    def __init__(self, findings: Findings) -> None:
        self.remarks = Remarks()
        self._found = findings
        self._holders = Holders(findings.listings, findings.bars, findings.actions)
        self._records = self._holders.records()
        self._kinds = {listing.id: self._kind(listing) for listing in findings.listings}
        self._classes: dict[int, list[str]] = defaultdict(list)
        for listing in findings.listings:
            if listing.cik and self._kinds[listing.id] == "common":
                self._classes[listing.cik].append(listing.id)

    def securities(self) -> pa.Table:
        rows = [
            {
                "id": listing.id,
                "symbol": listing.symbol,
                "name": listing.name or next(iter(self._company(listing).profile.names), ""),
                "kind": self._kinds[listing.id],
                "company": str(listing.cik) if listing.cik else None,
                "sic": self._override(listing).sic or self._sic(listing),
            }
            | self._get_delisting_returns(listing)
            for listing in self._found.listings
        ]
        return pa.Table.from_pylist(rows, SECURITIES)

    def fundamentals(self) -> pa.Table:
        rows = [
            {"id": listing.id} | msgspec.structs.asdict(year) | dict(zip(FURTHER, year.further, strict=True))
            for listing in self._found.listings
            for year in self._in_turn(listing, [company.facts.years for company in self._filers(listing)])
        ]
        return pa.Table.from_pylist(rows, FUNDAMENTALS)

    def quarters(self) -> pa.Table:
        rows = [
            {"id": listing.id} | msgspec.structs.asdict(quarter)
            for listing in self._found.listings
            for quarter in self._in_turn(
                listing, [company.facts.quarters for company in self._filers(listing)]
            )
        ]
        return pa.Table.from_pylist(rows, QUARTERS)

    def prices(self, listing: Listing) -> pa.Table:
        """With the actions as ruled, and marked `confirmed`, so that loading the folder leaves them so."""
        bars, rulings = self._found.bars[listing.id], self._rulings(listing)
        tape = Tape(bars)
        rows = tape.days.searchsorted(as_days(each.day for each in rulings))
        split, (dividend, confirmed, unvalued) = np.ones(len(bars)), np.zeros((3, len(bars)))
        split[rows], dividend[rows] = [each.split for each in rulings], [each.payout for each in rulings]
        confirmed[rows] = [not each.is_plain for each in rulings]
        unvalued[rows] = [ruling.unvalued_payout for ruling in rulings]
        # A split before the first bar is in no return, but an earlier filing's count must be carried through it.
        earlier = (each for each in self._records.get(listing.id, ()) if each.day <= tape.days[0])
        splits = {each.day: usual_ratio(each) for each in earlier if each.kind in SHARE_KINDS}
        splits |= {each.day: each.split for each in rulings if each.split != 1}
        shares = pa.array(self._shares(listing, tape, Splits(splits)), from_pandas=True)
        ids = pa.repeat(listing.id, len(bars))
        columns = [
            tape.days,
            ids,
            bars["close"],
            bars["volume"],
            shares,
            split,
            dividend,
            confirmed,
            unvalued,
        ]
        return pa.table(columns, schema=PRICES)

    def _get_delisting_returns(self, listing: Listing) -> dict[str, float | None]:
        stated_return = self._override(listing).delisting_return
        if stated_return is not None:
            return {"delisting_return": stated_return}
        delisting_return, disputed_return = self._holders.compute_delisting_returns(listing)
        return {"delisting_return": delisting_return, "disputed_return": disputed_return}

    def _rulings(self, listing: Listing) -> list[Ruling]:
        records = [*self._records.get(listing.id, ()), *self._override(listing).records()]
        rulings = rule(history_of(self._found.bars[listing.id]), records, self._holders.first_close)
        for each in rulings:
            if each.finding is None or each.finding == "split-like move":
                continue
            self.remarks.rulings.append(Ruled(listing.id, each.day, each.finding, each.detail))
            if each.finding == "unvalued distribution" and each.day >= self._found.through - RECENT:
                self.remarks.warnings.append(f"{listing.symbol} on {each.day}: {each.detail}.")
        return rulings

    def _shares(self, listing: Listing, tape: Tape, splits: Splits) -> Floats:
        filings = self._in_turn(listing, [company.facts.counts for company in self._filers(listing)])
        siblings = [
            Tape(self._found.bars[id_])
            for id_ in self._classes.get(listing.cik or 0, ())
            if id_ != listing.id
        ]
        counter, corrections = ShareCounter(filings, tape, splits, siblings), self._override(listing).shares
        if counter.remark and not corrections:
            self.remarks.by_id.setdefault(listing.id, counter.remark)
        return counter.daily(corrections)

    def _in_turn(self, listing: Listing, filings: list[list[Filed]]) -> list[Filed]:
        """Each filer's `filings` from the time that it stood behind the listing."""
        kept: list[Filed] = []
        for filer, company, own in zip(listing.filers, self._filers(listing), filings, strict=True):
            if company.facts.first_report:
                since = filer.since or company.facts.first_report
                kept = [one for one in kept if one.filed < since] + [one for one in own if one.filed >= since]
        return kept

    def _kind(self, listing: Listing) -> str:
        kind, why = classify(listing, self._company(listing), self._found.tickers)
        if chosen := self._override(listing).kind:
            kind, why = chosen, "" if chosen == "common" else f"overrides.toml makes it {chosen}"
        if why:
            self.remarks.by_id[listing.id] = why
        return kind

    def _sic(self, listing: Listing) -> int | None:
        return next(filter(None, (company.profile.sic for company in reversed(self._filers(listing)))), None)

    def _filers(self, listing: Listing) -> list[Company]:
        return [self._found.companies[filer.cik] for filer in listing.filers]

    def _company(self, listing: Listing) -> Company:
        return self._found.companies[listing.cik] if listing.cik else Company()

    def _override(self, listing: Listing) -> Override:
        return self._found.overrides.get(listing.id) or Override()
