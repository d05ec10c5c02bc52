"""The days on which an account passed its drawdown or daily-loss limit."""

from collections.abc import Iterator, Sequence
from datetime import date

from msgspec import Struct

from decile.analytics.history import Segment
from state import events as ev
from state.journal import Journal

LOSS_LIMITS = {"drawdown": "drawdown", "daily_loss": "daily-loss"}
"""Each trip's name in a sentence."""


class LimitBreach(Struct, frozen=True):
    day: date
    trip: str
    """A key of `LOSS_LIMITS`."""
    reason: str
    halted: bool
    """True on paper. A simulated account goes on trading."""


def find_limit_breaches(journal: Journal, segments: Sequence[Segment]) -> list[LimitBreach]:
    """List the breaches in whole `segments`, oldest first. `journal` has the halts of a paper segment."""
    breaches: list[LimitBreach] = []
    for segment in segments:
        if segment.stream == ev.PAPER:
            breaches += _find_paper_halts(journal, segment)
        else:
            breaches += [
                LimitBreach(event.day, event.trip, event.reason, halted=False)
                for event in segment.of(ev.WouldHalt)
                if event.trip in LOSS_LIMITS
            ]
    return breaches


def _find_paper_halts(journal: Journal, segment: Segment) -> Iterator[LimitBreach]:
    """Date each halt by the mark that tripped it, which after an outage is earlier than the halt itself."""
    if not any(
        isinstance(event, ev.Halted) and event.trip in LOSS_LIMITS for event in journal.events(ev.HOME)
    ):
        return  # Most ledgers have none, so their marks are not decoded again.
    mark_days = {mark.day for mark in segment.of(ev.Marked)}
    last_mark_day = None
    for _, _, event in journal.ledger.entries([ev.HOME, ev.PAPER], [ev.Marked, ev.Halted]):
        if isinstance(event, ev.Marked):
            last_mark_day = event.day
        elif isinstance(event, ev.Halted) and event.trip in LOSS_LIMITS and last_mark_day in mark_days:
            yield LimitBreach(last_mark_day, event.trip, event.reason, halted=True)
