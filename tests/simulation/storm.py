"""One seed: some days of faults around October's rebalance, then calm days with a person who reviews."""

import random
import shutil
from contextlib import suppress
from datetime import date, timedelta

from config.errors import ServiceError
from decile.live.backups import restore
from decile.live.daemon import Daemon
from state import events as ev
from tests.paper import Inbox, LoadedHome
from tests.simulation.cache_faults import check_cached_results, corrupt_cache_files
from tests.simulation.onlooker import check_page, check_snapshot
from tests.simulation.template import EVE, FIRST
from tests.simulation.wealth import Wealth
from tests.simulation.world import Crash, World
from tests.standins.exchange_faults import ORDER_FAULTS, REQUEST_FAULTS
from tests.standins.exchange_tape import new_york, split_row

LAST = EVE + timedelta(days=25)
MINUTE = timedelta(minutes=1)


def run_seed(template, seed, trace=None):
    """Raises BreachError, or returns how often each fault struck."""
    dice = random.Random(seed)
    half_days = [FIRST + timedelta(dice.randrange(2))] if dice.random() < 0.15 else []
    with World.open(template, dice.choice((3, 7, 50)), trace, seed=seed, half_days=half_days) as world:
        world.struck["half day"] += len(half_days)
        Storm(world, template, dice).run()
        return world.struck + world.exchange.faults.fired


class Storm:
    """Each seed has only some kinds of trouble, so that no kind is always drowned out by the others."""

    def __init__(self, world, template, dice):
        self.world, self.template, self.dice = world, template, dice
        self.paper, self.exchange, self.referee = world.paper, world.exchange, world.referee
        self.wealth, self.tape = Wealth(world.paper), world.exchange.tape
        self.mishaps = [mishap for mishap, share in MISHAPS.items() if self.chance(share)]
        self.actions = [action for action in ACTIONS if self.chance(0.25)]
        self.splits, self.spin_offs = {}, set()
        self.settings, self.woke_on, self.acted_on = None, None, 0
        self.quiet_from = EVE
        """By when every action will have been reported, or noticed."""
        self.spared = {symbol for _, symbol, _, _ in self.tape.market_actions(EVE, LAST)}
        """A name has one corporate action at most."""

    def chance(self, probability):
        return self.dice.random() < probability

    def run(self):
        days = self.tape.days_between(EVE, LAST)
        stormy = self.dice.choice((2, 2, 2, 3, 3, 4, 6))
        expected_prices = self.paper.home.load_market().prices
        self.set_the_weather()
        for day in days[:stormy]:
            self.stormy_day(day)
        self.world.calm_down()
        self.mend_settings()
        self.paper.inbox.working = True
        for day in days[stormy:]:
            if self.calm_day(day) and day >= self.quiet_from:
                break
        if self.world.struck["corrupt cache files"]:
            check_cached_results(self.world, expected_prices)
        self.referee.check_the_end()
        if self.wealth.knowable:
            self.world.struck["(equity checked)"] += 1
            self.referee.require(not (error := self.wealth.error()), f"equity is off by {error:,.2f}")
            self.referee.raise_breaches()

    def set_the_weather(self):
        dice, exchange = self.dice, self.exchange
        exchange.apply_splits = self.chance(0.3)
        exchange.fill_seconds = dice.choice((0, 0, 0.5, 5))
        exchange.stuck_seconds = dice.choice((30, 120, 900))
        exchange.late_seconds = dice.choice((5, 45, 400))
        if self.chance(0.4):
            self.world.strike("lagging positions")
            exchange.order_lag, exchange.fill_lag, exchange.position_lag = (
                dice.uniform(0, 10) for _ in "abc"
            )
        if self.chance(0.2):
            self.paper.host_clock.error = timedelta(hours=dice.uniform(-30, 30))
            self.world.strike("wrong host clock", self.paper.host_clock.error)
        if self.chance(0.25):
            self.world.cancel_failure_rate = dice.choice((0.2, 0.6))
            exchange.faults.chance("no_fill", 0.4)
        for fault in REQUEST_FAULTS:
            if self.chance(0.2):
                exchange.faults.chance(fault, dice.choice((0.05, 0.3)), on="submit")
            if self.chance(0.1):
                exchange.faults.chance(fault, dice.choice((0.02, 0.15)))
        for fault in ORDER_FAULTS:
            if self.chance(0.25):
                exchange.faults.chance(fault, 0.8 if fault == "stuck_cancel" else dice.choice((0.05, 0.3)))

    # Days

    def stormy_day(self, day):
        self.day = day
        self.overnight(day, self.actions)
        if self.chance(0.1):
            return self.world.strike("missed day")
        close = self.tape.session(day).close
        before_close = [self.dice.uniform(10, 60) for _ in range(self.dice.choice((1, 2, 3)))]
        before_close += [200] * self.chance(0.15) + [10.2] * self.chance(0.2) + [8] * self.chance(0.3)
        before_close = before_close[:1] if day == EVE else before_close
        for minutes in sorted(before_close + [-30] * self.chance(0.8), reverse=True):
            self.move_to(close - minutes * MINUTE)
            for mishap in self.mishaps:
                if self.chance(0.3 if mishap not in DRASTIC else 0.15):
                    mishap(self)
            self.world.tick()
            self.check_alerts()
            if self.woke_on and self.woke_on > day:
                break
            self.world.disk_is_full &= self.chance(0.3)
            if self.chance(0.35):
                self.review()
        return None

    def calm_day(self, day):
        self.overnight(day, ())
        close = self.tape.session(day).close
        for minutes in (55, -30):
            self.move_to(close - minutes * MINUTE)
            self.review()
            self.world.tick()
        return self.referee.is_settled()

    def move_to(self, moment):
        self.world.clock.set(max(moment, self.world.clock.now() + MINUTE))

    def overnight(self, day, actions):
        if day in (EVE, self.woke_on):
            return
        self.move_to(new_york(day) - MINUTE)
        for _, symbol, ratio, dividend in self.tape.market_actions(day, day):
            if ratio != 1:
                self.wealth.split(symbol, ratio, day)
                self.referee.meddled.add(symbol)
            self.wealth.pay(symbol, ratio * dividend)
        for action in actions:
            if self.chance(0.5) and (symbol := self.pick(self.spared)):
                self.spared.add(symbol)
                self.acted_on += 2
                action(self, symbol, day)

    def pick(self, but=()):
        """A name that we hold, or mean to."""
        account = self.referee.state.paper
        planned = map(account.symbol, account.plan.targets if account.plan else ())
        names = sorted({*self.exchange.positions, *planned} - {*but})
        names = [name for name in names if self.tape.listings[name].last > LAST]
        return self.dice.choice(names) if names else None

    def review(self):
        """A person who knows what really happened settles whatever `review` names, and resumes."""
        if not (self.referee.halted or self.referee.state.paper.price_exceptions):
            return
        if not (document := self.world.command("review")):
            return
        account = self.referee.state.paper
        questioned = [account.symbol(id_) for id_ in account.price_exceptions]
        for symbol in questioned:
            if symbol not in self.spin_offs:
                self.world.command("accept", symbol, self.splits.get(symbol))
        for name in dict.fromkeys(each["name"] for each in document["broker_check"]["differences"]):
            if name not in questioned and self.accept_difference(name):
                self.world.strike("difference accepted")
                self.referee.meddle(name)
                self.wealth.knowable = False
        if self.referee.halted and self.world.command("resume"):
            self.world.strike("resume")

    def accept_difference(self, name):
        """Return whether the ledger has the acceptance, as it has if `accept` crashes after its commit."""
        previous_count = len(self.paper.events(ev.Accepted))
        self.world.command("accept", name)
        return len(self.paper.events(ev.Accepted)) > previous_count

    # Corporate actions, on the eve of their day

    def late_days(self, day, choices=(0, 0, 1, 3)):
        late = self.dice.choice(choices)
        self.quiet_from = max(self.quiet_from, day + timedelta(late or 0))
        return late

    def split(self, symbol, day):
        late = self.late_days(day, (0, 0, 0, 1, 3, None))
        before, after = (self.tape.bar(symbol, each)[0] for each in (day - timedelta(1), day))
        # Only a jump near a round ratio can be told from a real move without a report.
        late = 0 if late is None and abs(after / before - 1) > 0.06 else late
        ratio = self.dice.choice((2, 3, 4, 0.1, 0.2) + (() if late is None else (1.5, 1.25, 1.05)))
        kind = {0: "split", None: "unreported split"}.get(late, "late split")
        self.world.strike(kind, f"{symbol} {ratio} {late}")
        self.wealth.split(symbol, ratio, day)
        self.exchange.split(symbol, ratio, day, late_days=late)
        self.splits[symbol] = ratio
        if self.exchange.apply_splits:
            self.world.strike("split applied by the broker")
            if late != 0:
                self.referee.meddle(symbol)

    def rename(self, symbol, day):
        late = self.late_days(day)
        self.world.strike("rename", f"{symbol} {late}")
        self.exchange.rename(symbol, f"{symbol}N", day, late_days=late)
        self.spared.add(f"{symbol}N")
        if late:
            self.referee.meddle(symbol, f"{symbol}N")

    def merge(self, symbol, day):
        price, late = self.exchange.price(symbol), self.late_days(day)
        acquirer = self.pick(self.spared) if self.chance(0.5) else None
        shares = round(0.6 * price / self.exchange.price(acquirer), 4) if acquirer else 0.0
        cash = round(price * (0.5 if acquirer else 1.1), 2)
        self.world.strike("merger", f"{symbol} {acquirer} {late}")
        self.spared.add(acquirer)
        self.wealth.pay(symbol, cash + (shares and shares * self.tape.bar(acquirer, day)[0]) - price)
        self.exchange.merge(symbol, day, cash=cash, acquirer=acquirer, shares=shares, late_days=late)

    def merge_on_doubtful_terms(self, symbol, day):
        price, held = self.exchange.price(symbol), self.exchange.positions.get(symbol, 0)
        cash = round(price * self.dice.choice((0.3, 1.8)), 2)
        self.world.strike("merger on doubtful terms", f"{symbol} {cash}")
        if held * (cash - price) < 0:
            self.wealth.pay(symbol, cash - price)
        self.exchange.merge(symbol, day, cash=cash, late_days=self.late_days(day))

    def call_off_merger(self, symbol, day):
        """The stock can be halted from the merger's date. Its record is withdrawn at any time, or stays on file."""
        halt_length, factor = self.dice.choice((0, 1, 1, 4, 5, 7)), self.dice.choice((0.6, 0.9, 1))
        days, price = self.tape.days_between(day, LAST), self.exchange.price(symbol)
        self.world.strike("called-off merger", f"{symbol} {halt_length} {factor}")
        row = {"acquiree_symbol": symbol, "rate": round(1.1 * price, 2), "effective_date": str(day)}
        self.tape.announce("cash_mergers", day, 0, **row)
        if halt_length:
            self.world.strike("trading halt on a merger's date", symbol)
            self.tape.halts |= {(symbol, halted_day) for halted_day in days[:halt_length]}
            self.referee.pending_mergers[symbol] = day
        self.exchange.move_price(symbol, factor, days[halt_length])
        if self.chance(0.5):
            delay = timedelta(days=self.dice.uniform(1, 12))
            self.exchange.later(delay.total_seconds(), self.tape.withdraw, symbol)
        self.quiet_from = max(self.quiet_from, days[halt_length])

    def spin_off(self, symbol, day):
        fraction, late = self.dice.choice((0.1, 0.33)), self.late_days(day)
        self.world.strike("spin-off", f"{symbol} {fraction} {late}")
        self.exchange.spin_off(symbol, f"{symbol}S", day, shares=0.5, fraction=fraction, late_days=late)
        self.wealth.pay(symbol, 0.5 * self.tape.bar(f"{symbol}S", day)[0])
        self.spin_offs.add(symbol)

    def real_jump(self, symbol, day):
        factor = self.dice.choice((0.1, 0.5, 0.66, 2, 4.5))
        self.world.strike("real crash" if factor < 1 else "real surge", f"{symbol} {factor}")
        self.exchange.move_price(symbol, factor, day)
        self.late_days(day, (8,))

    def false_record(self, symbol, day):
        late, price = self.late_days(day), self.exchange.price(symbol)
        group, row = self.dice.choice(
            [split_row(symbol, ratio, day) for ratio in (2, 1.25, 0.1)]
            + [("cash_dividends", {"symbol": symbol, "rate": round(price / 3, 2), "ex_date": str(day)})]
        )
        self.world.strike("false record", f"{row} {late}")
        self.tape.announce(group, day, late, **row)
        # A record on a day when the price really falls is taken for a distribution.
        if (fall := price - self.tape.bar(symbol, day)[0]) > 0.03 * price:
            self.wealth.allow(symbol, fall)

    def doubled_record(self, symbol, day):
        rate = round(0.15 * self.exchange.price(symbol), 2)
        self.world.strike("doubled record", f"{symbol} {rate}")
        self.wealth.pay(symbol, rate)
        self.exchange.move_price(symbol, 0.85, day)
        for special in (False, self.chance(0.5)):
            row = {"symbol": symbol, "rate": rate, "special": special, "ex_date": str(day)}
            self.tape.announce("cash_dividends", day, self.late_days(day), **row)

    def misfiled_spin_off(self, symbol, day):
        before, ratio = self.exchange.price(symbol), self.dice.choice((0.25, 1.333 / 1.0123))
        self.world.strike("spin-off filed as a split", f"{symbol} {ratio}")
        self.exchange.move_price(symbol, 1.0123 / 1.333, day)
        after = self.tape.bar(symbol, day)[0]
        # Only the forward ratio gives the distribution's worth. With the other, it is the whole fall.
        self.wealth.pay(symbol, before - after if ratio < 1 else after * (ratio - 1))
        group, row = split_row(symbol, ratio, day)
        self.tape.announce(group, day, self.late_days(day), **row)

    def delist(self, symbol, day):
        if self.chance(0.5):
            self.world.strike("delisting", symbol)
            if self.chance(0.5):  # A high that is older than any price that the account has seen.
                self.exchange.move_price(symbol, 7.3, date(2023, 1, 3))
                self.exchange.move_price(symbol, 1 / 7.3, date(2024, 1, 2))
            if self.is_distressed(symbol, day):
                self.world.strike("presumed failure", symbol)
                self.wealth.pay(symbol, -0.3 * self.exchange.price(symbol))
            self.exchange.delist(symbol, day)
            self.late_days(day, (7,))

    def is_distressed(self, symbol, day):
        """Whether the last close before `day` is under $5, or under half of its 252-day high."""
        days = self.tape.days_between(date.min, day - timedelta(1))[-252:]
        actions = {row[0]: row[2:] for row in self.tape.market_actions(days[0], days[-1]) if row[1] == symbol}
        high, shares = 0.0, 1.0
        for bar_day in days:
            if bar := self.tape.bar(symbol, bar_day):
                split, dividend = actions.get(bar_day, (1, 0))
                close = bar[0]
                shares *= split * (1 + dividend / close)
                high = max(high, shares * close)
        return close < 5 or shares * close < high / 2

    # Mishaps, before a tick or inside it

    def soon(self, action):
        named, within = self.dice.choice((("", 30), ("", 130), ("commit", 24), ("submit", 30)))
        self.world.after(self.dice.randrange(within), action, named)

    def crash(self):
        for _ in range(self.dice.choice((1, 1, 3))):
            self.soon(self.world.crash)

    def sigterm(self):
        def stop(point):
            self.world.strike("SIGTERM", point)
            self.paper.stopping = True

        self.soon(stop)

    def full_disk(self):
        def fill(point):
            self.world.strike("full disk", point)
            self.world.disk_is_full = True

        self.soon(fill)

    def outage(self):
        endpoint = self.dice.choice(
            ((), "submit", "orders", "lookup", "cancel", "positions", "latest", "bars")
        )
        fault = self.dice.choice(("500", "504", "timeout", "html", "429"))
        self.world.strike("outage", f"{fault} {endpoint}")
        self.exchange.faults.next(
            fault, self.dice.choice((5, 20, 60)), on=endpoint, skip=self.dice.randrange(9)
        )

    def suspend(self):
        """The machine sleeps in mid-call, and wakes in the next day's window."""

        def sleep(point):
            if self.woke_on is None and self.referee.home.path == self.paper.path and self.world.is_ticking:
                self.world.strike("suspended", point)
                tomorrow = self.tape.days_between(self.day + timedelta(1), LAST)[0]
                self.overnight(tomorrow, ())
                self.move_to(self.tape.session(tomorrow).close - 50 * MINUTE)
                # A tick that has yet to learn the time belongs to the day on which it wakes.
                self.woke_on, self.referee.slept = tomorrow, point != "after clock"

        self.world.after(self.dice.randrange(40), sleep, "after")

    def edit_settings(self):
        """From here on cron starts the daemon afresh for each tick."""
        if self.settings is None:
            self.world.strike("settings edited under cron")
            self.settings, self.world.under_cron = self.paper.home.settings_file.read_text("utf-8"), True
            typo = self.dice.choice((("leg = 0.5", "leg = 0.4"), ("[halts]", "[halts")))
            self.paper.home.settings_file.write_text(self.settings.replace(*typo), "utf-8")

    def mend_settings(self):
        if self.settings:
            self.paper.home.settings_file.write_text(self.settings, "utf-8")

    def check_alerts(self):
        """A failure that lasts is told, and once a day at most."""
        told = self.paper.inbox.failures
        self.referee.require(max(told.values(), default=0) <= 1, f"a failure was told twice in a day: {told}")
        if self.paper.inbox.working and not self.world.struck["two processes"]:
            for failure in self.world.failures:
                is_told = isinstance(failure, ServiceError) or told
                self.referee.require(is_told, f"no one was told that {failure}")

    def look(self):
        def look(point):
            if self.referee.home.path != self.paper.path:
                return
            self.world.strike("looked at", point)
            is_ours = self.wealth.knowable and not self.referee.possible_trips & {"lost_orders", "account"}
            now = check_snapshot(self.world, self.acted_on if is_ours else None)
            if not self.world.struck["looked at the page"] and self.chance(0.2):
                self.world.strike("looked at the page", point)
                check_page(self.world, now)

        self.soon(look)

    def corrupt_cache(self):
        self.world.strike("corrupt cache files")
        corrupt_cache_files(self.paper.home, self.dice)
        self.paper.restart()

    def alerts_fail(self):
        self.world.strike("alerts fail")
        self.paper.inbox.working = False

    def halt(self):
        def halt(point):
            self.world.strike("halt", point)
            self.world.command("halt")

        self.soon(halt)

    def flatten(self):
        self.world.strike("flatten")
        self.world.command("flatten")

    def interrupt_flatten(self):
        """A person halts or resumes during a flatten, which their command or, after hours, the daemon runs."""
        command = self.dice.choice(("halt", "halt", "resume"))

        def interrupt(point):
            plan = self.referee.state.paper.plan
            if plan and plan.purpose == "flatten":
                self.world.strike(f"{command} during a flatten", point)
            self.world.command(command)

        self.world.after(self.dice.randrange(12), interrupt, self.dice.choice(("", "submit", "submit")))
        self.flatten()

    def second_process(self):
        """On the home that is ticking. No lock keeps two copies apart, so those take turns."""

        def tick(point):
            orders = self.exchange.calls["submit"]
            failures = Daemon(self.referee.home, Inbox(), venue=self.paper.connect()).tick()
            if any(isinstance(each, ServiceError) and "Another process" in str(each) for each in failures):
                self.world.strike("two processes", point)
                self.referee.require(orders == self.exchange.calls["submit"], "two processes traded at once")

        # Only a tick that is talking to the broker is sure to hold the lock.
        self.world.after(self.dice.randrange(20), tick, "submit")

    def lose_borrow(self):
        if symbol := self.pick():
            self.world.strike("borrow withdrawn", symbol)
            self.exchange.lose_borrow(symbol)

    def foreign_order(self):
        def order(point):
            if symbol := self.pick():
                self.world.strike("foreign order", symbol)
                self.meddle(symbol)
                self.exchange.foreign_order(symbol, self.dice.choice((7, -7, 0.5)), fills=self.chance(0.8))

        self.soon(order)

    def lose_position(self):
        if symbol := self.pick():
            self.world.strike("position changed", symbol)
            self.meddle(symbol)
            self.exchange.set_position(symbol, self.dice.choice((0, 11)))

    def meddle(self, symbol):
        self.referee.meddle(symbol, f"{symbol}N")
        self.wealth.knowable = False

    def reset_account(self):
        self.world.strike("account reset")
        self.referee.possible_trips.add("account")
        self.wealth.knowable = False
        self.world.clock.sleep(30)
        self.exchange.reset(new_keys=self.chance(0.5))
        self.paper.restart()

    def restore_backup(self):
        self.world.strike("restored backup")
        self.referee.possible_trips |= {"restored", "lost_orders"}
        self.world.calm_down()
        self.world.clock.sleep(60)
        self.referee.is_flatten_allowed = False
        restore(self.paper.home, None, "tester")
        self.referee.watch(self.paper.home)
        self.paper.restart()

    def copy_of_the_home(self):
        self.world.strike("copy of the home")
        self.referee.possible_trips.add("lost_orders")
        self.tick_elsewhere(lambda path: shutil.copytree(self.paper.path, path))

    def twin_home(self):
        # An account that is flat is anyone's to take.
        if self.exchange.positions:
            self.world.strike("two homes")
            self.world.clock.sleep(60)
            sent = self.tick_elsewhere(self.template.twin)
            self.referee.require(not sent, "a second home traded an account that was in use")

    def tick_elsewhere(self, make_home):
        """Returns how many orders the other home sent."""
        before = self.exchange.calls["submit"]
        home = LoadedHome(make_home(self.paper.path.with_name("other")), self.paper.host_clock)
        with self.referee.watching(home), suppress(Crash):
            Daemon(home, Inbox(), venue=self.paper.connect()).tick()
        shutil.rmtree(home.path)
        self.world.clock.sleep(60)
        return self.exchange.calls["submit"] - before


ACTIONS = (Storm.split, Storm.split, Storm.rename, Storm.merge, Storm.spin_off, Storm.delist)
ACTIONS += (Storm.real_jump, Storm.false_record, Storm.doubled_record, Storm.misfiled_spin_off)
ACTIONS += (Storm.merge_on_doubtful_terms, Storm.call_off_merger)
DRASTIC = (Storm.flatten, Storm.reset_account, Storm.restore_backup, Storm.copy_of_the_home, Storm.twin_home)
DRASTIC += (Storm.interrupt_flatten,)
MISHAPS = {
    Storm.crash: 0.6,
    Storm.look: 0.5,
    Storm.suspend: 0.15,
    Storm.edit_settings: 0.1,
    Storm.corrupt_cache: 0.15,
    Storm.halt: 0.3,
    Storm.outage: 0.3,
    **dict.fromkeys((Storm.sigterm, Storm.full_disk, Storm.alerts_fail, Storm.lose_borrow), 0.2),
    Storm.second_process: 0.3,
    **dict.fromkeys((Storm.foreign_order, Storm.lose_position), 0.1),
    **dict.fromkeys(DRASTIC, 0.15),
    Storm.interrupt_flatten: 0.25,
}
"""The share of seeds in which each can happen."""
