"""The spec: every setting that can change a decision or a simulated fill, and its hash."""

import hashlib
import json
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from config.models import ModelTables, RegimeSettings
from config.section import Section

CUTOFF = date(2024, 7, 1)
"""The last in-sample day. A constant, because a setting would be a way round the seal."""

METHOD_VERSION = 3
"""Raise it whenever a release changes decisions, or changes a default below, and say how in `config.method`."""

MAX_CHARACTERISTICS = 200

CHARACTERISTICS = (
    "size",
    "momentum",
    "book_to_market",
    "gross_profitability",
    "asset_growth",
    "reversal",
    "industry_momentum",
    "share_turnover",
    "cash",
    "earnings_yield",
    "beta",
    "volatility",
)


class UniverseSettings(Section):
    """Which stocks can be held."""

    size: int = Field(1000, ge=100, le=20_000, description="How many of the largest eligible companies.")
    min_price: float = Field(5.0, ge=0, description="Lowest last close, in dollars.")
    min_dollar_volume: float = Field(1e6, ge=0, description="Lowest median daily dollar volume in the month.")
    refresh: Literal["monthly", "yearly"] = Field("monthly", description="Choose it `monthly` or `yearly`.")
    drop_smallest: float = Field(
        0.0, ge=0, le=0.9, description="Leave out this share of the eligible, by size."
    )
    drop_distressed: bool = Field(
        False, description="Leave out stocks that halved in a year, or have a loss and negative equity."
    )


class SignalSettings(Section):
    """What the models learn from."""

    characteristics: tuple[str, ...] = Field(
        CHARACTERISTICS,
        min_length=1,
        max_length=MAX_CHARACTERISTICS,
        description="Built-in names, or columns of the market's `characteristics` table.",
    )
    window_months: int = Field(48, ge=24, le=600, description="Months in each refit.")
    winsorise: float = Field(0.005, ge=0, le=0.2, description="Share of labels clipped a side, for fitting.")

    @field_validator("characteristics")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Spelled as the market's column headers are read: in lower case, with underscores."""
        names = tuple("_".join(name.lower().split()) for name in names)
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"list {', '.join(repeated)} only once")
        return names


class ModelSettings(Section):
    """The forecast that is traded."""

    name: str = Field(
        "blend",
        description="A built-in model such as `blend`, `ipca` or `slasso`; `score:COLUMN`; or `FILE.py:FUNCTION`.",
    )
    options: dict[str, Any] = Field(
        default_factory=dict, description="The settings of a model that has no table of its own."
    )
    source: dict[str, str] = Field(default_factory=dict, json_schema_extra={"derived": True})
    """The text of a user's model, by file name. It is read from the files, and never from `decile.toml`."""

    @property
    def score(self) -> tuple[str, int] | None:
        """For `score:COLUMN`, the characteristic and its sign."""
        kind, _, column = self.name.partition(":")
        name = "_".join(column.lower().split())
        return (
            (name.removeprefix("-"), -1 if name.startswith("-") else 1) if kind == "score" and name else None
        )


class TargetSettings(Section):
    """From forecasts to a long-short book."""

    quantiles: int = Field(10, ge=2, le=100, description="Buy the top one and short the bottom one.")
    weighting: str = Field(
        "equal", description="`equal` or `value` weights in a leg, or `optimal` for the neutral book."
    )
    buffer: float = Field(
        0.0,
        ge=0,
        le=0.5,
        description="Keep a held name while it stays in this outer share (try 0.2); 0 is off.",
    )
    options: dict[str, Any] = Field(
        default_factory=dict, description="The settings of a rule other than these."
    )


class OptimiserSettings(Section):
    """The neutral book, where `targets.weighting` is `optimal`. Weights are on unit legs."""

    score_return: float = Field(
        0.003, gt=0, le=1, description="Monthly return of one standard deviation of score."
    )
    risk_aversion: float = Field(
        10.0, gt=0, le=1e4, description="Twice the price of a unit of monthly variance."
    )
    max_weight: float = Field(2.0, ge=1, description="Largest weight, as a multiple of an equal one.")
    max_beta: float = Field(0.02, ge=0, description="Soft bound on the book's beta, either way.")
    max_industry: float = Field(0.0, ge=0, description="Soft bound on each industry's net weight; 0 is off.")
    penalty: float = Field(
        0.05, gt=0, le=100, description="Monthly return charged for each unit beyond a soft bound."
    )


class GateSettings(Section):
    """Trade only if the shadow book's six-factor alpha clears the cost of trading."""

    enabled: bool = Field(True, description="With the gate off, every month that has a view trades.")
    cost_per_turnover: float = Field(0.005, ge=0, le=0.1, description="A decimal: 0.005 is 0.50% x turnover.")
    turnover: Literal["trade", "strategy"] = Field(
        "trade", description="Charge this month's `trade`, or the `strategy`'s mean monthly turnover."
    )
    margin: float = Field(0.0, ge=0, description="Standard errors by which alpha must clear the cost.")
    window_months: int = Field(120, ge=12, description="Most months in the alpha.")
    min_months: int = Field(36, ge=12, description="With fewer months than this the gate is shut.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_months > self.window_months:
            raise ValueError("min_months must not be above window_months")
        return self


class AccountSettings(Section):
    """The size of the book."""

    equity: float = Field(1e6, ge=1000, le=1e12, description="Starting dollars of a simulated account.")
    leg: float = Field(0.5, gt=0, le=2, description="Each leg as a multiple of equity.")


class CostSettings(Section):
    """What trading costs. All but the borrow fee applies to simulated fills only."""

    slippage_bps: float = Field(5.0, ge=0, le=1000, description="Basis points against the close.")
    per_share: float = Field(0.004, ge=0, le=1, description="Commission in dollars a share.")
    borrow_rate: float = Field(0.003, ge=0, le=0.25, description="Yearly fee on shorts: 0.003 is 0.30%.")
    max_participation: float = Field(
        0.1, gt=0, le=1, description="Most of a day's volume that simulated orders take. The rest waits."
    )
    impact: float = Field(
        0.0, ge=0, le=10, description="Price impact, in daily volatilities x sqrt(share of volume). Try 1."
    )


class RiskSettings(Section):
    """Reduce-only controls on a drifted book. They bypass the gate."""

    max_gross: float = Field(1.3, gt=1, description="Trim above this multiple of the target gross exposure.")
    max_net: float = Field(0.25, gt=0, description="Trim when net exposure is beyond this share of a leg.")
    max_name: float = Field(4.0, gt=1, description="Trim a name above this multiple of its target weight.")
    expire_months: int = Field(
        12, ge=1, description="Close a book that the gate has not renewed for this long."
    )


class Spec(ModelTables):
    """The procedure that `decile freeze` fixes."""

    universe: UniverseSettings = Field(default_factory=UniverseSettings)
    signals: SignalSettings = Field(default_factory=SignalSettings)
    regimes: RegimeSettings = Field(default_factory=RegimeSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    targets: TargetSettings = Field(default_factory=TargetSettings)
    optimiser: OptimiserSettings = Field(default_factory=OptimiserSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    account: AccountSettings = Field(default_factory=AccountSettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    risk: RiskSettings = Field(default_factory=RiskSettings)

    @property
    def characteristics(self) -> tuple[str, ...]:
        """Those that are listed, and the one that `score:COLUMN` ranks by."""
        listed, score = self.signals.characteristics, self.model.score
        return (*listed, score[0]) if score and score[0] not in listed else listed

    def values(self) -> dict[str, Any]:
        """Every spec setting by its dotted key, with the method version."""
        tables = self.model_dump(mode="json", include=set(Spec.model_fields))
        flat = {f"{table}.{key}": value for table, keys in tables.items() for key, value in keys.items()}
        return {"method_version": METHOD_VERSION, **flat}

    def digest(self) -> str:
        """Only departures from the defaults are hashed, so that a new neutral setting leaves it alone."""
        defaults = default_values()
        changed = {key: value for key, value in self.values().items() if value != defaults[key]}
        return hashlib.sha256(json.dumps([METHOD_VERSION, changed], sort_keys=True).encode()).hexdigest()

    def differences(self, frozen: Mapping[str, Any]) -> list[str]:
        """One line for each setting that is not as it was in `frozen`, an earlier `values()`. The method is none."""
        before = default_values() | dict(frozen)
        lines = [
            f"{key} was {json.dumps(before[key])}, is {json.dumps(value)}"
            for key, value in self.values().items()
            if value != before[key] and key not in ("method_version", "model.source")
        ]
        # Another model has another source, and that is no edit. An added file takes an edit to be imported.
        changed_files = [
            name.removeprefix("installed:")
            for name, text in before["model.source"].items()
            if self.model.name == before["model.name"] and self.model.source.get(name) != text
        ]
        if changed_files:
            lines.append(f"the source of {self.model.name} differs in {', '.join(sorted(changed_files))}")
        return lines


@cache
def default_values() -> dict[str, Any]:
    """Shared, so leave it as it is."""
    return Spec().values()
