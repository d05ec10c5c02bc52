"""Each seam takes a second implementation, with its own settings, and with no edit to the source."""

import shutil
from dataclasses import dataclass
from datetime import date

from config.registry import Entry
from config.section import Section
from decile.live.daemon import Daemon
from execution.brokers import BROKERS
from market.io.swap import replace_tables
from market.sources.registry import SOURCES, SyncResult
from signals.model import Forecast
from signals.registry import MODELS
from strategy.rules import RULES
from strategy.targets import Targets
from tests.cli import decile, done
from tests.homes import make_home
from tests.paper import HANDOVER


class Column(Section):
    at: int = 0


@dataclass
class OneColumn:
    settings: Column

    def forecast(self, window, today):
        return Forecast.of(today.z[:, self.settings.at], {})


def targets(path, market, **settings):
    home = make_home(path, market, regimes__enabled=False, **settings)
    return done("plan", "--month", "2022-04", "--json", "--home", home.path).json["targets"]


def test_a_model_has_its_settings_and_version_in_its_cache_key(tmp_path, small_market):
    def plan(at):
        return targets(tmp_path, small_market, model__name="column", model__options={"at": at})

    with MODELS.adding(Entry("column", OneColumn, Column)):
        first, second = plan(0), plan(1)
        assert first != second
    with MODELS.adding(Entry("column", lambda _: OneColumn(Column(at=0)), Column, version=2)):
        assert plan(1) == first
        assert (
            "model.options.at" in decile("backtest", "--set", "model.options.at=left", "--home", tmp_path).err
        )
    assert "Choose from" in decile("backtest", "--home", tmp_path).err


def test_a_portfolio_rule(tmp_path, small_market):
    class Pair:
        def __init__(self, settings, spec):
            self.at = settings.at

        def targets(self, problem):
            return Targets({problem.ranking.ids[self.at]: 1.0, problem.ranking.ids[-1]: -1.0})

    with RULES.adding(Entry("pair", Pair, Column)):
        books = [
            targets(tmp_path, small_market, targets__weighting="pair", targets__options={"at": at})
            for at in (0, 1)
        ]
    assert [sorted(book.values()) for book in books] == [[-1, 1]] * 2
    assert books[0] != books[1]


def test_a_broker(fresh):
    class Counting:
        """It passes every call on to the stand-in's client."""

        def __init__(self, settings, secrets, clock):
            self.inner, self.sent = fresh.connect(), []
            made.append((settings.at, self))

        def send(self, order, may_send):
            self.sent.append(order.symbol)
            return self.inner.send(order, may_send)

        def __getattr__(self, name):
            return getattr(self.inner, name)

    made = []
    with BROKERS.adding(Entry("counting", Counting, Column)):
        fresh.change_settings(broker__kind="counting", broker__options={"at": 7})
        fresh.at(HANDOVER)
        assert Daemon(fresh.home, fresh.inbox).tick() == []
        assert "Rebalance on Counting" in fresh.snapshot().next_step
    assert (made[0][0], sorted(made[0][1].sent)) == (7, sorted(fresh.exchange.positions))


def test_a_data_source(tmp_path, small_market):
    class Origin(Section):
        path: str

    class Copier:
        def __init__(self, settings, secrets):
            self.path = settings.path

        def update(self, job):
            replace_tables(job.folder, shutil.copytree(self.path, job.cache / "staging"))
            return SyncResult(date(2025, 12, 31), 140, 140, 140, 1, {"disk": 1}, [])

    with SOURCES.adding(Entry("copier", Copier, Origin)):
        home = make_home(tmp_path, "market", sync__source="copier", sync__options={"path": str(small_market)})
        assert ["1 to disk" in done("sync", "--home", home.path).out for _ in range(2)] == [True, True]
        assert done("status", "--json", "--home", home.path).json["data_through"] == "2025-12-31"
