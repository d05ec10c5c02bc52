"""A ledger together with its fold: the one way to read state and to change it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from config.clock import Clock
from state import events as ev
from state.fold import State
from state.ledger import GENESIS, Draft, Entry, Head, Ledger


class Journal:
    """Opening one verifies the whole chain. After an error in writing, `state` is rebuilt from the file."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self.ledger = Ledger(path)
        self.clock = clock
        self.head = GENESIS
        self._state: State | None = None
        self._pending: list[Draft] | None = None
        self.refresh()

    @property
    def state(self) -> State:
        return self._state or self.refresh()

    def refresh(self) -> State:
        """Take in what other processes have appended."""
        state, self._state = self._state, None
        if state is None:
            state, self.head = State(), GENESIS
        self._absorb(state, self.head)
        self._state = state
        return state

    def record(self, stream: str, *events: ev.Event) -> None:
        """Durable on return, unless inside `batch`."""
        if self._pending is None:
            with self.batch():
                return self.record(stream, *events)
        state, at = self.state, self.clock.now()
        for event in events:
            entry = Entry(at, stream, event)
            state.apply(entry)
            self._pending.append(Draft.of(entry))
        return None

    def events(self, stream: str) -> list[ev.Event]:
        """The stream so far, with what the open batch has added."""
        stored = [entry.event for entry in self.ledger.entries([stream])]
        return stored + [draft.event() for draft in self._pending or () if draft.stream == stream]

    def begin(self) -> None:
        """Give a new home the random id that marks its orders at the broker."""
        if not self.state.home_id:
            self.record(ev.HOME, ev.HomeCreated(secrets.token_hex(5)))

    def notice(self, key: str, title: str, body: str) -> None:
        """Queue an alert, unless one with this key was ever queued."""
        if key not in self.state.noticed:
            self.record(ev.HOME, ev.Noticed(key, title, body))

    @contextmanager
    def batch(self) -> Iterator[None]:
        """One commit for all that is recorded inside, or none. Never send a real order from within."""
        if self._pending is not None:
            yield
            return
        self._pending = []
        try:
            yield
            self.commit()
        except BaseException:
            self._state = None
            raise
        finally:
            self._pending = None

    def commit(self) -> None:
        """Write what the open batch holds so far."""
        if self._pending:
            before, after = self.ledger.append(self._pending)
            if before != self.head:
                self._absorb(self.state, self.head, stop=before.seq)
            self.head, self._pending = after, []

    def discard(self) -> None:
        """Forget what the open batch holds."""
        self._pending, self._state = [], None

    def _absorb(self, state: State, after: Head, stop: int | None = None) -> None:
        for row in self.ledger.verified(after):
            if stop is not None and row.seq > stop:
                return
            if row.kind != ev.TAGS[ev.Forecasted]:
                self._take_in(state, row.entry())
            self.head = row.head

    def _take_in(self, state: State, entry: Entry) -> None:
        state.apply(entry)


class Reading(Journal):
    """A ledger as it stood when opened. It keeps the events that it verified, and so decodes each only once."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._streams: dict[str, list[ev.Event]] = {}
        super().__init__(path, clock)

    def events(self, stream: str) -> list[ev.Event]:
        return list(self._streams.get(stream, ()))

    def record(self, stream: str, *events: ev.Event) -> None:
        raise TypeError("A reading of the ledger can't be written to.")

    def _take_in(self, state: State, entry: Entry) -> None:
        state.apply(entry)
        self._streams.setdefault(entry.stream, []).append(entry.event)
