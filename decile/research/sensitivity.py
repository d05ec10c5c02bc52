"""How far a result moves with the choices that a paper leaves unstated."""

import random
from itertools import product
from statistics import median

import numpy as np
from msgspec import Struct, field

from config.months import Month
from config.progress import Progress, silent
from config.settings import Settings
from decile.analytics.results import shadow_summary
from decile.experiment.backtest import DEFAULT_START, in_sample_forecaster
from decile.home import Home
from decile.research.compare import rankings_of, trial_months
from signals.registry import BLEND
from state.seal import count_spec
from strategy.forecaster import Forecaster
from strategy.gate import shadow_returns
from strategy.rules import make_rule
from strategy.trial import shadow_months

READINGS = 24
CHOICES: dict[str, tuple[object, ...]] = {
    "universe.min_price": (0.0, 5.0),
    "universe.min_dollar_volume": (0.0, 1e6),
    "signals.winsorise": (0.0, 0.005, 0.025),
    "ipca.factors": (4, 6, 8),
    "slasso.max_basis": (3, 5),
    "slasso.allow_empty": (False, True),
    "slasso.validation_months": (6, 12, 24),
}


class Reading(Struct, frozen=True):
    changes: dict[str, object]
    total_return: float
    """The shadow book's, compounded at `account.leg`: ungated, and before costs."""
    net: float | None
    """Its monthly alpha less the gate's cost, per unit leg."""


class Sensitivity(Struct, frozen=True):
    """What `decile compare --sensitivity --json` prints."""

    synthetic: bool
    model: str
    first: Month = field(name="from")
    last: Month = field(name="to")
    own: Reading
    readings: list[Reading]
    """The others, from the worst."""
    median: float
    share_below: float
    """Of them, that earned less than the spec as it stands."""
    specs_tried: int


def sensitivity(home: Home, settings: Settings, progress: Progress = silent) -> Sensitivity:
    """Run the spec and a seeded sample of its other readings over the backtest's months, and count them all."""
    journal, forecaster = home.journal(), in_sample_forecaster(home, settings)
    months = trial_months(forecaster)
    months = [month for month in months if month >= min(Month.of(DEFAULT_START), months[-3])]
    changes = [{}, *_other_readings(settings)]
    specs, found = [settings.changed(each) for each in changes], []
    for changed, spec in zip(changes, progress(specs, "Trying readings"), strict=True):
        forecaster = forecaster.under(spec)
        found.append(_reading(forecaster, spec, months, changed))
    with journal.batch():
        for spec in specs:
            count_spec(journal, spec)
    forecaster.cache.save()
    own, others = found[0], sorted(found[1:], key=lambda each: each.total_return)
    returns = [each.total_return for each in others]
    below = sum(each < own.total_return for each in returns) / len(returns)
    heading = forecaster.market.synthetic, settings.model.name, months[0], months[-2]
    return Sensitivity(*heading, own, others, median(returns), below, len(journal.state.specs_tried))


def _other_readings(settings: Settings) -> list[dict[str, object]]:
    """Only the choices that reach the traded model vary. Readings with one panel come together."""
    model, values = settings.model.name, settings.values()
    tables = {"universe", "signals", *(("ipca", "slasso") if model == BLEND else (model,))}
    choices = {key: each for key, each in CHOICES.items() if key.partition(".")[0] in tables}
    if settings.slasso.selection != "validation":
        choices.pop("slasso.validation_months", None)
    if settings.slasso.min_basis > 3:
        choices.pop("slasso.max_basis", None)
    grid = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
    changes = [changed for each in grid if (changed := {k: v for k, v in each.items() if v != values[k]})]
    return [
        changes[at]
        for at in sorted(random.Random(0).sample(range(len(changes)), min(READINGS, len(changes))))
    ]


def _reading(
    forecaster: Forecaster, spec: Settings, months: list[Month], changes: dict[str, object]
) -> Reading:
    rankings = rankings_of(forecaster, {spec.model.name: spec}, months, silent)[0][spec.model.name]
    shadows = shadow_months(forecaster, rankings, make_rule(spec))[0]
    returns = shadow_returns(shadows)
    total = float(np.prod(1 + spec.account.leg * np.array(list(returns.values())))) - 1
    return Reading(
        changes, total, shadow_summary(shadows, list(returns), forecaster.market.factors, spec.gate).net
    )
