"""Rolling IPCA on synthetic panels with six planted factors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.panels import WINDOW, draw_ranks, require_equal, roll
from benchmarks.processes import peer
from benchmarks.tables import Row, race
from config.models import IpcaSettings
from signals.ipca import Ipca

SIZES = {20: (12, 30), 94: (4, 200)}
"""By number of characteristics: the windows timed, and the target."""
VOLATILITIES = {
    "strong factors": (0.05, 0.04, 0.03, 0.025, 0.02, 0.015),
    "weak factors": (0.05, 0.02, 0.01, 0.005, 0.003, 0.002),
}
"""Of the stock returns that each factor drives, beside noise of 0.1. Weak ones are slower for both solvers."""


def write_case(path: Path, characteristics: int, windows: int, volatilities: tuple[float, ...]) -> Path:
    """The first factor is the market, and the others' betas are random mixtures of the characteristics."""
    rng, count = np.random.default_rng(0), len(volatilities)
    z = draw_ranks(rng, characteristics, windows)
    betas = z @ rng.normal(size=(characteristics, count))
    betas /= betas.std(axis=(0, 1))
    betas[..., 0] = 1 + 0.3 * betas[..., 0]
    factors = rng.normal(0.15, 1, (len(z), 1, count)) * volatilities
    labels = np.vecdot(betas, factors) + rng.normal(0, 0.1, z.shape[:2])
    np.savez(path, z=z, labels=labels[:-1], window=WINDOW, factors=count)
    return path


def ours(path: Path) -> dict[str, Any]:
    return roll(Ipca(IpcaSettings(factors=int(np.load(path)["factors"]))), path)


def run(bench: Bench) -> Iterator[Row]:
    """One process of the peer's takes all the panels, so that it compiles once."""
    cases = {}
    for characteristics, (windows, target) in SIZES.items():
        for panel, volatilities in VOLATILITIES.items():
            path = write_case(bench.folder() / "ipca.npz", characteristics, windows, volatilities)
            cases[path] = f"IPCA window, {characteristics} characteristics, {panel}", target
    for (path, (work, target)), theirs in zip(cases.items(), peer("ipca", *cases).json, strict=True):
        own = ours(path)
        require_equal(own, theirs, basis_points=0.1)
        yield race(work, "ipca", own["seconds"], theirs["seconds"], target)
