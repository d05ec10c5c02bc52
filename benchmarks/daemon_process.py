"""What `server_case` runs in processes of their own. It imports no stand-in, so their memory is Decile's."""

import logging
import re
import time
from datetime import datetime
from pathlib import Path

from config.progress import silent
from config.secrets import AlpacaAccess, WatchedSecrets
from decile.home import Home
from decile.live.alerts import AppriseNotifier
from decile.live.daemon import Daemon
from decile.live.syncing import sync_home
from execution.alpaca import AlpacaVenue
from tests.standins.clocks import ShiftedClock


def sync(home: Path, now: datetime) -> int | None:
    sync_home(Home(home), now, silent)
    return peak_megabytes()


def tick(path: Path, now: datetime, access: AlpacaAccess) -> tuple[list[str], float, int | None]:
    """What failed, the seconds that it took, and the process's peak memory so far."""
    logging.disable()
    home, start = Home(path, ShiftedClock(now)), time.perf_counter()
    venue = AlpacaVenue(access, home.settings.broker, home.clock)
    failures = Daemon(home, AppriseNotifier(WatchedSecrets(path)), venue=venue).tick()
    return list(map(repr, failures)), time.perf_counter() - start, peak_megabytes()


def peak_megabytes() -> int | None:
    """On Linux alone. `getrusage` won't do: a child's figure starts from that of its parent."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+) kB", status.read_text(encoding="utf-8"))
    return round(int(found[1]) * 1024 / 1e6) if found else None
