"""What a book is exposed to: its sides, its industries and the six factors."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict

from config.months import Month
from decile.analytics.industries import industry_name
from market.arrays import compound
from market.store import paged
from market.view import Market
from strategy.alpha import regress
from strategy.uncertainty import Estimate

BETA_MONTHS = 36
MIN_BETA_MONTHS = 18


class Sides(Struct, frozen=True):
    """Exposures as signed shares of equity, and the number of names a side."""

    long: float
    short: float
    net: float
    longs: int
    shorts: int


class IndustryExposure(Sides, frozen=True):
    industry: str


class FactorExposures(Struct, frozen=True):
    first: Month = field(name="from")
    last: Month = field(name="to")
    betas: dict[str, Estimate]


def sides(weights: list[float]) -> Sides:
    long, short = [w for w in weights if w > 0], [w for w in weights if w < 0]
    return Sides(sum(long), sum(short), sum(weights), len(long), len(short))


def industry_exposures(weights: Mapping[str, float], market: Market) -> list[IndustryExposure]:
    """Each industry's sides, the largest net exposure first."""
    groups = defaultdict(list)
    for id_, weight in weights.items():
        groups[industry_of(market, id_)].append(weight)
    rows = [IndustryExposure(**asdict(sides(members)), industry=name) for name, members in groups.items()]
    return sorted(rows, key=lambda row: -abs(row.net))


def factor_exposures(weights: Mapping[str, float], market: Market, day: date) -> FactorExposures | None:
    """The betas of today's weights, had they been held through the last three years."""
    factors = market.factors
    last = min(factors.last, Month.of(min(day, market.last_day)) - 1)
    months = max(last - (BETA_MONTHS - 1), Month.of(market.first_day) + 1, factors.first).through(last)
    if len(months) < MIN_BETA_MONTHS:
        return None
    ids, columns = market.securities.find(weights)
    held = np.array([weights[id_] for id_ in ids])
    earned = []
    for month in paged(months, every=6):
        rows = market.rows(month)
        daily = np.where(market.prices.suspect[rows, columns], np.nan, market.prices.returns[rows, columns])
        earned.append((compound(daily) - factors.bill_rate(month)) @ held)
    betas, errors = regress(np.column_stack([np.ones(len(months)), factors.rows(months)]), np.array(earned))
    found = map(Estimate, betas[1:].tolist(), errors[1:].tolist())
    return FactorExposures(months[0], months[-1], dict(zip(factors.names, found, strict=True)))


def industry_of(market: Market | None, id_: str) -> str:
    column = market.securities.column.get(id_) if market else None
    return industry_name(-1 if market is None or column is None else int(market.securities.industry[column]))
