"""The home's events that carry a person's choice or correction, with the time at which each was recorded."""

from datetime import date, datetime
from typing import NamedTuple

from state import events as ev

LOGGED_EVENTS = (
    ev.Frozen,
    ev.CandidateFrozen,
    ev.Retired,
    ev.Upgraded,
    ev.Halted,
    ev.Resumed,
    ev.RestrictionsChanged,
    ev.OverridesChanged,
    ev.SettingsChanged,
    ev.KindsChanged,
)


class ChoiceEntry(NamedTuple):
    recorded_at: datetime
    event: ev.Event
    replayed_through: date | None = None
    """The last day that the current experiment's replay had marked at `recorded_at`."""
