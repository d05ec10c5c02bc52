"""Homes that are prepared once and then copied, so that a test or a seed starts in milliseconds."""

import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import msgspec
from filelock import FileLock

from config.months import Month
from config.presets import PRESETS
from decile.experiment.tracker import Tracker
from decile.live.backups import back_up
from state import events as ev
from tests.homes import write_small_market
from tests.paper import HANDOVER, Paper

EVE = date(2024, 9, 30)
FIRST = date(2024, 10, 1)
FIFTH = date(2024, 10, 7)
MONTH = "2024-10"

SETTINGS = {"targets__quantiles": 20, "regimes__enabled": False, "model__name": "ols", "halts__rejections": 5}
"""Five names a side."""


@dataclass(frozen=True)
class Template:
    folder: Path
    preset: str = "default"

    @classmethod
    def shared(cls, tmp_path_factory, preset="default"):
        """One for all of pytest's workers."""
        base = tmp_path_factory.getbasetemp()
        return cls.at((base.parent if base.name.startswith("popen-") else base) / f"paper-{preset}", preset)

    @classmethod
    def at(cls, folder, preset="default"):
        with FileLock(f"{folder}.lock"):
            if not (folder / "ready").exists():
                cls(folder, preset)._prepare()
        return cls(folder, preset)

    @property
    def market(self):
        return self.folder / "market"

    def frozen(self, path, **exchange):
        """On the morning of the handover, with July and August replayed and an empty account."""
        return Paper(shutil.copytree(self.folder / "frozen", path), **exchange)

    def trading(self, path, **exchange):
        """On the morning of EVE, holding September's book. October's flips some names and keeps some."""
        return Paper(shutil.copytree(self.folder / "trading", path), EVE, **exchange).with_its_account()

    def twin(self, path):
        """Another home, which bound itself to the same account while that was empty."""
        return shutil.copytree(self.folder / "twin", path)

    def _prepare(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        write_small_market(self.market, first=date(2021, 3, 1), last=date(2024, 12, 31))
        paper = Paper.make(self.folder / "trading", self.market, **SETTINGS | PRESETS[self.preset])
        paper.exchange.charge_fees = False
        paper.tick()
        shutil.copytree(paper.path, self.folder / "frozen")
        paper.tick(HANDOVER)
        paper.tick(date(2024, 9, 27), 17)
        _forecast_october(paper)
        shutil.copytree(paper.home.cache, self.folder / "frozen" / "cache", dirs_exist_ok=True)
        # The copies' exchanges don't know September's orders, so no older backup could be restored.
        shutil.rmtree(paper.path / "backups")
        back_up(paper.home, paper.home.journal())
        twin = Paper.make(self.folder / "twin", self.market, **SETTINGS | PRESETS[self.preset])
        twin.exchange.account_id = paper.exchange.account_id
        twin.change_settings(limits__max_orders=1)
        twin.tick(HANDOVER)
        twin.tick(date(2024, 9, 27), 17)
        twin.change_settings(limits__max_orders=2500)
        _forecast_october(twin)
        (self.folder / "ready").touch()


def _forecast_october(paper):
    home, stream = paper.home, ev.shadow_stream(1)
    journal = home.journal()
    Tracker(home, journal, home.load_market()).refit_through(Month.parse(MONTH))
    real, held = journal.ledger.forecasts(stream, MONTH), journal.state.paper.portfolio.positions
    longs, shorts = ([id_ for id_ in real.ids if sign * held.get(id_, 0) > 0] for sign in (1, -1))
    planted = dict.fromkeys(held, 0.0) | dict(zip(longs, (9.0, -9.0), strict=False))
    planted |= dict(zip(shorts, (-9.0, 9.0), strict=False))
    scores = [planted.get(id_, score) for id_, score in zip(real.ids, real.forecasts["ols"], strict=True)]
    journal.record(stream, msgspec.structs.replace(real, forecasts=real.forecasts | {"ols": scores}))
