"""An experiment's monthly refits: those that the ledger holds, and those still to be made."""

from collections.abc import Mapping
from copy import copy

from config.months import Month
from config.progress import Progress, silent
from config.spec import Spec
from execution.broker import Restrictions
from market.view import Market
from state import events as ev
from state.journal import Journal
from state.records import Forecasted, ShadowMonth
from strategy.decision import Decision, decide
from strategy.forecaster import Forecaster
from strategy.refit import failures, refit
from strategy.targets import Barred


class Refits:
    """A recorded month is never made again, so a vendor's revision can't rewrite a shadow book."""

    def __init__(self, forecaster: Forecaster, journal: Journal | None = None, experiment: int = 0) -> None:
        self.forecaster = forecaster
        self._journal, self._stream = journal, ev.shadow_stream(experiment)
        recorded = journal.state.refits.get(self._stream, {}) if journal else {}
        self.summaries = dict(recorded)
        self._forecasts: dict[Month, Forecasted] = {}

    @property
    def market(self) -> Market:
        return self.forecaster.market

    def extend(self, last: Month, progress: Progress = silent) -> list[ev.Event]:
        """Make the months that are missing through `last`, and return their events."""
        first = max(self.summaries) + 1 if self.summaries else min(self.forecaster.panel.first_forecast, last)
        events: list[ev.Event] = []
        for month in progress(first.through(last), "Refitting months"):
            previous = self.forecasts(month - 1) if self.summaries else None
            self.summaries[month], self._forecasts[month] = refit(self.forecaster, month, previous)
            events += [self.summaries[month], self._forecasts[month]]
        return events

    def record_through(self, last: Month, progress: Progress = silent) -> None:
        assert self._journal is not None
        self._journal.record(self._stream, *self.extend(last, progress))

    def forecasts(self, month: Month) -> Forecasted:
        if month not in self._forecasts:
            assert self._journal is not None
            self._forecasts[month] = self._journal.ledger.forecasts(self._stream, month)
        return self._forecasts[month]

    def shadow_targets(self, month: Month) -> dict[str, float] | None:
        """The traded model's shadow targets. None for a month that was not refitted."""
        return (
            self.forecasts(month).books[self.forecaster.spec.model.name].targets
            if month in self.summaries
            else None
        )

    def universe(self, month: Month) -> list[str]:
        return self.forecasts(month).ids

    def decide(self, month: Month, held: Mapping[str, float], restrictions: Restrictions) -> Decision:
        shadows = shadow_months(self.summaries, self.forecaster.spec.model.name)
        known = {past: shadow for past, shadow in shadows.items() if past <= month}
        failure = failures(self.summaries[month]).get(self.forecaster.spec.model.name, "")
        return decide(self.forecaster, self.forecasts(month), known, held, barred(restrictions), failure)

    def under(self, spec: Spec) -> "Refits":
        """The same refits, decided under a spec that differs only in what no refit sees, such as the gate."""
        other = copy(self)
        other.forecaster = self.forecaster.under(spec)
        return other


def barred(restrictions: Restrictions) -> Barred:
    out = restrictions.untradable
    return Barred(out | restrictions.unbuyable, out | restrictions.unborrowable)


def shadow_months(summaries: Mapping[Month, ev.Refitted], model: str) -> dict[Month, ShadowMonth]:
    """One model's shadow book."""
    return {month: summary.shadows[model] for month, summary in summaries.items()}
