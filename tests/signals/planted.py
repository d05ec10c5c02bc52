"""Made-up factors and windows whose truth is known."""

import numpy as np

from config.months import Month
from market.arrays import digest
from market.factors import Factors
from signals.characteristics import rank
from signals.model import CrossSection, Sample, Window

FIRST = Month.parse("1990-01")


def factors_of(returns, first=FIRST):
    return Factors(first, tuple("ABCDEFGHIJKL"[: returns.shape[1]]), returns, np.zeros(len(returns)), "test")


def regime_returns(regimes, count=3, seed=0):
    """Each regime is (months, risk factors' columns, volatility). The other factors are priced by them."""
    random, spans = np.random.default_rng(seed), []
    for months, risky, volatility in regimes:
        x = random.normal(0.8 * volatility, volatility, (months, len(risky)))
        noise = random.normal(0, volatility, (months, count))
        noise -= np.linalg.lstsq(instruments(x), noise)[0][0]  # No chance alpha.
        span = x @ random.uniform(0.2, 0.5, (len(risky), count)) + noise
        span[:, risky] = x
        spans.append(span)
    return np.vstack(spans)


def section_of(z, month=FIRST):
    count, names = len(z), tuple(f"c{column}" for column in range(z.shape[1]))
    ids = tuple(map(str, range(count)))
    return CrossSection(
        month,
        ids,
        np.arange(count),
        np.ones(count),
        np.zeros(count, int),
        names,
        z,
        np.isnan(z),
        z[:, 0],
        digest(z),
    )


def window_of(zs, labels, factors=None, premia=()):
    samples = tuple(
        Sample(section_of(z, FIRST + index), label, digest(z, label))
        for index, (z, label) in enumerate(zip(zs, labels, strict=True))
    )
    factors = np.empty((len(samples), 0)) if factors is None else factors
    return Window(samples, tuple("ABCDEF"[: factors.shape[1]]), factors, np.array(premia, float))


def ranks(random, stocks, count, missing=0.0):
    raw = random.normal(size=(stocks, count)) + random.normal(size=(stocks, 1))
    raw[random.random(raw.shape) < missing] = np.nan
    return np.column_stack([rank(column) for column in raw.T])


def instruments(z):
    return np.column_stack([np.ones(len(z)), z])


def factor_panel(seed=0, months=30, count=6, factors=3, noise=0.05, missing=0.0):
    """Characteristics, labels, factor returns and loadings. The number of stocks varies by month."""
    random = np.random.default_rng(seed)
    loadings, returns = random.normal(size=(count + 1, factors)), random.normal(0.01, 0.03, (months, factors))
    zs = [ranks(random, random.integers(100, 160), count, missing * random.random(count)) for _ in returns]
    labels = [
        instruments(z) @ loadings @ month + random.normal(0, noise, len(z))
        for z, month in zip(zs, returns, strict=True)
    ]
    return zs, labels, returns, loadings
