"""What a small server must bear, on the real data: whole processes, with their peak memory."""

import multiprocessing
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks import daemon_process
from benchmarks.bench import Bench
from benchmarks.processes import Usage, decile, require
from benchmarks.tables import Row, budget
from config.secrets import AlpacaAccess
from decile.home import Home
from decile.snapshot.taking import take_snapshot
from market.folder import load_market
from tests.homes import edit_market
from tests.standins.clocks import FakeClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.trading import wsgi_app
from tests.standins.world import world_of

RUNS = 3
CANDIDATES = [f"targets.quantiles={count}" for count in (4, 5, 6, 8)] + [
    *("targets.buffer=0.1", "targets.buffer=0.2", "targets.weighting=value", "gate.cost_per_turnover=0.002")
]
FROZEN_AT = new_york(date(2024, 8, 29), 22)
TICKS = [
    (date(2024, 8, 30), 22),
    (date(2024, 9, 3), 15),
    (date(2024, 9, 3), 22),
    (date(2024, 9, 30), 22),
    (date(2024, 10, 1), 15),
]
"""From the eve of one rebalance through the next. Each evening has a sync."""


def commands(bench: Bench) -> Iterator[Row]:
    home = bench.home(bench.market)
    yield budget("A cold `backtest`: peak memory", decile(home, "backtest").megabytes, 400, " MB")
    largest = decile(home, "plan", "--json").json["book"][0]["symbol"]
    for label, words in {
        "`plan`": ["plan"],
        "`explain SYMBOL`": ["explain", largest],
        "A repeated `backtest`": ["backtest"],
    }.items():
        yield budget(label, _typical(home, *words).wall_seconds, 1)
    decile(home, "freeze")
    decile(home, "track")
    idle = _typical(home, "run", "--once")
    yield budget("An idle `run --once`", idle.wall_seconds, 1)
    yield budget("Its peak memory", idle.megabytes, 150, " MB")
    yield budget("The home on disk, without its market", _megabytes(home), None, " MB")


def tenfold(bench: Bench) -> Iterator[Row]:
    """Each listing ten times over, under new ids. The universe keeps its size."""
    market = edit_market(bench.market, bench.folder() / "market", prices=_copies, fundamentals=_copies)
    listings = _copies(pyarrow.csv.read_csv(market / "securities.csv"), ("id", "company"))
    pyarrow.csv.write_csv(listings, market / "securities.csv")
    home = bench.home(market)
    yield budget(
        "Ten times the prices, a cold `backtest`: peak memory",
        decile(home, "backtest").megabytes,
        2000,
        " MB",
    )
    shutil.rmtree(home)


def _copies(table: pa.Table, keys: tuple[str, ...] = ("id",)) -> pa.Table:
    copies = [table]
    for _ in range(9):
        for key in keys:
            table = table.set_column(
                table.column_names.index(key), key, pc.add(table[key], pa.scalar(10**7, pa.int32()))
            )
        copies.append(table)
    return pa.concat_tables(copies)


def candidates(bench: Bench) -> Iterator[Row]:
    one, nine = bench.home(bench.market), bench.home(bench.market)
    for home in (one, nine):
        decile(home, "freeze")
    for number, change in enumerate(CANDIDATES):
        decile(nine, "freeze", "--candidate", f"c{number}", "--set", change)
    alone, beside = (decile(home, "track") for home in (one, nine))
    yield budget("`track` of 22 months", alone.wall_seconds, None)
    yield budget("The same with eight candidates, over it", beside.wall_seconds / alone.wall_seconds, 2, "x")


def live_month(bench: Bench) -> Iterator[Row]:
    """The real data is served by the stand-ins, and one daemon process syncs, refits, trades and marks."""
    first, daemon = (ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(2))
    world, home, clock = world_of(bench.market), bench.folder(), FakeClock(FROZEN_AT)
    exchange = Exchange(load_market(bench.market), clock)
    exchange.rate_limit, world.now = 60_000, FROZEN_AT
    with first, daemon, serve(sources_app(world)) as sources, serve(wsgi_app(exchange)) as broker:
        init_home(
            home, sources, "broker.kind=alpaca", "broker.requests_per_minute=60000", "gate.enabled=false"
        )
        yield budget(
            "A first `sync`: peak memory",
            first.submit(daemon_process.sync, home, FROZEN_AT).result(),
            None,
            " MB",
        )
        yield budget("`freeze`: peak memory", decile(home, "freeze").megabytes, None, " MB")
        access = AlpacaAccess(exchange.key_id, exchange.secret_key, broker, broker)
        longest = 0.0
        for day, hour in TICKS:
            world.now = new_york(day, hour, 5)
            clock.set(world.now)
            failures, seconds, peak = daemon.submit(daemon_process.tick, home, world.now, access).result()
            require(not failures, f"The tick at {world.now} failed: {failures}")
            longest = max(longest, seconds)
    plans = {state.order.plan for state in Home(home).journal().state.paper.blotter.orders.values()}
    require("2024-10" in plans, f"The second month was not traded: {take_snapshot(Home(home))}")
    yield budget("A live month, sync included: peak memory", peak, 512, " MB")
    yield budget("Its longest tick", longest, None)
    yield budget("The synced home on disk", _megabytes(home), None, " MB")
    shutil.rmtree(home)


def _typical(home: Path, *words: str) -> Usage:
    return sorted((decile(home, *words) for _ in range(RUNS)), key=lambda run: run.wall_seconds)[RUNS // 2]


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
