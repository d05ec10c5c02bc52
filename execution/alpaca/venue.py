"""The venue port's calls, as requests to Alpaca."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from urllib.parse import quote

from msgspec.structs import replace
from requests.adapters import BaseAdapter

from config.clock import NEW_YORK, Clock, new_york_day
from config.errors import ServiceError
from config.operations import BrokerSettings
from config.secrets import AlpacaAccess
from execution.alpaca.connection import Connection
from execution.alpaca.paging import all_activities, all_orders, symbol_pages
from execution.alpaca.placing import place
from execution.alpaca.replies import (
    AccountRow,
    AssetRow,
    BarRow,
    ClockRow,
    OrderRow,
    PositionRow,
    QuoteRow,
    SessionRow,
    TradeRow,
    known,
)
from execution.broker import OrderReport
from execution.broker_clock import BrokerClock
from execution.venue import Bar, BrokerAccount, Execution, Session, Tradability
from market.rulebook import CorporateAction
from market.sources.action_records import corporate_actions
from market.sources.alpaca_api import Row, read_row, read_rows, stamp
from market.sources.http import CallError, Query
from state.events import Order

SIP_DELAY = timedelta(minutes=15, seconds=5)
"""The free plan refuses consolidated data from the last 15 minutes."""

PROCESSED_EARLY = timedelta(days=30)
PROCESSED_LATE = timedelta(days=120)
"""Actions are searched by the day Alpaca processes them, which for a dividend can be months after its ex-date."""


class AlpacaVenue:
    """`adapter` takes the place of the network, for tests."""

    def __init__(
        self, access: AlpacaAccess, settings: BrokerSettings, clock: Clock, adapter: BaseAdapter | None = None
    ) -> None:
        self._trading = Connection(access.trading_url, access, settings, clock, adapter)
        self._data = Connection(access.data_url, access, settings, clock, adapter)
        self._clock = clock
        self._broker_clock: Clock | None = None

    def now(self) -> datetime:
        now = known(self._row("/v2/clock", ClockRow).timestamp)
        if now is None:
            raise ServiceError("Alpaca's clock reply has no time in it.")
        return now

    def synchronize_clock(self) -> Clock:
        self._broker_clock = BrokerClock.measure_offset(self.now, self._clock)
        return self._broker_clock

    def sessions(self, first: date, last: date) -> list[Session]:
        listed = self._rows("/v2/calendar", SessionRow, {"start": str(first), "end": str(last)})
        found = {s.day: s for s in map(SessionRow.session, listed) if s and first <= s.day <= last}
        return [found[day] for day in sorted(found)]

    def account(self) -> BrokerAccount:
        return self._row("/v2/account", AccountRow).account()

    def positions(self) -> dict[str, float]:
        listed = self._rows("/v2/positions", PositionRow)
        return {row.symbol: row.shares for row in listed if row.symbol and row.shares}

    def assets(self) -> dict[str, Tradability]:
        listed = self._rows("/v2/assets", AssetRow, {"status": "active", "asset_class": "us_equity"})
        return {row.symbol: row.tradability() for row in listed if row.symbol and row.status != "inactive"}

    def send(self, order: Order, may_send: Callable[[], bool], limit: float | None = None) -> OrderReport:
        return place(self._trading, self._clock, order, may_send, limit)

    def cancel(self, broker_id: str) -> None:
        if not broker_id:
            raise ValueError("Without an id, Alpaca would cancel everyone's orders.")
        try:
            self._trading.delete(f"/v2/orders/{quote(broker_id, safe='')}")
        except CallError as error:
            if not (error.message and error.status in (404, 422)):
                raise

    def orders(self, since: datetime | None) -> list[OrderReport]:
        listed = map(self._build_report, all_orders(self._trading, since))
        return [report for report in listed if report.broker_id or report.client_id]

    def lookup(self, client_id: str) -> OrderReport | None:
        try:
            row = self._row("/v2/orders:by_client_order_id", OrderRow, {"client_order_id": client_id})
        except CallError as error:
            # A gateway's 404, or one for the endpoint itself, says nothing about the order.
            if error.status == 404 and error.coded and "endpoint" not in error.message.lower():
                return None
            raise
        if row.client_order_id != client_id:
            raise ServiceError(f"Alpaca's reply does not describe the order {client_id}.")
        return self._build_report(row)

    def executions(self, since: datetime) -> list[Execution]:
        query = {"after": stamp(since - timedelta(seconds=1))}
        return [
            Execution(row.order_id, row.symbol)
            for row in all_activities(self._trading, "/v2/account/activities/FILL", query)
            if (known(row.transaction_time) or since) >= since and (row.order_id or row.symbol)
        ]

    def cash_activities(self, since: date) -> dict[str, float]:
        query = {"category": "non_trade_activity", "after": stamp(_midnight(since) - timedelta(seconds=1))}
        totals: dict[str, float] = defaultdict(float)
        for row in all_activities(self._trading, "/v2/account/activities", query):
            if row.net_amount and row.status != "canceled":
                totals[row.activity_type or "MISC"] += row.net_amount
        return dict(totals)

    def latest_prices(self, symbols: Collection[str], since: datetime) -> dict[str, float]:
        prices = {}
        # IEX is the only feed that the free plan has in real time.
        for page in symbol_pages(self._data, "/v2/stocks/trades/latest", symbols, {"feed": "iex"}, "trades"):
            for symbol, row in page.items():
                trade = read_row(row, TradeRow)
                if trade.p and trade.t and trade.t >= since:
                    prices[symbol] = trade.p
        return prices

    def indicative_prices(self, symbols: Collection[str], since: datetime) -> dict[str, float]:
        """The midpoint of a tight IEX quote, or else the consolidated price of 15 minutes ago.

        A name is never left without a price because only one of the two failed.
        """
        prices, day, visible = dict[str, float](), new_york_day(since), self._broker_time() - SIP_DELAY
        with suppress(ServiceError):
            for page in symbol_pages(
                self._data, "/v2/stocks/quotes/latest", symbols, {"feed": "iex"}, "quotes"
            ):
                prices |= {
                    s: mid for s, row in page.items() if (mid := read_row(row, QuoteRow).midpoint(since))
                }
        if visible > since and (unquoted := set(symbols) - prices.keys()):
            with suppress(ServiceError):
                prices |= {s: bars[day].close for s, bars in self._bars(unquoted, day, day, visible).items()}
        return prices

    def bars(self, symbols: Collection[str], first: date, last: date) -> dict[str, dict[date, Bar]]:
        """A day's closes are there from 15 minutes after its session. Until then its bar is unfinished."""
        visible = self._broker_time() - SIP_DELAY
        last = self._last_closed(last, visible)
        return self._bars(symbols, first, last, visible) if first <= last else {}

    def corporate_actions(self, symbols: Collection[str], first: date, last: date) -> list[CorporateAction]:
        query = {"start": str(first - PROCESSED_EARLY), "end": str(last + PROCESSED_LATE), "limit": "1000"}
        query["data_quality"] = "all"  # Or a record that lacks only its CUSIP would be hidden.
        pages = symbol_pages(self._data, "/v1/corporate-actions", symbols, query, "corporate_actions")
        wanted = set(symbols)
        return [a for a in corporate_actions(pages) if a.symbol in wanted and first <= a.day <= last]

    def _build_report(self, row: OrderRow) -> OrderReport:
        """Date a fill that has no `filled_at`: a day order trades only in the first session that closes after it."""
        report, submitted_at = row.report(), row.get_submission_time()
        if not (report.filled and submitted_at) or known(row.filled_at):
            return report
        first_day, last_day = new_york_day(submitted_at), new_york_day(known(row.updated_at) or submitted_at)
        sessions = self.sessions(first_day, last_day) if first_day < last_day else []
        return replace(report, day=next((s.day for s in sessions if s.close > submitted_at), first_day))

    def _bars(
        self, symbols: Collection[str], first: date, last: date, visible: datetime
    ) -> dict[str, dict[date, Bar]]:
        end = min(visible, _midnight(last + timedelta(days=1)) - timedelta(seconds=1))
        query = {"timeframe": "1Day", "start": stamp(_midnight(first)), "end": stamp(end), "limit": "10000"}
        query |= {"feed": "sip", "adjustment": "raw", "asof": "-"}
        found: dict[str, dict[date, Bar]] = defaultdict(dict)
        for page in symbol_pages(self._data, "/v2/stocks/bars", symbols, query, "bars"):
            for symbol, bars in page.items():
                for bar in read_rows(bars, BarRow):
                    if (opened := known(bar.t)) and bar.c and bar.v and first <= new_york_day(opened) <= last:
                        found[symbol][new_york_day(opened)] = Bar(bar.c, bar.v)
        return dict(found)

    def _row(self, path: str, shape: type[Row], query: Query | None = None) -> Row:
        return read_row(self._trading.get(path, query or {}, dict[str, object]), shape)

    def _rows(self, path: str, shape: type[Row], query: Query | None = None) -> list[Row]:
        return read_rows(self._trading.get(path, query or {}, list[object]), shape)

    def _broker_time(self) -> datetime:
        return (self._broker_clock or self.synchronize_clock()).now()

    def _last_closed(self, last: date, by: datetime) -> date:
        today = new_york_day(by)
        if last < today:
            return last
        closed = any(session.close <= by for session in self.sessions(today, today))
        return today if closed else today - timedelta(days=1)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), NEW_YORK)
