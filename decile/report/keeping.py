"""A home that reads nothing twice while its files stay the same."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from config.data import MarketSettings
from config.errors import DecileError
from config.files import file_stamp
from decile.home import Home
from decile.snapshot.data_age import data_stamp
from market.view import Market
from state.journal import Journal

T = TypeVar("T")


@dataclass(frozen=True)
class KeepingHome(Home):
    """For reading only. A server makes one for each request, so that settings are fresh, and shares `kept`."""

    kept: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    def journal(self) -> Journal:
        return self.reading()

    def reading(self) -> Journal:
        return self._keep("journal", self.ledger_stamp(), super().reading)

    def load_market(self, source: MarketSettings | None = None) -> Market:
        load = super().load_market
        if source:
            return load(source)
        stamp, file_stamps = self._market_stamp(), self._get_market_cache_stamps()
        market = self._keep("market", (stamp, file_stamps), load)
        self.kept["market"] = (stamp, self._get_market_cache_stamps()), market  # Loading may write the cache.
        return market

    def ledger_stamp(self) -> Hashable:
        return file_stamp(self.ledger_file), file_stamp(self.ledger_file.with_suffix(".head"))

    def history_stamp(self) -> Hashable:
        """Changes with anything that a report's history follows from."""
        others = [
            self.backtest_file,
            *sorted([*self.strategies.glob("*.head"), *self.strategies.glob("*.db")]),
        ]
        return self.ledger_stamp(), tuple(map(file_stamp, others)), self._market_stamp()

    def _keep(self, name: str, stamp: Hashable, make: Callable[[], T]) -> T:
        if name not in self.kept or self.kept[name][0] != stamp:
            self.kept.pop(name, None)  # Two markets at once could exhaust the memory.
            self.kept[name] = stamp, make()
        value: T = self.kept[name][1]
        return value

    def _get_market_cache_stamps(self) -> Hashable:
        """A market's arrays are mapped from these files, so it is verified again after any write to them."""
        with suppress(OSError):
            return tuple(map(file_stamp, sorted(self.market_cache.iterdir())))
        return ()

    def _market_stamp(self) -> Hashable:
        with suppress(DecileError, OSError):
            return data_stamp(self)
        return file_stamp(self.settings_file)
