"""Comparing a synced market with the folder that the stand-ins served."""

import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from config.months import Month
from decile.home import Home
from market.folder import load_market
from signals.panel import Panel
from tests.cli import done
from tests.standins.world import FIRST_DAY
from tests.tables import read_table

COUNT_LASTS = pd.Timedelta(days=400)


def write_reference(source, synced, target, *, adopt):
    """`source` from 2016, as far as the services can tell it: every bar has a volume, and a count lasts.

    With `adopt`, it is screened alike: where sync's screens rejected a listing or a share count, or where
    a company's classes disagree, sync's verdict is taken. Returns the symbols concerned, by cause.
    """
    securities, fundamentals, prices = _tables(source)
    prices = prices[prices["date"] >= pd.Timestamp(FIRST_DAY)].dropna(subset="close").copy()
    prices["volume"] = prices.groupby("id")["volume"].ffill().fillna(0).round()
    basis = prices["split"].fillna(1).groupby(prices["id"]).cumprod()
    counted = prices["date"].where(prices["shares"].notna()).groupby(prices["id"]).ffill()
    carried = ((prices["shares"] / basis).groupby(prices["id"]).ffill() * basis).round()
    prices["shares"] = carried.where(prices["date"] - counted < COUNT_LASTS)
    adopted = {}
    if adopt:
        fundamentals, adopted = _adopt(securities, fundamentals, prices, synced)
    target.mkdir()
    for name, table in (("securities", securities), ("fundamentals", fundamentals), ("prices", prices)):
        table.to_parquet(target / f"{name}.parquet", index=False)
    for path in source.glob("F-F_*"):
        shutil.copyfile(path, target / path.name)
    return adopted


def compare(reference, home, *assignments):
    """Every month's universe and characteristics, and the last decision before the cutoff."""
    settings = Home.at(home).settings
    ours, theirs = (Panel(load_market(folder), settings) for folder in (home / "market", reference))
    our_keys, their_keys = _keys(ours.market), _keys(theirs.market)
    months = ours.first_label.through(Month.of(ours.market.last_day))
    same, shared, places, worst_rank = 0, 0, 0, 0.0
    for month in months:
        a, b = ours.section(month), theirs.section(month)
        members = [our_keys[id_] for id_ in a.ids], [their_keys[id_] for id_ in b.ids]
        shared, places = shared + len(set(members[0]) & set(members[1])), places + len(b.ids)
        if set(members[0]) == set(members[1]):
            first, second = (sorted(range(len(keys)), key=keys.__getitem__) for keys in members)
            same, worst_rank = same + 1, max(worst_rank, float(np.abs(a.z[first] - b.z[second]).max()))
    other = reference.with_name(f"{reference.name}-home")
    done("init", "--home", other, "--market", reference, *(f"--set={one}" for one in assignments))
    month = min(months[-1], Month.parse("2024-07"))
    plans = [done("plan", "--home", path, "--month", month, "--json").json for path in (home, other)]
    a, b = (
        {keys[id_]: w for id_, w in plan["targets"].items()}
        for keys, plan in zip((our_keys, their_keys), plans, strict=True)
    )
    return {
        "months": len(months),
        "same_universe": same,
        "shared_places": shared / places,
        "largest_rank_difference": worst_rank,
        "targets": len(b),
        "same_targets": sum(a.get(key) == weight for key, weight in b.items()),
        "gates": [plan["gate"] for plan in plans],
    }


def freeze_and_run(home, world):
    """`run` syncs by the wall clock, so the stand-ins must still be up, and keep that time too."""
    world.now = datetime.now(UTC) + timedelta(hours=1)
    done("freeze", "--home", home)
    done("run", "--once", "--home", home)
    return done("status", "--home", home, "--json").json["state"]


def _keys(market):
    """By id, what tells a listing in either folder: its symbol and last day."""
    prices, securities = market.prices, market.securities
    last = prices.days[::-1][np.isfinite(prices.close)[::-1].argmax(axis=0)].tolist()
    return dict(zip(securities.ids, zip(securities.symbols, last, strict=True), strict=True))


def _tables(folder):
    securities, fundamentals, prices = (
        read_table(folder, name, {}).to_pandas(date_as_object=False).astype({"id": str})
        for name in ("securities", "fundamentals", "prices")
    )
    return securities, fundamentals, prices.sort_values(["id", "date"], ignore_index=True)


def _adopt(securities, fundamentals, prices, synced):
    """Changes `securities` and `prices` in place."""
    our_securities, our_fundamentals, our_prices = _tables(synced)

    def by_key(securities, prices):
        last = prices.groupby("id")["date"].max()
        return securities.assign(last=securities["id"].map(last)).set_index(["symbol", "last"])["id"]

    pairs = pd.concat([by_key(our_securities, our_prices), by_key(securities, prices)], axis=1, join="inner")
    their_id = dict(pairs.to_numpy())
    for table in (our_securities, our_fundamentals, our_prices):
        table["id"] = table["id"].map(their_id)
    ours = our_securities.set_index("id").reindex(securities["id"]).set_axis(securities.index)
    common = (securities["kind"] == "common") & securities["id"].isin(prices["id"])
    rejected = common & (ours["kind"] != "common")
    securities.loc[rejected, "kind"] = "other"
    classes = common & securities["company"].notna() & securities["company"].duplicated(keep=False)
    securities.loc[classes, "sic"] = ours["sic"]
    shares = prices[["id", "date"]].merge(our_prices, how="left")["shares"].to_numpy()
    differs = ~np.isclose(shares, prices["shares"], rtol=1e-6, equal_nan=True)
    recounted = common & ~rejected & ~classes & securities["id"].isin(prices["id"][differs])
    prices.loc[differs, "shares"] = shares[differs]
    of_classes = securities["id"][classes]
    kept = [
        fundamentals[~fundamentals["id"].isin(of_classes)],
        our_fundamentals[our_fundamentals["id"].isin(of_classes)],
    ]
    causes = {
        "not a separate common stock": rejected,
        "one of several classes": classes,
        "share count": recounted,
    }
    return pd.concat(kept), {cause: sorted(securities["symbol"][rows]) for cause, rows in causes.items()}
