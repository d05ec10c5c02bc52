"""Making sure that each listing's bars are its own, where a ticker has had several holders or names."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
from msgspec.structs import replace

from market.sources.actions import CorporateActions
from market.sources.alpaca import NO_BARS, Bars
from market.sources.listings import with_filer
from market.sources.manifest import Listing

SILENCE_AFTER_ENDING = np.timedelta64(10, "D")
SILENCE_BETWEEN_HOLDERS = np.timedelta64(60, "D")
TELLING_BARS = 3
"""No two stocks agree on day, close and volume this many times running."""
FULL_DAY = 0.9
"""A last day with a smaller share of the previous day's listings has not been published in full."""


def separate_holders(
    listings: Sequence[Listing], bars: dict[str, Bars], settled: Collection[str], actions: CorporateActions
) -> None:
    """Cut other holders' days from the `bars` of listings that are not yet `settled` in the folder."""
    holders = defaultdict(list)
    for listing in sorted(listings, key=lambda listing: (not listing.live, listing.ended is None)):
        if len(bars.get(listing.id, NO_BARS)):
            holders[listing.symbol].append(listing)
    for symbol, sharing in holders.items():
        endings = np.array([ending.day for ending in actions.endings.get(symbol, ())], "M8[D]")
        taken_over = np.datetime64(date.max)
        for listing in sharing:
            own = bars[listing.id]
            if listing.id not in settled:
                if not listing.live and listing.ended is None:
                    own = own[own["day"] < taken_over]
                own = bars[listing.id] = _own_stretch(own, listing.ended, endings, len(sharing) > 1)
            if listing.live and len(own):
                renamed, _, _ = next(actions.symbols(symbol, date.max))
                taken_over = max(own["day"][0], np.datetime64(renamed))


def _own_stretch(bars: Bars, ended: date | None, endings: np.ndarray, shared: bool) -> Bars:
    """A dead ticker's bars can run on, flat or after a silence, into those of its next holder."""
    traded = bars["day"][bars["volume"] > 0]
    before, after = traded[:-1], traded[1:]
    ends_between = endings.searchsorted(after) > endings.searchsorted(before - SILENCE_AFTER_ENDING)
    silence = after - before
    breaks = (ends_between & (silence > SILENCE_AFTER_ENDING)) | (
        shared & (silence > SILENCE_BETWEEN_HOLDERS)
    )
    before, after = before[breaks], after[breaks]
    stretch = int(after.searchsorted(np.datetime64(ended), side="right")) if ended else len(after)
    if stretch > 0:
        bars = bars[bars["day"] >= after[stretch - 1]]
    return bars[bars["day"] <= before[stretch]] if stretch < len(before) else bars


def merge_twins(
    listings: Sequence[Listing], bars: dict[str, Bars], settled: Collection[str], last_sync: date
) -> list[Listing]:
    """An old and a new ticker can return one history. It goes to one listing, under the id that it had."""
    found = {listing.id: listing for listing in listings}
    owners: dict[bytes, Listing] = {}

    def claim(listing: Listing) -> tuple[bool, bool, int, bool]:
        return listing.id in settled, listing.live, len(bars.get(listing.id, NO_BARS)), bool(listing.name)

    for listing in sorted(listings, key=claim, reverse=True):
        own = bars.get(listing.id, NO_BARS)
        opening = own[own["volume"] > 0][:TELLING_BARS]
        if len(opening) < TELLING_BARS:
            continue
        owner = owners.setdefault(opening.tobytes(), listing)
        if owner is listing or listing.id in settled or (listing.live and owner.live):
            continue
        del bars[listing.id]
        if listing.live:
            heir = replace(listing, id=owner.id, assets=owner.assets + listing.assets, filers=owner.filers)
            found[owner.id] = owners[opening.tobytes()] = with_filer(heir, listing.cik, last_sync)
            bars[owner.id] = own
            del found[listing.id]
    return list(found.values())


def hold_back_partial_day(listings: Sequence[Listing], bars: dict[str, Bars]) -> str | None:
    """Remove the last day if too few live listings have it yet, and say so."""
    tails = [bars[one.id]["day"][-2:] for one in listings if one.live and one.id in bars]
    days, counts = np.unique(np.concatenate([NO_BARS["day"], *tails]), return_counts=True)
    if len(days) < 2 or counts[-1] >= FULL_DAY * counts[-2]:
        return None
    for id_, own in bars.items():
        bars[id_] = own[: own["day"].searchsorted(days[-1])]
    return (
        f"{days[-1]} is left out for now: only {counts[-1]:,} listings have its bar, against {counts[-2]:,} "
        "the day before."
    )
