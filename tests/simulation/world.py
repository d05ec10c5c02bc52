"""A paper home that can be interrupted at every ledger write and every broker call."""

import errno
import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from config.clock import NEW_YORK
from config.errors import DecileError
from decile.live import daemon
from decile.operations import control
from execution.live import LiveBroker
from state.ledger import Ledger
from tests.simulation.referee import Referee

MID_COMMIT = "between commit and head"


class Crash(BaseException):
    """As kill -9: no handler of ours catches it."""


@dataclass(eq=False)
class Appointment:
    points: int
    named: str
    action: Callable[[str], None]


def scratch_folder():
    return tempfile.TemporaryDirectory(
        prefix="decile-", dir="/dev/shm" if Path("/dev/shm").is_dir() else None
    )


class World:
    def __init__(self, paper, trace):
        self.paper, self.exchange, self.clock = paper, paper.exchange, paper.clock
        self.referee = Referee(paper)
        self.struck, self.points, self.disk_is_full = Counter(), [], False
        self.under_cron, self.is_ticking, self.failures = False, False, []
        self._trace, self._agenda, self._interrupting = trace, [], False
        self.exchange.before_request.append(lambda call: self._point(f"before {call.endpoint}"))
        self.exchange.after_request.append(self._replied)
        self.cancel_failure_rate = 0.0
        """The share of new orders whose every cancel returns 500."""
        self.exchange.on_accept.append(self._select_failing_cancel)

    @classmethod
    @contextmanager
    def open(cls, template, batch_size=50, trace=None, **exchange):
        with scratch_folder() as folder, ExitStack() as patches:
            world = cls(template.trading(Path(folder) / "home", **exchange), trace)
            for target, name, value in (
                (Ledger, "append", world._appending(Ledger.append)),
                (Ledger, "_keep", world._keeping(Ledger._keep)),
                (LiveBroker, "batch_size", batch_size),
                (daemon, "LOCK_SECONDS", 0),
                (control, "LOCK_SECONDS", 0),
                (logging.getLogger("decile"), "disabled", True),
            ):
                patches.enter_context(mock.patch.object(target, name, value))
            yield world

    def say(self, text):
        if self._trace:
            self._trace(f"{self.clock.now().astimezone(NEW_YORK):%m-%d %H:%M:%S} {text}")

    def strike(self, fault, detail=""):
        self.struck[fault] += 1
        self.say(f"!! {fault} {detail}")

    def after(self, points, action, named=""):
        """Call `action` with the name of the point that comes when so many, of those so `named`, have passed."""
        self._agenda.append(Appointment(points, named, action))

    def calm_down(self):
        self._agenda, self.disk_is_full = [], False
        self.exchange.faults.clear()
        self.cancel_failure_rate = 0.0
        self.exchange.failing_cancels.clear()

    def crash(self, point):
        self.strike("crash at a ledger write" if "commit" in point else "crash at a broker call", point)
        raise Crash

    def tick(self):
        """Whether it ran to its end with nothing failing."""
        self.say("tick")
        self.referee.tick_begins()
        self.is_ticking, self.failures = True, []
        try:
            if self.under_cron:
                self.paper.restart()
                self.paper.daemon.check()
            self.failures = failures = self.paper.daemon.tick()
        except Crash:
            self.referee.slept = False
            self.paper.restart()
            return False
        finally:
            self.is_ticking = False
        for failure in failures:
            self.say(f"   failed: {failure}")
        self.referee.tick_ended(failures, whole=not self.paper.stopping)
        if self.paper.stopping:
            self.paper.restart()
        return not failures

    def command(self, name, *arguments):
        """A person's command, in a process of its own. None if it failed."""
        self.say(f"{name} {arguments}")
        if name in ("flatten", "halt", "resume"):
            self.referee.is_flatten_allowed = name == "flatten"
        try:
            with self.referee.check_cancels() if name == "halt" else nullcontext():
                return getattr(self.paper, name)(*arguments)
        except (Crash, DecileError, OSError) as error:
            self.say(f"   failed: {error!r}")
            return None

    def _select_failing_cancel(self, order):
        if self.cancel_failure_rate and self.exchange.random.random() < self.cancel_failure_rate:
            self.exchange.failing_cancels.add(order.client_id)

    def _replied(self, call):
        if call.endpoint in ("submit", "cancel") or call.fault:
            self.say(f"   {call.endpoint} {call.body or call.tail} -> {call.fault or call.status}")
        self._point(f"after {call.endpoint}")

    def _point(self, name):
        if self._interrupting:
            return
        self.points.append(name)
        for entry in [entry for entry in self._agenda if entry.named in name]:
            entry.points -= 1
            # In mid-commit the ledger's lock is held, so another process would only wait.
            if entry.points < 0 and (name != MID_COMMIT or entry.action == self.crash):
                self._agenda.remove(entry)
                self._interrupting = True
                try:
                    entry.action(name)
                finally:
                    self._interrupting = False

    def _appending(self, append):
        def appending(ledger, entries):
            self._point("before commit")
            self._need_disk()
            heads = append(ledger, entries)
            for entry in entries if self._trace else ():
                self.say(f"   + {entry.event()}"[:400])
            self._point("after commit")
            return heads

        return appending

    def _keeping(self, keep):
        def keeping(ledger, head):
            self._point(MID_COMMIT)
            keep(ledger, head)

        return keeping

    def _need_disk(self):
        if self.disk_is_full:
            raise OSError(errno.ENOSPC, "No space left on device")
