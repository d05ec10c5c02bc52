"""`status`, `halt` and `report` as real processes, on ten replayed years of a 200-name synthetic account."""

import subprocess
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import report_case
from benchmarks.bench import Bench
from benchmarks.processes import DECILE, decile, require
from benchmarks.tables import Row, budget
from decile.home import Home

RUNS = 5


def seconds_to_halt(home: Home) -> tuple[float, float]:
    """From starting the command until the flag that is read before every order is up, and until it exits."""
    start = time.perf_counter()
    with subprocess.Popen([*DECILE, "halt", "--home", home.path], stdout=subprocess.DEVNULL) as process:
        while not home.flags.raised() and process.poll() is None:
            time.sleep(0.002)
        in_force = time.perf_counter() - start
    exited = time.perf_counter() - start
    require(home.flags.raised() and process.returncode == 0, "`decile halt` did not halt.")
    decile(home.path, "resume", "--reason", "Timed.")
    return in_force, exited


def run(bench: Bench) -> Iterator[Row]:
    home = Home(bench.folder())
    report = report_case.run(home)
    status = median(decile(home.path, "status").wall_seconds for _ in range(RUNS))
    in_force, exited = map(median, zip(*(seconds_to_halt(home) for _ in range(RUNS)), strict=True))
    yield budget("Ten-year ledger: `halt` in force", in_force, 1)
    yield budget("Ten-year ledger: `halt` also recorded", exited, None)
    yield budget("Ten-year ledger: `status`", status, 1)
    yield budget("Ten-year ledger: `report`", report["median_seconds"], 1.5)
    yield budget("The report's size", report["megabytes"], 3, " MB")
