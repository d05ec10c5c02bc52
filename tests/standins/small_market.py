"""A Market small enough to check by eye, for tests of the broker."""

from datetime import date, timedelta

import numpy as np

from config.months import Month
from market.factors import SIX_FACTORS, Factors
from market.prices import Actions
from market.records import Records
from market.returns import build_prices
from market.securities import Securities
from market.view import Market


def small_market(
    symbols=("AAA", "BBB", "CCC", "DDD"), first=date(2024, 7, 1), last=date(2024, 12, 31), **events
):
    """Synthetic. On weekday number i, name number j closes at 100 + 10 j + i / 100, over its splits so far.

    `splits` and `dividends` map (symbol, day) to a ratio or to cash. `ghosts` maps a symbol to the day from which
    it has no volume.
    """
    days = np.arange(first, last + timedelta(1), dtype="datetime64[D]")
    days = days[np.is_busday(days)]
    close = 100 + 10.0 * np.arange(len(symbols)) + np.arange(len(days))[:, None] / 100
    volume = np.full_like(close, 1e6)

    def cell(symbol, day):
        return days.tolist().index(day), symbols.index(symbol)

    splits, dividends = ({cell(*k): v for k, v in events.pop(n, {}).items()} for n in ("splits", "dividends"))
    for (row, column), ratio in splits.items():
        close[row:, column] /= ratio
    for row, column in (cell(*ghost) for ghost in events.pop("ghosts", {}).items()):
        close[row:, column], volume[row:, column] = close[row - 1, column], 0
    assert not events, f"no such events: {events}"
    cells = sorted({*splits, *dividends})
    actions = Actions(
        *np.array(cells, dtype=np.intp).reshape(-1, 2).T,
        np.array([splits.get(c, 1.0) for c in cells]),
        np.array([dividends.get(c, 0.0) for c in cells]),
    )
    count, names = len(symbols), tuple(symbols)
    securities = Securities(
        names,
        names,
        names,
        np.ones(count, bool),
        np.arange(count),
        np.full(count, -1),
        *np.full((2, count), np.nan),
    )
    nothing = Records(days[:0], np.arange(0), days[:0], {})
    factors = Factors(Month.of(first), SIX_FACTORS, np.zeros((1, 6)), np.zeros(1), "synthetic")
    prices = build_prices(days, close, volume, np.full_like(close, 1e8), actions, securities)
    return Market(securities, prices, nothing, nothing, factors, synthetic=True)
