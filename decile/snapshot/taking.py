"""Taking the snapshot. It asks no broker and loads no market, so it answers at once, and it writes nothing."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from config.clock import new_york_day
from config.errors import DecileError, RefusedError
from config.formats import moment
from config.settings import Settings
from decile.fallback_settings import usable_settings
from decile.home import Home
from decile.locks import daemon_is_running
from decile.snapshot import steps
from decile.snapshot.concerns import ResultAssessment, assess_results, list_operational_concerns
from decile.snapshot.daemon_status import DaemonStatus, read_daemon_status
from decile.snapshot.data_age import STALE_DAYS, data_through
from decile.snapshot.pending_trades import find_pending_trades
from decile.snapshot.record import Answer, DaemonState, Health, Snapshot
from execution.brokers import SIMULATED
from state import events as ev
from state.fold import State
from state.journal import Journal
from state.kill_switch import halts_in_force
from state.seal import require_same_spec, upgrade_due

STALL = timedelta(hours=2)
"""Longer than a tick that trades through a whole window."""


class _Inspection(NamedTuple):
    """What both the health check and the snapshot are built from."""

    now: datetime
    journal: Journal | None
    state: State
    problems: list[str]
    halts: list[ev.Halted]
    data_through: date | None
    health: Health


def check_health(
    home: Home, read: Callable[[], Journal] | None = None, own: DaemonStatus | None = None
) -> Health:
    """Return the snapshot's health without assessing the results, which takes a pass over the whole record.

    `read` is as for `take_snapshot`. `own` is the daemon's own status, when it is the daemon that asks.
    """
    return _inspect_home(
        home, read or home.journal, own or read_daemon_status(home), is_daemon=bool(own)
    ).health


def take_snapshot(home: Home, read: Callable[[], Journal] | None = None) -> Snapshot:
    """Work out where the home stands. What is broken is among its `problems`, and hides nothing else.

    Parameters
    ----------
    home : Home
    read : callable, optional
        Gives the ledger, for a caller that has read it already.
    """
    status = read_daemon_status(home)
    now, journal, state, problems, halts, through, health = _inspect_home(
        home, read or home.reading, status, is_daemon=False
    )
    daemon, age, head = health.daemon, health.data_age_days, journal.head.hash if journal else None
    frozen, account = state.frozen, state.account
    broker, decided = _broker(home), account.cycle.decided if account else None
    window = status.next_window if status.next_window and status.next_window + STALL > now else None
    flatten, none_held = steps.flatten_status(state, halts, daemon.running), 0 if head else None
    results = (
        assess_results(journal, usable_settings(home).halts.drawdown)
        if journal
        else ResultAssessment(None, ["The ledger can't be read, so what is held is unknown."])
    )
    return Snapshot(
        at=now,
        state=health.state,
        activity=_activity(state, halts, daemon, problems, broker, readable=head is not None),
        healthy=health.ok,
        halts=halts,
        flatten=flatten,
        problems=problems,
        concerns=[
            *filter(None, [flatten]),
            *list_operational_concerns(state, problems, daemon, age, new_york_day(now)),
            *results.concerns,
        ],
        daemon=daemon,
        broker=broker,
        readable=head is not None,
        synthetic=bool(frozen and frozen.synthetic),
        experiment=frozen.experiment if frozen else None,
        spec_hash=frozen.spec_hash if frozen else None,
        method_version=state.method_version if frozen else None,
        frozen_on=frozen.day if frozen else None,
        source=ev.source_of(account.stream) if account else None,
        account_experiment=(account.experiment or len(state.experiments)) if account else None,
        last_step=steps.last_step(state) if head else "Unknown: the ledger can't be read.",
        next_step=steps.next_step(state, broker, window, halts)
        if head
        else "`decile restore`. Until then, only the broker can say what is held.",
        next_window=window,
        data_through=through,
        data_age_days=age,
        equity=account.equity if account else None,
        marked_on=account.mark.day if account and account.mark else None,
        traded_on=account.traded_on if account else None,
        positions=len(account.portfolio.positions) if account else none_held,
        open_orders=len(account.blotter.working) if account else none_held,
        needs_order_recovery=state.needs_order_recovery,
        pending=find_pending_trades(account) if account else None,
        drawdown=results.drawdown,
        book_month=account.book_month if account else None,
        holding=steps.holding(state, account) if account else None,
        questions=[each.reason for each in account.price_exceptions.values()] if account else [],
        month=decided.month if decided else None,
        gate=decided.gate if decided else None,
        undelivered_alerts=len(state.undelivered),
        head=head,
    )


def require_broker(state: State, settings: Settings) -> None:
    """Refuse settings that would leave a paper account behind."""
    if state.paper and settings.broker.kind == SIMULATED:
        raise RefusedError(
            'This home has a paper account, which must not be left. Set broker.kind = "alpaca".'
        )


def _inspect_home(
    home: Home, read: Callable[[], Journal], status: DaemonStatus, *, is_daemon: bool
) -> _Inspection:
    now, journal, state, problems = home.clock.now(), None, State(), []
    try:
        opened = read()
        journal, state = opened, opened.state
    except (DecileError, OSError) as error:
        problems.append(str(error))
    problems += _settings_problems(home, state)
    problems += [f"{each.step}: {each.message}" for each in status.failures if each.message not in problems]
    daemon = _daemon(status, is_daemon or daemon_is_running(home), now)
    halts, through = halts_in_force(home.flags, state), data_through(home)
    age = max((new_york_day(now) - through).days, 0) if through else None
    is_fresh = age is not None and age <= STALE_DAYS
    is_healthy = bool(daemon.running) and is_fresh and not (halts or problems or daemon.stalled)
    health = Health(is_healthy, "halted" if halts else "running", daemon, len(problems), age)
    return _Inspection(now, journal, state, problems, halts, through, health)


def _settings_problems(home: Home, state: State) -> list[str]:
    waiting = [problem] if (problem := upgrade_due(state)) else []
    try:
        require_broker(state, home.settings)
        if state.frozen:
            require_same_spec(state, home.settings)
    except DecileError as error:
        return [str(error), *waiting]
    return waiting


def _broker(home: Home) -> str | None:
    try:
        return home.settings.broker.kind
    except DecileError:
        return None


def _daemon(status: DaemonStatus, running: bool | None, now: datetime) -> DaemonState:
    """A daemon that hangs still holds its lock, so its last sign of life counts too."""
    busy_since = status.busy_since if running else None
    alive_at = busy_since or status.at
    return DaemonState(running, status.at, busy_since, bool(running and alive_at and now - alive_at > STALL))


def _activity(
    state: State,
    halts: list[ev.Halted],
    daemon: DaemonState,
    problems: list[str],
    broker: str | None,
    *,
    readable: bool,
) -> Answer:
    absent = {
        True: ["The daemon is there, but has not finished a tick for hours."] * daemon.stalled,
        False: ["No daemon is running."],
        None: ["It can't be told from here whether a daemon is running."],
    }[daemon.running]
    if halts:
        return Answer(
            "Halted", "bad", [f"By {halts[-1].by}, {moment(halts[-1].at)}: {halts[-1].reason}", *absent]
        )
    if not readable:
        return Answer("Unknown", "bad", ["The ledger can't be read, so nothing is traded.", *absent])
    if daemon.stalled:
        return Answer("Stalled", "bad", absent)
    if daemon.running:
        return Answer("With problems", "bad", []) if problems else Answer("Yes", "good", [])
    if daemon.running is None:
        return Answer("Unknown", "plain", absent)
    if state.account is None:
        return Answer("Not started", "plain", [])
    # An idle simulation loses nothing, but an idle paper account misses its rebalances.
    on_paper = state.paper is not None or broker not in (SIMULATED, None)
    return Answer("No", "bad" if on_paper else "plain", ["It is not halted, but no daemon is running."])
