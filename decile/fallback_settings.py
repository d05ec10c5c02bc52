"""Settings that can be read whatever state `decile.toml` is in."""

from contextlib import suppress

from config.errors import BadInputError
from config.file import read_settings
from config.settings import Settings
from decile.home import Home


def usable_settings(home: Home) -> Settings:
    """The settings; while they are broken, the last that the daemon could read; or else the defaults.

    Marks and the kill switch must go on through a typo, with the limits that the user chose.
    """
    with suppress(BadInputError):
        return home.settings
    with suppress(BadInputError):
        return read_settings(home.last_good_settings_file)
    return Settings()
