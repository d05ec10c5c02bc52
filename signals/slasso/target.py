"""The target: each month's returns, less the part that the regime's factors explain."""

from collections.abc import Sequence

import numpy as np

from market.arrays import Floats
from signals.model import Window
from signals.slasso.gram import MonthSums, SlidingGram
from signals.slasso.moments import Moments, solve_normal


def window_moments(gram: SlidingGram, window: Window) -> Moments:
    """Slide `gram` to the window, and give the regression of its target on the terms."""
    gram.move_to(window.samples)
    return gram.moments(factor_exposures(gram.months, window.factors))


def factor_exposures(months: Sequence[MonthSums], factors: Floats) -> Floats:
    """Gamma_g g for each month, as slopes on the lines, from one pooled regression on lines x [1, g].

    Ranks average zero each month, so a constant among the instruments would change no slope.
    """
    lines = len(months[0].with_lines)
    if not factors.size:
        return np.zeros((len(months), lines))
    scaled = factors / np.where(factors.any(axis=0), np.abs(factors).max(axis=0), 1.0)
    drivers = np.column_stack([np.ones(len(months)), scaled])
    grams = np.array([month.with_lines[:, :lines] for month in months])
    crosses = np.array([month.with_label[:lines] for month in months])
    normal = np.tensordot(drivers[:, :, None] * drivers[:, None, :], grams, axes=(0, 0))
    normal = normal.transpose(0, 2, 1, 3).reshape(drivers.shape[1] * lines, -1)
    gamma = solve_normal(normal, (drivers.T @ crosses).ravel()).reshape(-1, lines)
    exposures: Floats = scaled @ gamma[1:]
    return exposures
