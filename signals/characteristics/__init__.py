"""The characteristics. To add one, declare it in `from_prices` or `from_accounts`."""

import numpy as np

from config.errors import BadInputError
from config.spec import CHARACTERISTICS
from market.arrays import Floats
from market.view import Market
from signals.characteristics.from_accounts import FROM_ACCOUNTS
from signals.characteristics.from_prices import FROM_PRICES
from signals.characteristics.stocks import Stocks

__all__ = ["BUILT_IN", "Stocks", "can_measure", "measure", "rank"]

BUILT_IN = {each.name: each for each in (*FROM_PRICES, *FROM_ACCOUNTS)}


def can_measure(market: Market, name: str) -> bool:
    """Whether the folder has what a built-in characteristic is made from."""
    return not BUILT_IN[name].lacks(market)


def measure(stocks: Stocks, names: tuple[str, ...]) -> Floats:
    """Stocks by `names`, before ranking. NaN is missing."""
    return np.column_stack([_measure(stocks, name) for name in names])


def _measure(stocks: Stocks, name: str) -> Floats:
    """A column of the user's own takes the place of a built-in one, but never of one of the default twelve."""
    own = stocks.view.characteristics.values
    if name in own and name in CHARACTERISTICS:
        raise BadInputError(f"{name} is built in, and a column of your characteristics table. Rename yours.")
    if name in own:
        return stocks.own.values(name)
    if name not in BUILT_IN:
        raise BadInputError(
            f"signals.characteristics names {name!r}, which is neither built in nor a column of the "
            f"market's characteristics table. Choose from: {', '.join([*own, *BUILT_IN])}."
        )
    if lacking := BUILT_IN[name].lacks(stocks.view):
        what = (
            "a quarters table"
            if lacking == ["quarters"]
            else f"{' and '.join(lacking)} in a fundamentals table"
        )
        raise BadInputError(
            f"The characteristic {name} needs {what}, which the market folder lacks. Add that, or take {name} out "
            "of signals.characteristics."
        )
    return BUILT_IN[name].measure(stocks)


def rank(values: Floats) -> Floats:
    """Ranks in (-0.5, 0.5) among the known values. Ties share a rank, and missing is 0."""
    known = np.isfinite(values)
    _, group, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(values))
    ranks[known] = (np.cumsum(counts) - counts / 2)[group] / known.sum() - 0.5
    return ranks
