"""Is a signal any good? A characteristic's or a model's tear sheet, in sample."""

from pathlib import Path

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict

from config.errors import BadInputError
from config.months import Month
from config.progress import Progress, silent
from config.settings import Settings
from config.spec import CHARACTERISTICS
from decile.analytics.plausibility import describe_implausible_correlation
from decile.home import Home
from decile.seams import resolve
from market.arrays import Floats, compound
from signals.characteristics import BUILT_IN, can_measure, measure, rank
from signals.registry import BLEND, CORE, is_users
from signals.user.source import target
from state.seal import count_spec
from strategy.forecaster import Forecaster
from strategy.tear_sheet import (
    Mean,
    decay,
    mean_of,
    quantile_returns,
    quantiles_of,
    rank_correlations,
    replaced_share,
    select_legs,
)
from strategy.trial import rank_fits

HORIZONS = 12
MIN_MONTHS = 3


class QuantileReturn(Mean, frozen=True):
    quantile: int
    """1 has the lowest scores."""


class RankCorrelation(Mean, frozen=True):
    by_month: dict[Month, float | None]


class Decay(Mean, frozen=True):
    horizon: int
    """The rank correlation is with the return of this month alone: 1 is the one that follows the score."""


class Legs(Struct, frozen=True):
    """What each leg earns against the mean stock with a score. A short leg gains when its stocks lag."""

    long: Mean
    short: Mean
    spread: Mean


class Added(Struct, frozen=True):
    """What is left of the signal after a monthly regression on the default built-in characteristics."""

    rank_ic: Mean
    explained: float | None
    """The share of its variance that they explain."""
    controls: list[str]


class Diagnosis(Struct, frozen=True):
    """What `decile diagnose --json` prints. Returns are monthly decimals, equal-weighted and before costs."""

    synthetic: bool
    name: str
    first: Month = field(name="from")
    last: Month = field(name="to")
    quantiles: list[QuantileReturn]
    rank_ic: RankCorrelation
    decay: list[Decay]
    legs: Legs
    turnover: Mean
    """The share of the outer quantiles' names that are new each month."""
    coverage: float
    added: Added
    warnings: list[str]


def diagnose(forecaster: Forecaster, name: str, home: Home | None, progress: Progress = silent) -> Diagnosis:
    """Measure a characteristic or a model on the forecaster's market, and count it in the `home` as tried."""
    spec = _spec(forecaster, name, home)
    own, market, count = forecaster.under(spec), forecaster.market, spec.targets.quantiles
    first = own.panel.first_label if spec.model.score else own.panel.first_forecast
    months = first.through(market.latest_month - 1)
    if len(months) < MIN_MONTHS:
        raise BadInputError(
            f"Too little history to diagnose {name}: it starts in {first}. Add earlier prices."
        )
    scored = spec.model.score[0] if spec.model.score else None
    controls = tuple(each for each in CHARACTERISTICS if each != scored and can_measure(market, each))
    scores, residuals = (np.full((len(months), len(market.securities.ids)), np.nan) for _ in range(2))
    universe = 0
    for row, month in enumerate(progress(months, "Scoring months")):
        stocks = own.panel.stocks(month)
        scores[row, stocks.columns] = values = _scores(own, month)
        residuals[row, stocks.columns] = _residual(values, measure(stocks, controls))
        universe += len(values)
    returns = _monthly_returns(own, months)
    groups, by_horizon = quantiles_of(scores, count), decay(scores, returns, HORIZONS)
    correlations = by_horizon[0]
    by_quantile, (is_top, is_bottom) = quantile_returns(groups, returns, count), select_legs(groups)
    top, bottom, average = (
        quantile_returns(members.astype(np.intp), returns, 1)[:, 0]
        for members in (is_top, is_bottom, groups > 0)
    )
    if home:
        count_spec(home.journal(), spec)
    own.cache.save()
    return Diagnosis(
        synthetic=market.synthetic,
        name=name,
        first=months[0],
        last=months[-1],
        quantiles=[
            QuantileReturn(**asdict(mean_of(each)), quantile=n) for n, each in enumerate(by_quantile.T, 1)
        ],
        rank_ic=RankCorrelation(
            **asdict(mean_of(correlations)),
            by_month={
                month: None if np.isnan(value) else value
                for month, value in zip(months, correlations.tolist(), strict=True)
            },
        ),
        decay=[Decay(**asdict(mean_of(each)), horizon=n) for n, each in enumerate(by_horizon, 1)],
        legs=Legs(mean_of(top - average), mean_of(average - bottom), mean_of(top - bottom)),
        turnover=mean_of((replaced_share(is_top) + replaced_share(is_bottom)) / 2),
        coverage=float(np.isfinite(scores).sum() / universe),
        added=Added(
            mean_of(rank_correlations(residuals, returns)), _explained(residuals, scores), list(controls)
        ),
        warnings=[
            *filter(
                None,
                [describe_implausible_correlation(name, correlations[np.isfinite(correlations)].tolist())],
            )
        ],
    )


def _spec(forecaster: Forecaster, name: str, home: Home | None) -> Settings:
    """The spec that would trade the signal, which is the trial that is counted."""
    spec, known = forecaster.spec, [*BUILT_IN, *forecaster.market.characteristics.values]
    assert isinstance(spec, Settings)
    if name == spec.model.name:
        return spec
    if "_".join(name.lower().split()) in known:
        name = f"score:{name}"
    elif is_users(name) and not target(name):
        raise BadInputError(f"{name!r} is no model, and no characteristic. Those are: {', '.join(known)}.")
    return resolve(spec.changed({"model.name": name, "model.options": {}}), home.path if home else Path.cwd())


def _scores(forecaster: Forecaster, month: Month) -> Floats:
    stocks, model = forecaster.panel.stocks(month), forecaster.spec.model
    if model.score:
        values: Floats = model.score[1] * measure(stocks, (model.score[0],))[:, 0]
        return values
    fits = {name: forecaster.fit(name, month) for name in (CORE if model.name == BLEND else [model.name])}
    ranking = rank_fits(model.name, forecaster.panel.section(month), fits)
    if ranking is None:
        return np.full(len(stocks.columns), np.nan)
    return np.where([id_ in ranking.unscored for id_ in ranking.ids], np.nan, ranking.scores)


def _residual(values: Floats, controls: Floats) -> Floats:
    known, left = np.isfinite(values), np.full(len(values), np.nan)
    if known.sum() > controls.shape[1] + 1:
        design, outcome = np.column_stack([rank(each[known]) for each in controls.T]), rank(values[known])
        left[known] = (outcome - design @ np.linalg.lstsq(design, outcome)[0]).round(12)
    return left


def _explained(residuals: Floats, scores: Floats) -> float | None:
    total = sum(float((rank(row) ** 2).sum()) for row in np.where(np.isfinite(residuals), scores, np.nan))
    return 1 - float(np.nansum(residuals**2)) / total if total else None


def _monthly_returns(forecaster: Forecaster, months: list[Month]) -> Floats:
    """Months by listings. NaN for a listing with no return in the month, or with a suspect price in it."""
    market, rows = forecaster.market, []
    for month in months:
        daily, suspect = market.prices.returns[market.rows(month)], market.prices.suspect[market.rows(month)]
        rows.append(np.where(np.isfinite(daily).any(axis=0) & ~suspect.any(axis=0), compound(daily), np.nan))
    return np.array(rows)
