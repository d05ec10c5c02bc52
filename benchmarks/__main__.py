"""Run the named cases, or the quick ones, and print their tables in Markdown."""

import argparse
import logging
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.bench import Bench
from benchmarks.processes import BenchmarkError, compile_as_installed
from benchmarks.tables import Row, duration, markdown

QUICK = {
    "replay": "replay_case:run",
    "backtest": "backtest_case:backtest",
    "ipca": "ipca_case:run",
    "slasso": "slasso_case:run",
    "scan": "scan_case:run",
    "compare": "backtest_case:compare",
    "neutral": "neutral_case:run",
    "neutral-backtest": "neutral_case:backtest",
    "neutral-targets": "neutral_case:targets",
    "diagnose": "diagnose_case:run",
    "wide": "backtest_case:wide",
    "server": "server_case:commands",
    "candidates": "server_case:candidates",
    "demo": "commands_case:demo",
    "ledger": "ledger_case:run",
    "rebalance": "rebalance_case:on_a_fake_clock",
    "refusals": "refusals_case:run",
}
SLOW = {
    "rebalance-live": "rebalance_case:in_real_time",
    "commands": "commands_case:run",
    "import": "import_case:speed",
    "vendors": "import_case:vendors",
    "deep": "deep_case:run",
    "live-month": "server_case:live_month",
    "tenfold": "server_case:tenfold",
    "growth": "growth_case:run",
    "sync": "services_case:sync",
    "unattended": "services_case:unattended",
}
CASES = QUICK | SLOW
NEED_REAL_DATA = (
    "backtest",
    "compare",
    "neutral-backtest",
    "neutral-targets",
    "vendors",
    "wide",
    "deep",
    "server",
    "candidates",
    "live-month",
    "tenfold",
)


def main() -> None:
    names, market = _arguments()
    # These could point a home at a real account or a real alert.
    for name in [name for name in os.environ if name.startswith(("APCA_", "DECILE_"))]:
        del os.environ[name]
    # One BLAS thread for both sides. It must be set before NumPy loads, so the cases are imported late.
    os.environ.update(
        dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")
    )
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # As `decile` sets it.
    compile_as_installed()
    logging.disable()  # The daemon logs its alerts.
    rows, failed = list[Row](), False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), market)
        for name in names:
            start = time.perf_counter()
            if name in NEED_REAL_DATA and market is None:
                print(f"{name}: skipped, because it needs --market", file=sys.stderr)
                continue
            try:
                for row in resolve_name(f"benchmarks.{CASES[name]}")(bench):
                    print(f"  {'; '.join(row.cells.values())}", file=sys.stderr)
                    rows.append(row)
            except BenchmarkError as error:
                print(f"{name}: FAILED. {error}", file=sys.stderr)
                failed = True
            print(f"{name}: took {duration(time.perf_counter() - start)}", file=sys.stderr)
    print(f"{_hardware()}\n\n{markdown(rows)}")
    sys.exit(int(failed))


def _arguments() -> tuple[list[str], Path | None]:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    choices = f"by default {', '.join(QUICK)}; only when named, {', '.join(SLOW)}; or all"
    parser.add_argument("cases", nargs="*", metavar="CASE", help=choices)
    parser.add_argument("--market", type=Path, metavar="DIR", help="a market folder of real data")
    given = parser.parse_args()
    if unknown := sorted(set(given.cases) - {*CASES, "all"}):
        parser.error(f"there is no case {', '.join(unknown)}. The cases are {', '.join(CASES)}.")
    if given.market and not given.market.is_dir():
        parser.error(f"there is no market folder at {given.market}.")
    return list(
        CASES if "all" in given.cases else given.cases or QUICK
    ), given.market and given.market.resolve()


def _hardware() -> str:
    about = Path("/proc/cpuinfo")
    model = about.exists() and re.search(r"model name\s*: (.+)", about.read_text(encoding="utf-8"))
    processor = model[1] if model else platform.processor() or platform.machine()
    return f"Measured on {processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}."


if __name__ == "__main__":
    main()
