"""The break scan on six synthetic factors, 1963-07 to 2023-12, with three planted breaks.

ruptures scores one model to our 63, so the two agree only where the breaks are plain, as these are. It is
given only the months that we score, without those that train our prior.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.peers.timing import repeated
from benchmarks.processes import peer, require
from benchmarks.tables import Row, race
from config.models import RegimeSettings
from config.months import Month
from market.factors import Factors
from signals.breaks import BreakScanner
from tests.signals.planted import factors_of, regime_returns

SETTINGS = RegimeSettings()
REGIMES = [(250, [0, 1], 0.02), (170, [0, 2, 3], 0.04), (130, [1, 4], 0.02), (176, [0, 5], 0.04)]
BREAKS = len(REGIMES) - 1
TOLERANCE_MONTHS = 2


def planted() -> Factors:
    return factors_of(regime_returns(REGIMES, count=6), Month.parse("1963-07"))


def ours(factors: Factors) -> dict[str, Any]:
    """The result counts the months before each break."""
    timed = repeated(lambda: BreakScanner(SETTINGS).scan(factors, breaks=BREAKS))
    return timed | {"result": [month.since(factors.first) + 1 for month in timed["result"].breaks]}


def run(bench: Bench) -> Iterator[Row]:
    factors, path, training = planted(), bench.folder() / "scan.npz", SETTINGS.training_months
    np.savez(path, returns=factors.returns[training:], shortest=SETTINGS.min_months, breaks=BREAKS)
    own, theirs = ours(factors), peer("ruptures", path).json
    gap = np.abs(np.add(theirs["result"], training) - own["result"]).max()
    require(gap <= TOLERANCE_MONTHS, f"The breaks are up to {gap} months from ruptures'.")
    yield race("Break scan, 63 sets, 3 breaks", "ruptures, 1 model", own["seconds"], theirs["seconds"], 2)
