"""Alpaca's rows, and our records from them. Every field has a default, so one new value fails no list."""

from datetime import date, datetime, time
from typing import Annotated

from msgspec import Meta, Struct

from config.clock import NEW_YORK, new_york_day
from config.errors import ServiceError
from execution.broker import OrderReport
from execution.venue import BrokerAccount, Session, Tradability
from state.events import Status

Number = Annotated[float, Meta(ge=-1e300, le=1e300)] | None
Positive = Annotated[float, Meta(gt=0, le=1e300)] | None
Moment = Annotated[datetime, Meta(tz=True)] | None

FINAL: dict[str, Status] = {
    "filled": "filled",
    "canceled": "cancelled",
    "expired": "cancelled",
    "replaced": "cancelled",
    "rejected": "rejected",
}
MAX_SPREAD = 0.02
SIGNS = {"buy": 1, "sell": -1, "sell_short": -1}


def known(*moments: Moment) -> Moment:
    """The first that is set. Go, in which Alpaca is written, spells an unset time as the year 1."""
    return next((moment for moment in moments if moment and moment.year > 1), None)


class ClockRow(Struct):
    timestamp: Moment = None


class OrderRow(Struct):
    id: str = ""
    client_order_id: str = ""
    symbol: str = ""
    side: str = ""
    status: str = ""
    qty: Number = None
    filled_qty: Number = None
    filled_avg_price: Positive = None
    created_at: Moment = None
    submitted_at: Moment = None
    updated_at: Moment = None
    filled_at: Moment = None

    def get_submission_time(self) -> Moment:
        return known(self.submitted_at, self.created_at)

    def report(self) -> OrderReport:
        """An order counts as open until its end and all its fills are legible, so that no fill is lost or free.

        Only others send fractional and notional orders. Their quantities are cut to whole shares.
        """
        sign, status = SIGNS.get(self.side, 0), FINAL.get(self.status, "open")
        filled, price = self.filled_qty, self.filled_avg_price
        if filled is None or ((filled or status == "filled") and not (filled and price and sign)):
            status, filled, price = "open", 0, None
        submitted_at = self.get_submission_time()
        when = known(self.filled_at, submitted_at)
        return OrderReport(
            client_id=self.client_order_id,
            status=status,
            filled=sign * int(abs(filled)),
            average_price=price or 0.0,
            broker_id=self.id,
            reason=f"{self.status} at the broker" if status in ("cancelled", "rejected") else "",
            symbol=self.symbol,
            quantity=sign * int(abs(self.qty or 0)),
            day=new_york_day(when) if when else None,
            submitted_on=new_york_day(submitted_at) if submitted_at else None,
        )


class PositionRow(Struct):
    symbol: str = ""
    side: str = ""
    qty: Number = None

    @property
    def shares(self) -> float:
        return -abs(self.qty or 0) if self.side == "short" else self.qty or 0


class AssetRow(Struct):
    symbol: str = ""
    status: str = ""
    tradable: bool = False
    shortable: bool = False
    easy_to_borrow: bool = False
    borrow_status: str = ""
    """It succeeds `easy_to_borrow`, and a reply may have either."""

    def tradability(self) -> Tradability:
        easy = self.borrow_status == "easy_to_borrow" if self.borrow_status else self.easy_to_borrow
        return Tradability(self.tradable, borrowable=self.tradable and easy and self.shortable)


class SessionRow(Struct, rename={"day": "date"}):
    day: date | None = None
    open: str = ""
    close: str = ""

    def session(self) -> Session | None:
        """The calendar's times name no zone. They are New York's."""
        try:
            hours = time.fromisoformat(self.open), time.fromisoformat(self.close)
        except ValueError:
            return None
        return (
            Session(self.day, *(datetime.combine(self.day, hour, NEW_YORK) for hour in hours))
            if self.day
            else None
        )


class AccountRow(Struct):
    id: str = ""
    status: str = ""
    equity: Number = None
    cash: Number = None
    regt_buying_power: Number = None
    """Plain `buying_power` may be the intraday figure, which is twice too much for a book held overnight."""
    long_market_value: Number = None
    short_market_value: Number = None
    account_blocked: bool = False
    trading_blocked: bool = False
    trade_suspended_by_user: bool = False
    shorting_enabled: bool = True

    def account(self) -> BrokerAccount:
        if not self.id or self.equity is None or self.cash is None:
            raise ServiceError("Alpaca's account reply lacks an id, equity or cash.")
        power = self.regt_buying_power
        if power is None:
            gross = abs(self.long_market_value or 0) + abs(self.short_market_value or 0)
            power = max(0.0, 2 * self.equity - gross)
        problems = {
            "the account is blocked": self.account_blocked,
            "trading is blocked": self.trading_blocked,
            "trading is suspended in the account's settings": self.trade_suspended_by_user,
            f"the account's status is {self.status}": self.status not in ("", "ACTIVE", "PAPER_ONLY"),
            "short selling is not enabled": not self.shorting_enabled,
        }
        problem = "; ".join(words for words, holds in problems.items() if holds)
        return BrokerAccount(self.id, self.equity, self.cash, power, problem)


class ActivityRow(Struct):
    id: str = ""
    activity_type: str = ""
    status: str = ""
    order_id: str = ""
    symbol: str = ""
    net_amount: Number = None
    transaction_time: Moment = None


class TradeRow(Struct):
    p: Positive = None
    t: Moment = None


class QuoteRow(Struct):
    bp: Positive = None
    ap: Positive = None
    t: Moment = None

    def midpoint(self, since: datetime) -> float | None:
        """IEX's book is often one-sided or very wide, and then says nothing of the price."""
        if not (self.bp and self.ap and self.t and self.t >= since):
            return None
        return (self.bp + self.ap) / 2 if self.bp <= self.ap <= self.bp * (1 + MAX_SPREAD) else None


class BarRow(Struct):
    c: Positive = None
    v: Positive = None
    t: Moment = None
