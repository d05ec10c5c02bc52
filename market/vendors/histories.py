"""From a download's daily rows to the prices table, one listing at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.arrays import Floats, Ints
from market.rulebook.ratios import SMALLEST_SPLIT
from market.vendor_returns import CENT, NOISE, implied_split
from market.vendors.download import DAILY, Download

Columns = dict[str, NDArray[Any]]
EXACT_NOISE = 2e-5
"""Of a return that is given to six places."""
ADJUSTED_ROUNDING = 0.001


@dataclass
class Check:
    """Our returns against the vendor's own, on consecutive days of one file."""

    compared: int = 0
    mended: int = 0
    """The vendor's showed a split or a payout that its other columns lacked."""
    differing: int = 0


class Histories:
    def __init__(self, download: Download, companies: "pd.Series[Any]") -> None:
        """`companies` has the company of each common stock, by its number."""
        self.check, self._download = Check(), download
        self._daily = {name: download.daily(name) for name in DAILY}
        self._actions = _by_listing(_one_a_day(download))
        self._counts = _by_listing(download.table("counts", "listing", "day", "shares", "restated"))
        self._bases = _by_listing(download.table("bases", "listing", "day", "basis"))
        day = self._daily["day"]
        self._first_day = int(day.min())
        is_session = np.zeros(int(day.max()) - self._first_day + 1, bool)
        for part in np.array_split(day, len(day) // 2**20 + 1):
            is_session[part - self._first_day] = True
        self.days, self._session = np.flatnonzero(is_session) + self._first_day, is_session.cumsum()
        self._order, self._edges = _grouped(self._daily["listing"], len(download.ids))
        self.listings: list[int] = np.flatnonzero(np.diff(self._edges)).tolist()
        if download.counts_by_class:
            for classes in companies.groupby(companies).groups.values():
                if len(classes) > 1:
                    self._count_whole_company([self._rows(int(each)) for each in classes])

    def __iter__(self) -> Iterator[Columns]:
        return map(self._history, self.listings)

    def _history(self, listing: int) -> Columns:
        rows = self._rows(listing)
        its = {name: values[rows] for name, values in self._daily.items()}
        its["split"], its["dividend"] = np.ones(len(its["day"])), np.zeros(len(its["day"]))
        if acts := self._actions.get(listing):
            self._book(its, acts, listing)
        self._follow_witness(its)
        for file in self._download.files_without_actions.intersection(np.unique(its["file"]).tolist()):
            in_file, splits = its["file"] == file, its["split"].cumprod()
            its["volume"] = np.where(
                in_file, (its["volume"] * splits / splits[in_file][-1]).round(), its["volume"]
            )
        if listing in self._counts or self._download.lacks_counts:
            its["shares"] = self._shares(its, listing)
        return its

    def _rows(self, listing: int) -> slice | Ints:
        """One for each of its days, in order: that of the last file, with a share count from any."""
        span, day, shares = (
            slice(*self._edges[listing : listing + 2]),
            self._daily["day"],
            self._daily["shares"],
        )
        rows = span if self._order is None else self._order[span]
        if (np.diff(day[rows]) > 0).all():
            return rows
        rows = np.r_[rows]
        rows = rows[np.argsort(day[rows], kind="stable")]
        repeats = np.flatnonzero(np.diff(day[rows]) == 0)
        lacking = repeats[np.isnan(shares[rows[repeats + 1]])]
        shares[rows[lacking + 1]] = shares[rows[lacking]]
        return np.delete(rows, repeats)

    def _count_whole_company(self, classes: list[slice | Ints]) -> None:
        """Turn the new rows' counts of each class into the whole company's, in units of that class."""
        daily, total = self._daily, np.zeros(len(self._session))
        fresh = [rows[daily["file"][rows] > 0] for rows in map(np.r_.__getitem__, classes)]
        days = [daily["day"][rows] - self._first_day for rows in fresh]
        caps = [daily["close"][rows] * daily["shares"][rows] for rows in fresh]
        for day, cap in zip(days, caps, strict=True):
            total[day] += np.nan_to_num(cap)
        for rows, day, cap in zip(fresh, days, caps, strict=True):
            daily["shares"][rows] *= total[day] / cap
            self._download.convert("share counts of one class, made the whole company's", total[day] > cap)

    def _book(self, its: Columns, acts: Columns, listing: int) -> None:
        """An action on a day with no price waits for the next that has one."""
        inside = (acts["day"] >= its["day"][0]) & (acts["day"] <= its["day"][-1])
        acts = {name: values[inside] for name, values in acts.items()}
        rows = its["day"].searchsorted(acts["day"])
        np.multiply.at(its["split"], rows, acts["split"])
        paid = acts["dividend"] + acts["per_old"] / acts["split"]
        if acts["restated"].any():
            paid = paid + acts["restated"] * self._basis(its, listing)[rows]
        np.add.at(its["dividend"], rows, paid)

    def _basis(self, its: Columns, listing: int) -> Floats:
        """By day, how many shares one has become by the time of the download."""
        splits = its["split"].cumprod()
        latest = splits[-1]
        if found := self._bases.get(listing):
            latest = (
                found["basis"][-1] * splits[min(its["day"].searchsorted(found["day"][-1]), len(splits) - 1)]
            )
        basis: Floats = latest / splits
        return basis

    def _follow_witness(self, its: Columns) -> None:
        """Add the splits and payouts that only the vendor's own return shows. The rulebook judges them on loading."""
        close, split, dividend, witness = (
            its["close"],
            its["split"],
            its["dividend"],
            its["witness"].astype(float),
        )
        is_exact = self._download.witness == "return"
        with np.errstate(divide="ignore", invalid="ignore"):
            growth = 1 + witness[1:] if is_exact else witness[1:] / witness[:-1]
            excess = growth * close[:-1] / ((close + dividend) * split)[1:]
            rounding = CENT / close[1:]
            noise = (
                EXACT_NOISE + rounding / 100
                if is_exact
                else NOISE + rounding + ADJUSTED_ROUNDING / witness[1:]
            )
        next_day = np.diff(self._session[its["day"] - self._first_day]) == 1
        compared = (excess > 0) & (excess < np.inf) & next_day & (its["file"][1:] == its["file"][:-1])
        is_independent = ~np.isin(its["file"], list(self._download.files_without_actions))
        self.check.compared += int((compared & is_independent[1:]).sum())
        for row in (np.flatnonzero(compared & (np.abs(excess - 1) > noise)) + 1).tolist():
            before, factor = (split[row], dividend[row]), excess[row - 1]
            if split[row] == 1 and not dividend[row]:
                split[row], factor = implied_split(factor, noise[row - 1])
                if factor < 1 / SMALLEST_SPLIT:
                    split[row], factor = factor, 1.0
            elif split[row] == 1 and (implied := implied_split(factor, noise[row - 1]))[1] == 1:
                split[row], factor = implied  # On a dividend's day, only an exact ratio is a split.
            paid = (close[row] + dividend[row]) * factor - close[row]
            if paid > 0 and (is_exact or before == (1, 0)):
                dividend[row] = paid
            if is_independent[row]:
                self.check.mended += before != (split[row], dividend[row])
                self.check.differing += before == (split[row], dividend[row])

    def _shares(self, its: Columns, listing: int) -> Floats:
        """Each count stands until the next, and is carried through splits. A new row's own count comes first."""
        basis, stated = self._basis(its, listing), its["shares"]
        level = stated * basis
        if counts := self._counts.get(listing):
            rows = its["day"].searchsorted(counts["day"])
            dated = basis[(its["day"].searchsorted(counts["day"], "right") - 1).clip(0)]
            values = np.where(np.isnan(counts["restated"]), counts["shares"] * dated, counts["restated"])
            is_own = np.isfinite(stated) & (its["file"] > 0)
            level[rows[0] :] = np.nan
            level[rows[rows < len(level)]] = values[rows < len(level)]
            level[is_own] = (stated * basis)[is_own]
        latest = np.maximum.accumulate(np.where(np.isfinite(level), np.arange(len(level)), 0))
        return np.where(level[latest] > 0, (level[latest] / basis).round(), np.nan)


def _grouped(listing: NDArray[np.int32], count: int) -> tuple[Ints | None, Ints]:
    """The order that brings each listing's rows together, or None if they are; and where each one's begin."""
    sizes = sum(
        np.bincount(part, minlength=count) for part in np.array_split(listing, len(listing) // 2**20 + 1)
    )
    edges = np.append(0, np.cumsum(sizes))
    if (listing[1:] >= listing[:-1]).all():
        return None, edges
    return np.argsort(listing.astype(np.min_scalar_type(count)), kind="stable"), edges


def _one_a_day(download: Download) -> pd.DataFrame:
    """The actions of one day are joined within a file, and the last file's stand."""
    dividends = ["dividend", "per_old", "restated"]
    acts = download.table("actions", "listing", "day", "split", *dividends)
    acts = acts[
        ~(acts["file"].isin(download.files_with_daily_totals) & acts.duplicated(["listing", "day", "file"]))
    ]
    by_file = acts.groupby(["listing", "day", "file"])
    joined = by_file[dividends].sum().assign(split=by_file["split"].prod()).reset_index()
    return joined.drop_duplicates(["listing", "day"], keep="last")


def _by_listing(frame: pd.DataFrame) -> dict[int, Columns]:
    """Each listing's rows, by day, which is a count as in the daily rows."""
    if frame.empty:
        return {}
    frame = frame.sort_values(["listing", "day", "file"])
    columns = {str(name): frame[name].to_numpy() for name in frame}
    columns["day"] = columns["day"].astype("M8[D]").view(np.int64)
    listings, starts = np.unique(columns["listing"], return_index=True)
    spans = map(slice, starts.tolist(), [*starts[1:].tolist(), None])
    return {
        listing: {name: values[span] for name, values in columns.items()}
        for listing, span in zip(listings.tolist(), spans, strict=True)
    }
