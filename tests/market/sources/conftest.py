import os
from datetime import date

import pytest

from config.progress import silent
from decile.home import Home
from decile.live.syncing import sync_home
from market.sources.manifest import read_manifest
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.world import World, evening_of, made_up, made_up_factors
from tests.tables import read_table

FIRST, LAST = date(2016, 1, 4), date(2018, 12, 31)


class Rig:
    """A home, and stand-ins for a small market that runs through 2018."""

    def __init__(self, world, url, path):
        self.world, self.url, self.path = world, url, path
        self.folder = path / "market"

    def add(self, symbol, cik, first=FIRST, last=LAST, **more):
        stock, filer = made_up(symbol, cik, first, last, **more)
        self.world.stocks.append(stock)
        return stock, self.world.filers.setdefault(cik, filer)

    def sync(self, day=None, progress=silent):
        self.world.now = evening_of(day) if day else self.world.now
        self.world.log.clear()
        return sync_home(Home.at(self.path), self.world.now, progress)

    def table(self, name):
        return read_table(self.folder, name, {}).to_pandas().astype({"id": str})

    def listings(self, symbol):
        return self.table("securities").query("symbol == @symbol").to_dict("records")

    def listing(self, symbol):
        (only,) = self.listings(symbol)
        return only

    def prices(self, symbol_or_listing):
        listing = self.listing(symbol_or_listing) if isinstance(symbol_or_listing, str) else symbol_or_listing
        prices = self.table("prices")
        return prices[prices["id"] == listing["id"]].set_index("date")

    def remark(self, symbol):
        return read_manifest(self.folder).remarks.get(self.listing(symbol)["id"])

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("[!.]*")}

    def override(self, text):
        (self.path / "overrides.toml").write_text(text)


@pytest.fixture(autouse=True)
def no_outside_keys(monkeypatch):
    """They would outrank the stand-ins' addresses."""
    for name in [name for name in os.environ if name.startswith(("APCA_", "DECILE_SEC"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def rig(tmp_path):
    world = World([], [], made_up_factors(2018), evening_of(date(2017, 6, 15)))
    with serve(sources_app(world)) as url:
        init_home(tmp_path / "home", url)
        rig = Rig(world, url, tmp_path / "home")
        for cik, symbol in enumerate(("AAA", "BBB", "CCC"), 1):
            rig.add(symbol, cik)
        yield rig
