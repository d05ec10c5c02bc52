"""Whether a market folder goes on from the one that an experiment's record was made on.

The record is never rewritten, so nothing is recorded from a folder that fails. A vendor's ordinary revisions
touch a few names, and pass.
"""

from collections.abc import Mapping

import numpy as np

from config.errors import BadInputError
from config.months import Month
from decile.engine.refits import Refits
from market.arrays import count_through
from market.view import Market
from signals.characteristics import Stocks, measure, rank
from state import events as ev
from state.account import Account
from state.records import Forecasted
from strategy.refit import landmark_places

MAX_CHANGED_SHARE, ALWAYS_CHANGED = 0.2, 2
CAP_TOLERANCE, PRICE_TOLERANCE = 1.25, 1.05
RANK_TOLERANCE = 0.15
MAX_MOVED_RANKS = 0.4
"""Ranks that are shuffled or missing move beyond the tolerance seven times in ten."""
MIN_LANDMARKS = 20
REMEDY = (
    "Nothing was recorded. Mend the market folder. To go on with other data for good, start a new experiment "
    'with `decile freeze --new --reason "..."`.'
)


def require_continuity(refits: Refits, replay: Account | None, decided: ev.Decided | None) -> None:
    """Compare the folder with the last recorded month, the `replay`'s last mark, and the last decision."""
    market, month = refits.market, max(refits.summaries)
    recorded = refits.forecasts(month)
    problem = (
        _older_factors(market, refits.summaries[month])
        or (_other_prices(market, replay.mark, replay) if replay and replay.mark else None)
        or (_other_companies(market, month, recorded) if market.last_day >= month.first_day else None)
        or (_other_symbols(market, decided.symbols) if decided else None)
        or (_other_ranks(market, month, recorded) if market.last_day >= month.first_day else None)
    )
    if problem:
        raise BadInputError(f"The market folder does not continue the record: {problem} {REMEDY}")


def _too_many(changed: int, count: int) -> bool:
    return changed > max(ALWAYS_CHANGED, MAX_CHANGED_SHARE * count)


def _older_factors(market: Market, refit: ev.Refitted) -> str | None:
    if market.factors.last >= refit.factors_through:
        return None
    return (
        f"its factors end in {market.factors.last}, and {refit.month} was decided on factors through "
        f"{refit.factors_through}. French's files are stale."
    )


def _other_prices(market: Market, mark: ev.Marked, account: Account) -> str | None:
    """A folder that has not reached the mark's day adds nothing to the record, and so can't spoil it."""
    if market.last_day < mark.day:
        return None
    listed, columns = market.securities.find(mark.prices)
    closes = market.prices.close[count_through(market.prices.days, mark.day) - 1, columns]
    found = dict(zip(listed, closes.tolist(), strict=True))
    changed = [
        id_
        for id_, price in mark.prices.items()
        if not 1 / PRICE_TOLERANCE < found.get(id_, 0.0) / price < PRICE_TOLERANCE
    ]
    if not _too_many(len(changed), len(mark.prices)):
        return None
    return (
        f"{len(changed)} of {len(mark.prices)} holdings have no close, or another than was recorded, on "
        f"{mark.day}, such as {account.symbol(changed[0])}. Its ids have changed, or its closes are adjusted."
    )


def _other_companies(market: Market, month: Month, recorded: Forecasted) -> str | None:
    prices, (listed, columns) = market.before(month).prices, market.securities.find(recorded.ids)
    if not len(prices.days):
        return f"it has no prices before {month}."
    found = dict(zip(listed, (prices.close[-1] * prices.shares[-1])[columns].tolist(), strict=True))
    caps = zip(recorded.ids, recorded.caps, strict=True)
    changed = [id_ for id_, cap in caps if not 1 / CAP_TOLERANCE < found.get(id_, 0.0) / cap < CAP_TOLERANCE]
    if not _too_many(len(changed), len(recorded.ids)):
        return None
    return (
        f"{len(changed):,} of the {len(recorded.ids):,} stocks in the universe of {month} have no market cap, or "
        f"another than was recorded, such as id {changed[0]}. Its ids or units have changed, or rows are missing."
    )


def _other_symbols(market: Market, symbols: Mapping[str, str]) -> str | None:
    changed = [id_ for id_, symbol in symbols.items() if market.securities.symbol(id_) != symbol]
    if not _too_many(len(changed), len(symbols)):
        return None
    first = changed[0]
    return (
        f"{len(changed)} of the last {len(symbols)} targets have another symbol, as id {first} was "
        f"{symbols[first]} and is {market.securities.symbol(first)}. The securities table's ids have changed."
    )


def _other_ranks(market: Market, month: Month, recorded: Forecasted) -> str | None:
    """Values that were missing may have been added since."""
    if not recorded.landmarks:
        return None
    listed, columns = market.securities.find(recorded.ids)
    values = measure(Stocks(market.before(month), month, columns), tuple(recorded.landmarks))
    sample = [recorded.ids[place] for place in landmark_places(len(recorded.ids))]
    for (name, hundredths), column in zip(recorded.landmarks.items(), values.T, strict=True):
        now = dict(zip(listed, rank(column).tolist(), strict=True))
        moves = np.array(
            [now.get(id_, 0) - was / 100 for id_, was in zip(sample, hundredths, strict=True) if was]
        )
        if len(moves) >= MIN_LANDMARKS and np.mean(np.abs(moves) > RANK_TOLERANCE) > MAX_MOVED_RANKS:
            return (
                f"{name} no longer ranks the stocks of {month} as was recorded. The rows that it is made from are "
                "missing, or are under other ids."
            )
    return None
