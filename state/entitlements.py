"""What an account held on recent days, and what it has booked for them, so that a late record can be settled."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

from state import events as ev

T = TypeVar("T")

LATE_RECORDS = timedelta(days=90)
"""How long after its day an action can be reported or corrected, and still be booked."""

CLOSURES: tuple[ev.AdjustmentKind, ...] = (
    "delisting",
    "vanished",
    "presumed_failed",
    "suspect",
    "merger",
    "written_off",
)


class Booked(NamedTuple):
    """The sum of what was booked for one holding's actions of one day."""

    ratio: float = 1.0
    shares: int = 0
    exact_shares: float = 0.0
    """With the fraction that was paid in cash."""
    payout: float = 0.0
    unconfirmed: float = 0.0
    """The signed dollars of `payout` that are a distribution of unknown value."""


class Closure(NamedTuple):
    """A holding that left the books without an order."""

    day: date
    kind: ev.AdjustmentKind
    shares: int
    price: float
    pending_split_shares: int = 0
    """Those of `shares` that came from a split that the broker had not followed."""

    @property
    def broker_shares(self) -> int:
        """What the broker held of `shares`."""
        return self.shares - self.pending_split_shares


@dataclass
class Entitlements:
    """Each by listing id."""

    moves: dict[str, list[tuple[date, int]]] = field(default_factory=lambda: defaultdict(list))
    """Every change in shares, with the day on which it took effect."""
    booked: dict[str, dict[date, Booked]] = field(default_factory=dict)
    closures: dict[str, Closure] = field(default_factory=dict)
    corrections: dict[str, dict[date, ev.Corrected]] = field(default_factory=dict)
    unconfirmed_credit: float = 0.0
    """All dollars received as distributions of unknown value that are not confirmed. What shorts paid for
    such distributions does not offset them."""

    def gained_since(self, id_: str, day: date) -> int:
        """The shares added from that day's open on."""
        return sum(shares for moved, shares in self.moves.get(id_, ()) if moved >= day)

    def adjust(self, change: ev.Adjustment, day: date, pending_split_shares: int = 0) -> None:
        id_ = change.id
        if change.shares:
            self.moves[id_].append((day, change.shares))
        if change.kind in ("split", "dividend", "distribution"):
            days = self.booked.setdefault(id_, {})
            previous = days.get(day, Booked())
            days[day] = _with(previous, change)
            self.unconfirmed_credit += max(days[day].unconfirmed, 0) - max(previous.unconfirmed, 0)
        elif change.kind == "relisted":
            del self.closures[id_]
        elif change.kind in CLOSURES and change.shares:
            self.closures[id_] = Closure(day, change.kind, -change.shares, change.price, pending_split_shares)
        elif change.kind in CLOSURES and id_ in self.closures:
            self.closures[id_] = self.closures[id_]._replace(kind=change.kind, price=change.price)

    def correct(self, correction: ev.Corrected) -> None:
        self.corrections.setdefault(correction.id, {})[correction.day] = correction

    def forget_before(self, day: date) -> None:
        recent = ((id_, [move for move in moves if move[0] >= day]) for id_, moves in self.moves.items())
        self.moves = defaultdict(list, {id_: moves for id_, moves in recent if moves})
        self.booked, self.corrections = _since(self.booked, day), _since(self.corrections, day)
        self.closures = {id_: closure for id_, closure in self.closures.items() if closure.day >= day}


def _with(booked: Booked, change: ev.Adjustment) -> Booked:
    if change.kind != "split":
        return booked._replace(
            payout=booked.payout + change.cash, unconfirmed=booked.unconfirmed + change.unconfirmed
        )
    exact = change.shares + (change.cash / change.price if change.cash else 0.0)
    return booked._replace(
        ratio=booked.ratio * change.ratio,
        shares=booked.shares + change.shares,
        exact_shares=booked.exact_shares + exact,
    )


def _since(by_id: dict[str, dict[date, T]], first: date) -> dict[str, dict[date, T]]:
    recent = ((id_, {day: each for day, each in days.items() if day >= first}) for id_, days in by_id.items())
    return {id_: days for id_, days in recent if days}
