"""The monthly refit: forecasts and shadow books. It is the same whatever any account holds."""

from functools import partial

from msgspec.structs import replace

from config.codec import to_msgpack
from config.months import Month
from config.spec import METHOD_VERSION
from market.arrays import digest
from signals.characteristics import Stocks
from signals.registry import BLEND, CORE, is_users, model_identity
from state.records import Forecasted, Refitted
from strategy.forecaster import Forecaster, find_unscored
from strategy.ranking import rank_by
from strategy.rules import QUANTILE_RULES, RULES, make_rule
from strategy.shadow import advance

DOWNSTREAM = ("gate.", "account.", "costs.", "risk.")
"""The parts of the spec that no refit sees."""
LANDMARKS = 50


def failures(summary: Refitted) -> dict[str, str]:
    """Why each model that failed in this refit did so."""
    return {name: fit["failed"] for name, fit in summary.fits.items() if "failed" in fit}


def landmark_places(count: int) -> range:
    """An even sample of a universe of so many names."""
    return range(0, count, max(1, count // LANDMARKS))


def refit(forecaster: Forecaster, month: Month, previous: Forecasted | None) -> tuple[Refitted, Forecasted]:
    """While the market's files are untouched, a change to the gate or the account refits no built-in model."""
    spec, market = forecaster.spec, forecaster.market
    if not market.stamp or is_users(spec.model.name) or month < forecaster.panel.first_forecast:
        return _refit(forecaster, month, previous)
    upstream = {key: value for key, value in spec.values().items() if not key.startswith(DOWNSTREAM)}
    if spec.targets.weighting not in QUANTILE_RULES:  # It may weigh the gate's cost.
        upstream |= {
            "rule": RULES.identity(spec.targets.weighting, spec),
            "cost": spec.gate.cost_per_turnover,
        }
    models = [model_identity(name, spec) for name in (*CORE, spec.model.name) if name != BLEND]
    key = digest(
        market.before(month).last_day, upstream, month, to_msgpack(previous), models, market.kinds_digest
    )
    summary, forecasts = forecaster.cache.during(market.stamp).get(
        key,
        tuple[Refitted, Forecasted],
        lambda: _refit(forecaster, month, previous),
    )
    return replace(summary, spec_hash=spec.digest()), forecasts


def _refit(forecaster: Forecaster, month: Month, previous: Forecasted | None) -> tuple[Refitted, Forecasted]:
    spec, view = forecaster.spec, forecaster.market.before(month)
    shadowed = list(dict.fromkeys([*CORE, BLEND, spec.model.name]))
    fits = {name: forecaster.fit(name, month) for name in shadowed if name != BLEND}
    today = forecaster.panel.section(month)
    values = {name: fit.forecast for name, fit in fits.items()}
    ranks = (100 * today.z[landmark_places(len(today.ids))]).round().astype(int).T.tolist()
    landmarks = dict(zip(today.names, ranks, strict=True))
    forecasts = Forecasted(
        month, list(today.ids), today.cap.tolist(), values, {}, landmarks, find_unscored(fits, today)
    )
    shadows, construct = {}, partial(forecaster.targets, make_rule(spec), month)
    for name in shadowed:
        last_book, last_ranking = (
            (previous.books[name], rank_by(name, previous)) if previous else (None, None)
        )
        forecasts.books[name], shadows[name] = advance(
            view, month, construct, rank_by(name, forecasts), last_book, last_ranking
        )
    notes = [
        f"The {name} fit did not converge." for name in fits if fits[name].summary.get("converged") is False
    ]
    notes += [
        f"The {name} shadow book has a view, but no targets could be made of it."
        for name in shadowed
        if not shadows[name].has_view and rank_by(name, forecasts)
    ]
    notes += [
        f"No forecast, since {fit.summary['failed']}." for fit in fits.values() if "failed" in fit.summary
    ]
    if len(today.ids) < spec.universe.size:
        notes.append(f"Only {len(today.ids):,} of {spec.universe.size:,} names are eligible; all are used.")
    if view.factors.last < month - 2:
        notes.append(f"The factors end in {view.factors.last}, earlier than the usual {month - 2}.")
    own = Stocks(view, month, today.columns).own
    lapsed = [name for name in today.names if name in own.records.values and own.has_lapsed(name)]
    notes += [f"The characteristic {name} has stopped arriving, and counts as missing." for name in lapsed]
    summary = Refitted(
        month=month,
        spec_hash=spec.digest(),
        method_version=METHOD_VERSION,
        data_fingerprint=forecaster.fingerprint(month),
        french_edition=view.factors.edition,
        factors_through=view.factors.last,
        regime=forecaster.regime(month),
        universe=len(today.ids),
        fits={name: fit.summary for name, fit in fits.items()},
        shadows=shadows,
        notes=notes,
        synthetic=view.synthetic,
        lapsed=lapsed,
    )
    return summary, forecasts
