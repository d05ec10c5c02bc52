"""Two years unattended: the real daemon and Alpaca client, against the stand-in on a synthetic market.

    python -m benchmarks.unattended_case [MONTHS]

Memory is all that Python and numpy have allocated since the start. The stand-in's history of orders is in it,
so at the end the stand-in is thrown away, to show what is Decile's.
"""

import gc
import logging
import sys
import tempfile
import time
import tracemalloc
from datetime import date
from pathlib import Path

from decile.operations.verify import verify
from tests.homes import write_small_market
from tests.paper import Paper
from tests.unattended import outcomes, run_months


def main(months: int) -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.process_time()
        market = write_small_market(folder / "market", last=date(2025 + months // 12, 12, 31))
        paper = Paper.make(folder / "home", market)
        print("Synthetic market.\nMonth    Memory (MB)  Ledger (MB)  Orders")
        tracemalloc.start()
        for month in run_months(paper, months):
            held, ledger = tracemalloc.get_traced_memory()[0], paper.home.ledger_file.stat().st_size
            print(
                f"{month}  {held / 1e6:11.2f}  {ledger / 1e6:11.2f}  {len(paper.exchange.orders):6,}",
                flush=True,
            )
        ended = list(outcomes(paper).values())
        print(", ".join(f"{ended.count(outcome)} {outcome}" for outcome in sorted(set(ended))))
        print(
            f"Halts: {paper.trips or 'none'}. Differences: {paper.account.custody.reconciled.differences or 'none'}."
        )
        for alert in paper.inbox.alerts:
            if "Summary" not in alert:
                print(" ".join(alert.split()))
        before = tracemalloc.get_traced_memory()[0]
        vars(paper.exchange).clear()
        gc.collect()
        ours = tracemalloc.get_traced_memory()[0]
        print(f"Of {before / 1e6:.2f} MB, {ours / 1e6:.2f} MB remain without the stand-in.")
        entries = verify(paper.home.journal()).entries
        print(f"{entries:,} entries verify. {time.process_time() - start:.0f} s of CPU, with memory traced.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 24)
