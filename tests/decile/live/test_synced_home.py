"""The free-data journey: init, sync, freeze, and a daemon that keeps the data fresh and trades on paper."""

from datetime import date

from config.progress import silent
from decile.experiment.freeze import freeze
from decile.home import Home
from decile.live.daemon import Daemon
from decile.live.syncing import sync_home
from market.folder import load_market
from tests.homes import SMALL
from tests.paper import HANDOVER, Inbox
from tests.standins.clocks import FakeClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.trading import venue_for
from tests.standins.world import world_of


def test_the_daemon_syncs_what_it_lacks_and_then_trades(small_market, tmp_path):
    world, clock = world_of(small_market), FakeClock(new_york(date(2024, 8, 20), 22))
    settings = SMALL | {"signals.characteristics": "size,reversal,cash", "gate.enabled": "false"}
    with serve(sources_app(world)) as url:
        init_home(tmp_path, url, "broker.kind=alpaca", *(f"{key}={value}" for key, value in settings.items()))
        home, world.now = Home(tmp_path, clock), clock.now()
        sync_home(home, clock.now(), silent)
        freeze(home, new=False, reason="")
        assert home.load_market().last_day == date(2024, 8, 20)
        clock.set(new_york(HANDOVER, 15, 5))
        exchange, world.now = Exchange(load_market(small_market), clock), clock.now()
        assert Daemon(home, Inbox(), venue=venue_for(exchange)).tick() == []
    state = home.journal().state
    assert home.load_market().last_day == state.replay.mark.day == date(2024, 8, 30)
    assert (state.paper.cycle.finished.plan, state.paper.cycle.finished.outcome) == ("2024-09", "done")
    book = {state.paper.symbol(id_): shares for id_, shares in state.paper.portfolio.positions.items()}
    assert (len(book), book) == (20, exchange.positions)
