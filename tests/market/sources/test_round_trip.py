from datetime import date

import pytest

from config.progress import silent
from decile.home import Home
from decile.live.syncing import sync_home
from market.synthetic import write_synthetic_market
from tests.standins import round_trip
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.world import world_of

SETTINGS = ("universe.size=110",)


def test_a_synced_market_decides_as_the_folder_that_was_served(tmp_path):
    source = write_synthetic_market(
        tmp_path / "source", names=150, first=date(2015, 1, 2), last=date(2024, 9, 30)
    )
    world, home = world_of(source), tmp_path / "home"
    with serve(sources_app(world)) as url:
        init_home(home, url, *SETTINGS)
        assert sync_home(Home.at(home), world.now, silent).warnings == []
        round_trip.write_reference(source, home / "market", tmp_path / "reference", adopt=False)
        found = round_trip.compare(tmp_path / "reference", home, *SETTINGS)
        assert found["same_universe"] == found["months"] > 80
        assert found["largest_rank_difference"] == 0
        assert found["same_targets"] == found["targets"] > 0
        assert found["gates"][0] == pytest.approx(found["gates"][1])
        assert round_trip.freeze_and_run(home, world) == "running"
