"""The rehearsals at the broker. They belong to the home, and to no account."""

from dataclasses import dataclass, field
from datetime import datetime

from state import events as ev


@dataclass
class OpenDrill:
    """A drill that may still have an order or a share at the broker."""

    prefix: str
    symbol: str
    began_at: datetime
    ordered_at: dict[str, datetime] = field(default_factory=dict)
    """By client id."""


@dataclass
class Drills:
    open: OpenDrill | None = None
    ended: list[tuple[datetime, ev.DrillEnded]] = field(default_factory=list)

    @property
    def symbol(self) -> str | None:
        """The ticker that is the drill's until it ends, and that the account must leave alone."""
        return self.open.symbol if self.open else None

    @property
    def last_passed(self) -> datetime | None:
        return max((at for at, drill in self.ended if drill.passed), default=None)

    def cash_since(self, moment: datetime) -> float:
        return sum(drill.cash for at, drill in self.ended if at > moment)

    def apply(self, event: ev.Event, at: datetime) -> None:
        match event:
            case ev.DrillBegan():
                self.open = OpenDrill(event.prefix, event.symbol, at)
            case ev.DrillOrdered() if self.open:
                self.open.ordered_at[event.client_id] = at
            case ev.DrillEnded():
                self.open = None
                self.ended.append((at, event))
