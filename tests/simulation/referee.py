"""What must always hold, judged by the exchange's truth. From the ledger it takes only promises: plans and intents.

The daemon would swallow an exception, so breaches are collected, and raised once it has returned.
"""

from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from config.errors import DecileError, LedgerError
from decile.operations.verify import verify
from state import events as ev
from tests.simulation.template import MONTH
from tests.standins.exchange_tape import day_of

ALWAYS_POSSIBLE = {"manual", "rejections", "exposure", "daily_loss", "drawdown"}


class BreachError(AssertionError):
    pass


class Referee:
    def __init__(self, paper):
        self.paper, self.exchange = paper, paper.exchange
        self.breaches = []
        self.meddled = set()
        """Tickers whose position at the exchange was changed by something other than our orders."""
        self.possible_trips = set(ALWAYS_POSSIBLE)
        self.slept = False
        """The tick in hand was suspended, and may send no order that it had not begun to."""
        self._promised, self._compared, self._foreign = {}, False, 0
        self._busy_at_comparison = set()
        self.is_flatten_allowed = False
        """The person's latest command, of flatten, halt, resume and restore, was flatten."""
        self.pending_mergers = {}
        """By ticker, the first day of a trading halt that begins on a pending merger's date."""
        self.watch(paper.home)
        self.exchange.before_request.append(self._leaving)
        self.exchange.on_accept.append(self._accepted)

    def watch(self, home):
        """The home whose orders reach the exchange from now on."""
        self.home, self._journal = home, home.journal()

    @contextmanager
    def watching(self, home):
        self.watch(home)
        try:
            yield
        finally:
            self.watch(self.paper.home)

    @property
    def state(self):
        return self._journal.refresh()

    @property
    def halted(self):
        state, flagged = self.state, {path.stem for path in self.home.flags.folder.glob("*.halt")}
        return bool(flagged.difference(state.resumed) or state.halts)

    def meddle(self, *symbols):
        self.meddled.update(symbols)
        self.possible_trips |= {"quantity", "foreign_order"}

    def require(self, holds, breach):
        if not holds:
            self.breaches.append(breach)

    def raise_breaches(self):
        if self.breaches:
            raise BreachError("; ".join(dict.fromkeys(self.breaches)))

    # At every order

    def _leaving(self, call):
        # Every comparison with the broker ends by reading the activities that are no trades.
        if call.query.get("category") == "non_trade_activity":
            self._compared, self._busy_at_comparison = True, self._get_busy_symbols(self.state.paper)
        if call.endpoint != "submit":
            return
        name, account = call.body["client_order_id"], self.state.paper
        quantity = int(call.body["qty"]) * (1 if call.body["side"] == "buy" else -1)
        intent, plan = account.blotter.working.get(name), account.plan
        if not (plan and intent and intent.order.quantity == quantity):
            self.breaches.append(f"{name} left with no saved intent")
            return
        self.require(not self.slept, f"{name} left after the machine had slept")
        now = self.paper.clock.now()
        session, flattening = self.exchange.tape.current_session(now), plan.purpose == "flatten"
        opens, shuts = session.close - timedelta(minutes=60), session.close - timedelta(minutes=10)
        if flattening:
            opens, shuts = session.open, session.close
        # A reply takes time, so the broker's clock is known only to within a timeout.
        self.require(opens <= now <= shuts + timedelta(seconds=15), f"{name} left outside its window")
        self.require(intent.order.day == session.day, f"{name} is dated {intent.order.day}")
        target = self._promised[name] = plan.targets[intent.order.id]
        self.require(not self.halted or (flattening and target == 0), f"{name} left while halted")
        if flattening and self.home.path == self.paper.path:
            self.require(self.is_flatten_allowed, f"{name} left after a person had stopped the flatten")
        if plan.purpose == "rebalance" and name.split("_")[3] == "add":
            planned = abs(account.cycle.decided.targets[intent.order.id]) * plan.leg_dollars
            price = self.exchange.price(call.body["symbol"])
            self.require((abs(target) - 1) * price <= 1.5 * planned, f"{name} aims far above its weight")

    def _accepted(self, order):
        """Under the exchange's lock, so it also sees an order that arrives after its sender gave up."""
        if order.foreign:
            return
        name, others = order.client_id, [each for each in self.exchange.listed if not each.foreign]
        self.require(all(each.client_id != name for each in others), f"{name} was doubled")
        working = sum(each.remaining for each in others if each.symbol == order.symbol)
        self.require(not working, f"{name} joined another order of ours in its name")
        if order.symbol not in self.meddled and name in self._promised:
            gap = self._promised[name] - self.exchange.holding(order.symbol)
            self.require(gap and 0 < order.quantity / gap <= 1, f"{name} goes beyond the plan")

    @contextmanager
    def check_cancels(self):
        """A halt must ask to cancel each open order of ours that the broker lists, whichever cancels fail."""
        calls = []
        self.exchange.after_request.append(calls.append)
        try:
            yield
        finally:
            self.exchange.after_request.remove(calls.append)
        listings = [call for call in calls if call.endpoint == "orders"]
        if listings and listings[-1].status == 200 and not listings[-1].fault:
            listed_ids = {row.get("id") for row in listings[-1].reply if row}
            cancelled_ids = {call.tail for call in calls if call.endpoint == "cancel"}
            for order in self.exchange.listed:
                if order.id in listed_ids and not order.foreign:
                    self.require(order.id in cancelled_ids, f"the halt never cancelled {order.client_id}")

    # At every tick

    def tick_begins(self):
        self._compared, self._foreign, self.slept = False, self._foreign_orders(), False

    def tick_ended(self, failures, whole):
        for failure in failures:
            expected = isinstance(failure, DecileError | OSError) and not isinstance(failure, LedgerError)
            self.require(expected, f"the tick failed with {failure!r}")
        state, whole, self.slept = self.state, whole and not self.slept, False
        for halt in state.halts.values():
            self.require(halt.trip in self.possible_trips, f"a false alarm: {halt.reason}")
        self._check_pending_mergers(state.paper)
        if whole and not failures and self._compared and self._foreign == self._foreign_orders():
            self._compare(state.paper)
        self.raise_breaches()

    def _get_busy_symbols(self, account):
        return (
            {account.symbol(state.order.id) for state in account.blotter.working.values()}
            if account
            else set()
        )

    def _check_pending_mergers(self, account):
        """While the broker lists the asset and the position, fewer than five closes with no trade confirm nothing."""
        tape, now = self.exchange.tape, self.paper.clock.now()
        for symbol, first_day in self.pending_mergers.items():
            closed_days = [
                day for day in tape.days_between(first_day, day_of(now)) if tape.session(day).close <= now
            ]
            if len(closed_days) < 5 and symbol not in self.meddled and "account" not in self.possible_trips:
                self.require(
                    symbol not in account.custody.excluded_shares, f"{symbol}'s pending merger was booked"
                )

    def _foreign_orders(self):
        return sum(order.foreign for order in self.exchange.orders)

    def _compare(self, account):
        named = {difference.name for difference in account.custody.reconciled.differences}
        self.require(not named or self.halted, f"{named} differ, and trading is not halted")
        if account.custody.account_id != self.exchange.account_id:
            self.require("account" in named, "another account went unnoticed")
            return
        busy = self._get_busy_symbols(account)
        ours, theirs = Counter(account.custody.excluded_shares), self.exchange.positions
        pending = Counter({account.symbol(id_): n for id_, n in account.custody.pending_split_shares.items()})
        for id_ in {*account.portfolio.positions, *account.custody.pending_split_shares}:
            ours[account.symbol(id_)] += account.at_broker(id_)
        for symbol in {*ours, *theirs} - busy - named:
            mine, true = ours[symbol], theirs.get(symbol, 0)
            # A name with an order out at the last comparison has yet to be told that its split was followed.
            is_followed = self.exchange.apply_splits and symbol in self._busy_at_comparison
            agreed = true == mine or (is_followed and true == mine + pending[symbol])
            self.require(agreed, f"our books have {mine} {symbol}, the exchange {true}, unnamed")
        for order in self.exchange.listed:
            known = account.blotter.orders.get(order.client_id)
            if not order.foreign and order.client_id not in account.blotter.working:
                self.require(known and known.filled == order.filled, f"{order.client_id} was lost")

    # Once the faults have stopped

    def is_settled(self):
        account = self.state.paper
        unfinished = (
            account.plan
            or account.blotter.working
            or account.custody.pending_split_shares
            or account.price_exceptions
        )
        return str(account.cycle.settled_month) == MONTH and not (unfinished or self.halted)

    def check_the_end(self):
        self.require(self.is_settled(), "the faults stopped and a person reviewed, but it never settled")
        account, events = self.state.paper, self._journal.events(ev.PAPER)
        self.require(account.mark.day == day_of(self.paper.clock.now()), "the last close was not marked")
        self._compare(account)
        self.require(
            not [each for each in self.exchange.working if not each.foreign], "an order was left open"
        )
        ends = [each.outcome for each in events if isinstance(each, ev.Finished) and each.plan == MONTH]
        titles = (f"({MONTH}) ended", f"{MONTH} rebalance was missed", f"{MONTH} has no targets")
        told = any(map(self.paper.inbox.about, titles))
        self.require(ends in (["done"], ["cancelled"]) or told, "the rebalance neither ended nor alerted")
        if any(isinstance(event, ev.Finished) and event.purpose == "flatten" for event in events):
            titles = [alert.partition("\n")[0] for alert in self.paper.inbox.alerts]
            self.require(any("flatten" in title for title in titles), "no alert said how the flatten ended")
        self.require(self.paper.inbox.about(f"Summary for {MONTH}"), "no summary was delivered")
        try:
            verify(self.paper.home.journal())
        except LedgerError as error:
            self.require(False, f"verify fails: {error}")
        self.raise_breaches()
