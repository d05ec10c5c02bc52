"""A tick's failures, and telling someone of those that last."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from config.clock import new_york_day
from config.errors import DecileError, LedgerError, ModelInterruptedError, ServiceError
from config.secrets import WatchedSecrets
from decile.live.alerts import Notifier
from decile.snapshot.daemon_status import DaemonStatus, Failure

log = logging.getLogger("decile")


@dataclass
class Failures:
    """What has gone wrong in one tick, by step. One cause counts once, however many steps it stops."""

    by_step: dict[str, Exception] = field(default_factory=dict)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Note a failure and go on. Only a damaged ledger ends the tick: nothing may be sent on its word."""
        try:
            yield
        except LedgerError:
            raise
        except ModelInterruptedError as error:  # It is no failure: a later tick runs the model again.
            log.info("%s", error)
        except Exception as error:
            self.add(name, error)

    def add(self, step: str, error: Exception) -> None:
        if all(repr(error) != repr(known) for known in self.by_step.values()):
            self.by_step[step] = error
            log.error("Failed in %s: %s", step, error, exc_info=not isinstance(error, DecileError | OSError))

    def report(
        self,
        before: DaemonStatus,
        now: datetime,
        patience: timedelta,
        notifier: Notifier,
        secrets: WatchedSecrets,
    ) -> DaemonStatus:
        """Alert to each failure once a day, and return the status after this tick.

        A service gets `patience` to recover. The alerts bypass the ledger, which may be what is failing.
        """
        began, today = {each.step: each.since for each in before.failures}, new_york_day(now)
        failures, alerted = [], {step: day for step, day in before.alerted.items() if day == today}
        for step, error in self.by_step.items():
            failure = Failure(step, secrets.redact(str(error) or repr(error)), began.get(step, now))
            failures.append(failure)
            lasts = not isinstance(error, ServiceError) or now - failure.since >= patience
            if lasts and step not in alerted and notifier.send(f"Decile: Failed in {step}", failure.message):
                alerted[step] = today
        return replace(before, at=now, busy_since=None, failures=failures, alerted=alerted)
