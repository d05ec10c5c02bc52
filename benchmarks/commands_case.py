"""Every command and the Python API, once each in the order of use, on a small and a large synthetic input."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import TypeVar

import requests

import decile as api
from benchmarks.bench import Bench
from benchmarks.processes import DECILE, decile, measure
from benchmarks.rebalance_case import paper_home
from benchmarks.tables import Row, budget, cost, duration
from decile.home import Home
from market.synthetic import write_synthetic_market
from tests.paper import HANDOVER
from tests.standins.server import serve
from tests.standins.trading import environment, wsgi_app

T = TypeVar("T")
Costs = dict[str, str]

SEED = 7
SIZES = {"Small": (300, date(2018, 1, 2), 100), "Large": (4000, date(2014, 1, 2), 400)}
"""Listings, their first day, and the names in the paper account."""
WHY = ("--reason", "Timed.")


def demo(bench: Bench) -> Iterator[Row]:
    yield budget("`demo`", decile(bench.folder(), "demo").wall_seconds, 30)


def run(bench: Bench) -> Iterator[Row]:
    columns = {}
    for size, (listings, first, names) in SIZES.items():
        market = write_synthetic_market(bench.folder(), listings, SEED, first)
        home = bench.folder()
        columns[size] = commands(home, market) | on_paper(bench, names) | python(home, market)
    for work in columns["Small"]:
        yield Row(
            "Commands and Python (wall time)", {"Work": work} | {s: c[work] for s, c in columns.items()}
        )


def commands(home: Path, market: Path) -> Costs:
    costs = {"`--help`": cost(measure(*DECILE, "--help"))}

    def each(*lines: str, then: tuple[object, ...] = ()) -> None:
        costs.update({f"`{line}`": cost(decile(home, *line.split(), *then)) for line in lines})

    each("init", then=("--market", market, "--set", "gate.enabled=false"))
    each("check", "regimes", "regimes --stocks", "backtest", "plan", "explain", "explain ZZAAB")
    each("diagnose momentum", "diagnose ridge", "backtest --set targets.weighting=optimal")
    each("compare --without nn", "compare --without nn --all", "compare --sensitivity")
    each("freeze", "freeze --candidate neutral --preset neutral", "track", "run --once", "status")
    each("verify", "verify --recompute", "report", "report --research")
    costs["`serve`, to its first page"] = duration(_first_page(home))
    each("export fills", "export positions", "export forecasts", then=("--to", home / "table.csv"))
    each("backup", then=("--to", home / "home.zip"))
    each("halt", "review")
    each("resume", then=WHY)
    each("flatten --yes")
    Home(home).journal().ledger.copy_to(home / "copy.db")
    each("restore", then=(home / "copy.db",))
    return costs


def on_paper(bench: Bench, names: int) -> Costs:
    """The commands that ask the broker, after the daemon has found that it lost a position."""
    paper = paper_home(bench, names)
    paper.tick(HANDOVER)
    lost = min(paper.book)
    paper.exchange.set_position(lost, 0)
    paper.tick(HANDOVER, 16, 30)
    with serve(wsgi_app(paper.exchange)) as url, (paper.path / ".env").open("a", buffering=1) as keys:
        keys.writelines(f"{name}={value}\n" for name, value in environment(paper.exchange, url).items())
        return {
            f"`{words[0]}`, on paper": cost(decile(paper.path, *words))
            for words in [["halt"], ["review"], ["accept", lost, *WHY], ["resume", *WHY]]
        }


def python(home: Path, market: Path) -> Costs:
    """The calls share this process, so their imports are timed apart."""
    everything = measure(sys.executable, "-c", "from decile import *")
    costs = {"`from decile import *`": cost(everything)}
    for name in api.__all__:
        getattr(api, name)

    def timed(name: str, call: Callable[[], T]) -> T:
        start = time.perf_counter()
        result = call()
        costs[f"`{name}`"] = duration(time.perf_counter() - start)
        return result

    timed("backtest()", lambda: api.backtest(market))
    timed("diagnose()", lambda: api.diagnose("momentum", market))
    timed("open_home().returns", lambda: api.open_home(home).returns)
    factors = timed("load_factors()", lambda: api.load_factors(market))
    panel = timed("load_panel()", lambda: api.load_panel(market))
    timed("BreakScan.fit", lambda: api.BreakScan().fit(factors))
    X, y, today = panel.X.loc["2020-05":"2024-04"], panel.y.loc["2020-05":"2024-04"], panel.X.loc["2024-06":]
    timed("IPCA.fit, predict", lambda: api.IPCA().fit(X, y).predict(today))
    timed("SLASSO.fit, predict", lambda: api.SLASSO().fit(X, y).predict(today))
    return costs


def _first_page(home: Path) -> float:
    start, command = (
        time.perf_counter(),
        [sys.executable, "-u", *DECILE[1:], "serve", "--port", "0", "--home", home],
    )
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        requests.Session() as browser,
    ):
        try:
            browser.trust_env = False  # No proxy may see the link.
            browser.get(server.stdout.readline().split()[-1], timeout=120).raise_for_status()
        finally:
            server.terminate()
    return time.perf_counter() - start
