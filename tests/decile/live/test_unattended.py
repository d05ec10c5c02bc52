"""benchmarks/unattended_case.py runs the same for two years."""

import sys

from decile.operations.verify import verify
from tests.unattended import outcomes, run_months


def test_three_months_unattended_with_flat_memory(fresh):
    _, second, third = (sys.getallocatedblocks() for _ in run_months(fresh, 3))
    assert outcomes(fresh) == dict.fromkeys(("2024-09", "2024-10", "2024-11"), "done")
    assert (fresh.book, fresh.trips) == (fresh.exchange.positions, [])
    assert len(fresh.inbox.about("Summary for")) == 3
    assert verify(fresh.home.journal()).ok
    assert third - second < 5_000
