"""Time and memory at the usual size and at ten times it, for each dimension in turn, on synthetic markets."""

from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.processes import Usage, decile
from benchmarks.tables import Row, cost
from config.months import Month
from config.spec import CHARACTERISTICS, CUTOFF
from market.synthetic import write_synthetic_market
from tests.homes import SMALL

SEED, LISTINGS, FIRST = 11, 1150, date(2014, 7, 1)
REFITS = 59
"""From `FIRST` to the cutoff."""
Usages = dict[str, Usage]


def listings(bench: Bench, times: int) -> Usages:
    """The universe grows with them."""
    market = write_synthetic_market(bench.folder(), LISTINGS * times, SEED, FIRST, CUTOFF)
    return _each(bench.home(market, {"universe.size": 1000 * times}), "check", "backtest")


def history(bench: Bench, times: int) -> Usages:
    first = (Month.of(FIRST) - REFITS * (times - 1)).first_day
    return _each(
        bench.home(write_synthetic_market(bench.folder(), LISTINGS, SEED, first, CUTOFF)), "backtest"
    )


def ledger(bench: Bench, times: int) -> Usages:
    """A 200-name account. Its models are small, because only the record is in question."""
    market = write_synthetic_market(
        bench.folder(), 260, SEED, date(2019, 1, 2), date(2024 + 10 * times, 6, 30)
    )
    settings = {"universe.size": 200, "universe.min_dollar_volume": 0, "targets.quantiles": 2}
    home = bench.home(market, SMALL | settings | {"gate.enabled": False, "model.name": "ipca"})
    decile(home, "freeze")
    return _each(home, "track", "run --once", "status", "verify", "report", "halt", "review")


def characteristics(bench: Bench, times: int) -> Usages:
    """The added ones are noise."""
    market, rng = (
        write_synthetic_market(bench.folder(), LISTINGS, SEED, FIRST, CUTOFF),
        np.random.default_rng(SEED),
    )
    added = [f"noise{number}" for number in range(len(CHARACTERISTICS) * (times - 1))]
    days = np.array([month.first_day for month in Month.of(FIRST).through(Month.of(CUTOFF))], "M8[D]")
    if added:
        keys = {"date": days.repeat(LISTINGS), "id": np.tile(np.arange(LISTINGS), len(days))}
        values = {name: rng.normal(size=len(days) * LISTINGS) for name in added}
        pq.write_table(pa.table(keys | values), market / "characteristics.parquet")
    return _each(bench.home(market, {"signals.characteristics": [*CHARACTERISTICS, *added]}), "backtest")


DIMENSIONS: dict[str, Callable[[Bench, int], Usages]] = {
    "Listings and universe: 1,150 and 1,000": listings,
    f"History: {REFITS} months to refit": history,
    "Ledger: 10 years": ledger,
    f"Characteristics: {len(CHARACTERISTICS)}": characteristics,
}


def run(bench: Bench) -> Iterator[Row]:
    for dimension, at in DIMENSIONS.items():
        usual, tenfold = at(bench, 1), at(bench, 10)
        for command, small in usual.items():
            large = tenfold[command]
            memory = (
                f", {large.megabytes / small.megabytes:.1f}x" if small.megabytes and large.megabytes else ""
            )
            growth = f"{large.cpu_seconds / small.cpu_seconds:.1f}x{memory}"
            cells = {"Usual size": dimension, "Command": f"`{command}`", "Usual": cost(small, cpu=True)}
            yield Row(
                "Ten times the size (CPU time)",
                cells | {"Ten times": cost(large, cpu=True), "Growth": growth},
            )


def _each(home: Path, *lines: str) -> Usages:
    return {line: decile(home, *line.split()) for line in lines}
