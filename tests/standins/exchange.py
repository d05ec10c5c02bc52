"""A model of one Alpaca paper account, on an injected clock. trading.py gives it its HTTP face.

    clock = FakeClock(new_york(date(2024, 8, 1), 15))
    exchange = Exchange(market, clock, seed=7)
    venue = venue_for(exchange)                     # the real client, in-process; or serve(wsgi_app(exchange))
    exchange.faults.next("504_after", on="submit")

It is seeded and thread-safe. Nothing runs by itself: each request, and each look at the truth, first plays out
what has fallen due by the clock.

RULES. 200 requests in any minute, for trading and for data apart. A client id is refused while its order works.
No order crosses zero or opposes a working one. A short needs borrow, and new exposure needs Reg T buying power.
Day orders wait for the open and expire at the close. A cancel is acknowledged before it takes effect. Splits,
dividends, spin-offs and mergers leave positions and cash as they were, and a dead listing stays a position. Sales
are charged a FEE the next morning. During a session a name's price is fixed, near that day's close, and its bar is
unfinished. Consolidated data from the last 15 minutes is refused. The attributes in `Exchange.__init__` change
these rules, at any time.

FAULTS are armed on `exchange.faults`, and counted in `faults.fired`:

    faults.next(fault, times=1, on=endpoint, skip=0)    faults.always(fault, on=...)
    faults.chance(fault, probability, on=...)           faults.clear()

`on` is one or more of clock, calendar, account, positions, assets, submit, cancel, orders, lookup, activities,
latest, quotes, bars and actions. Without it, any request will do. A fault named `_after` strikes once the request
has taken effect; with the others it has none, `late_arrival` aside.

    429, 500, 500_after     Alpaca's JSON errors
    504, 504_after          a gateway's HTML page; on submit, `504_after` is the accepted-then-504
    timeout, timeout_after  no reply; in-process, the caller's timeout passes on the clock
    late_arrival            no reply, and an order is placed up to `lag_seconds` after the caller gave up
    cut_after               the connection breaks in mid-reply
    html, html_404          an HTML page with status 502, or 404
    html_after              an HTML page with status 200
    redirect                a 307, back to the stand-in

`failing_cancels` is a set of client order ids. While an id is in it, every cancel of that order returns 500 and has
no effect, and is counted in `faults.fired["failing_cancel"]`. `failing_lookups` does the same for look-ups.

These strike an order or a list, and need no `on`:

    partial_fill            part fills at once, and the rest up to `late_seconds` later
    late_fill, no_fill      it fills up to `late_seconds` later, or never
    reject, late_reject     it is refused with a 403, or accepted and then rejected
    lost_borrow             the name turns hard to borrow just as a short arrives
    stuck_cancel            it stays `pending_cancel` for `stuck_seconds`, and can still fill
    lag                     its state, fills and position each show up to `lag_seconds` late
    repeated_fill           its fills are each listed twice
    odd_row                 a list has a null and an empty row in it (takes `on`)

EVENTS are methods: `split`, `rename`, `merge`, `spin_off`, `delist`, `move_price`, `lose_borrow`,
`foreign_order`, `set_position`, `book_cash` and `reset`. Those with a `day` take effect before its open, by default
at the next session. `late_days` delays the report of one, and None means that it is never reported. They change the
exchange's prices, and not the Market that it was given.

HOOKS. Each function in `before_request` and `after_request` is called with the `trading.Call`, outside the lock.
In-process, what a hook raises reaches the caller: that is a crash just before, or just after, a broker call.
Those in `on_accept` are called with each `PlacedOrder`, inside the lock, just before it is listed.

THE TRUTH, without lag: `orders` (every one ever accepted, across resets), `working`, `positions`, `cash`, `equity`,
`refusals`, `calls` (by endpoint) and `busiest_minute`.
"""

import heapq
import itertools
import random
import threading
import uuid
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import wraps

from tests.standins.exchange_faults import DATA_ENDPOINTS, Faults
from tests.standins.exchange_tape import CUSIP, Listing, Tape, day_of, new_york, split_row

FINAL = ("filled", "canceled", "expired", "rejected")
SEC_FEE = 20.60e-6


class RefusalError(Exception):
    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.code, self.message = status, code, message


@dataclass(frozen=True)
class Progress:
    """An order's state from `at` on. `filled` and `dollars` are signed."""

    at: datetime
    status: str
    filled: float = 0
    dollars: float = 0.0


@dataclass(eq=False)
class PlacedOrder:
    id: str
    client_id: str
    symbol: str
    quantity: float
    """Signed."""
    submitted_at: datetime
    account_id: str
    history: list[Progress]
    foreign: bool = False
    notional: float | None = None
    limit: float | None = None
    reserved_per_share: float = 0.0
    lags: tuple[timedelta, ...] = ()
    """Of the order, its fills and its position."""
    repeated: bool = False
    shown: tuple = field(default=(None, None), repr=False)
    """The last Progress that was served, and its row."""

    @property
    def status(self):
        return self.history[-1].status

    @property
    def filled(self):
        return self.history[-1].filled

    @property
    def remaining(self):
        return 0 if self.status in FINAL else self.quantity - self.filled

    def seen(self, now):
        """Its state as the API shows it, or None while it doesn't."""
        then = now - self.lags[0]
        return next((progress for progress in reversed(self.history) if progress.at <= then), None)


@dataclass(frozen=True)
class Activity:
    """A fill, with its order and the state that it left that in, or else a movement of cash."""

    id: str
    at: datetime
    type: str
    amount: float
    """Signed shares of a fill, or dollars."""
    price: float = 0.0
    order: PlacedOrder | None = None
    progress: Progress | None = None


def up_to_date(method):
    @wraps(method)
    def locked(self, *arguments, **options):
        with self.lock:
            self.catch_up()
            return method(self, *arguments, **options)

    return locked


class Exchange:
    """Sessions are the market's days, then weekdays `through` a later day (by default for three years, at flat
    prices), less `holidays`. `half_days` close at 13:00. Intraday prices are within `intraday_spread` of the close.
    """

    def __init__(
        self,
        market,
        clock,
        *,
        seed=0,
        cash=1_000_000.0,
        holidays=(),
        half_days=(),
        through=None,
        intraday_spread=0.002,
    ):
        self.key_id, self.secret_key = "PKSTANDIN0000000KEY", "standin-secret-0000000000"
        self.rate_limit = 200
        self.reuse_finished_ids = True  # Alpaca doesn't say, so assume the worse.
        self.apply_splits = False
        self.charge_fees = True
        self.half_spread = 0.0002
        self.fill_seconds = 0.0
        self.cancel_seconds = 1.0
        self.order_lag = self.fill_lag = self.position_lag = 0.0  # Seconds, for each order from now on.
        self.lag_seconds, self.late_seconds, self.stuck_seconds = 10.0, 45.0, 120.0  # The sizes of faults.
        self.failing_cancels, self.failing_lookups = set(), set()  # Client order ids.
        self.hard_to_borrow = set()
        self.off_iex = set()  # They trade, but not on IEX.
        self.quote_spread = 0.001  # Of IEX's book. With None, it has no ask.
        self.close_only = set()  # Active, but not tradable.
        self.old_borrow_flag = False  # Send `easy_to_borrow` in place of `borrow_status`.
        self.account_fields = {}  # Laid over the account's reply, such as {"trading_blocked": True}.
        self.data_page_size = 10_000  # Cuts pages of bars and actions short.
        self.before_request, self.after_request, self.on_accept = [], [], []

        self.clock, self.lock = clock, threading.RLock()
        self.now = clock.now()
        through = through or max(market.last_day, day_of(self.now)) + timedelta(days=3 * 366)
        self.tape = Tape(market, seed, holidays, half_days, through, intraday_spread)
        self.random = random.Random(seed)
        self.faults = Faults(random.Random(f"faults {seed}"))
        self.calls, self.refusals, self.busiest_minute = Counter(), [], 0
        self._orders, self._agenda, self._serial = [], [], itertools.count()
        self._recent = {True: deque(), False: deque()}
        self._open_account(cash)
        self._plan_morning()

    # The truth

    @property
    @up_to_date
    def orders(self):
        return list(self._orders)

    @property
    @up_to_date
    def working(self):
        return list(self._working.values())

    @property
    @up_to_date
    def positions(self):
        return dict(self._positions)

    @property
    @up_to_date
    def cash(self):
        return self._cash

    @property
    @up_to_date
    def equity(self):
        return self._cash + sum(self.market_values())

    @up_to_date
    def price(self, symbol):
        """The last trade's, or 0."""
        return self.mark(symbol)

    # Events

    @up_to_date
    def split(self, symbol, ratio, day=None, *, late_days=0):
        """`ratio` new shares per old. To hide the market's own splits of a name, add it to `tape.unreported`."""
        day = self.move_price(symbol, 1 / ratio, day)
        group, row = split_row(symbol, ratio, day)
        self.tape.announce(group, day, late_days, **row)
        self._at(new_york(day), self._apply_split, symbol, ratio)

    @up_to_date
    def rename(self, symbol, new_symbol, day=None, *, late_days=0, position_follows=True):
        old = self.tape.listings[symbol]
        last, day = old.last, self.delist(symbol, day)
        self.tape.listings[new_symbol] = Listing(new_symbol, old.column, day, last, list(old.factors))
        row = {"old_symbol": symbol, "new_symbol": new_symbol, "old_cusip": CUSIP, "new_cusip": CUSIP}
        self.tape.announce("name_changes", day, late_days, **row)
        if position_follows:
            self._at(new_york(day), self._move_position, symbol, new_symbol)

    @up_to_date
    def merge(self, symbol, day=None, *, cash=0.0, acquirer=None, shares=0.0, late_days=0):
        """Each share is bought for `cash` and `shares` of `acquirer`. The position stays, and can't be closed."""
        day = self.delist(symbol, day)
        row = {"acquiree_symbol": symbol, "acquiree_cusip": CUSIP, "effective_date": str(day)}
        stock = {
            "acquirer_symbol": acquirer,
            "acquirer_cusip": CUSIP,
            "acquirer_rate": shares,
            "acquiree_rate": 1,
        }
        if not acquirer:
            self.tape.announce("cash_mergers", day, late_days, **row, rate=cash)
        elif cash:
            self.tape.announce("stock_and_cash_mergers", day, late_days, **row, **stock, cash_rate=cash)
        else:
            self.tape.announce("stock_mergers", day, late_days, **row, **stock)

    @up_to_date
    def spin_off(self, symbol, new_symbol, day=None, *, shares=0.5, fraction=0.2, late_days=0):
        """`fraction` of the value leaves, as `shares` of `new_symbol` a share. The account gets none of them."""
        parent, day = self.tape.listings[symbol], day or self._next_day()
        factors = [*parent.factors, (day, fraction / shares)]
        self.tape.listings[new_symbol] = Listing(new_symbol, parent.column, day, parent.last, factors)
        self.move_price(symbol, 1 - fraction, day)
        row = {"source_symbol": symbol, "source_cusip": CUSIP, "source_rate": 1, "ex_date": str(day)}
        self.tape.announce(
            "spin_offs", day, late_days, **row, new_symbol=new_symbol, new_cusip=CUSIP, new_rate=shares
        )

    @up_to_date
    def delist(self, symbol, day=None):
        """Inactive from `day` on, with no report. Returns the day."""
        day, listing = day or self._next_day(), self.tape.listings[symbol]
        listing.last, self._valued = min(listing.last, day - timedelta(1)), None
        return day

    @up_to_date
    def move_price(self, symbol, factor, day=None):
        """Multiply the price from `day` on. Returns the day."""
        day, self._valued = day or self._next_day(), None
        self.tape.listings[symbol].factors.append((day, factor))
        return day

    @up_to_date
    def lose_borrow(self, symbol):
        """Working shorts are cancelled, and held ones stay."""
        self.hard_to_borrow.add(symbol)
        for order in list(self._working.values()):
            if order.symbol == symbol and order.quantity < 0 and self._positions.get(symbol, 0) <= 0:
                self._finish(order, "canceled")

    @up_to_date
    def foreign_order(self, symbol, quantity=None, *, notional=None, fills=True):
        """Someone else's order, unchecked: signed shares, which may be fractional, or signed dollars."""
        quantity = quantity or round(notional / self.mark(symbol), 9)
        order = self._accept(self._new_id(), symbol, quantity, foreign=True, notional=notional)
        if fills:
            self._at(self._first_chance(), self._fill, order, quantity)
        return order

    @up_to_date
    def set_position(self, symbol, quantity):
        """With no order, fill or cash to explain it."""
        self._valued = None
        self._positions[symbol] = quantity
        if not quantity:
            del self._positions[symbol]

    @up_to_date
    def book_cash(self, activity_type, dollars):
        self._book_cash(activity_type, dollars)

    @up_to_date
    def reset(self, cash=1_000_000.0, *, new_keys=False):
        """A new account, with another id and no history. A real reset changes the keys too."""
        for order in list(self._working.values()):
            self._finish(order, "canceled")
        self._open_account(cash)
        if new_keys:
            self.key_id, self.secret_key = f"PK{self._new_id()}", self._new_id()

    @up_to_date
    def inherit(self, account_id, cash, positions):
        """Become an account that traded long ago."""
        self.account_id, self._cash, self._positions, self._valued = account_id, cash, dict(positions), None

    # What trading.py calls, holding the lock

    def catch_up(self):
        now = max(self.now, self.clock.now())
        while self._agenda and self._agenda[0][0] <= now:
            due, _, action, arguments = heapq.heappop(self._agenda)
            self.now = max(self.now, due)
            action(*arguments)
        self.now = now

    def admit(self, endpoint):
        """Count a request, and say whether the rate limit lets it in."""
        self.calls[endpoint] += 1
        recent, expired = self._recent[endpoint in DATA_ENDPOINTS], self.now - timedelta(minutes=1)
        while recent and recent[0] <= expired:
            recent.popleft()
        self.busiest_minute = max(self.busiest_minute, len(recent) + 1)
        if len(recent) >= self.rate_limit:
            return False
        recent.append(self.now)
        return True

    def submit(self, client_id, symbol, quantity, limit=None):
        client_id = client_id or self._new_id()
        try:
            self._check_id(client_id)
            reserved = self._check_order(symbol, quantity)
        except RefusalError as refusal:
            self.refusals.append((client_id, refusal.message))
            raise
        order = self._accept(client_id, symbol, quantity, reserved_per_share=reserved, limit=limit)
        if limit is None or (limit - self.mark(symbol)) * quantity >= 0:
            self._plan_fills(order)
        return order

    def cancel(self, order_id):
        order = self.by_id.get(order_id)
        if order is None:
            raise RefusalError(404, 40410000, f"order not found for {order_id}")
        if order.status in FINAL:
            raise RefusalError(422, 42210000, f'order is already in "{order.status}" state')
        if order.status != "pending_cancel":
            self._note(order, "pending_cancel")
            seconds = self.stuck_seconds if self.faults.strikes("stuck_cancel") else self.cancel_seconds
            self.later(seconds, self._finish, order, "canceled")

    def later(self, seconds, action, *arguments):
        self._at(self.now + timedelta(seconds=seconds), action, *arguments)

    def shown_positions(self):
        self._unshown = [fill for fill in self._unshown if fill.at + fill.order.lags[2] > self.now]
        positions = dict(self._positions)
        for fill in self._unshown:
            positions[fill.order.symbol] = positions.get(fill.order.symbol, 0) - fill.amount
        return {symbol: quantity for symbol, quantity in positions.items() if quantity}

    def holding(self, symbol):
        return self._positions.get(symbol, 0)

    def mark(self, symbol):
        marks = self._valuation()[1]
        if symbol not in marks:
            trade = self.tape.last_trade(symbol, self._valued[0])
            marks[symbol] = trade[1] if trade else 0.0
        return marks[symbol]

    def market_values(self):
        """Long, and short (negative)."""
        return tuple(self._valuation()[2])

    def buying_power(self):
        long, short = self.market_values()
        reserved = sum(abs(o.remaining) * o.reserved_per_share for o in self._working.values())
        return max(0.0, 2 * (self._cash + long + short) - (long - short) - reserved)

    # The inside

    def _open_account(self, cash):
        self.account_id = self._new_id()
        self.listed, self.by_id, self.by_client_id, self.activities = [], {}, {}, []
        self._cash, self._positions, self._working, self._unshown = cash, {}, {}, []
        self._sold, self._valued = 0.0, None

    def _valuation(self):
        """(phase, prices, [long, short], when last checked). Fills keep it current, so an order costs no sum."""
        if self._valued and self._valued[3] == self.now:
            return self._valued
        phase = self.tape.phase(self.now)
        if self._valued and self._valued[0] == phase:
            self._valued[3] = self.now
        else:
            self._valued = [phase, {}, [0.0, 0.0], self.now]
            for symbol, quantity in self._positions.items():
                self._valued[2][quantity < 0] += quantity * self.mark(symbol)
        return self._valued

    def _check_id(self, client_id):
        if len(client_id) > 128:
            raise RefusalError(422, 40010001, "client_order_id must be no more than 128 characters")
        earlier = self.by_client_id.get(client_id)
        if earlier and not (self.reuse_finished_ids and earlier.status in FINAL):
            raise RefusalError(
                422, self.random.choice((40010001, 42210000)), "client_order_id must be unique"
            )

    def _check_order(self, symbol, quantity):
        """Returns the buying power that each share takes."""
        if symbol not in self.tape.listings:
            raise RefusalError(422, 42210000, f'asset "{symbol}" not found')
        if not self.tape.is_active(symbol, day_of(self.now)):
            raise RefusalError(422, 40010001, f"asset {symbol} is not active")
        if self.account_fields.get("trading_blocked") or self.faults.strikes("reject"):
            raise RefusalError(403, 40310000, "account is not authorized to trade")
        held = self._positions.get(symbol, 0)
        pending = sum(order.remaining for order in self._working.values() if order.symbol == symbol)
        if pending * quantity < 0:
            raise RefusalError(403, 40310000, "potential wash trade detected. use complex orders")
        if held * quantity >= 0:
            return self._check_opening(symbol, quantity)
        if abs(quantity) > (available := abs(held) - abs(pending)):
            counts = f"requested: {abs(quantity):g}, available: {available:g}"
            raise RefusalError(403, 40310000, f"insufficient qty available for order ({counts})")
        return 0.0

    def _check_opening(self, symbol, quantity):
        if symbol in self.close_only:
            raise RefusalError(422, 42210000, f'asset "{symbol}" is not tradable')
        if quantity < 0:
            if self.faults.strikes("lost_borrow"):
                self.lose_borrow(symbol)
            if quantity % 1:
                raise RefusalError(422, 42210000, "fractional orders cannot be sold short")
            if symbol in self.hard_to_borrow:
                raise RefusalError(422, 42210000, f'asset "{symbol}" cannot be sold short')
            if self.account_fields.get("shorting_enabled") is False:
                raise RefusalError(403, 40310000, "account is not allowed to short")
        per_share = self.mark(symbol) * (1.03 if quantity < 0 else 1)
        if abs(quantity) * per_share > self.buying_power():
            raise RefusalError(403, 40310000, "insufficient buying power")
        return per_share

    def _accept(self, client_id, symbol, quantity, **details):
        session = self.tape.current_session(self.now)
        history = [Progress(self.now, "new" if self.now >= session.open else "accepted")]
        order = PlacedOrder(
            self._new_id(), client_id, symbol, quantity, self.now, self.account_id, history, **details
        )
        extra = self.lag_seconds if self.faults.strikes("lag") else 0
        lags = (self.order_lag, self.fill_lag, self.position_lag)
        order.lags = tuple(timedelta(seconds=max(lag, extra * self.random.random())) for lag in lags)
        order.repeated = self.faults.strikes("repeated_fill")
        for hook in self.on_accept:
            hook(order)
        self._orders.append(order)
        self.listed.append(order)
        self.by_id[order.id] = self.by_client_id[client_id] = self._working[order.id] = order
        self._at(session.close, self._finish, order, "expired")
        return order

    def _plan_fills(self, order):
        first = self._first_chance()
        late = first + timedelta(seconds=self.late_seconds * self.random.uniform(0.1, 1))
        match self.faults.draw(("partial_fill", "late_fill", "no_fill", "late_reject")):
            case None:
                self._at(first, self._fill, order, order.quantity)
            case "late_reject":
                self._at(first, self._finish, order, "rejected")
            case "late_fill":
                self._at(late, self._fill, order, order.quantity)
            case "partial_fill":
                part = int(order.quantity * self.random.uniform(0.1, 0.9))
                self._at(first, self._fill, order, part)
                self._at(late, self._fill, order, order.quantity - part)

    def _first_chance(self):
        return max(self.now, self.tape.current_session(self.now).open) + timedelta(seconds=self.fill_seconds)

    def _fill(self, order, quantity):
        (day, _), _, values, _ = self._valuation()
        bar = self.tape.bar(order.symbol, day)
        if order.status in FINAL or not quantity or not (bar and bar[1]):
            return
        mark, held = self.mark(order.symbol), self._positions.pop(order.symbol, 0)
        price = round(mark * (1 + self.half_spread if quantity > 0 else 1 - self.half_spread), 4)
        if now_held := round(held + quantity, 9):
            self._positions[order.symbol] = now_held
        values[held < 0] -= held * mark
        values[now_held < 0] += now_held * mark
        self._cash -= quantity * price
        self._sold += max(0, -quantity) * price
        unfinished = order.status if order.status == "pending_cancel" else "partially_filled"
        self._note(order, "filled" if quantity == order.remaining else unfinished, quantity, price)
        fill = Activity(self._activity_id(), self.now, "FILL", quantity, price, order, order.history[-1])
        self.activities.append(fill)
        if order.lags[2]:
            self._unshown.append(fill)

    def _finish(self, order, status):
        if order.status not in FINAL:
            self._note(order, status)

    def _note(self, order, status, quantity=0, price=0.0):
        last = order.history[-1]
        order.history.append(
            Progress(self.now, status, last.filled + quantity, last.dollars + quantity * price)
        )
        if status in FINAL:
            del self._working[order.id]

    def _plan_morning(self):
        day = self.tape.day_after(day_of(self.now))
        self._at(new_york(day), self._morning, day)

    def _morning(self, day):
        if self.charge_fees and self._sold:
            self._book_cash("FEE", -max(0.01, round(self._sold * SEC_FEE, 2)))
        self._sold = 0.0
        for _, symbol, split, _ in self.tape.market_actions(day, day) if self.apply_splits else ():
            self._apply_split(symbol, split)
        self._plan_morning()

    def _apply_split(self, symbol, ratio):
        """A fraction of a share is paid out in cash."""
        if self.apply_splits and ratio != 1 and symbol in self._positions:
            exact, price = round(self._positions.pop(symbol) * ratio, 6), self.mark(symbol) / ratio
            if int(exact):
                self._positions[symbol] = int(exact)
            if exact != int(exact):
                self._book_cash("SPLIT", round((exact - int(exact)) * price, 2))
            self._valued = None

    def _move_position(self, symbol, new_symbol):
        if symbol in self._positions:
            self._positions[new_symbol], self._valued = self._positions.pop(symbol), None

    def _book_cash(self, activity_type, dollars):
        self._cash += dollars
        self.activities.append(Activity(self._activity_id(), self.now, activity_type, dollars))

    def _at(self, moment, action, *arguments):
        heapq.heappush(self._agenda, (moment, next(self._serial), action, arguments))

    def _next_day(self):
        session = self.tape.current_session(self.now)
        return session.day if self.now < session.open else self.tape.day_after(session.day)

    def _new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _activity_id(self):
        """They sort as they were made."""
        return f"{self.now:%Y%m%d%H%M%S%f}"[:17] + f"::{uuid.UUID(int=next(self._serial))}"
