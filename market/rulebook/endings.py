"""The value of a share whose listing has stopped trading: by a merger's terms, or as a presumed failure."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

import numpy as np

from market.arrays import Floats
from market.rulebook.actions import CASH_KINDS, CorporateAction, Ruling
from market.rulebook.history import FirstClose, History

MAX_MERGER_DELAY = timedelta(days=30)
"""A merger dated longer than this after the last trade may be another company's."""
MAX_MERGER_SURPRISE = 0.5
"""Terms further than this fraction from the last close may be a part of the price, or another company's."""

MAX_DELISTING_RETURN = 4.0
"""A larger one, from a file or a person, is taken for a mistake in units."""

FAILURE_RETURN = -0.3
"""Shumway's (1997) estimate for a stock that is delisted for cause and has no known return."""
FAILURE_MAX_CLOSE = 5.0
FAILURE_MAX_FRACTION_OF_HIGH = 0.5
HIGH_LOOKBACK_DAYS = 252


class ExitValue(NamedTuple):
    """Dollars a share for a listing that has ended."""

    value: float
    disputed_value: float | None = None
    """What an unconfirmed source gives instead of `value`."""
    doubt: Literal["unpriced", "disputed"] | None = None

    def get_worse_value(self, shares: float) -> float:
        """Return the value that is worse for the holder of `shares`, which are negative for a short."""
        if self.disputed_value is None:
            return self.value
        return (max if shares < 0 else min)(self.value, self.disputed_value)


def find_merger(records: Iterable[CorporateAction], history: History) -> CorporateAction | None:
    """Return the first merger in `records` after whose date the stock has not traded."""
    if not len(history):
        return None
    return next((r for r in records if r.kind == "merger" and r.day >= history.day(-1)), None)


def value_merger(
    merger: CorporateAction, records: Iterable[CorporateAction], history: History, first_close: FirstClose
) -> ExitValue:
    """Value a share by the terms of `merger`. One with no terms at all is a removal as worthless.

    `records` are the listing's own. Their dividends after its last trade are added to the terms.
    """
    last_day, last_close = history.day(-1), float(history.close[-1])
    is_late = merger.day - last_day > MAX_MERGER_DELAY
    if not (merger.amount or merger.stock):
        return ExitValue(last_close * (1 + FAILURE_RETURN), 0.0, "disputed") if is_late else ExitValue(0.0)
    closes = [first_close(symbol, merger.day) or 0.0 for symbol, _ in merger.stock]
    if not all(closes):
        return ExitValue(last_close, doubt="unpriced")
    dividends = {r.amount for r in records if r.kind in CASH_KINDS and last_day < r.day <= merger.day}
    stock_value = sum(shares * close for (_, shares), close in zip(merger.stock, closes, strict=True))
    terms = merger.amount + stock_value + sum(dividends)
    if is_late or abs(terms / last_close - 1) > MAX_MERGER_SURPRISE:
        return ExitValue(last_close, terms, "disputed")
    return ExitValue(terms)


def is_presumed_failed(last_close: float, returns: Floats) -> bool:
    """Whether a stock that stopped trading with no merger and no stated reason counts as delisted for cause.

    `returns` are its daily total returns through `last_close`, so that no split or spin-off counts as a fall.
    """
    if last_close < FAILURE_MAX_CLOSE:
        return True
    growth = np.nancumprod(np.append(1.0, 1 + returns[1 - HIGH_LOOKBACK_DAYS :]))
    return bool(growth[-1] < FAILURE_MAX_FRACTION_OF_HIGH * growth.max())


def compute_total_returns(history: History, rulings: Sequence[Ruling]) -> Floats:
    """Return the holder's total return on each bar of `history`. The first is 0."""
    growth = np.exp(history.moves)
    for ruling in rulings:
        growth[history.bar_from(ruling.day)] *= (1 + ruling.payout / ruling.close) * ruling.split
    return growth - 1
