"""Reaching the broker, whatever state `decile.toml` is in."""

from contextlib import suppress

from config.files import write_atomically
from decile.fallback_settings import usable_settings as usable_settings
from decile.home import Home
from execution.brokers import BROKERS, SIMULATED
from execution.venue import Venue


def keep_settings(home: Home) -> None:
    """Copy `decile.toml` for `usable_settings`. Raises if it is broken."""
    content, copy = home.settings_file.read_bytes(), home.last_good_settings_file
    home.require_settings()
    with suppress(OSError):
        if not copy.exists() or copy.read_bytes() != content:
            write_atomically(copy, content)


def connect(home: Home) -> Venue:
    """Connect to the home's broker. An account that the settings have left is still reached at the first one."""
    settings = usable_settings(home)
    name = next(iter(BROKERS)) if settings.broker.kind == SIMULATED else settings.broker.kind
    return BROKERS[name].make(BROKERS.settings(name, settings), home.secrets, home.clock)
