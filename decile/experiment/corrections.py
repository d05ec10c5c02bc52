"""The corrections since a freeze, each with the months that were replayed with it in hindsight."""

from collections.abc import Mapping
from datetime import date, timedelta

from msgspec import Struct
from msgspec.structs import replace

from config.clock import new_york_day
from config.months import Month
from config.spec import CUTOFF
from decile.experiment.choice_history import ChoiceHistory, get_last_day_before
from market.calendar import trading_days
from market.sources.overrides import Override, parse_overrides
from state import events as ev
from state.fold import State

OVERRIDES, CLOSED_DAYS, UPGRADE = "overrides.toml", "market.closed_days", "upgrade"


class Correction(Struct, frozen=True):
    recorded_on: date
    source: str
    subjects: list[str]
    """The symbols or ids whose entries changed, the days that were added or removed, or the new method."""
    months: list[Month]
    """The months with days that preceded the correction, but were replayed after it."""


def list_corrections(state: State, experiment: int) -> list[Correction]:
    """Oldest first. A change of `kind` is a dated choice, and no correction."""
    freeze_index = ChoiceHistory.for_experiment(state, experiment).freeze_index
    replay = state.accounts.get(ev.replay_stream(experiment))
    last_replayed = replay.mark.day if replay and replay.mark else date.min
    values_by_source: dict[str, Mapping[str, object]] = {OVERRIDES: {}, UPGRADE: {}}
    corrections, current_experiment = [], 0
    for index, (recorded_at, event, replayed_through) in enumerate(state.choice_log):
        if isinstance(event, ev.Frozen):
            current_experiment = event.experiment
        if current_experiment > experiment or (parsed := _parse_correction(event)) is None:
            continue
        source, values = parsed
        previous = values_by_source.get(source, values)
        values_by_source[source] = {} if source == UPGRADE else values
        subjects = sorted(key for key in {*previous, *values} if previous.get(key) != values.get(key))
        if subjects and index > freeze_index:
            first = CUTOFF
            if replayed_through and current_experiment == experiment:
                first = replayed_through + timedelta(days=1)
            last = min(get_last_day_before(recorded_at), last_replayed)
            months = sorted({Month.of(day) for day in trading_days(first, last)}) if first <= last else []
            corrections.append(Correction(new_york_day(recorded_at), source, subjects, months))
    return corrections


def describe_correction(correction: Correction) -> str:
    months = correction.months
    if not months:
        effect = "No earlier day was replayed after it."
    elif len(months) == 1:
        effect = f"Earlier days of {months[0]} were replayed after it, so it can change them in hindsight."
    else:
        effect = f"{months[0]} to {months[-1]} were replayed after it, so it can change them in hindsight."
    subjects = ", ".join(correction.subjects)
    return (
        f"A correction by {correction.source} ({subjects}) was recorded on {correction.recorded_on}. {effect}"
    )


def _parse_correction(event: ev.Event) -> tuple[str, Mapping[str, object]] | None:
    if isinstance(event, ev.SettingsChanged):
        return CLOSED_DAYS, dict.fromkeys(map(str, event.closed_days), True)
    if isinstance(event, ev.Upgraded):
        return UPGRADE, {f"method {event.to_version}": True}
    if isinstance(event, ev.OverridesChanged):
        overrides = {key: replace(value, kind=None) for key, value in parse_overrides(event.text).items()}
        return OVERRIDES, {key: value for key, value in overrides.items() if value != Override()}
    return None
