"""Tiny markets, built by hand."""

from datetime import date

import numpy as np

from config.months import Month
from market.factors import SIX_FACTORS, Factors
from market.prices import Actions
from market.records import Records
from market.returns import build_prices
from market.securities import Securities
from market.view import Market


def weekdays(first, last):
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    return days[np.is_busday(days)]


def random_factors(first="2000-01", months=330, seed=0):
    returns = np.random.default_rng(seed).normal(0.004, 0.03, (months, 6))
    return Factors(Month.parse(first), SIX_FACTORS, returns, np.full(months, 0.001), "test")


def make_market(
    days,
    close,
    *,
    volume=1e6,
    shares=1e8,
    actions=(),
    final=np.nan,
    disputed=np.nan,
    common=True,
    company=None,
    symbols=None,
):
    """Ids are 000, 001 and so on. Each action is (day, column, split, dividend)."""
    close = np.array(close, dtype=float)
    count = close.shape[1]
    ids = tuple(f"{column:03d}" for column in range(count))
    securities = Securities(
        ids,
        symbols or tuple(f"S{id_}" for id_ in ids),
        ids,
        np.broadcast_to(common, count).copy(),
        np.arange(count) if company is None else np.array(company),
        np.full(count, 10),
        np.broadcast_to(final, count).astype(float),
        np.broadcast_to(disputed, count).astype(float),
    )
    acted = np.array([(row_of(days, day), *rest) for day, *rest in sorted(actions)], dtype=float).reshape(
        -1, 4
    )
    listed = Actions(acted[:, 0].astype(np.intp), acted[:, 1].astype(np.intp), acted[:, 2], acted[:, 3])
    volume, shares = (np.broadcast_to(each, close.shape).astype(float) for each in (volume, shares))
    none = Records(np.array([], "M8[D]"), np.array([], np.intp), np.array([], "M8[D]"), {})
    return Market(
        securities,
        build_prices(days.copy(), close, volume, shares, listed, securities),
        none,
        none,
        random_factors(),
    )


def row_of(days, day: date):
    return days.tolist().index(day)
