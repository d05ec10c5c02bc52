"""Building the live page. Whatever else is broken or slow, it comes at once, with the kill switch."""

import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from msgspec.structs import replace

from config.errors import DecileError
from decile.home import Home
from decile.operations.broker_check import BrokerCheck, check_broker
from decile.operations.open_breaks import OpenBreak, list_open_breaks
from decile.operations.review import Evidence, evidence
from decile.report.document import Report, assemble
from decile.report.history import History, read_history
from decile.report.keeping import KeepingHome
from decile.report.page import render_page
from decile.snapshot.record import Health, Snapshot
from decile.snapshot.taking import check_health
from decile.web.actions import Action, Actions
from decile.web.background import Refreshed
from decile.web.replies import Progress, Reply, build_control_state, build_reply
from state.fold import State
from state.journal import Journal

T = TypeVar("T")

log = logging.getLogger("decile")

BRIEFLY = 0.1
"""Seconds for which a quick page waits for each slow part, before it makes do with the last."""
PATIENTLY = 20.0
REPLY_LEDGER_TIMEOUT_SECONDS = 5.0
"""How long a page with a finished action waits for the ledger that the action left."""
BROKER_SECONDS = 20
"""How often a review asks the broker again."""


class View(NamedTuple):
    """Which page is wanted."""

    experiment: int | None = None
    reviewing: bool = False
    action: Action | None = None


@dataclass(frozen=True)
class Switch:
    """What the live page has beside the report."""

    token: str
    once: str
    """A key for its forms, so that sending one twice acts once."""
    version: str
    address: str
    """Where a reload should go. It never acts."""
    action: Action | None
    reply: Reply | None
    open_breaks: list[OpenBreak]
    updating: bool
    """The record is still being read, so that part of the page may be behind."""
    evidence: Evidence | None
    check: BrokerCheck | None


class Pages:
    def __init__(self, home: Home, token: str, actions: Actions) -> None:
        self._home, self._token, self._actions = home, token, actions
        self._kept: dict[str, tuple[Hashable, Any]] = {}
        self._one_history = Lock()
        self._journal, self._evidence = Refreshed[Journal](), Refreshed[Evidence]()
        self._check = Refreshed[tuple[Hashable, BrokerCheck | None]]()
        self._histories = defaultdict[int | None, Refreshed[History]](Refreshed)

    def page(self, view: View, *, quick: bool, unless: str = "") -> str | None:
        """Render a view, `unless` that is the version that it would have. Only a review asks the broker."""
        home, seconds = self._reading(), BRIEFLY if quick else PATIENTLY
        # Taken before the ledger is read, so that the reply is never newer than the state beside it.
        progress = view.action.get_progress() if view.action else None
        has_finished = bool(progress and progress.completion)
        read = self._ledger(home, max(seconds, REPLY_LEDGER_TIMEOUT_SECONDS) if has_finished else seconds)
        job, is_current = self._histories[view.experiment].get(
            home.history_stamp(), lambda: self._history(home, view.experiment), seconds
        )
        document = assemble(home, _result(job, _without_record) or History(), read)
        found, check = None, None
        if view.reviewing or document.status.halts:
            found, check = self._review(home, seconds)
        state = read().state if document.readable else None
        reply = _build_page_reply(progress, document.status, state) if progress else None
        breaks = _list_page_breaks(state, check) if found else []
        version = str(hash((_changing(document), job, is_current, repr((found, check, reply, breaks)))))
        if version == unless:
            return None
        switch = Switch(
            token=self._token,
            once=secrets.token_hex(8),
            version=version,
            address=self.address(view._replace(action=None) if has_finished else view),
            action=view.action if reply else None,
            reply=reply,
            open_breaks=breaks,
            updating=not is_current,
            evidence=found,
            check=check,
        )
        links = {n: self.address(View(n)) for n in range(1, (document.status.experiment or 0) + 1)}
        try:
            return render_page(document, links, switch)
        except Exception as error:  # A chart that can't be drawn must not take the switch with it.
            return render_page(assemble(home, _without_record(error), read), links, switch)

    def address(self, view: View) -> str:
        query = {
            "token": self._token,
            "experiment": view.experiment,
            "reply": view.action and view.action.key,
        }
        return f"/{'review' if view.reviewing else ''}?{urlencode({k: v for k, v in query.items() if v})}"

    def health(self) -> Health:
        home = self._reading()
        return check_health(home, self._ledger(home, None))

    def _ledger(self, home: KeepingHome, seconds: float | None) -> Callable[[], Journal]:
        """A way to the latest ledger that has been verified. The first is always waited for."""
        job = self._journal.get(home.ledger_stamp(), home.reading, seconds)[0]
        job = job or self._journal.get(home.ledger_stamp(), home.reading, None)[0]
        assert job is not None
        return job.result

    def _history(self, home: KeepingHome, experiment: int | None) -> History:
        with self._one_history:
            return read_history(home, experiment, backtest=False)

    def _review(self, home: KeepingHome, seconds: float) -> tuple[Evidence, BrokerCheck | None]:
        now, fresh = home.clock.now(), Home(home.path, home.clock)
        key = home.ledger_stamp(), now.date()
        found = self._evidence.get(key, lambda: evidence(home, home.reading(), now), seconds)[0]
        # A timer, and not the ledger, paces the calls to the broker, whose rate limit the daemon needs.
        finished_keys = self._actions.finished()
        turn = finished_keys, time.monotonic() // BROKER_SECONDS
        job = self._check.get(turn, lambda: (finished_keys, check_broker(fresh)), min(seconds / 10, 1))[0]
        keys_at_check, check = _result(job, lambda _: None) or (None, None)
        # A check from before the latest action could list a break that its reply says is settled.
        return _result(found, lambda _: None) or Evidence(), check if keys_at_check == finished_keys else None

    def _reading(self) -> KeepingHome:
        return KeepingHome(self._home.path, self._home.clock, self._kept)


def _build_page_reply(progress: Progress, snapshot: Snapshot, state: State | None) -> Reply | None:
    control_state = build_control_state(state, snapshot.halts, snapshot.daemon.running, snapshot.at)
    return build_reply(progress, control_state, snapshot.at)


def _list_page_breaks(state: State | None, check: BrokerCheck | None) -> list[OpenBreak]:
    if state is None or state.paper is None:
        return []
    return list(list_open_breaks(state.paper, check.differences if check else []).values())


def _result(job: Future[T] | None, instead: Callable[[BaseException], T | None]) -> T | None:
    if job is None:
        return None
    error = job.exception()
    return instead(error) if error else job.result()


def _without_record(error: BaseException) -> History:
    if isinstance(error, DecileError | OSError):
        return History(cause=str(error))
    log.error("The page could not be built.", exc_info=error)
    return History(cause="The page could not be built. `decile serve` has printed why.")


def _changing(document: Report) -> str:
    """All that can change on a page while its history does not, apart from the time itself."""
    return repr((replace(document.status, at=None), document.comparison and document.comparison.made_at))
