"""Rolling S-LASSO on a synthetic panel with a planted signal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.panels import WINDOW, draw_ranks, require_equal, roll
from benchmarks.processes import peer
from benchmarks.tables import Row, race
from config.models import SlassoSettings
from signals.slasso import Slasso

WINDOWS = {20: 12, 102: 4}
"""By number of characteristics."""
PEER_KNOTS = {"default depth": 500, "stopped at our depth": 50}
"""scikit-learn can't end a path by BIC. In hindsight, ours ends after about 50 knots on this case."""


def write_case(path: Path, characteristics: int, windows: int) -> Path:
    """Size comes first. Three lines, a curve and a surface drive the returns."""
    rng = np.random.default_rng(0)
    z = draw_ranks(rng, characteristics, windows)
    x = np.moveaxis(12**0.5 * z, 2, 0)
    signal = 0.003 * (x[1] - x[2] + x[3]) + 0.012 * np.exp(-(x[4] ** 2) / 2) + 0.008 * np.sin(x[5] + x[0])
    np.savez(path, z=z, labels=(signal + rng.normal(0, 0.1, signal.shape))[:-1], window=WINDOW)
    return path


def ours(path: Path) -> dict[str, Any]:
    return roll(Slasso(SlassoSettings()), path)


def run(bench: Bench) -> Iterator[Row]:
    for characteristics, windows in WINDOWS.items():
        path = write_case(bench.folder() / "slasso.npz", characteristics, windows)
        own, work = ours(path), f"S-LASSO window, {characteristics} characteristics"
        for depth, knots in PEER_KNOTS.items():
            theirs = peer("slasso", path, knots).json
            require_equal(own, theirs, basis_points=0.01)
            yield race(work, f"scikit-learn and adelie, {depth}", own["seconds"], theirs["seconds"], 4)
