"""One month as the seal allows it to be seen: its refit, and its decision as recorded or as it would be."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from config.cache import Cache
from config.errors import BadInputError
from config.months import Month
from config.progress import Progress, silent
from config.spec import CUTOFF
from decile.analytics import history
from decile.analytics.history import Segment
from decile.analytics.records import TrackRecord, backtest_record, experiment_record
from decile.engine.refits import Refits
from decile.experiment.choice_history import ChoiceHistory, get_decision_day
from decile.experiment.preview import AccountPreview, get_held_before, preview_account
from decile.experiment.restricted import read_restricted
from decile.home import Home
from execution.broker import Restrictions
from execution.restricted import add_account_restrictions
from market.view import Market
from state import events as ev
from state.journal import Journal
from state.seal import count_spec, frozen_spec, numbered_experiment, require_frozen, require_same_spec
from strategy.decision import Decision
from strategy.forecaster import Forecaster


@dataclass(frozen=True)
class MonthContext:
    """A month's refit, with the record that may hold its decision."""

    month: Month
    refits: Refits
    record: TrackRecord | None
    home: Home

    @property
    def forecaster(self) -> Forecaster:
        return self.refits.forecaster

    @property
    def market(self) -> Market:
        return self.refits.market

    @property
    def experiment(self) -> int | None:
        return self.record.frozen.experiment if self.record and self.record.frozen else None

    def decision(self) -> tuple[ev.Decided | Decision, str | None]:
        """The recorded decision with its account's source, or else the one that the account would make."""
        if found := self._recorded():
            return found[0], found[1].source
        return self.refits.decide(self.month, self.held(), self._find_restrictions()[0]), None

    def get_account_source(self) -> str | None:
        """`backtest`, `replayed` or `paper`: the account that made the decision, or will make it."""
        return found[1].source if (found := self._recorded()) else self._preview.source

    def get_restricted_ids(self) -> list[str]:
        """The ids in the universe that the restricted list bars from a side."""
        return found[0].restricted if (found := self._recorded()) else self._find_restrictions()[1]

    def held(self) -> Mapping[str, float]:
        """The deciding account's portfolio in signed dollars, as it comes into the month. Empty in cash."""
        if self.record and (found := self._recorded()):
            return get_held_before(self.record.journal.events(found[1].stream), self.month)
        return self._preview.held

    @cached_property
    def _preview(self) -> AccountPreview:
        if self.record and self.record.frozen and self.month >= Month.of(CUTOFF):
            return preview_account(self.home, self.record.journal, self.refits, self.month)
        return AccountPreview(None, get_decision_day(self.month), read_restricted(self.home))

    def _find_restrictions(self) -> tuple[Restrictions, list[str]]:
        """The broker is not asked, so every stock counts as tradable and borrowable."""
        preview, symbols = self._preview, self.market.securities.tickers(self.refits.universe(self.month))
        return add_account_restrictions(
            Restrictions(), preview.restricted, preview.day, symbols, preview.price_exceptions
        )

    def _recorded(self) -> tuple[ev.Decided, Segment] | None:
        """The cutoff's month belongs to an experiment's replay, which starts from cash."""
        if self.record is None:
            return None
        is_tracked = self.record.frozen and self.month >= Month.of(CUTOFF)
        segments = self.record.out_of_sample if is_tracked else self.record.in_sample
        decisions = ((each, segment) for segment in segments for each in segment.of(ev.Decided))
        return next((pair for pair in decisions if pair[0].month == self.month), None)


def month_context(
    home: Home, month: Month | None = None, experiment: int | None = None, progress: Progress = silent
) -> MonthContext:
    """Refit what `month` needs, by default the latest that the data and the seal allow.

    It records nothing but a spec that is new. An `experiment` is shown under its own spec, as far as it got.
    """
    journal = home.reading()
    if experiment is not None and numbered_experiment(journal.state, experiment) is not journal.state.frozen:
        return _earlier(home, journal, experiment, month)
    frozen, settings = journal.state.frozen, home.settings
    if frozen and experiment is not None:
        settings = frozen_spec(frozen, settings)
    if month and month > Month.of(CUTOFF):
        require_same_spec(journal.state, settings)  # Before the market is loaded, so that a refusal is quick.
    market = home.load_market()
    month = month or (market.latest_month if frozen else min(market.latest_month, Month.of(CUTOFF)))
    if month > Month.of(CUTOFF):
        require_same_spec(journal.state, settings)
    if month > market.latest_month:
        raise BadInputError(
            f"The decision for {month} needs prices through the last close of {month - 1}, and they end on "
            f"{market.last_day}. Update the market folder, or choose an earlier month."
        )
    number = frozen.experiment if frozen and not settings.differences(frozen.spec) else 0
    if number:
        market = ChoiceHistory.for_experiment(journal.state, number).apply_kinds(market, home.clock.now())
    refits = Refits(Forecaster(market, settings, Cache(home.cache)), journal, number)
    refits.forecaster.panel.require_history(month)
    if number and month not in refits.summaries:
        require_frozen(journal.state, settings)
    refits.extend(month, progress)
    if not number and settings.digest() not in journal.state.specs_tried:
        count_spec(home.journal(), settings)  # Its alpha is on show, just as in a backtest.
    refits.forecaster.cache.save()
    record = experiment_record(journal, number) if number else _same_backtest(home, refits.summaries[month])
    return MonthContext(month, refits, record, home)


def _earlier(home: Home, journal: Journal, experiment: int, month: Month | None) -> MonthContext:
    record = experiment_record(journal, experiment)
    months = [each.month for each in history.events_of(record.segments, ev.Decided)]
    if month and month not in months:
        raise BadInputError(f"Experiment {experiment} decided {months[0]} to {months[-1]}, and not {month}.")
    choices = ChoiceHistory.for_experiment(journal.state, experiment)
    forecaster = Forecaster(
        choices.apply_kinds(home.load_market(), home.clock.now()), record.spec, Cache(home.cache)
    )
    return MonthContext(month or months[-1], Refits(forecaster, journal, experiment), record, home)


def _same_backtest(home: Home, refit: ev.Refitted) -> TrackRecord | None:
    """The home's latest backtest, if it was of this spec on this data."""
    record = backtest_record(home)
    return record if record and record.refits.get(refit.month) == refit else None
