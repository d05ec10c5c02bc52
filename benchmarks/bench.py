"""What the cases of one run share."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from config.file import render_settings
from config.settings import Settings
from decile.home import Home


@dataclass(frozen=True)
class Bench:
    scratch: Path
    market: Path | None = None
    """The real data."""

    def folder(self) -> Path:
        """A new, empty one."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def home(self, market: Path | None, settings: Mapping[str, object] | None = None) -> Path:
        """A new home, with nothing cached."""
        home, chosen = (
            Home(self.folder()),
            Settings().changed({"market.folder": str(market), **(settings or {})}),
        )
        home.settings_file.write_text(render_settings(chosen), encoding="utf-8")
        return home.path
