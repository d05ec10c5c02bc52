"""The tickers by which the broker knows an account's names."""

from dataclasses import dataclass, field
from datetime import date

from state import events as ev


@dataclass
class Tickers:
    """Current tickers by id, and the recent changes."""

    current: dict[str, str] = field(default_factory=dict)
    former: dict[str, date] = field(default_factory=dict)
    """Tickers lately given up. Earlier closes and actions are still filed under them."""
    changes: dict[str, date] = field(default_factory=dict)
    """The keys of recent changes, so that none is booked twice."""

    def rename(self, event: ev.Renamed) -> None:
        self.former[self.current.get(event.id, event.id)] = event.day
        self.current[event.id], self.changes[event.key] = event.symbol, event.day

    def forget_before(self, horizon: date) -> None:
        self.changes = {key: day for key, day in self.changes.items() if day >= horizon}
        self.former = {symbol: day for symbol, day in self.former.items() if day >= horizon}
