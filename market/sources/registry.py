"""The data sources by name. To add one, implement `Source` and give it an entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from config.progress import Progress
from config.registry import Entry, Registry
from config.secrets import Secrets
from config.sync import SyncSettings

if TYPE_CHECKING:
    from market.sources.overrides import Override


@dataclass(frozen=True)
class SyncJob:
    folder: Path
    cache: Path
    """For downloads that let an interrupted sync resume."""
    now: datetime
    overrides: Mapping[str, "Override"]
    progress: Progress


@dataclass(frozen=True)
class SyncResult:
    last_day: date
    listings: int
    listed: int
    """Still on an exchange."""
    added: int
    """Listings that the folder did not have."""
    price_rows: int
    requests: dict[str, int]
    warnings: list[str]


class Source(Protocol):
    def update(self, job: SyncJob) -> SyncResult:
        """Bring the folder up to date in one `replace_tables`, or raise ServiceError and leave it as it was."""


def _free(settings: SyncSettings, secrets: Secrets) -> Source:
    from market.sources.update import FreeSources

    return FreeSources.of(settings, secrets)


SOURCES: Registry[Callable[[Any, Secrets], Source]] = Registry(
    "sync.source", Entry("free", _free, SyncSettings)
)
