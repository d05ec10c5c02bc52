"""`decile sync` against stand-ins on loopback. Each case prints one JSON line.

`python -m benchmarks.sync_case scale [LISTINGS]`: a first and a daily sync of ten made-up years, unpaced.
`python -m benchmarks.sync_case paced [LISTINGS]`: the same at the default pace, under the real limits.
`python -m benchmarks.sync_case round-trip FOLDER`: a market folder, served, synced, compared and traded.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.daemon_process import peak_megabytes
from config.progress import silent
from config.sync import SyncSettings
from decile.home import Home
from decile.live.syncing import sync_home
from tests.standins import round_trip
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.world import World, evening_of, made_up, made_up_factors, world_of

FIRST, LAST = date(2016, 1, 4), date(2026, 2, 11)
GAP = timedelta(days=2)
"""Between the two syncs. The SEC's index is a day late, so the second finds one day's reports."""
LIMITS = {"alpaca": (200, 60), "sec": (10, 1)}
LATENCY_SECONDS = 0.2


def made_up_world(listings: int) -> World:
    """Every stock trades throughout. Half pay each quarter, and one in ten splits."""
    pairs = [made_up(f"S{number:04}", number + 1, FIRST, LAST) for number in range(listings)]
    for number, (stock, filer) in enumerate(pairs):
        if number % 2:
            stock.dividends = dict.fromkeys(stock.days[number % 63 :: 63].tolist(), 0.25)
        if number % 10 == 0:
            day = stock.days[500 + number % 1500].item()
            stock.splits[day] = 2
            stock.close[stock.days >= day] /= 2
            filer.counts = [(filed, count * (1 + (filed >= day))) for filed, count in filer.counts]
    stocks, filers = zip(*pairs, strict=True)
    return World(list(stocks), filers, made_up_factors(LAST.year - 1), evening_of(LAST - GAP))


def unused_tags() -> dict[str, msgspec.Raw]:
    """About 2.5 MB, like a real company's."""
    row = {"start": FIRST, "end": LAST, "val": 123456789, "accn": "0000000000-00-000000", "fy": 2025}
    tag = {"units": {"USD": [row | {"fp": "FY", "form": "10-K", "filed": LAST}] * 45}}
    return {f"Unused{number}": msgspec.Raw(msgspec.json.encode(tag)) for number in range(400)}


def timed_sync(home: Path, now: datetime) -> dict[str, Any]:
    cpu, wall = time.process_time(), time.perf_counter()
    result = sync_home(Home.at(home), now, silent)
    requests = result.requests
    return {
        "listings": result.listings,
        "price_rows": result.price_rows,
        "requests": requests,
        "forced_seconds": max(requests[name] * seconds / limit for name, (limit, seconds) in LIMITS.items()),
        "wall_seconds": round(time.perf_counter() - wall, 1),
        "cpu_seconds": round(time.process_time() - cpu, 1),
        "peak_mb": peak_megabytes(),
        "warnings": result.warnings,
    }


def first_and_daily(listings: int, paced: bool, scratch: Path) -> dict[str, Any]:
    world, defaults, paces = made_up_world(listings), SyncSettings(), []
    if paced:
        world.limits, world.latency = LIMITS, LATENCY_SECONDS
        paces = [
            f"sync.{k}={getattr(defaults, k)}"
            for k in ("alpaca_per_minute", "sec_per_second", "backoff_seconds")
        ]
    figures = {}
    with serve(sources_app(world, unused_tags())) as url:
        init_home(scratch, url, *paces)
        for name in ("first", "daily"):
            # Each sync has a process of its own, so that the stand-ins' data is no part of its memory.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
                figures[name] = worker.submit(timed_sync, scratch, world.now).result()
            world.now += GAP
    return figures | {"throttled": world.throttled}


def there_and_back(folder: Path, scratch: Path) -> dict[str, Any]:
    world, home = world_of(folder), scratch / "synced"
    with serve(sources_app(world)) as url:
        init_home(home, url)
        synced = timed_sync(home, world.now)
        figures = {key: synced[key] for key in ("listings", "price_rows", "requests", "warnings")}
        for name, adopt in (("unscreened", False), ("screened_alike", True)):
            adopted = round_trip.write_reference(folder, home / "market", scratch / name, adopt=adopt)
            figures[name] = round_trip.compare(scratch / name, home) | {"adopted": adopted}
        return figures | {"state_after_run": round_trip.freeze_and_run(home, world)}


def main(case: str, argument: str = "") -> None:
    # These would outrank the stand-ins' addresses in the home's .env.
    for name in [name for name in os.environ if name.startswith(("APCA_", "DECILE_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        if case == "round-trip":
            figures = there_and_back(Path(argument), Path(scratch))
        else:
            listings = int(argument or {"scale": 4000, "paced": 300}[case])
            figures = first_and_daily(listings, case == "paced", Path(scratch))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
