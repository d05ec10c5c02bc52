"""Avramov's ledger on the home's market: each model's alpha beside the cost of its turnover, in sample."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import combinations, product
from statistics import fmean

import numpy as np
from msgspec.structs import asdict, replace

from config.errors import BadInputError
from config.months import Month
from config.progress import Progress, silent
from config.settings import Settings
from decile.analytics.plausibility import describe_implausible_skill
from decile.analytics.results import shadow_summary
from decile.experiment.backtest import in_sample_forecaster
from decile.home import Home
from decile.research import ledger_rows as rows
from decile.research.comparison import (
    Comparison,
    IndustrySplit,
    ModelRow,
    Pair,
    Skill,
    Variant,
    save_comparison,
)
from decile.seams import resolve
from market.arrays import Floats
from market.factors import Factors
from signals import registry
from signals.characteristics import can_measure
from signals.registry import BLEND, CORE
from state.seal import count_spec
from strategy.alpha import factor_alpha
from strategy.forecaster import Forecaster
from strategy.gate import shadow_returns
from strategy.paired import alpha_gap, mean_gap, sharpe_gap
from strategy.ranking import Ranking
from strategy.rules import OPTIMAL, QUANTILE_RULES, make_rule
from strategy.trial import Outcome, Rankings, rank_fits, shadow_months
from strategy.uncertainty import estimates, mean_error

MODELS: tuple[str, ...] = (BLEND, *(name for name in registry.MODELS if name not in registry.DEEP))
"""Those that are compared unless others are named."""

USUAL_BUFFER = 0.2
"""For the variants of a spec that has none."""
SUBSAMPLES: dict[str, dict[str, object]] = {
    "all eligible": {"universe.size": 20_000},
    "without the smallest fifth": {"universe.size": 20_000, "universe.drop_smallest": 0.2},
    "top 1,000": {"universe.size": 1000},
    "without the distressed": {"universe.size": 20_000, "universe.drop_distressed": True},
}
STYLES = {"size": "-size", "value": "book_to_market"}


def compare(
    home: Home,
    settings: Settings,
    models: Sequence[str] = MODELS,
    *,
    variants: bool = False,
    styles: bool = False,
    subsamples: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Keeps the result as the home's latest comparison, and counts each spec in it as tried."""
    journal, forecaster, now = home.journal(), in_sample_forecaster(home, settings), home.clock.now()
    tried: list[Settings] = []

    def run(books: Sequence[Settings], names: Sequence[str]) -> Comparison:
        specs = [{name: _with_model(book, name, home) for name in names} for book in books]
        tried.extend(spec for by_model in specs for spec in by_model.values())
        return _comparison(forecaster.under(books[0]), specs, now, progress)

    found = run(_variants(settings) if variants else [settings], models)
    for name, column in STYLES.items() if styles else ():
        if can_measure(forecaster.market, column.removeprefix("-")):
            (row,) = run(
                [_with_model(settings, f"score:{column}", home)], [f"score:{column}"]
            ).models.values()
            found.benchmarks[name] = rows.benchmark(row.returns, row.turnover, forecaster.market.factors)
    for name, changes in SUBSAMPLES.items() if subsamples else ():
        whole = {"universe.drop_smallest": 0.0, "universe.drop_distressed": False}
        found.subsamples[name] = run([settings.changed(whole | changes)], models).models
    with journal.batch():
        for spec in tried:
            count_spec(journal, spec)
    found = replace(found, specs_tried=len(journal.state.specs_tried))
    save_comparison(home, found)
    forecaster.cache.save()
    return found


def _with_model(settings: Settings, name: str, home: Home) -> Settings:
    is_own = name == settings.model.name
    return (
        settings
        if is_own
        else resolve(settings.changed({"model.name": name, "model.options": {}}), home.path)
    )


def _variants(settings: Settings) -> list[Settings]:
    """Both weightings with and without a buffer, and the neutral book. The settings' own comes first."""
    own = settings.targets
    buffers = [own.buffer, 0.0 if own.buffer else USUAL_BUFFER]
    books = dict.fromkeys([(own.weighting, own.buffer), *product(QUANTILE_RULES, buffers)])
    if own.weighting != OPTIMAL:
        books[OPTIMAL, 0.0] = None
    return [settings.changed({"targets.weighting": rule, "targets.buffer": buffer}) for rule, buffer in books]


def _comparison(
    forecaster: Forecaster, specs: Sequence[Mapping[str, Settings]], now: datetime, progress: Progress
) -> Comparison:
    market, months = forecaster.market, trial_months(forecaster)
    rankings, notes = rankings_of(forecaster, specs[0], months, progress)
    outcomes = {month: Outcome.of(forecaster.panel, month) for month in months[:-1]}
    errors = {name: _errors(ranked, outcomes) for name, ranked in rankings.items()}
    skill = {name: _skill(ranked, outcomes, market.factors) for name, ranked in rankings.items()}
    states = rows.high_states(forecaster.panel, months[-1])
    variants = []
    for by_model in specs:
        targets = next(iter(by_model.values())).targets
        models = {
            name: _row(forecaster, rankings[name], spec, skill[name], outcomes, states)
            for name, spec in by_model.items()
        }
        variants.append(Variant(targets.weighting, targets.buffer, models))
    notes += [row.leak_warning for row in variants[0].models.values() if row.leak_warning]
    if suspect := sum(int(outcome.suspect.sum()) for outcome in outcomes.values()):
        notes.append(f"{suspect} stock-month(s) with a suspect price are left out of the MSE.")
    if market.factors.last < months[-2]:
        notes.append(
            f"The factors end in {market.factors.last}, and the alphas with them. Update French's files."
        )
    return Comparison(
        **asdict(variants[0]),
        synthetic=market.synthetic,
        made_at=now,
        spec_hash=forecaster.spec.digest(),
        specs_tried=0,
        first=months[0],
        last=months[-2],
        cost_per_turnover=forecaster.spec.gate.cost_per_turnover,
        zero_mse=fmean(outcome.squared_error(None) for outcome in outcomes.values()),
        variants=variants,
        notes=notes,
        benchmarks=dict(rows.long_only(forecaster.panel, outcomes)),
        collinearity=rows.collinearity(forecaster.panel, months),
        pairs=[
            _pair(*names, variants[0].models, errors, market.factors) for names in combinations(rankings, 2)
        ],
    )


def _pair(
    first: str, second: str, models: Mapping[str, ModelRow], errors: Mapping[str, Floats], factors: Factors
) -> Pair:
    one, other = models[first], models[second]
    return Pair(
        first,
        second,
        mean_gap(errors[first], errors[second]),
        sharpe_gap(*(np.array(list(each.returns.values())) for each in (one, other))),
        alpha_gap(one.returns, other.returns, one.cost - other.cost, factors),
    )


def trial_months(forecaster: Forecaster) -> list[Month]:
    """Every month that can be decided. The last only settles the one before it."""
    first, last = forecaster.panel.first_forecast, forecaster.market.latest_month
    if last.since(first) < 2:
        raise BadInputError(
            f"Too little history to compare: the first forecast is for {first}, the in-sample prices end on "
            f"{forecaster.market.last_day}, and two whole months must lie between. Add earlier prices, or "
            "lower signals.window_months."
        )
    return first.through(last)


def rankings_of(
    forecaster: Forecaster, models: Mapping[str, Settings], months: Sequence[Month], progress: Progress
) -> tuple[Mapping[str, Rankings], list[str]]:
    """With a note for each model whose fit ever failed to converge."""
    fitted = {
        part: forecaster.under(spec)
        for name, spec in models.items()
        for part in (CORE if name == BLEND else [name])
    }
    rankings: dict[str, dict[Month, Ranking | None]] = {name: {} for name in models}
    failed: dict[str, list[str]] = {}
    for month in progress(months, "Refitting months"):
        today, fits = forecaster.panel.section(month), {}
        for name, own in fitted.items():
            fits[name] = fit = own.fit(name, month)
            if fit.summary.get("converged") is False:
                failed.setdefault(name, []).append(str(month))
        for name in models:
            rankings[name][month] = rank_fits(name, today, fits)
    return rankings, [f"The {name} fit did not converge in {', '.join(at)}." for name, at in failed.items()]


def _row(
    forecaster: Forecaster,
    rankings: Rankings,
    spec: Settings,
    skill: Skill,
    outcomes: Mapping[Month, Outcome],
    states: Mapping[str, Mapping[Month, bool]],
) -> ModelRow:
    market, (shadows, books) = forecaster.market, shadow_months(forecaster, rankings, make_rule(spec))
    returns = shadow_returns(shadows)
    yearly = estimates(list(returns.values()), 12)
    return ModelRow(
        **asdict(shadow_summary(shadows, list(returns), market.factors, spec.gate)),
        **asdict(skill),
        spec_hash=spec.digest(),
        sharpe=yearly.sharpe.value if yearly else None,
        sharpe_se=yearly.sharpe.se if yearly else None,
        rank_correlation=_mean(each.rank_correlation for each in shadows.values()),
        returns=returns,
        risks=rows.risks(returns),
        legs=rows.legs(forecaster.panel, books, outcomes),
        states=dict(rows.state_alphas(returns, states, market.factors)),
        leak_warning=describe_implausible_skill(f"the model {spec.model.name}", list(shadows.values())),
    )


def _errors(rankings: Rankings, outcomes: Mapping[Month, Outcome]) -> Floats:
    return np.array([outcome.squared_error(rankings.get(month)) for month, outcome in outcomes.items()])


def _skill(rankings: Rankings, outcomes: Mapping[Month, Outcome], factors: Factors) -> Skill:
    errors, zero = _errors(rankings, outcomes), _errors({}, outcomes)
    gains = (zero - errors) / (zero.mean() or 1)
    return Skill(fmean(errors), fmean(gains), mean_error(gains), _industry(rankings, outcomes, factors))


def _industry(rankings: Rankings, outcomes: Mapping[Month, Outcome], factors: Factors) -> IndustrySplit:
    """Split the payoff over the months with a view."""
    splits = {month: outcome.split(view) for month, outcome in outcomes.items() if (view := rankings[month])}
    within = {month: split.within for month, split in splits.items()}
    across = {month: split.across for month, split in splits.items()}
    alphas = (factor_alpha(part, factors) for part in (within, across))
    payoff = _mean(split.payoff for split in splits.values())
    return IndustrySplit(
        payoff,
        _mean(within.values()),
        _mean(across.values()),
        *(each.value if each else None for each in alphas),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
