"""Telling slow work when a halt or a flatten needs its process or its lock."""

from collections.abc import Callable

from state.flags import HaltFlags
from state.journal import Journal
from state.kill_switch import halts_in_force, has_unfinished_flatten


class HaltWatcher:
    """It opens the ledger only while a flag is raised, and writes nothing."""

    def __init__(self, flags: HaltFlags, open_journal: Callable[[], Journal]) -> None:
        self._flags, self._open_journal = flags, open_journal
        self._initial_halt_ids = {halt.halt_id for halt in flags.read()}
        self._journal: Journal | None = None

    def get_interrupt_reason(self) -> str | None:
        """Return why work must stop: a halt since this watcher was made, or an earlier one that is unfinished."""
        if not (flagged_halts := self._flags.read()):
            return None
        if any(halt.halt_id not in self._initial_halt_ids for halt in flagged_halts):
            return "trading was halted"
        self._journal = self._journal or self._open_journal()
        state = self._journal.refresh()
        halts = halts_in_force(self._flags, state)
        if has_unfinished_flatten(halts, state):
            return "a flatten is unfinished"
        if halts and state.paper and state.paper.blotter.working:
            return "a halt has orders left to cancel"
        return None
