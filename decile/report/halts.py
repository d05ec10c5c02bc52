"""What people did to the home: halts, resumes and acceptances, with who and why."""

from dataclasses import dataclass
from datetime import date, datetime

from config.clock import new_york_day
from decile.home import Home
from state import events as ev
from state.journal import Journal


@dataclass(frozen=True)
class Resume:
    at: datetime
    by: str
    reason: str


@dataclass(frozen=True)
class Halt:
    at: datetime | None
    """None for a flag that could not be written in full."""
    by: str
    trip: str
    reason: str
    resumed: Resume | None
    flatten_never_ran: bool

    def overlaps(self, first: date, last: date) -> bool:
        began = self.at is not None and new_york_day(self.at) <= last
        return began and (self.resumed is None or new_york_day(self.resumed.at) >= first)


def halt_history(home: Home, journal: Journal | None) -> list[Halt]:
    """Every halt, oldest first. A flag counts even if the ledger has not recorded it, or can't be read."""
    halts: dict[str, ev.Halted] = {}
    resumes: dict[str, Resume] = {}
    for at, _, event in journal.ledger.entries([ev.HOME], [ev.Halted, ev.Resumed]) if journal else ():
        if isinstance(event, ev.Halted):
            halts[event.halt_id] = event
        elif isinstance(event, ev.Resumed):
            resumes |= dict.fromkeys(event.halt_ids, Resume(at, event.by, event.reason))
    unrecorded = {flag.halt_id: flag for flag in home.flags.read() if flag.halt_id not in halts}
    unrun = {*unrecorded, *(journal.state.unrun_flattens if journal else ())}
    return [
        Halt(
            datetime.fromisoformat(each.at) if each.at else None,
            each.by,
            each.trip,
            each.reason,
            resumes.get(key),
            each.flatten and key in unrun and journal is not None,
        )
        for key, each in (halts | unrecorded).items()
    ]


def acceptances(journal: Journal | None) -> list[ev.Accepted]:
    entries = journal.ledger.entries([ev.PAPER], [ev.Accepted]) if journal else ()
    return [entry.event for entry in entries if isinstance(entry.event, ev.Accepted)]
