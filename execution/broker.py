"""The port through which the engine trades. It speaks in batches, and in our own ids."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from typing import Protocol

from msgspec import Struct

from state.events import Order, Status
from state.orders import OrderState


class OrderReport(Struct, frozen=True, gc=False):
    """All that has happened to an order so far. Totals are cumulative, so a repeated report changes nothing."""

    client_id: str
    status: Status
    filled: int = 0
    """Signed."""
    average_price: float = 0.0
    commission_per_share: float = 0.0
    broker_id: str = ""
    reason: str = ""
    symbol: str = ""
    quantity: int = 0
    day: date | None = None
    """In New York, when it was filled, or else submitted."""
    submitted_on: date | None = None
    """The New York date of the broker's submission timestamp."""


class Restrictions(Struct, frozen=True):
    untradable: frozenset[str] = frozenset()
    unborrowable: frozenset[str] = frozenset()
    unbuyable: frozenset[str] = frozenset()


class Broker(Protocol):
    batch_size: int
    """The most orders whose intents are saved in one commit."""

    def restrictions(self, symbols: Mapping[str, str]) -> Restrictions:
        """Which of these ids can't be traded, or can't be sold short. `symbols` maps id to ticker."""

    def prices(self, symbols: Mapping[str, str]) -> dict[str, float]:
        """Fresh prices by id, however far they have moved. A holding can be reduced at these."""

    def quotes(self, symbols: Mapping[str, str]) -> dict[str, float]:
        """Those of `prices` that are sound enough to size and add on."""

    def room(self, ids: Collection[str]) -> dict[str, int]:
        """The most shares that may be traded today, for the ids that have such a limit."""

    def splits(self, symbols: Mapping[str, str], since: date) -> dict[str, float]:
        """New shares per old, from `since` through today, for the ids that have split."""

    def submit(self, orders: Sequence[Order], may_send: Callable[[], bool]) -> list[OrderReport]:
        """One report an order. `may_send` is asked just before each; those held back are `unsent`."""

    def poll(self, working: Sequence[OrderState]) -> list[OrderReport]:
        """News of these orders. `unsent` means that the order has been proved never to have arrived."""

    def cancel(self, working: Sequence[OrderState]) -> set[str]:
        """Only a request: `poll` tells what came of it. Returns the client ids whose request failed."""
