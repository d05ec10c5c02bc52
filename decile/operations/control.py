"""What a reviewer can do to a halted home. Each says how it went in an `Outcome`."""

from collections.abc import Collection

from config.errors import BadInputError, DecileError, RefusedError, ServiceError
from config.formats import join_truncated, plural
from decile.home import Home
from decile.live.connection import connect, usable_settings
from decile.live.flatten_stop import is_past_stopping, queue_simulated_stop_alert
from decile.live.halting import for_the_record, halt, require_reason
from decile.live.outcome import Outcome
from decile.live.session import open_session
from decile.locks import trading_lock
from decile.operations.flattening import LOCK_SECONDS, flatten
from decile.operations.open_breaks import list_open_breaks, require_unchanged_break
from decile.operations.resuming import what_resuming_does
from execution.acceptance import acceptance
from execution.corrections import Terms, correction
from execution.paper_actions import watched
from execution.reconciliation import stuck_orders
from execution.venue import Venue
from state import events as ev
from state.entitlements import LATE_RECORDS
from state.fold import State
from state.journal import Journal
from state.kill_switch import KillSwitch, halts_in_force, has_unfinished_flatten

__all__ = ["accept", "flatten", "halt", "resume"]


def resume(
    home: Home,
    by: str,
    reason: str,
    outcome: Outcome,
    venue: Venue | None = None,
    *,
    shown_halt_ids: Collection[str] | None = None,
) -> None:
    """End the halts in force. With `shown_halt_ids`, refuse if any of them is not among those."""
    reason = for_the_record(home, require_reason(reason))
    try:
        state = home.journal().state
    except DecileError:
        _stop_flatten(home, halts_in_force(home.flags, State()), State(), by, reason, outcome)
        raise
    # Only the halts that the reviewer could have seen: one that comes later stays in force.
    seen = halts_in_force(home.flags, state)
    if not seen:
        return outcome.say("Trading is not halted.")
    if shown_halt_ids is not None and any(halt.halt_id not in shown_halt_ids for halt in seen):
        raise RefusedError("Still halted: there is a halt that your page did not show. Review it first.")
    if stop_halt := _stop_flatten(home, seen, state, by, reason, outcome):
        seen.append(stop_halt)
    with trading_lock(home, LOCK_SECONDS):
        journal = home.journal()
        switch = KillSwitch(home.flags, journal)
        switch.record()
        order_warning = (
            _settle_with_broker(home, journal, venue or connect(home)) if journal.state.paper else ""
        )
        switch.resume(seen, by, reason)
        if later := halts_in_force(home.flags, journal.state):
            raise RefusedError(
                f"That halt is ended, but a new one is in force: {later[0].reason} See `decile review`."
            )
    plan = what_resuming_does(journal.state, usable_settings(home), journal.clock.now())
    rebased = any(each.trip == "drawdown" for each in seen)
    limits = (
        "The drawdown limit counts afresh from the last close." if rebased else "The limits are unchanged."
    )
    outcome.say(f"Resumed. {limits}")
    if stop_halt and (account := journal.state.account):
        positions = plural(len(account.portfolio.positions), "position")
        outcome.say(f"The flatten is cancelled, with {positions} still open.", "warn")
    if order_warning:
        outcome.say(order_warning, "warn")
    return outcome.say(plan.summary)


def accept(
    home: Home,
    name: str,
    by: str,
    reason: str,
    terms: Terms,
    outcome: Outcome,
    venue: Venue | None = None,
    *,
    expected_fingerprint: str | None = None,
) -> None:
    """Accept a break on the record. `name` is `account`, or a ticker with a break or a day to correct.

    With `expected_fingerprint`, refuse unless that is the `OpenBreak.fingerprint` of `name` now.
    """
    reason = for_the_record(home, require_reason(reason))
    with trading_lock(home, LOCK_SECONDS):
        journal = home.journal()
        if journal.state.paper is None:
            raise BadInputError("This home has no paper account, so there is no difference to accept.")
        session = open_session(home, journal, venue or connect(home))
        session.settle_orders()
        feed, account = session.bookkeeper.catch_up(), session.account
        differences = session.bookkeeper.reconcile() + stuck_orders(account, session.today)
        if expected_fingerprint is not None:
            require_unchanged_break(name, list_open_breaks(account, differences), expected_fingerprint)
        named = [difference for difference in differences if difference.name.lower() == name.lower()]
        id_ = {symbol.lower(): id_ for symbol, id_ in watched(account).items()}.get(name.lower())
        if id_ and (terms or id_ in account.price_exceptions):
            holding = session.bookkeeper.holding(id_, feed)
            events = correction(holding, terms, by, reason, differs=bool(named))
        elif named and not terms:
            events = [
                event for each in named for event in acceptance(account, each, session.today, by, reason)
            ]
        else:
            names = [*(each.name for each in differences), *map(account.symbol, account.price_exceptions)]
            lack = f"was not held in the last {LATE_RECORDS.days} days" if terms else "has no difference"
            raise BadInputError(f"{name} {lack}. Open now: {', '.join(dict.fromkeys(names)) or 'nothing'}.")
        with journal.batch():
            journal.record(ev.PAPER, *events)
            session.bookkeeper.book(feed)
            if (
                account.mark and account.mark.day == session.today
            ):  # So that the correction falls on this day.
                session.engine.mark(session.today, {})
        remaining = session.bookkeeper.reconcile()
    for event in events:
        if isinstance(event, ev.Accepted):
            outcome.say(f"Accepted: {event.difference.detail}")
    outcome.say(f"{len(remaining)} difference(s) from the broker remain.", "warn" if remaining else "good")


def _stop_flatten(
    home: Home, halts: list[ev.Halted], state: State, by: str, reason: str, outcome: Outcome
) -> ev.Halted | None:
    """Stop an unfinished flatten with a new halt, which needs no lock and outlasts a resume that is refused."""
    if not has_unfinished_flatten(halts, state) or is_past_stopping(halts, state, home.clock.now()):
        return None
    halt_reason = for_the_record(home, f"Stop the flatten, to resume: {reason}")
    stop_halt = home.flags.set(home.clock.now(), by, "manual", halt_reason)
    outcome.say("The flatten is stopped after the order in flight.", "warn")
    queue_simulated_stop_alert(home, halts, state)
    return stop_halt


def _settle_with_broker(home: Home, journal: Journal, venue: Venue) -> str:
    """Refuse while the books differ from the broker's. Returns a warning about working orders, or ""."""
    try:
        session = open_session(home, journal, venue)
        session.settle_orders()
        session.end_stopped_flatten()
        differences = session.compare()
    except ServiceError as error:
        raise ServiceError(f"Still halted: the books can't be compared with the broker's. {error}") from None
    if differences:
        listed = " ".join(difference.detail for difference in differences[:10])
        raise RefusedError(f"Still halted. {listed} Settle each with `decile accept NAME --reason ...`.")
    if not (symbols := [state.order.symbol for state in session.account.blotter.working.values()]):
        return ""
    warning = f"Orders that have not ended, and may still fill: {join_truncated(symbols)}."
    return f"{warning} {session.describe_order_errors()}".strip()
