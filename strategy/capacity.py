"""Capacity: the equity at which trading costs would take a shadow book's whole alpha."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from config.months import Month
from config.spec import Spec
from market.impact import price_impact
from market.store import paged
from market.view import Market
from state.records import ShadowBook

USUAL_IMPACT = 1.0
"""For a spec that charges none."""


class Capacity(Struct, frozen=True):
    """Alpha and costs are monthly decimals per unit leg."""

    equity: float | None
    """0 if the costs that don't grow with size already take the alpha. None if no volume is known."""
    alpha: float
    fixed_cost: float
    """Slippage, commission and the borrow fee."""
    impact: float
    """The coefficient of the square-root law that was assumed."""


def capacity(market: Market, books: Mapping[Month, ShadowBook], alpha: float, spec: Spec) -> Capacity:
    """Solve alpha = fixed cost + impact, for the books' trades made at each month's first close."""
    costs, fixed, unit_impact = spec.costs, 0.0, 0.0
    for month, book in paged(books.items(), every=6):
        ids, columns = market.securities.find({**book.held, **book.targets} if book.targets else ())
        row = market.rows(month).start
        traded = np.abs([book.targets.get(id_, 0.0) - book.held.get(id_, 0.0) for id_ in ids])
        shares = np.nan_to_num(traded / market.prices.close[row][columns])
        fixed += (
            traded.sum() * costs.slippage_bps / 1e4 + shares.sum() * costs.per_share + costs.borrow_rate / 12
        )
        unit_impact += float(traded @ price_impact(market.prices, row, columns, shares))
    fixed, impact = float(fixed) / len(books), costs.impact or USUAL_IMPACT
    if not unit_impact:
        return Capacity(None, alpha, fixed, impact)
    # Impact grows with the root of the dollars in a leg, and `unit_impact` is that of one dollar.
    leg = (max(alpha - fixed, 0) / (impact * unit_impact / len(books))) ** 2
    return Capacity(leg / spec.account.leg, alpha, fixed, impact)
