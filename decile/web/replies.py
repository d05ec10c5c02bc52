"""The reply to an action. Its lines describe one state of the home, and are shown only while that state lasts."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from config.clock import new_york_day
from config.errors import DecileError
from config.formats import moment
from decile.home import Home
from decile.live.outcome import Line
from decile.locks import daemon_is_running
from state.events import Halted, ReconciliationBreak
from state.fold import State
from state.kill_switch import halts_in_force

SUCCESS_LIFETIME = timedelta(minutes=2)
"""How long a reply with no warning is shown. The broker can change in ways that the ledger has yet to record."""


@dataclass(frozen=True)
class ControlState:
    """Everything that a reply can make a statement about."""

    day: date
    is_daemon_running: bool | None
    is_ledger_readable: bool
    halts: list[Halted]
    positions: dict[str, int]
    plan_id: str | None
    has_working_orders: bool
    breaks: list[ReconciliationBreak]


class Completion(NamedTuple):
    """How an action ended, and the state that it left."""

    timestamp: datetime
    lines: list[Line]
    error: Exception | None
    state: ControlState


class RaisedHalt(NamedTuple):
    """The halt that an action raised, and the ids of all the flags that were raised at that instant."""

    halt: Halted
    flag_ids: frozenset[str]


class Progress(NamedTuple):
    """An action at one instant."""

    name: str
    requested_at: datetime
    raised: RaisedHalt | None
    lines: list[Line]
    completion: Completion | None


class Reply(NamedTuple):
    heading: str
    lines: list[Line]
    is_current: bool


def read_control_state(home: Home) -> ControlState:
    ledger_state = None
    with suppress(DecileError, OSError):
        ledger_state = home.journal().state
    halts = halts_in_force(home.flags, ledger_state or State())
    return build_control_state(ledger_state, halts, daemon_is_running(home), home.clock.now())


def build_control_state(
    ledger_state: State | None, halts: list[Halted], is_daemon_running: bool | None, now: datetime
) -> ControlState:
    """`ledger_state` is None if the ledger can't be read."""
    account = ledger_state.account if ledger_state else None
    return ControlState(
        day=new_york_day(now),
        is_daemon_running=is_daemon_running,
        is_ledger_readable=ledger_state is not None,
        halts=sorted(halts, key=lambda halt: halt.halt_id),
        positions=dict(account.portfolio.positions) if account else {},
        plan_id=account.plan.id if account and account.plan else None,
        has_working_orders=bool(account and account.blotter.working),
        breaks=account.custody.breaks if account else [],
    )


def build_reply(progress: Progress, state: ControlState, now: datetime) -> Reply | None:
    """Return what a page that shows `state` may say of the action, or None if its reply has expired."""
    completion, subject = (
        progress.completion,
        f"The {progress.name} requested at {moment(progress.requested_at)}",
    )
    if completion is None:
        lines = [line for line in progress.lines if line.tone == "bad"]
        if progress.raised and not _is_halt_superseded(progress.raised, state):
            # A flatten sends orders while halted, so only a halt's first line is true throughout.
            lines = [progress.lines[0] if progress.name == "halt" else Line("Halted.", "good"), *lines]
        waiting = Line("Waiting for the broker. This page will say how it ends.", "warn")
        return Reply(f"{subject} is in progress.", [*lines, waiting], is_current=True)
    if not _has_warning(completion) and now - completion.timestamp > SUCCESS_LIFETIME:
        return None
    if _is_still_true(progress, completion, state):
        return Reply(f"{subject}:", completion.lines, is_current=True)
    has_failed = _has_failure(completion)
    heading = (
        f"{subject} {'reported a failure' if has_failed else 'has ended'}. The state has changed since, "
        "and is shown below."
    )
    return Reply(heading, [], is_current=False)


def _has_warning(completion: Completion) -> bool:
    return any(line.tone != "good" for line in completion.lines)


def _has_failure(completion: Completion) -> bool:
    return any(line.tone == "bad" for line in completion.lines)


def _is_halt_superseded(raised: RaisedHalt, state: ControlState) -> bool:
    """Return whether a person has resumed, halted or flattened since this halt or flatten began."""
    return all(halt.halt_id != raised.halt.halt_id for halt in state.halts) or any(
        halt.trip == "manual" and halt.halt_id not in raised.flag_ids and halt.at >= raised.halt.at
        for halt in state.halts
    )


def _is_still_true(progress: Progress, completion: Completion, state: ControlState) -> bool:
    # `completion.state` is read just after the action, so these two also catch a change in between.
    if progress.raised and _is_halt_superseded(progress.raised, state):
        return False
    if progress.name == "resume" and completion.error is None and state.halts:
        return False
    if progress.name != "halt":
        return state == completion.state
    # Fills that are booked after a halt change nothing that it said, so its reply is compared on less.
    if _has_failure(completion) and (
        state.has_working_orders != completion.state.has_working_orders
        or state.is_daemon_running != completion.state.is_daemon_running
    ):
        return False
    return state.is_ledger_readable == completion.state.is_ledger_readable
