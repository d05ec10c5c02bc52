"""Which single stocks the last regime's factors fail to price, and what holding them would have added."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from config.errors import BadInputError
from config.months import Month
from config.spec import CUTOFF, UniverseSettings
from market.arrays import Floats, Ints, compound
from market.factors import SIX_FACTORS, Factors
from market.view import Market
from signals.breaks.pricing import held_out_sharpes, tangency
from signals.panel import WARM_UP_MONTHS
from signals.universe import select_universe

MIN_MONTHS = 36
PRESENT = 180 / 219
"""The share of the months that the paper asks of a stock."""
FINANCIALS = range(60, 70)
NAMED_SETS = {
    "CAPM": SIX_FACTORS[:1],
    "FF3": SIX_FACTORS[:3],
    "FF3 + MOM": (*SIX_FACTORS[:3], "MOM"),
    "FF5": SIX_FACTORS[:5],
    "FF6": SIX_FACTORS,
}


class PricedBy(Struct, frozen=True):
    """One factor set against the stocks. Sharpe ratios are yearly."""

    name: str
    factors: list[str]
    unpriced: int
    factors_sharpe: float
    sharpe: float | None
    held_out_factors_sharpe: float | None
    held_out_sharpe: float | None
    """With each year's stocks and weights chosen on the years before, with no regard to survival."""


class StockPricing(Struct, frozen=True):
    in_sample: bool
    synthetic: bool
    first: Month
    last: Month
    tested: int
    sets: list[PricedBy]


def stock_pricing(
    market: Market, settings: UniverseSettings, factors: Factors, since: Month, chosen: Sequence[str]
) -> StockPricing:
    """Tests the non-financial stocks that are eligible in the first month from `since`, up to the cutoff."""
    first = max(since, Month.of(market.first_day) + WARM_UP_MONTHS)
    months = first.through(min(factors.last, Month.of(min(CUTOFF, market.last_day)) - 1))
    if len(months) < MIN_MONTHS:
        raise BadInputError(
            f"Pricing single stocks takes {MIN_MONTHS} months of the last regime that have prices and factors "
            f"and end by {CUTOFF}. From {first} there are {len(months)}. Ask for fewer breaks, or add prices."
        )
    columns = select_universe(market.before(first), first, settings.model_copy(update={"size": 20_000}))
    columns = columns[~np.isin(market.securities.industry[columns], FINANCIALS)]
    returns = np.array([_excess_returns(market, month, columns) for month in months])
    present = returns[:, np.isfinite(returns).mean(axis=0) >= PRESENT]
    rivals = {name: members for name, members in NAMED_SETS.items() if set(members) <= set(factors.names)}
    sets = []
    for name, members in {"regime": chosen, **rivals}.items():
        priced_by = factors.rows(months)[:, [factors.names.index(member) for member in members]]
        best = tangency(priced_by, present)
        later = (
            held_out_sharpes(priced_by, returns, MIN_MONTHS)
            if len(months) >= MIN_MONTHS + 12
            else (None, None)
        )
        sets.append(PricedBy(name, list(members), best.unpriced, best.factors_sharpe, best.sharpe, *later))
    return StockPricing(True, market.synthetic, months[0], months[-1], present.shape[1], sets)


def _excess_returns(market: Market, month: Month, columns: Ints) -> Floats:
    """NaN for a stock that did not trade in the month, or had a suspect price in it."""
    prices, rows = market.prices, market.rows(month)
    sound = prices.traded(rows, columns).any(axis=0) & ~prices.suspect[rows, columns].any(axis=0)
    return np.where(sound, compound(prices.returns[rows, columns]) - market.factors.bill_rate(month), np.nan)
