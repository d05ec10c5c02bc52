"""A book's risk, as `plan`, `review` and the page show it."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import partial

import numpy as np
from msgspec import Struct

from config.codec import to_msgpack
from config.errors import BadInputError
from config.months import Month
from decile.analytics.exposures import FactorExposures, IndustryExposure, factor_exposures, industry_exposures
from market.arrays import digest
from strategy.forecaster import Forecaster
from strategy.risk_model import DAYS_A_MONTH

ShadowBooks = Callable[[Month], Mapping[str, float] | None]
"""The traded model's shadow targets for a month, or None where there is no refit."""

CALIBRATION_MONTHS = 12
CONTRIBUTORS = 10


class Contributor(Struct, frozen=True):
    symbol: str
    weight: float
    share: float
    """Of the book's variance. A hedge's is negative."""


class Risk(Struct, frozen=True):
    """In the units of the book's weights. Volatility is monthly."""

    volatility: float
    """The risk model's, times `calibration`."""
    calibration: float
    """Realised over predicted volatility, for the shadow book in the last year. Optimised books run above 1."""
    beta: float
    long_beta: float | None
    short_beta: float | None
    """Each leg's own, per dollar in it."""
    factors: FactorExposures | None
    industries: list[IndustryExposure]
    contributors: list[Contributor]


def risk_report(
    weights: Mapping[str, float], forecaster: Forecaster, shadow: ShadowBooks, day: date
) -> Risk | None:
    """Measure a book as it stands on `day`, by that month's risk model. None if the data can't."""
    market = forecaster.market
    month = min(Month.of(day), market.latest_month)
    books = [shadow(past) for past in (month - CALIBRATION_MONTHS).through(month - 1)]
    universe = forecaster.spec.universe.model_dump_json()
    key = digest("risk", market.last_day, month, universe, to_msgpack([weights, books]))
    measure = partial(_measured, weights, forecaster, shadow, month)
    return forecaster.cache.during(market.stamp).get(key, list[Risk | None], lambda: [measure()])[0]


def _measured(
    weights: Mapping[str, float], forecaster: Forecaster, shadow: ShadowBooks, month: Month
) -> Risk | None:
    market = forecaster.market
    ids, columns = market.securities.find(weights)
    try:
        risk = forecaster.risk(month).exposures(columns) if ids else None
        scale = calibration(forecaster, shadow, month) if ids else 1.0
    except BadInputError:
        return None
    if risk is None:
        return None
    held = np.array([weights[id_] for id_ in ids])
    parts, betas = held * risk.marginal(held), held * risk.beta
    long, short = (
        float(betas[leg].sum() / held[leg].sum()) if leg.any() else None for leg in (held > 0, held < 0)
    )
    return Risk(
        volatility=scale * risk.volatility(held),
        calibration=scale,
        beta=float(betas.sum()),
        long_beta=long,
        short_beta=short,
        factors=factor_exposures(weights, market.before(month), month.first_day - timedelta(days=1)),
        industries=industry_exposures(weights, market),
        contributors=[
            Contributor(market.securities.symbol(ids[at]), held.item(at), float(parts[at] / parts.sum()))
            for at in np.argsort(-parts, kind="stable")[:CONTRIBUTORS].tolist()
        ],
    )


def calibration(forecaster: Forecaster, shadow: ShadowBooks, month: Month) -> float:
    """The ratio of realised to predicted volatility in the year before `month`. With no such month it is 1."""
    market, ratios = forecaster.market, []
    for past in (month - CALIBRATION_MONTHS).through(month - 1):
        if targets := shadow(past):
            universe = forecaster.spec.universe.model_dump_json()
            key = digest("calibration", market.before(past + 1).last_day, past, universe, to_msgpack(targets))
            measure = partial(_variance_ratio, forecaster, past, targets)
            ratios.append(forecaster.cache.during(market.stamp).get(key, float, measure))
    return float(np.sqrt(np.mean(ratios))) if ratios else 1.0


def _variance_ratio(forecaster: Forecaster, month: Month, targets: Mapping[str, float]) -> float:
    market = forecaster.market
    ids, columns = market.securities.find(targets)
    weights = np.array([targets[id_] for id_ in ids])
    daily = np.nan_to_num(market.prices.returns[market.rows(month)].take(columns, axis=1)) @ weights
    predicted = forecaster.risk(month).exposures(columns).volatility(weights)
    return float(np.mean(daily**2)) * DAYS_A_MONTH / predicted**2 if predicted else 1.0
