"""A month's models fitted again, since the ledger keeps their forecasts and not their coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import Struct

from config.months import Month
from decile.experiment.month_context import MonthContext
from market.arrays import Floats
from signals.ipca import Ipca, IpcaFit
from signals.model import CrossSection
from signals.slasso import Slasso, SlassoFit
from signals.threads import one_thread
from state.records import Forecasted, Regime
from strategy.refit import failures

TOLERANCE = 1e-7
"""Of a monthly return. Another machine's rounding is no drift."""


class Explanation(Struct, frozen=True):
    """What every explanation starts with."""

    synthetic: bool
    month: Month
    model: str
    experiment: int | None
    spec_hash: str
    regime: Regime | None
    universe: int
    drifted: list[str]
    """The models whose recorded forecasts today's data no longer gives."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Parts:
    """A model's forecasts as a sum of terms."""

    terms: list[tuple[str | None, str]]
    """Each one's characteristic, if it has one, and its kind."""
    values: Floats
    """Stocks by terms."""


@dataclass(frozen=True, eq=False)
class Fitted:
    context: MonthContext
    today: CrossSection
    ipca: IpcaFit | None
    slasso: SlassoFit | None
    """Both are None when late factors leave the window short."""

    @classmethod
    def of(cls, context: MonthContext) -> Self:
        forecaster, spec = context.forecaster, context.forecaster.spec
        window, today = forecaster.window(context.month), forecaster.panel.section(context.month)
        forecaster.cache.save()
        if len(window.samples) < spec.signals.window_months:
            return cls(context, today, None, None)
        with one_thread():
            return cls(context, today, Ipca(spec.ipca).fit(window), Slasso(spec.slasso).fit(window))

    @property
    def recorded(self) -> Forecasted:
        return self.context.refits.forecasts(self.context.month)

    def parts(self, model: str) -> Parts:
        """A challenger's forecast is one term."""
        if model == "ipca" and self.ipca:
            lines = [(name, "line") for name in self.ipca.names]
            return Parts([*lines, (None, "constant")], self.ipca.contributions(self.today))
        if model == "slasso" and self.slasso:
            terms = [(block.label.rpartition(":")[0], block.kind) for block in self.slasso.blocks]
            return Parts([*terms], self.slasso.contributions(self.today))
        if forecast := self.context.forecaster.fit(model, self.context.month).forecast:
            return Parts([(None, "whole")], np.array(forecast)[:, None])
        return Parts([], np.empty((len(self.today.ids), 0)))

    def drifted(self) -> list[str]:
        """The models whose recorded forecasts today's data no longer gives."""
        failed = failures(self.context.refits.summaries[self.context.month])
        return [
            model for model in self.recorded.forecasts if model not in failed and not self._repeats(model)
        ]

    def heading(self) -> Explanation:
        context, drifted = self.context, self.drifted()
        refit = context.refits.summaries[context.month]
        drift = (
            f"Today's data no longer gives the recorded forecasts of {' and '.join(drifted)}. The record "
            "stands, and the fits shown here are today's. See `decile verify --recompute`."
        )
        return Explanation(
            synthetic=context.market.synthetic,
            month=refit.month,
            model=context.forecaster.spec.model.name,
            experiment=context.experiment,
            spec_hash=refit.spec_hash,
            regime=refit.regime,
            universe=refit.universe,
            drifted=drifted,
            notes=[drift, *refit.notes] if drifted else refit.notes,
        )

    def _repeats(self, model: str) -> bool:
        before, now = self.recorded.forecasts[model], self.parts(model).values.sum(axis=1)
        if before is None:
            return bool(np.ptp(now) < TOLERANCE)
        return list(self.today.ids) == self.recorded.ids and np.allclose(before, now, rtol=0, atol=TOLERANCE)
