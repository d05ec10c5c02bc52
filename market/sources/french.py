"""Ken French's two monthly files. He revises their history, so each is replaced whole."""

from pathlib import Path

from config.errors import BadInputError, ServiceError
from config.sync import SyncSettings
from market.io.french import FIVE_FACTORS, MOMENTUM, read_french
from market.sources.service import Service


class Library(Service):
    def __init__(self, settings: SyncSettings) -> None:
        super().__init__(
            "Ken French's library", settings, (2, 1), {}, "Check sync.french_url.", "dartmouth.edu"
        )
        self._url = settings.french_url

    def download(self, folder: Path) -> None:
        """Put both files in `folder`, or neither."""
        files = {
            f"{name}_CSV.zip": self.get(f"{self._url}/{name}_CSV.zip") for name in (FIVE_FACTORS, MOMENTUM)
        }
        for name, content in files.items():
            (folder / name).write_bytes(content)
        try:
            read_french(folder)
        except BadInputError:
            for name in files:
                (folder / name).unlink()
            raise ServiceError(f"{self.name} sent factor files that can't be read.") from None
