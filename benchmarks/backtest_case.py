"""Research on the real data, as whole processes in new homes."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench
from benchmarks.peers.timing import RUNS, repeated
from benchmarks.processes import decile, require
from benchmarks.replay_case import zipline
from benchmarks.tables import Row, budget, race
from config.settings import Settings
from decile.experiment.presets import preset_changes
from market.folder import load_market
from signals.characteristics import measure
from signals.panel import Panel

CHANGE = ("--set", "gate.cost_per_turnover=0.002")
PEER = "zipline-reloaded's whole process on the replay"


def backtest(bench: Bench) -> Iterator[Row]:
    homes = [bench.home(bench.market) for _ in range(RUNS)]
    cold = [decile(home, "backtest", "--json") for home in homes]
    again = [decile(home, "backtest", "--json", *CHANGE) for home in homes]
    uncached = decile(bench.home(bench.market), "backtest", "--json", *CHANGE)
    require(again[0].json["months"] == uncached.json["months"], "The cache changed a backtest's result.")
    theirs = zipline(bench).cpu_seconds
    yield race("`backtest`, real data, cold", PEER, median(run.cpu_seconds for run in cold), theirs, 8)
    yield race("The same again, gate changed", PEER, median(run.cpu_seconds for run in again), theirs, 6)
    yield budget("`backtest`, real data, cold", median(run.wall_seconds for run in cold), 20)


def compare(bench: Bench) -> Iterator[Row]:
    usage = decile(bench.home(bench.market), "compare", "--without", "nn")
    yield budget("`compare` without `nn`, real data, cold", usage.wall_seconds, 60)


def wide(bench: Bench) -> Iterator[Row]:
    market = load_market(bench.market)
    changes = preset_changes("wide", lambda: market)
    settings = Settings().changed(changes)

    def measure_all() -> None:
        panel = Panel(market, settings)
        for month in panel.first_label.through(market.latest_month):
            measure(panel.stocks(month), settings.characteristics)

    yield budget(
        f"All {len(settings.characteristics)} characteristics, every month",
        repeated(measure_all)["seconds"],
        3,
    )
    ours, default = (decile(bench.home(bench.market, each), "backtest").cpu_seconds for each in (changes, {}))
    yield budget("A cold `wide` backtest over the default's", ours / default, 3, "x")
