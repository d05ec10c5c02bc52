"""A rebalance of 400 orders by the real daemon and Alpaca client, against the stand-in and its rate limit."""

from collections.abc import Iterator
from datetime import date

from benchmarks.bench import Bench
from benchmarks.processes import require
from benchmarks.tables import Row, budget, duration
from decile.home import Home
from decile.live.daemon import Daemon
from state import events as ev
from tests.homes import write_small_market
from tests.paper import HANDOVER, Paper
from tests.standins.clocks import ShiftedClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.trading import venue_for, wsgi_app

ORDERS = 400
LATENCY_SECONDS = 0.1
"""The stand-in waits this long before each reply."""


def paper_home(bench: Bench, names: int) -> Paper:
    """Frozen and replayed, and about to buy or short each of `names`."""
    market = write_small_market(bench.folder(), names=names * 5 // 4, last=date(2024, 9, 30))
    settings = {"universe.size": names, "targets.quantiles": 2, "model.name": "ipca"}
    paper = Paper.make(bench.folder(), market, **settings)
    paper.tick()
    return paper


def on_a_fake_clock(bench: Bench, orders: int = ORDERS) -> Iterator[Row]:
    paper = paper_home(bench, orders)
    paper.clock.set(new_york(HANDOVER, 15, 5))
    yield _rebalance(paper.daemon, paper.exchange, paper.home, orders, "fake clock")


def in_real_time(bench: Bench) -> Iterator[Row]:
    paper, clock = paper_home(bench, ORDERS), ShiftedClock(new_york(HANDOVER, 15, 5))
    home = Home(paper.path, clock)
    exchange = Exchange(home.load_market(), clock)
    with serve(wsgi_app(exchange)) as url:
        daemon = Daemon(home, paper.inbox, venue=venue_for(exchange, url, settings=home.settings.broker))
        yield _rebalance(daemon, exchange, home, ORDERS, "real time over HTTP")


def _rebalance(daemon: Daemon, exchange: Exchange, home: Home, orders: int, how: str) -> Row:
    """The whole tick: the decision, reconciling before and after, and every order through to its fill."""
    exchange.before_request.append(lambda _: home.clock.sleep(LATENCY_SECONDS))
    start = home.clock.now()
    failures = daemon.tick()
    seconds = (home.clock.now() - start).total_seconds()
    outcomes = [event.outcome for event in home.journal().events(ev.PAPER) if isinstance(event, ev.Finished)]
    require(not failures and outcomes == ["done"], f"The rebalance did not finish: {failures or outcomes}")
    require(len(exchange.orders) == orders, f"There were {len(exchange.orders)} orders, not {orders}.")
    require(exchange.busiest_minute <= exchange.rate_limit, "The rate limit was broken.")
    forced = 60 * orders / exchange.rate_limit
    work = f"{orders}-order rebalance, {how}, over the {duration(forced)} that the rate limit forces"
    return budget(work, seconds / forced, 1.25, "x")
