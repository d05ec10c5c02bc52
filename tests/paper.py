"""A frozen home, the real daemon and the real Alpaca client, against the stand-in on a fake clock."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial

from config.file import render_settings
from decile.experiment.freeze import freeze
from decile.home import Home
from decile.live.connection import usable_settings
from decile.live.daemon import Daemon
from decile.live.outcome import Outcome
from decile.operations import control
from decile.operations import review as reviewing
from decile.snapshot.taking import take_snapshot
from execution.corrections import Terms
from market.io.swap import folder_stamp
from state import events as ev
from tests.documents import plain
from tests.homes import make_home
from tests.standins.clocks import FakeClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import day_of, new_york
from tests.standins.trading import venue_for

HANDOVER = date(2024, 9, 3)

_MARKET = {}


@dataclass
class Inbox:
    """A notifier that keeps what it is sent."""

    alerts: list = field(default_factory=list)
    beats: list = field(default_factory=list)
    working: bool = True
    clock: object = None
    failures: Counter = field(default_factory=Counter)
    """How often each step's failure was told on each day, if there is a clock."""

    def send(self, title, body):
        if self.working:
            self.alerts.append(f"{title}\n{body}")
            if self.clock and "Failed in" in title:
                self.failures[title, day_of(self.clock.now())] += 1
        return self.working

    def beat(self, healthy):
        self.beats.append(healthy)

    def about(self, words):
        return [alert for alert in self.alerts if words in alert]


class LoadedHome(Home):
    """It reads a market folder once, until the folder changes."""

    def load_market(self):
        key = (self.market_folder, repr(folder_stamp(self.market_folder)))
        if key not in _MARKET:
            _MARKET.clear()
            _MARKET[key] = super().load_market()
        return _MARKET[key]


@dataclass
class HostClock:
    """The exchange's clock, as a host that is `error` fast has it."""

    true: FakeClock
    error: timedelta = timedelta()

    def now(self):
        return self.true.now() + self.error

    def sleep(self, seconds):
        self.true.sleep(seconds)


class Paper:
    """The replay covers July and August 2024, and the paper account takes over on the first tick in a window."""

    def __init__(self, home_path, start=HANDOVER, **exchange):
        self.clock = FakeClock(new_york(start, 9))
        self.path, self.inbox, self.host_clock = home_path, Inbox(), HostClock(self.clock)
        self.stopping, self.inbox.clock = False, self.host_clock
        self.exchange = Exchange(self.home.load_market(), self.clock, **exchange)
        self.restart()

    @classmethod
    def make(cls, path, market, exchange=None, **settings):
        home = make_home(path, market, broker__kind="alpaca", **{"gate__enabled": False} | settings)
        (path / ".env").write_text("DECILE_ALERT_URLS=json://127.0.0.1:9/unused\n")
        freeze(Home(path, FakeClock(new_york(date(2024, 8, 30), 12))), new=False, reason="")
        return cls(home.path, **exchange or {})

    @property
    def home(self):
        return LoadedHome(self.path, self.host_clock)

    @property
    def account(self):
        return self.home.journal().state.paper

    @property
    def book(self):
        """Our positions, by ticker."""
        account = self.account
        return {account.symbol(id_): quantity for id_, quantity in account.portfolio.positions.items()}

    @property
    def trips(self):
        return [halt.trip for halt in self.home.flags.read()]

    def with_its_account(self):
        """Give the exchange the cash and positions that this home left it with."""
        account = self.account
        self.exchange.inherit(
            account.custody.account_id,
            account.portfolio.cash - sum(account.portfolio.off_broker.values()),
            {account.symbol(id_): account.at_broker(id_) for id_ in account.portfolio.positions},
        )
        return self

    def events(self, kind):
        return [event for event in self.home.journal().events(ev.PAPER) if isinstance(event, kind)]

    def restart(self):
        self.venue, self.stopping = self.connect(), False
        self.daemon = Daemon(self.home, self.inbox, lambda: self.stopping, self.venue)

    def connect(self):
        return venue_for(self.exchange, settings=usable_settings(self.home).broker, clock=self.host_clock)

    def change_settings(self, **settings):
        changes = {key.replace("__", "."): value for key, value in settings.items()}
        self.home.settings_file.write_text(render_settings(self.home.settings.changed(changes)), "utf-8")

    def review(self):
        return plain(reviewing.review(self.home, self.connect()).document())

    def snapshot(self):
        return take_snapshot(self.home)

    def halt(self, reason="A test."):
        return self._act(control.halt, "tester", reason)

    def resume(self, reason="Reviewed."):
        return self._act(control.resume, "tester", reason)

    def flatten(self):
        return self._act(partial(control.flatten, notifier=self.inbox), "tester", "A test.")

    def accept(self, name, split=None, **terms):
        return self._act(control.accept, name, "tester", "Looked into it.", Terms(split, **terms))

    def _act(self, action, *arguments):
        """Returns what it said, and keeps the tones of that in `tones`."""
        outcome = Outcome()
        action(self.home, *arguments, outcome, self.connect())
        self.tones = [line.tone for line in outcome.lines]
        return [line.text for line in outcome.lines]

    def at(self, day, hour=15, minute=5):
        """Move on to that New York time."""
        assert new_york(day, hour, minute) >= self.clock.now(), "the exchange's time never goes back"
        self.clock.set(new_york(day, hour, minute))
        return self

    def tick(self, day=None, hour=15, minute=5):
        """One tick, at that New York time if a day is given. It must go well."""
        if day:
            self.clock.set(new_york(day, hour, minute))
        failures = self.daemon.tick()
        if failures:
            raise failures[0]

    def run_through(self, last):
        """A tick in each window, and one after each close."""
        for day in self.exchange.tape.days_between(day_of(self.clock.now()), last):
            close = self.exchange.tape.session(day).close
            for moment in (close - timedelta(minutes=55), close + timedelta(minutes=30)):
                if moment > self.clock.now():
                    self.clock.set(moment)
                    self.tick()
