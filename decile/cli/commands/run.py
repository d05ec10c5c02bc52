"""`decile run`"""

import logging
from typing import Annotated

import typer

from config.errors import DecileError, RefusedError
from config.secrets import WatchedSecrets
from decile.cli.options import HERE, HomeOption
from decile.cli.terminal import say
from decile.home import Home
from decile.live.alerts import AppriseNotifier
from decile.live.connection import usable_settings
from decile.live.daemon import ONCE_ATTEMPTS, ONCE_PAUSE, PATIENCE, Daemon
from decile.live.logs import start_logging
from decile.live.scheduler import run_every, stop_on_signals
from decile.locks import daemon_lock
from decile.snapshot.taking import take_snapshot

log = logging.getLogger("decile")


def run(
    home: HomeOption = HERE,
    once: Annotated[bool, typer.Option("--once", help="Do what is due now, to its end, and exit.")] = False,
) -> None:
    place = Home.at(home)
    with daemon_lock(place), stop_on_signals() as stop:
        patience = ONCE_PAUSE * (ONCE_ATTEMPTS - 1) if once else PATIENCE
        secrets = WatchedSecrets(place.path)
        daemon = Daemon(place, AppriseNotifier(secrets), stop.is_set, patience=patience)
        daemon.check()
        start_logging(place.path / "logs", secrets)
        if once:
            _finish(place, daemon.tick_to_the_end())
            return
        broker = usable_settings(place).broker
        log.info("Started, with the %s broker. %s", broker.kind, take_snapshot(place).next_step)
        run_every(broker.tick_seconds, daemon.tick, stop)
        log.info("Stopped.")


def _finish(home: Home, failures: list[Exception]) -> None:
    if failures:
        error = failures[0]
        kind = type(error) if isinstance(error, DecileError) else DecileError
        raise kind(home.redact(str(error) or repr(error)))
    now = take_snapshot(home)
    if now.halts:
        raise RefusedError(f"Trading is halted: {now.halts[0].reason} See `decile review`.")
    if now.problems:
        raise RefusedError(now.problems[0])
    say(f"{now.last_step} Next: {now.next_step}")
