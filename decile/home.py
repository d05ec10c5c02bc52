"""A home: the folder with `decile.toml`, the ledger and the caches."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from config.clock import Clock, SystemClock
from config.errors import BadInputError, LedgerError
from state.flags import HaltFlags

if TYPE_CHECKING:
    from collections.abc import Mapping

    from config.data import MarketSettings
    from config.secrets import Secrets
    from config.settings import Settings
    from market.store import Keep
    from market.view import Market
    from state.journal import Journal


@dataclass(frozen=True)
class Home:
    """Nothing is read or imported until it is asked for, so that `halt` works with broken settings."""

    path: Path
    clock: Clock = field(default_factory=SystemClock)

    @classmethod
    def at(cls, path: Path) -> "Home":
        home = cls(path.expanduser().resolve())
        if not home.settings_file.exists() and not home.ledger_file.exists():
            raise BadInputError(
                f"{home.path} is not a home: it has no decile.toml. Run `decile init` there, or name your "
                "home with --home or DECILE_HOME."
            )
        return home

    @property
    def settings_file(self) -> Path:
        return self.path / "decile.toml"

    @property
    def last_good_settings_file(self) -> Path:
        """The last valid `decile.toml`. It is outside the cache, since it can't be computed again."""
        return self.path / "last-good.toml"

    @property
    def ledger_file(self) -> Path:
        return self.path / "ledger.db"

    @property
    def overrides_file(self) -> Path:
        """Corrections to what `sync` finds."""
        return self.path / "overrides.toml"

    @property
    def restricted_file(self) -> Path:
        return self.path / "restricted.csv"

    @property
    def backtest_file(self) -> Path:
        """The latest backtest's own ledger."""
        return self.path / "backtest.db"

    @property
    def comparison_file(self) -> Path:
        return self.path / "compare.json"

    @property
    def daemon_status_file(self) -> Path:
        return self.path / "daemon.json"

    @property
    def shown_breaks_file(self) -> Path:
        """The breaks that `decile review` last printed, against which `decile accept` checks."""
        return self.path / "shown-breaks.json"

    @property
    def strategies(self) -> Path:
        """The ledgers of the candidates and the ungated twins, and copies of users' frozen models."""
        return self.path / "strategies"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def flags(self) -> HaltFlags:
        return HaltFlags(self.path / "halts")

    @property
    def cache(self) -> Path:
        """Safe to delete."""
        return self.path / "cache"

    @property
    def market_cache(self) -> Path:
        return self.cache / "market"

    @cached_property
    def settings(self) -> "Settings":
        from config.file import read_settings
        from decile.seams import resolve

        return resolve(read_settings(self.settings_file), self.path)

    def settings_with(self, changes: "Mapping[str, object]", origin: str = "--set") -> "Settings":
        """Its settings with dotted keys changed, for one run. Another model does not inherit the options."""
        from decile.seams import resolve

        renamed = changes.get("model.name", self.settings.model.name) != self.settings.model.name
        return resolve(
            self.settings.changed({**({"model.options": {}} if renamed else {}), **changes}, origin),
            self.path,
        )

    def require_settings(self) -> "Settings":
        """Raise unless `decile.toml` can be read."""
        return self.settings

    @cached_property
    def secrets(self) -> "Secrets":
        from config.secrets import Secrets

        return Secrets.read(self.path)

    def redact(self, text: str) -> str:
        """`text` without any key that was pasted into it, since the ledger keeps it for ever."""
        from config.secrets import WatchedSecrets

        return WatchedSecrets(self.path).redact(text)

    @property
    def market_folder(self) -> Path:
        return self._folder(self.settings.market)

    def journal(self) -> "Journal":
        from state.journal import Journal

        return Journal(self._require_ledger(), self.clock)

    def reading(self) -> "Journal":
        """The ledger as it stands, for whoever goes through its history and writes nothing."""
        from state.journal import Reading

        return Reading(self._require_ledger(), self.clock)

    def load_market(self, source: "MarketSettings | None" = None) -> "Market":
        """By default the home's own."""
        from market.protection import protect_market_directory, protect_paths
        from market.store import market_stamp, stored_market

        chosen = source or self.settings.market
        folder = self._folder(chosen)
        if not folder.is_dir() or (source and source != self.settings.market):
            return protect_paths(read_market(chosen, self.path), self._list_private_paths())
        stamp = market_stamp(folder, chosen.columns, chosen.date_order, chosen.decimal)
        market = stored_market(self.market_cache, stamp, partial(_read_tables, chosen, self.path))
        return protect_paths(protect_market_directory(market, folder, self.path), self._list_private_paths())

    def _list_private_paths(self) -> list[Path]:
        """What a user's model may not read: the keys, and all that holds prices or results."""
        paths = [self.cache, self.strategies, self.backups, self.comparison_file]
        paths += (self.path / name for name in (".env", "logs", "report.html"))
        for ledger in (self.ledger_file, self.backtest_file):
            paths += (ledger, *self.path.glob(f"{ledger.name}?*"))
        if archive_directory := self.settings.backup.folder:
            with suppress(OSError):
                paths += (self.path / Path(archive_directory).expanduser()).glob("decile-*.zip")
        return paths

    def _require_ledger(self) -> Path:
        """The ledger's path. A home with backups has had a ledger, and so can't start afresh."""
        if not self.ledger_file.exists() and any(self.backups.glob("ledger-*.db")):
            raise LedgerError(
                f"{self.ledger_file} is gone, though it has backups. Put one back with `decile restore`."
            )
        return self.ledger_file

    def _folder(self, source: "MarketSettings") -> Path:
        return self.path / Path(source.folder).expanduser()


def read_market(source: "MarketSettings", home: Path) -> "Market":
    """Read a market folder's own files, and no cache."""
    from market.protection import protect_market_directory

    return protect_market_directory(_read_tables(source, home), home / Path(source.folder).expanduser(), home)


def _read_tables(source: "MarketSettings", home: Path, keep: "Keep | None" = None) -> "Market":
    from market.folder import load_market
    from market.io.columns import Notation
    from market.store import in_memory

    folder, notation = home / Path(source.folder).expanduser(), Notation(source.date_order, source.decimal)
    return load_market(folder, source.columns, notation, keep or in_memory)
