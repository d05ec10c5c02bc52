"""What a person had chosen as of each day, so that a replay never applies a choice before it was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from config.operations import HaltSettings
from state.records import Restriction


@dataclass(frozen=True)
class Choices:
    """The inputs outside the spec that can change a simulated day."""

    restricted: Sequence[Restriction]
    loss_limits: HaltSettings
    model_seconds: float
    is_halted: bool = False
    is_flattening: bool = False


@dataclass(frozen=True)
class ChoiceTimeline:
    initial: Choices
    """As of the freeze. They apply to every day before the first change."""
    changes: Sequence[tuple[date, Choices]] = ()
    """Each with the first day to which it applies, in the order recorded."""

    def get_choices(self, day: date) -> Choices:
        return next((choices for start, choices in reversed(self.changes) if start <= day), self.initial)
