"""Do the risk factors price an asset? Bayesian regressions on them, with and without an intercept."""

import math
from dataclasses import dataclass

import numpy as np

from market.arrays import Floats
from signals.breaks.evidence import KAPPA

MIN_MONTHS = 24
THRESHOLD = 0.69
"""The difference in log marginal likelihood that makes odds of two to one."""


@dataclass(frozen=True)
class PricingTest:
    with_intercept: float
    without_intercept: float

    @property
    def difference(self) -> float:
        return self.without_intercept - self.with_intercept

    @property
    def verdict(self) -> str:
        if abs(self.difference) <= THRESHOLD:
            return "undecided"
        return "priced" if self.difference > 0 else "unpriced"


@dataclass(frozen=True)
class Tangency:
    """Sharpe ratios are yearly and in-sample: the same months choose the stocks and the weights."""

    unpriced: int
    factors_sharpe: float
    sharpe: float | None
    """None if the assets are too many for the months to give their covariance."""


def pricing_test(returns: Floats, scale: Floats) -> PricingTest:
    """`returns` is months by L risk factors and then the asset.

    The prior is the scan's: their covariance is IW(L + 4, `scale`), and the intercept N(0, kappa sigma^2).
    """
    return _pricing_tests(_products(returns[:, :-1], returns[:, -1:]), scale[None])[0]


def tangency(factors: Floats, stocks: Floats) -> Tangency:
    """Chib and Smith's sqrt(mu' Omega^-1 mu), of `factors` and the `stocks` that they fail to price.

    Both are excess returns by month. A stock's missing month is filled by its regression on the factors.
    """
    fits = _unpriced(factors, stocks)
    filled = [
        np.where(np.isnan(stocks[:, at]), alpha + factors @ betas, stocks[:, at])
        for at, alpha, betas, _ in fits
    ]
    assets = np.column_stack([factors, *filled])
    sharpe = _sharpe(assets @ _best_weights(assets)) if assets.shape[1] < len(assets) - 1 else None
    return Tangency(len(fits), _sharpe(factors @ _best_weights(factors)), sharpe)


def held_out_sharpes(factors: Floats, stocks: Floats, first: int) -> tuple[float, float]:
    """The Sharpe ratios from month `first` on, of the factors alone and with the unpriced stocks.

    Each year's weights come from the months before it, which are too few for a covariance. So each stock is hedged
    of the factors and weighted by alpha over residual variance, and the whole is scaled to unit variance in them.
    """
    years = []
    for start in range(first, len(factors), 12):
        alone = factors @ _best_weights(factors[:start])
        hedged = (
            np.nan_to_num(stocks[:, at] - factors @ betas) * alpha / variance
            for at, alpha, betas, variance in _unpriced(factors[:start], stocks[:start])
        )
        both = np.column_stack([alone, sum(hedged, alone)])
        years.append((both / both[:start].std(axis=0))[start : start + 12])
    alone, together = np.vstack(years).T
    return _sharpe(alone), _sharpe(together)


def _unpriced(factors: Floats, stocks: Floats) -> list[tuple[int, float, Floats, float]]:
    """The column, alpha, betas and residual variance of each stock that the factors fail to price."""
    known = np.isfinite(stocks)
    varies = np.fmax.reduce(stocks) > np.fmin.reduce(stocks)
    tested = np.flatnonzero((known.sum(axis=0) >= MIN_MONTHS) & varies)
    products = _products(factors, stocks[:, tested])
    months, sums = products[:, :1, :1], products[:, :1, 1:]
    joints = (products[:, 1:, 1:] - sums.mT @ sums / months) / (months - 1)
    found = []
    # Stocks have no training sample, so their own months set the prior's scale.
    for at, joint, test in zip(tested.tolist(), joints, _pricing_tests(products, 2 * joints), strict=True):
        if test.verdict == "unpriced":
            betas = np.linalg.solve(joint[:-1, :-1], joint[:-1, -1])
            hedged = (stocks[:, at] - factors @ betas)[known[:, at]]
            found.append((at, float(hedged.mean()), betas, float(hedged.var(ddof=1))))
    return found


def _products(factors: Floats, stocks: Floats) -> Floats:
    """By stock, the sums of products of 1, the factors and the stock, over the months that it has."""
    shared = np.column_stack([np.ones(len(factors)), factors])
    known = np.isfinite(stocks).T
    columns = np.dstack([known[..., None] * shared, np.where(known, stocks.T, 0)])
    products: Floats = columns.mT @ columns
    return products


def _pricing_tests(products: Floats, scales: Floats) -> list[PricingTest]:
    """Many assets' tests at once, from their `_products`."""
    months, freedom = products[:, 0, 0], scales.shape[-1] + 3
    prior = np.pad(scales, [(0, 0), (1, 0), (1, 0)])
    prior[:, 0, 0] = 1 / KAPPA
    both = np.stack([prior, prior + products])
    return list(map(PricingTest, _log_ml(both, freedom, months), _log_ml(both[..., 1:, 1:], freedom, months)))


def _best_weights(returns: Floats) -> Floats:
    weights: Floats = np.linalg.lstsq(np.atleast_2d(np.cov(returns, rowvar=False)), returns.mean(axis=0))[0]
    return weights


def _log_ml(prior_and_posterior: Floats, freedom: int, months: Floats) -> list[float]:
    """Of the last column given the others. A Cholesky diagonal holds both |X'X| and the residual's size."""
    before, after = np.log(np.linalg.cholesky(prior_and_posterior).diagonal(axis1=-2, axis2=-1))
    log_gamma = np.vectorize(math.lgamma, [float])
    constant = log_gamma((freedom + months) / 2) - log_gamma(freedom / 2) - months / 2 * math.log(math.pi)
    fit = (before - after)[:, :-1].sum(axis=1) + freedom * before[:, -1] - (freedom + months) * after[:, -1]
    values: list[float] = (constant + fit).tolist()
    return values


def _sharpe(returns: Floats) -> float:
    return float(returns.mean() / returns.std(ddof=1) * math.sqrt(12))
