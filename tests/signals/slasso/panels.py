"""Made-up regressions and panels for S-LASSO."""

from dataclasses import replace

import numpy as np

from signals.slasso.moments import Moments
from tests.signals.planted import ranks, window_of

NAMES = ("size", "a", "b", "c", "d")


def moments_of(x, y):
    return Moments(x.T @ x / len(y), x.T @ y / len(y), y @ y / len(y), len(y))


def regression(seed, rows=120, terms=24):
    """Correlated enough that terms leave the LASSO path as well as enter it."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, terms)) + random.normal(size=(rows, 3)) @ random.normal(size=(3, terms))
    return x, x[:, :6] @ random.normal(size=6) + random.normal(0, 2, rows)


def named(section):
    return replace(section, names=NAMES[: section.z.shape[1]])


def named_window(zs, labels, factors=None):
    window = window_of(zs, labels, factors)
    return replace(window, samples=tuple(replace(s, section=named(s.section)) for s in window.samples))


def planted(effect, seed=0, months=30, stocks=400, noise=0.05):
    """Ranks and labels. `effect` takes each characteristic's rank, scaled to unit variance."""
    random = np.random.default_rng(seed)
    zs = [ranks(random, stocks + month, len(NAMES)) for month in range(months)]
    return zs, [effect(*12**0.5 * z.T) + random.normal(random.normal(0, 0.05), noise, len(z)) for z in zs]


def one_of_each(size, a, b, c, d):
    return 0.01 * a + 0.03 * np.exp(-(b**2) / 2) + 0.015 * np.sin(c) * np.sin(size)


def nothing(size, *_):
    return 0 * size


def last(window):
    return window.samples[-1].section
