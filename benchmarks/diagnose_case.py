"""A tear sheet's statistics beside alphalens-reloaded's, from the same synthetic scores and returns."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.peers.timing import repeated
from benchmarks.processes import peer, require
from benchmarks.tables import Row, race
from strategy.tear_sheet import decay, mean_of, quantile_returns, quantiles_of, replaced_share

MONTHS, NAMES = 113, 1000


def run(bench: Bench) -> Iterator[Row]:
    rng, path = np.random.default_rng(0), bench.folder() / "signal.npz"
    scores = rng.normal(size=(MONTHS, NAMES)).cumsum(axis=0)
    returns = 0.0005 * scores + rng.normal(0, 0.08, scores.shape)
    np.savez(path, scores=scores, returns=returns)

    def sheet() -> list[float]:
        groups = quantiles_of(scores, 10)
        turnover = (replaced_share(groups == 1) + replaced_share(groups == 10)) / 2
        series = [*quantile_returns(groups, returns, 10).T, *decay(scores, returns, 12), turnover]
        return [mean_of(each).value for each in series]

    ours, theirs = repeated(sheet), peer("alphalens", path).json
    gap = np.abs(np.subtract(ours["result"], theirs["result"])).max()
    require(gap < 1e-9, f"alphalens' figures differ from ours by up to {gap:.2g}.")
    yield race("A tear sheet's statistics", "alphalens-reloaded", ours["seconds"], theirs["seconds"], 10)
