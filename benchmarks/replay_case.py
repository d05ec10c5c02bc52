"""Scripted rebalances on synthetic prices, through our engine and an on-disk ledger, and through three peers.

Every side gets the same closes and weights, sizes its orders from its own equity, fills at the close with
the same slippage and commission, and marks each day. The peers have no borrow fee, so ours is set to zero.
"""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.peers.timing import repeated
from benchmarks.processes import Usage, peer, require
from benchmarks.tables import Row, race
from config.clock import SystemClock
from config.months import Month
from config.settings import Settings
from decile.analytics import history
from decile.engine.replay import Replay
from execution.broker import Restrictions
from market.calendar import trading_days
from market.view import Market
from state import events as ev
from state.journal import Journal
from state.records import Gate
from strategy.decision import Decision
from tests.markets import make_market

SETTINGS = Settings().changed({"costs.borrow_rate": 0})
OPEN = Gate(0.0, 0.0, 36, 1.0, 0.005, True, "cleared", "Scripted.")
PERSISTENCE = 0.7
"""Of the scores, a month. Just over half of the book is then replaced each time."""
EQUITY_TOLERANCE, FILLS_TOLERANCE = 0.002, 0.05
"""The engines round to whole shares in different ways, and only ours takes two orders to change sides."""
PEERS = {
    "vectorbt, orders unsorted": ("vectorbt", "default"),
    "vectorbt, sales first": ("vectorbt", "auto"),
    "bt": ("bt",),
}
"""Cash never binds here, so vectorbt gets the same fills without sorting each day's orders, and much sooner."""


@dataclass(frozen=True)
class Script:
    market: Market
    books: dict[Month, dict[str, float]]

    def universe(self, month: Month) -> list[str]:
        return list(self.market.securities.ids)

    def decide(self, month: Month, held: Mapping[str, float], restrictions: Restrictions) -> Decision:
        return Decision(self.books[month], [], None, OPEN)


def write_case(path: Path, names: int = 1000, last: date = date(2024, 6, 28)) -> Path:
    """`rows` are the days of the rebalances, and `weights` their targets as shares of equity."""
    rng, days = np.random.default_rng(0), np.array(trading_days(date(2019, 12, 31), last), "M8[D]")
    moves = rng.normal(0, 0.01, (len(days), 1)) + rng.normal(0, 0.015, (len(days), names))
    close = (rng.uniform(20, 150, names) * np.exp(moves.cumsum(axis=0))).round(2)
    rows = np.flatnonzero(np.diff(days.astype("M8[M]"))) + 1
    weights, scores, leg = np.zeros((len(rows), names)), rng.normal(size=names), names // 10
    for book in weights:
        scores = PERSISTENCE * scores + (1 - PERSISTENCE**2) ** 0.5 * rng.normal(size=names)
        order = scores.argsort()
        book[order[:leg]], book[order[-leg:]] = -SETTINGS.account.leg / leg, SETTINGS.account.leg / leg
    costs = {"slippage": SETTINGS.costs.slippage_bps / 1e4, "per_share": SETTINGS.costs.per_share}
    np.savez(path, days=days, close=close, rows=rows, weights=weights, cash=SETTINGS.account.equity, **costs)
    return path


def ours(path: Path) -> dict[str, Any]:
    case = np.load(path)
    market, first_days = make_market(case["days"], case["close"]), case["days"][case["rows"]].tolist()
    books = {
        Month.of(day): {
            id_: weight for id_, weight in zip(market.securities.ids, book, strict=True) if weight
        }
        for day, book in zip(first_days, (case["weights"] / SETTINGS.account.leg).tolist(), strict=True)
    }

    def replay() -> Path:
        journal = Journal(Path(tempfile.mkdtemp(dir=path.parent)) / "ledger.db", SystemClock())
        simulation = Replay(journal, ev.backtest_stream(0), 0, SETTINGS, market)
        simulation.run(Script(market, books), first_days[0], market.last_day)
        return journal.ledger.path

    timed = repeated(replay)
    (stored,) = history.in_sample(Journal(timed["result"], SystemClock()), 0)
    return timed | {
        "result": {"equity": [day.mark.equity for day in stored.days()], "fills": len(stored.fills())}
    }


@cache
def zipline(bench: Bench) -> Usage:
    """Its whole process. Converting the prices to its own format is left out."""
    path = write_case(bench.folder() / "replay.npz")
    peer("zipline", path, "ingest")
    return peer("zipline", path, "run")


def run(bench: Bench) -> Iterator[Row]:
    path = write_case(bench.folder() / "replay.npz")
    own = ours(path)
    peers = {name: peer(script, path, *options).json for name, (script, *options) in PEERS.items()}
    for name, theirs in (peers | {"zipline-reloaded": zipline(bench).json}).items():
        gap = np.abs(np.divide(theirs["result"]["equity"], own["result"]["equity"]) - 1).max()
        fills, their_fills = own["result"]["fills"], theirs["result"]["fills"]
        require(gap <= EQUITY_TOLERANCE, f"{name}'s equity is up to {gap:.2%} from ours.")
        require(
            abs(their_fills / fills - 1) <= FILLS_TOLERANCE,
            f"{name} made {their_fills} fills to our {fills}.",
        )
        yield race(f"Replay, {fills:,} fills", name, own["seconds"], theirs["seconds"], 2)
