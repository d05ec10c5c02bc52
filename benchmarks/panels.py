"""Synthetic panels of ranked characteristics, and a model rolled through one."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.timing import rolling
from benchmarks.processes import require
from config.months import Month
from market.arrays import Floats
from signals.characteristics import rank
from signals.ipca import Ipca
from signals.model import CrossSection, Sample, Window
from signals.slasso import Slasso

STOCKS, WINDOW = 1000, 48


def draw_ranks(rng: np.random.Generator, characteristics: int, windows: int) -> Floats:
    """Months by stocks by correlated characteristics, for an untimed window and `windows` more."""
    styles = rng.normal(size=(WINDOW + windows + 1, STOCKS, 4)) @ rng.normal(0, 0.4, (4, characteristics))
    return np.apply_along_axis(rank, 1, styles + rng.normal(size=styles.shape))


def roll(model: Ipca | Slasso, path: Path) -> dict[str, Any]:
    """Fit each window of the case in turn, and forecast the month after it."""
    case = np.load(path)
    sections = [_section(month, z) for month, z in enumerate(case["z"])]
    samples = [Sample(s, label, s.digest) for s, label in zip(sections, case["labels"], strict=False)]

    def forecast(month: int) -> Floats:
        past = Window(tuple(samples[month - WINDOW : month]), (), np.empty((WINDOW, 0)), np.empty(0))
        return model.fit(past).contributions(sections[month]).sum(axis=1)

    return rolling(map(forecast, range(WINDOW, len(sections))))


def require_equal(ours: dict[str, Any], theirs: dict[str, Any], basis_points: float) -> None:
    """Of every stock's forecast, in every window."""
    gap = 1e4 * np.abs(np.subtract(ours["result"], theirs["result"])).max()
    require(np.any(ours["result"]), "The model had no view, so there is nothing to compare.")
    require(gap <= basis_points, f"The forecasts differ by up to {gap:.3g} basis points.")


def _section(month: int, z: Floats) -> CrossSection:
    stocks, names = np.arange(len(z)), ("size", *(f"c{place}" for place in range(1, z.shape[1])))
    ids, cap = tuple(map(str, stocks)), np.exp(z[:, 0])
    return CrossSection(
        Month.parse("2000-01") + month,
        ids,
        stocks,
        cap,
        stocks * 0,
        names,
        z,
        np.isnan(z),
        z[:, 0],
        str(month),
    )
