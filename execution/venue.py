"""The port for an outside paper broker and its market data. It speaks in single calls, and in tickers.

Every method but `send` raises ServiceError when it gets no usable answer, and never returns part of a list.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Protocol

from config.clock import Clock
from execution.broker import OrderReport
from market.rulebook import CorporateAction
from state.events import Order


@dataclass(frozen=True)
class Session:
    day: date
    open: datetime
    close: datetime


@dataclass(frozen=True)
class BrokerAccount:
    id: str
    equity: float
    cash: float
    buying_power: float
    """Overnight, under Reg T."""
    problem: str = ""
    """Why the account can't trade or can't short, if so."""


@dataclass(frozen=True)
class Tradability:
    tradable: bool
    borrowable: bool


@dataclass(frozen=True)
class Execution:
    """One fill, as the broker lists it."""

    broker_id: str
    """The order's."""
    symbol: str


class Bar(NamedTuple):
    close: float
    volume: float


class Venue(Protocol):
    def now(self) -> datetime: ...

    def synchronize_clock(self) -> Clock:
        """Measure the host clock's offset from `now`, and return a clock that applies it. The venue uses it too."""

    def sessions(self, first: date, last: date) -> list[Session]: ...

    def account(self) -> BrokerAccount: ...

    def positions(self) -> dict[str, float]:
        """Signed quantities."""

    def assets(self) -> dict[str, Tradability]:
        """Active listings only."""

    def send(self, order: Order, may_send: Callable[[], bool], limit: float | None = None) -> OrderReport:
        """An order for the day, placed at most once. Never raises for the broker's failures.

        It is a market order, unless a drill gives a `limit` so as to have something to cancel.

        `may_send` is asked after any wait, just before the request leaves. The status is `unsent` or
        `rejected` only where it is certain that the order was not placed, and in any doubt `unknown`.
        """

    def cancel(self, broker_id: str) -> None:
        """Too late is no error."""

    def orders(self, since: datetime | None) -> list[OrderReport]:
        """Everyone's orders submitted after `since`, in any status. With None, all that are open."""

    def lookup(self, client_id: str) -> OrderReport | None: ...

    def executions(self, since: datetime) -> list[Execution]: ...

    def cash_activities(self, since: date) -> dict[str, float]:
        """Net cash from all that is no trade, such as fees, by the broker's name for it."""

    def latest_prices(self, symbols: Collection[str], since: datetime) -> dict[str, float]:
        """Real-time trades, only of the names that have had one since `since`."""

    def indicative_prices(self, symbols: Collection[str], since: datetime) -> dict[str, float]:
        """Quotes or delayed prices of the session that opened at `since`, for names with no real-time trade."""

    def bars(self, symbols: Collection[str], first: date, last: date) -> dict[str, dict[date, Bar]]:
        """Unadjusted, under the tickers given, and without zero-volume bars."""

    def corporate_actions(self, symbols: Collection[str], first: date, last: date) -> list[CorporateAction]:
        """Those that take effect from `first` to `last`, oldest first."""


def current_prices(venue: Venue, symbols: Collection[str], since: datetime) -> dict[str, float]:
    """Each name's best price of the session that opened at `since`. A name that is halted has none."""
    prices = venue.latest_prices(symbols, since)
    quiet = {symbol for symbol in symbols if symbol not in prices}
    return prices | venue.indicative_prices(quiet, since) if quiet else prices
