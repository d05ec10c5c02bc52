"""Dating a person's choices for one frozen strategy.

The choices in force at its freeze are part of what was frozen. A later one applies from the first close after it
was recorded, however many earlier days are still to be replayed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Self

from config.months import Month
from config.settings import Settings
from decile.engine.choices import Choices, ChoiceTimeline
from decile.experiment.inputs import find_kind_changes
from market.calendar import get_effective_day, trading_days
from market.view import Market
from state import events as ev
from state.choice_log import ChoiceEntry
from state.fold import State
from state.kill_switch import get_flatten_request
from state.records import Restriction


@dataclass(frozen=True)
class ChoiceHistory:
    """One strategy's view of the home's choice log."""

    state: State
    """The home's, also for a candidate."""
    freeze_index: int
    """Of the log entry that froze the strategy. For a promoted one, that which froze it as a candidate."""
    trading_index: int | None = None
    """Of the log entry from which halts apply to it. None if they never do."""
    restricted_at_freeze: Sequence[Restriction] | None = None
    """A candidate's list as its own ledger froze it, which the home's ledger may lack."""

    @classmethod
    def for_experiment(cls, state: State, number: int) -> Self:
        """Halts apply to an experiment's replay only while the home has no paper account."""
        index = _find_index(state, state.experiments[number - 1])
        name = next((name for name, event in state.retired.items() if event.promoted_to == number), None)
        freeze_index = _find_index(state, state.candidates[name]) if name in state.candidates else index
        return cls(state, freeze_index, None if state.paper else index)

    @classmethod
    def for_candidate(cls, state: State, name: str, candidate_state: State | None = None) -> Self:
        restricted = None
        if candidate_state:
            restricted = cls.for_experiment(candidate_state, 1).build_timeline(Settings()).initial.restricted
        return cls(state, _find_index(state, state.candidates[name]), None, restricted)

    def without_halts(self) -> Self:
        return replace(self, trading_index=None)

    def build_timeline(self, settings: Settings, *pending: ChoiceEntry) -> ChoiceTimeline:
        """The choices by day. `pending` entries are treated as if they followed the recorded ones.

        If the freeze recorded no settings, the first that were recorded apply from the start, or else `settings`.
        """
        log = [*self.state.choice_log, *pending]
        choices = Choices((), settings.halts, settings.limits.model_seconds)
        first_settings = (entry.event for entry in log if isinstance(entry.event, ev.SettingsChanged))
        initial = choices = _apply_event(choices, next(first_settings, None))
        changes, halts = [], {}
        for index, (recorded_at, event, _) in enumerate(log):
            choices = _apply_event(choices, event)
            if isinstance(event, ev.Halted):
                halts[event.halt_id] = event
            elif isinstance(event, ev.Resumed):
                for halt_id in event.halt_ids:
                    halts.pop(halt_id, None)
            if index == self.freeze_index:
                if self.restricted_at_freeze is not None:
                    choices = replace(choices, restricted=self.restricted_at_freeze)
                initial = choices
            if index >= self.freeze_index:
                is_halted = bool(halts) and self.trading_index is not None and index >= self.trading_index
                is_flattening = is_halted and get_flatten_request(list(halts.values())) is not None
                dated = replace(choices, is_halted=is_halted, is_flattening=is_flattening)
                changes.append((get_effective_day(recorded_at), dated))
        return ChoiceTimeline(initial, changes)

    def apply_kinds(self, market: Market, now: datetime) -> Market:
        """`market`, in which a listing reclassified since the freeze keeps its old kind for earlier decisions.

        A reclassification that is not recorded yet is dated `now`.
        """
        securities, history = market.securities, []
        for recorded_at, previous_kinds in reversed(list(self._find_reclassifications(market, now))):
            history.append(((_get_first_decided_month(recorded_at) - 1).last_day, securities))
            listed, columns = securities.find(previous_kinds)
            common = securities.common.copy()
            common[columns] = [previous_kinds[id_] for id_ in listed]
            securities = replace(securities, common=common)
        if history:
            history.append((date.min, securities))
        return replace(market, securities_history=tuple(history))

    def _find_reclassifications(
        self, market: Market, now: datetime
    ) -> Iterator[tuple[datetime, dict[str, bool]]]:
        """When each was recorded, and whether each of its listings was a common stock before it."""
        unrecorded = find_kind_changes(self.state, market.securities)
        log = [*self.state.choice_log, *([ChoiceEntry(now, unrecorded)] if unrecorded else [])]
        is_common: dict[str, bool] = {}
        for index, (recorded_at, event, _) in enumerate(log):
            if isinstance(event, ev.KindsChanged):
                previous_kinds = {id_: is_common[id_] for id_ in event.is_common if id_ in is_common}
                if previous_kinds and index > self.freeze_index:
                    yield recorded_at, previous_kinds
                is_common |= event.is_common


def get_last_day_before(timestamp: datetime) -> date:
    """The last day to which a choice recorded at `timestamp` does not apply."""
    return get_effective_day(timestamp) - timedelta(days=1)


def get_decision_day(month: Month) -> date:
    return trading_days(month.first_day, month.last_day)[0]


def _get_first_decided_month(timestamp: datetime) -> Month:
    """The first month whose decision comes after `timestamp`."""
    day = get_effective_day(timestamp)
    month = Month.of(day)
    return month if day <= get_decision_day(month) else month + 1


def _apply_event(choices: Choices, event: ev.Event | None) -> Choices:
    if isinstance(event, ev.RestrictionsChanged):
        return replace(choices, restricted=event.rows)
    if isinstance(event, ev.SettingsChanged):
        limits = {"drawdown": event.drawdown, "daily_loss": event.daily_loss}
        return replace(
            choices,
            loss_limits=choices.loss_limits.model_copy(update=limits),
            model_seconds=event.model_seconds,
        )
    return choices


def _find_index(state: State, event: ev.Event) -> int:
    return next(index for index, entry in enumerate(state.choice_log) if entry.event is event)
