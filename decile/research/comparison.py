"""What `decile compare` finds, and the home's latest one. Returns are monthly decimals per unit leg."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from config.codec import from_json, to_json
from config.files import write_atomically
from config.months import Month
from decile.analytics.results import ShadowSummary
from decile.home import Home
from strategy.paired import Gap
from strategy.uncertainty import Estimate


class IndustrySplit(Struct, frozen=True):
    """The payoff of weighting every stock by its forecast, within industries and across them."""

    payoff: float | None
    within: float | None
    across: float | None
    within_alpha: float | None
    across_alpha: float | None


class Skill(Struct, frozen=True):
    """How well a model forecast, whatever book is built on it."""

    mse: float
    r2: float
    """The share of the zero forecast's error that the model removes."""
    r2_se: float
    industry: IndustrySplit


class Risks(Struct, frozen=True):
    volatility: float
    max_drawdown: float
    skew: float | None
    worst_month: float


class Leg(Struct, frozen=True):
    mean: float
    """What its stocks earn in the whole month, for which the shadow book holds them from the first close."""
    profile: dict[str, float]
    """Their weighted mean percentile in each characteristic, from 0 to 1."""


class StateAlphas(Struct, frozen=True):
    """A month is high if the state was above the median of its values at the decisions up to then."""

    high: Estimate
    low: Estimate
    gap: Estimate
    high_months: int


class Benchmark(Struct, frozen=True):
    mean: float
    sharpe: float | None
    alpha: float | None
    se: float | None
    turnover: float | None
    risks: Risks


class Collinearity(Struct, frozen=True):
    """Of the characteristics' ranks, over all months."""

    inflation: dict[str, float | None]
    """By how much the others inflate the variance of each one's OLS slope. None where it is wholly theirs."""
    closest: list[tuple[str, str, float]]


class Pair(Struct, frozen=True):
    first: str
    second: str
    mse: Gap | None
    sharpe: Gap | None
    net_alpha: Gap | None


class ModelRow(ShadowSummary, frozen=True, kw_only=True):
    """One model's shadow book, with the fields of its `Skill`."""

    spec_hash: str
    sharpe: float | None
    sharpe_se: float | None
    rank_correlation: float | None
    returns: dict[Month, float]
    mse: float
    r2: float
    r2_se: float
    industry: IndustrySplit
    risks: Risks | None = None
    legs: dict[str, Leg] = field(default_factory=dict)
    states: dict[str, StateAlphas] = field(default_factory=dict)
    leak_warning: str | None = None


class Variant(Struct, frozen=True):
    weighting: str
    buffer: float
    models: dict[str, ModelRow]


class Comparison(Variant, frozen=True):
    """What `decile compare --json` prints: the book that was asked for, which is also the first variant."""

    synthetic: bool
    made_at: datetime
    spec_hash: str
    specs_tried: int
    first: Month = field(name="from")
    last: Month = field(name="to")
    cost_per_turnover: float
    zero_mse: float
    variants: list[Variant]
    notes: list[str]
    benchmarks: dict[str, Benchmark] = {}
    collinearity: Collinearity | None = None
    pairs: list[Pair] = []
    subsamples: dict[str, dict[str, ModelRow]] = {}


def saved_comparison(home: Home) -> Comparison | None:
    try:
        return from_json(home.comparison_file.read_bytes(), Comparison)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save_comparison(home: Home, comparison: Comparison) -> None:
    write_atomically(home.comparison_file, to_json(comparison))
