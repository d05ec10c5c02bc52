"""The characteristics that need only prices. M is the month that is being decided."""

import numpy as np

from market.arrays import Floats
from signals.characteristics.definition import Characteristic
from signals.characteristics.stocks import MIN_MONTH_DAYS, MIN_YEAR_DAYS, Daily, Stocks, over


def _industry_momentum(stocks: Stocks) -> Floats:
    group, momentum = stocks.view.securities.industry[stocks.columns] + 1, stocks.earned(12, 2)
    mean = over(np.bincount(group, np.nan_to_num(momentum)), np.bincount(group, np.isfinite(momentum)))
    return np.where(group > 0, mean[group], np.nan)


def _share_turnover(stocks: Stocks) -> Floats:
    prices = stocks.view.prices
    return Daily.of(over(stocks.recent(prices.volume, 3), stocks.recent(prices.shares, 3)), 1).mean


def _seasonality_long(stocks: Stocks) -> Floats:
    return Daily.of(np.array([stocks.earned(back, back) for back in (24, 36, 48, 60)]), 1).mean


def _high_52w(stocks: Stocks) -> Floats:
    closes = stocks.recent(stocks.view.prices.close, 12)
    for day, place, split, _ in stocks.year_of_actions:
        if split != 1:
            closes[:day, place] /= split
    return np.where(stocks.year.returns.days > 0, stocks.close / np.fmax.reduce(closes), np.nan)


def _max_return(stocks: Stocks) -> Floats:
    month = stocks.last_month
    return np.where(month.days > 0, month.values.max(axis=0, where=month.known > 0, initial=-1), np.nan)


def _skewness(stocks: Stocks) -> Floats:
    centred, days = stocks.last_month.centred, stocks.last_month.days
    squares = centred * centred
    return over((squares * centred).sum(axis=0) / days, (squares.sum(axis=0) / days) ** 1.5)


def _illiquidity(stocks: Stocks) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        impact = np.abs(stocks.year.returns.values) / (stocks.dollar_volume * stocks.year.returns.known)
    return Daily.of(impact, MIN_YEAR_DAYS).mean


def _dollar_volume(stocks: Stocks) -> Floats:
    mean = Daily.of(stocks.dollar_volume[-21:].copy(), MIN_MONTH_DAYS).mean
    return np.log(np.where(mean > 0, mean, np.nan))


def _volume_variation(stocks: Stocks) -> Floats:
    volume = Daily.of(stocks.dollar_volume.copy(), MIN_YEAR_DAYS)
    return over(volume.deviation, volume.mean)


def _issuance(stocks: Stocks) -> Floats:
    shares, start = stocks.view.prices.shares, stocks.view.rows(stocks.month - 12).start
    before = shares[start - 1, stocks.columns]
    for _, place, split, _ in stocks.year_of_actions:
        before[place] *= split
    return over(shares[-1, stocks.columns], before) - 1


def _dividend_yield(stocks: Stocks) -> Floats:
    paid = [0.0] * len(stocks.columns)
    for _, place, split, dividend in stocks.year_of_actions:
        paid[place] = paid[place] / split + dividend
    return np.where(np.isfinite(stocks.earned(12, 12)), np.array(paid) / stocks.close, np.nan)


FROM_PRICES = (
    Characteristic("size", "Log market cap", "Size", lambda s: np.log(s.cap)),
    Characteristic("price", "The last close", "Price", lambda s: s.close),
    Characteristic("reversal", "Return in M-1", "STreversal", lambda s: s.earned(1, 1)),
    Characteristic("momentum", "Return in M-12 to M-2", "Mom12m", lambda s: s.earned(12, 2)),
    Characteristic("momentum_6m", "Return in M-6 to M-2", "Mom6m", lambda s: s.earned(6, 2)),
    Characteristic("momentum_intermediate", "Return in M-12 to M-7", "IntMom", lambda s: s.earned(12, 7)),
    Characteristic("medium_reversal", "Return in M-18 to M-13", "MRreversal", lambda s: s.earned(18, 13)),
    Characteristic("long_reversal", "Return in M-36 to M-13", "LRreversal", lambda s: s.earned(36, 13)),
    Characteristic("seasonality", "Return in M-12", "MomSeasonShort", lambda s: s.earned(12, 12)),
    Characteristic(
        "seasonality_long", "Mean return in M-24, M-36, M-48 and M-60", "MomSeason", _seasonality_long
    ),
    Characteristic(
        "industry_momentum", "Mean `momentum` in the two-digit SIC group", "IndMom", _industry_momentum
    ),
    Characteristic("high_52w", "Split-adjusted close over its high of a year", "High52", _high_52w),
    Characteristic(
        "volatility", "Deviation of daily returns in M-1", "RealizedVol", lambda s: s.last_month.deviation
    ),
    Characteristic("max_return", "Largest daily return in M-1", "MaxRet", _max_return),
    Characteristic("skewness", "Skewness of daily returns in M-1", "ReturnSkew", _skewness),
    Characteristic(
        "beta", "Slope on the cap-weighted universe, over a year of days", "Beta", lambda s: s.year.beta
    ),
    Characteristic(
        "idio_volatility",
        "Deviation of that model's residuals, fitted in M-1",
        "IdioVol3F",
        lambda s: s.last_month_model.residual_deviation,
    ),
    Characteristic(
        "idio_volatility_1y", "The same over a year", "IdioVolAHT", lambda s: s.year.residual_deviation
    ),
    Characteristic(
        "coskewness",
        "Of a year's residuals with the squared market",
        "CoskewACX",
        lambda s: s.year.coskewness,
    ),
    Characteristic(
        "share_turnover", "Mean daily volume over shares, for three months", "ShareVol", _share_turnover
    ),
    Characteristic("dollar_volume", "Log mean dollar volume of 21 days", "DolVol", _dollar_volume),
    Characteristic(
        "volume_variation", "Deviation over mean of a year's dollar volume", "VolSD", _volume_variation
    ),
    Characteristic(
        "illiquidity", "Mean size of return over dollar volume, for a year", "Illiquidity", _illiquidity
    ),
    Characteristic("issuance", "Growth in split-adjusted shares over a year", "ShareIss1Y", _issuance),
    Characteristic("dividend_yield", "A year's payouts over the close", "PayoutYield", _dividend_yield),
)
