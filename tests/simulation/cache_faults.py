"""Corrupts a home's cache files, and checks that no result changes."""

import numpy as np

from config.cache import Cache
from config.months import Month
from state import events as ev
from strategy.forecaster import Forecaster
from tests.paper import _MARKET
from tests.simulation.template import MONTH

PAGE_BYTES = 4096


def corrupt_cache_files(home, random):
    """Zero a page of, flip a bit of, or truncate about half of the files."""
    paths = [path for path in sorted(home.cache.rglob("*")) if path.is_file() and path.stat().st_size]
    # The names and sizes differ between runs, and must not change the rest of the seed.
    generator = np.random.default_rng(random.getrandbits(32))
    for path in (path for path in paths if generator.random() < 0.5):
        content = bytearray(path.read_bytes())
        offset = generator.integers(len(content))
        match generator.integers(3):
            case 0:
                content[offset : offset + PAGE_BYTES] = bytes(min(PAGE_BYTES, len(content) - offset))
            case 1:
                content[offset] ^= 0x40
            case _:
                del content[offset:]
        path.unlink()  # The exchange may have the old file mapped.
        path.write_bytes(content)
    _MARKET.clear()


def check_cached_results(world, expected_prices):
    """The prices must be `expected_prices`, and October's forecasts those that were recorded before the fault."""
    home = world.paper.home
    market = home.load_market()
    for name in ("close", "volume", "shares", "returns"):
        is_equal = np.array_equal(
            getattr(market.prices, name), getattr(expected_prices, name), equal_nan=True
        )
        world.referee.require(is_equal, f"a corrupt cache changed the market's {name}")
    events = home.journal().events(ev.shadow_stream(1))
    recorded = next(
        event for event in events if isinstance(event, ev.Forecasted) and str(event.month) == MONTH
    )
    fit = Forecaster(market, home.settings, Cache(home.cache)).fit("ols", Month.parse(MONTH))
    world.referee.require(fit.forecast == recorded.forecasts["ols"], "a corrupt cache changed a forecast")
