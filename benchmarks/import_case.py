"""`decile import`: its speed beside pyarrow's reading, and the real data in each vendor's shape."""

import shutil
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.bench import Bench
from benchmarks.processes import DECILE, measure, require
from benchmarks.tables import Row, budget
from config.settings import Settings
from config.spec import CUTOFF
from decile.engine.refits import Refits
from market.calendar import trading_days
from market.folder import load_market
from market.vendors.importing import import_files
from market.view import Market
from strategy.forecaster import Forecaster
from tests.homes import edit_market
from tests.market.vendors import shapes

ROWS, LISTINGS_A_PART = 30_000_000, 250


def speed(bench: Bench) -> Iterator[Row]:
    """Synthetic rows in CRSP's old layout, with 15 columns. pyarrow has both cores and its defaults."""
    path = _write_crsp(bench.folder() / "daily.csv")
    theirs = measure(sys.executable, "-c", f"import pyarrow.csv; pyarrow.csv.read_csv({str(path)!r})")
    ours = measure(*DECILE, "import", path, "--to", path.with_name("market"), "--json")
    require(ours.json["tables"]["prices"] == ROWS, "The import lost rows.")
    yield budget("`import` of 30 million rows", ours.wall_seconds, None)
    yield budget("The same over pyarrow's reading of them", ours.wall_seconds / theirs.wall_seconds, 1.5, "x")
    yield budget("Its peak memory", ours.megabytes, 2000, " MB")


def _write_crsp(path: Path) -> Path:
    rng, days = np.random.default_rng(0), np.array(trading_days(date(2000, 1, 3), CUTOFF)[-6000:], "M8[D]")
    with path.open("wb") as file:
        for first in range(10_000, 10_000 + ROWS // len(days), LISTINGS_A_PART):
            close = (50 * np.exp(rng.normal(0, 0.01, (LISTINGS_A_PART, len(days))).cumsum(axis=1))).round(2)
            paid = np.broadcast_to(np.where(np.arange(len(days)) % 63 == 62, 0.05, np.nan), close.shape)
            earned = pa.array(
                ((close + np.nan_to_num(paid)) / np.roll(close, 1, axis=1) - 1).round(6).ravel()
            )
            ids, amount = np.repeat(np.arange(first, first + LISTINGS_A_PART), len(days)), paid.ravel()
            names = pa.array([f"T{each}" for each in range(first, first + LISTINGS_A_PART)]).take(ids - first)
            columns = {
                "PERMNO": ids,
                "date": np.tile(days, LISTINGS_A_PART),
                "SHRCD": np.full(len(ids), 11),
                "SICCD": np.full(len(ids), 3571),
                "TICKER": names,
                "COMNAM": pa.compute.binary_join_element_wise(names, "MADE UP CORP", " "),
                "PERMCO": ids,
                "DISTCD": pa.array(amount * 0 + 1232, from_pandas=True),
                "DIVAMT": pa.array(amount, from_pandas=True),
                "FACPR": pa.array(amount * 0, from_pandas=True),
                "DLRET": pa.nulls(len(ids), pa.float64()),
                "PRC": close.ravel(),
                "VOL": rng.integers(1, 10**7, len(ids)),
                "RET": pa.compute.if_else(
                    np.arange(len(ids)) % len(days) == 0, "C", earned.cast(pa.string())
                ),
                "SHROUT": ids * 7,
            }
            options = pyarrow.csv.WriteOptions(include_header=first == 10_000, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), file, options)
    return path


def vendors(bench: Bench) -> Iterator[Row]:
    """As it is, and with each listing a company of its own: vendors treat share classes otherwise than the folder."""
    apart = edit_market(bench.market, bench.folder() / "market")
    listings = pd.read_csv(apart / "securities.csv", dtype=str, keep_default_na=False)
    listings.assign(company=listings["id"]).to_csv(apart / "securities.csv", index=False)
    yield from _round_trips(bench, bench.market, "as in the folder")
    yield from _round_trips(bench, apart, "one a company")


def _round_trips(bench: Bench, market: Path, classes: str) -> Iterator[Row]:
    """Yahoo has no accounts, so the folder's own are added to its import."""
    tables, original = shapes.Tables.of(market), load_market(market)
    returns, universes, targets = _outcome(original)
    for shape in (shapes.crsp, shapes.ciz, shapes.sharadar, shapes.yahoo):
        folder = bench.folder()
        import_files([*shape(tables, folder), *tables.factors], folder / "market")
        if shape is shapes.yahoo:
            accounts = tables.accounts.assign(id=shapes.tickers(tables.accounts["id"]))
            accounts.to_parquet(folder / "market" / "fundamentals.parquet")
        its = _outcome(load_market(folder / "market"))
        cells = {
            "Shape": shape.__name__,
            "Share classes": classes,
            "Returns that differ": f"{(~np.isclose(its[0], returns, 0, 1e-6, equal_nan=True)).sum():,}",
            "Of": f"{np.isfinite(returns).sum():,}",
            "Months with the same universe": f"{sum(map(set.__eq__, its[1], universes))} of {len(universes)}",
            "With the same targets": f"{sum(map(set.__eq__, its[2], targets))} of {len(targets)}",
        }
        shutil.rmtree(folder)
        yield Row("The real data, in each vendor's shape", cells)


def _outcome(market: Market) -> tuple[np.ndarray, list[set[int]], list[set[int]]]:
    def number(id_: str) -> int:
        return int(id_.removeprefix("T")) % 10_000

    refits = Refits(Forecaster(market.as_of(CUTOFF), Settings()))
    refits.extend(refits.market.latest_month)
    universes, targets = (
        [set(map(number, ids(month))) for month in refits.summaries]
        for ids in (refits.universe, refits.shadow_targets)
    )
    return market.prices.returns[:, np.argsort(list(map(number, market.securities.ids)))], universes, targets
