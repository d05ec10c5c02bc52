"""How an account's books stand to the broker's."""

from dataclasses import dataclass, field
from datetime import datetime

from state import events as ev


@dataclass
class Custody:
    """The broker's account that holds our shares, and each known way in which it differs from our books."""

    account_id: str | None
    """None for a simulated account."""
    bound_at: datetime
    """Orders at the broker from before this are none of our business."""
    reconciled: ev.Reconciled | None = None
    pending_split_shares: dict[str, int] = field(default_factory=dict)
    """Shares that a split gave us, until the broker follows it or we take the broker's quantity."""
    repairs: dict[str, int] = field(default_factory=dict)
    """Quantities to get back to, after splits that the broker ignored."""
    excluded_shares: dict[str, float] = field(default_factory=dict)
    """By ticker, shares at the broker that are not ours to trade."""
    accepted_orders: set[str] = field(default_factory=set)

    @property
    def breaks(self) -> list[ev.ReconciliationBreak]:
        """As of the last reconciliation."""
        return self.reconciled.differences if self.reconciled else []

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Reconciled():
                self.reconciled = event
            case ev.SetAside(quantity=0):
                self.excluded_shares.pop(event.symbol, None)
            case ev.SetAside():
                self.excluded_shares[event.symbol] = event.quantity
            case ev.Accepted() if event.difference.kind in ("foreign_order", "stuck_order"):
                self.accepted_orders.add(event.difference.broker_value)
            case ev.Accepted() if event.difference.kind == "account":
                self.account_id = event.difference.broker_value

    def split(self, split: ev.Adjustment, held: int, *, resized: bool) -> None:
        """Note a split that the broker has yet to follow. A name `resized` since is in new shares already."""
        id_, pending = split.id, self.pending_split_shares
        pending[id_] = pending.get(id_, 0) + split.shares
        if not pending[id_]:
            del pending[id_]
            self.repairs.pop(id_, None)
        elif id_ in self.repairs:
            self.repairs[id_] = round(self.repairs[id_] * split.ratio)
        elif not resized:
            self.repairs[id_] = held

    def match(self, match: ev.Adjustment) -> None:
        """Take the broker's quantity after a split. Only one that it ignored calls for a repair."""
        if match.shares != -self.pending_split_shares.pop(match.id):
            self.repairs.pop(match.id, None)

    def restore(self, relisted: ev.Adjustment, pending_split_shares: int) -> None:
        """Undo `drop` for a position that was closed while the broker had not followed its split."""
        if pending_split_shares:
            self.pending_split_shares[relisted.id] = pending_split_shares
            self.repairs[relisted.id] = relisted.shares

    def drop(self, id_: str) -> None:
        self.pending_split_shares.pop(id_, None)
        self.repairs.pop(id_, None)
