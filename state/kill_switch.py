"""The kill switch: the flags outside the ledger, and their record inside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from state import events as ev
from state.flags import HaltFlags
from state.fold import State
from state.journal import Journal

OPERATOR_TRIPS = ("manual", "restored")
"""The halts that a person causes. All others are automatic."""


def halts_in_force(flags: HaltFlags, state: State) -> list[ev.Halted]:
    """Oldest first. Either place is enough, so neither a deleted flag nor an older ledger ends a halt."""
    flagged = {halt.halt_id: halt for halt in flags.read() if halt.halt_id not in state.resumed}
    return list((state.halts | flagged).values())


def get_flatten_request(halts: Sequence[ev.Halted]) -> ev.Halted | None:
    """The halt that authorises a flatten's orders: the latest by a person in `halts`, if it asked for one."""
    latest_halt = next((halt for halt in reversed(halts) if halt.trip in OPERATOR_TRIPS), None)
    return latest_halt if latest_halt and latest_halt.flatten else None


def has_unfinished_flatten(halts: Sequence[ev.Halted], state: State) -> bool:
    """Whether `halts` authorise a flatten that has yet to start, or has not run to its end."""
    if (request := get_flatten_request(halts)) is None:
        return False
    if request.halt_id not in state.halts or request.halt_id in state.unrun_flattens or state.drills.open:
        return True
    account = state.account
    finished = account and account.cycle.finished
    return bool(account and (account.is_flattening or (finished and finished.outcome == "cancelled")))


@dataclass(frozen=True)
class KillSwitch:
    flags: HaltFlags
    journal: Journal

    def halted(self) -> bool:
        return bool(halts_in_force(self.flags, self.journal.state))

    def allows_flatten(self) -> bool:
        """Checked before each of a flatten's orders."""
        return get_flatten_request(halts_in_force(self.flags, self.journal.state)) is not None

    def trigger(self, trip: str, reason: str) -> None:
        """Once for each kind of trip, until someone resumes."""
        if all(halt.trip != trip for halt in halts_in_force(self.flags, self.journal.state)):
            self.flags.set(self.journal.clock.now(), "decile", trip, reason)
            self.record()

    def record(self) -> None:
        """Bring the ledger up to date with the flags."""
        for halt in self.flags.read():
            if halt.halt_id in self.journal.state.resumed:
                self.flags.clear([halt.halt_id])
            elif halt.halt_id not in self.journal.state.halts:
                with self.journal.batch():
                    self.journal.record(ev.HOME, halt)
                    body = f"By {halt.by}: {halt.reason}\nSee `decile review`."
                    self.journal.notice(f"halt-{halt.halt_id}", f"Trading is halted ({halt.trip})", body)

    def resume(self, halts: list[ev.Halted], by: str, reason: str) -> None:
        ids = [halt.halt_id for halt in halts]
        with self.journal.batch():
            self.journal.record(ev.HOME, ev.Resumed(ids, by, reason))
            self.journal.notice(f"resume-{ids[0]}", "Trading has resumed", f"By {by}: {reason}")
        self.flags.clear(ids)
