"""The report of a ten-year account that trades every month, on a synthetic market of 1,000 eligible names.

`python -m benchmarks.report_case [HOME]` builds the account unless HOME already has it, runs `decile report` five
times as a user would, and prints one JSON line.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path
from typing import Any

from config.codec import to_builtins
from config.file import render_settings
from config.settings import Settings
from decile.experiment import track as tracking
from decile.experiment.freeze import freeze
from decile.home import Home
from decile.report.document import report_document
from market.synthetic import write_synthetic_market

RUNS = 5


def build_account(home: Home) -> None:
    """From 2020-01 to 2029-12, with the gate off, and 125 names a side for about 40,000 fills."""
    home.path.mkdir(parents=True, exist_ok=True)
    home.settings_file.write_text(
        render_settings(Settings().changed({"gate.enabled": False, "targets.quantiles": 8})), encoding="utf-8"
    )
    write_synthetic_market(home.market_folder, last=date(2029, 12, 31))
    freeze(home, new=False, reason="The report's benchmark.")
    tracking.track(home, None)


def run(home: Home) -> dict[str, Any]:
    """Times are of the whole command, start-up included."""
    if not home.ledger_file.exists():
        build_account(home)
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "decile", "report", "--home", home.path], check=True, capture_output=True
        )
        seconds.append(time.perf_counter() - start)
    record = to_builtins(report_document(home).record)
    return {
        "synthetic": True,
        "months": sum(period["months"] for period in record["periods"]),
        "fills": record["log"]["fill_count"],
        "median_seconds": round(statistics.median(seconds), 2),
        "best_seconds": round(min(seconds), 2),
        "megabytes": round((home.path / "report.html").stat().st_size / 1e6, 2),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Home(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()))))
