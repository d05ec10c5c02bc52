"""The long cases against stand-ins, which are programs of their own, as rows."""

import re
import sys
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.processes import measure, require
from benchmarks.tables import Row, budget, duration


def sync(bench: Bench, listings: int = 4000) -> Iterator[Row]:
    figures = measure(sys.executable, "-m", "benchmarks.sync_case", "paced", listings).json
    first, forced = figures["first"], figures["first"]["forced_seconds"]
    work = f"First `sync` of {listings:,} listings, over the {duration(forced)} that the rate limits force"
    yield budget(work, first["wall_seconds"] / forced, 1.25, "x")
    yield budget("Its peak memory", first["peak_mb"], 2000, " MB")
    yield budget("A daily `sync`", figures["daily"]["wall_seconds"], None)


def unattended(bench: Bench, months: int = 24) -> Iterator[Row]:
    printed = measure(sys.executable, "-m", "benchmarks.unattended_case", months).out
    held = re.search(r"([\d.]+) MB remain without the stand-in", printed)
    require(held and "Halts: none" in printed, f"It did not run through:\n{printed}")
    yield budget(f"Memory gained in {months} months unattended", float(held[1]), None, " MB")
