"""Halting. Each step works without the ones after it, and the first needs nothing but a folder."""

from contextlib import suppress
from typing import TYPE_CHECKING

from config.errors import BadInputError, DecileError, LedgerError, ServiceError
from decile.home import Home
from decile.live.outcome import Outcome

if TYPE_CHECKING:
    from execution.venue import Venue
    from state.fold import State

MAX_REASON = 2000


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise BadInputError("Give a reason for the record.")
    if len(reason) > MAX_REASON:
        raise BadInputError(f"The reason has {len(reason):,} characters. Keep it to {MAX_REASON:,}.")
    return reason.strip().encode(errors="replace").decode()


def for_the_record(home: Home, reason: str) -> str:
    """A reason as the ledger may keep it: with no key in it, and not too long."""
    return home.redact(reason).strip()[:MAX_REASON].encode(errors="replace").decode()


def halt(home: Home, by: str, reason: str, outcome: Outcome, venue: "Venue | None" = None) -> None:
    """Raise the halt's flag, record it, and cancel our open orders. No reason is too empty or too long to stop."""
    reason = for_the_record(home, reason.strip() or "No reason given.")
    new_halt = home.flags.set(home.clock.now(), by, "manual", reason)
    outcome.say("Halted. No order will be sent until `decile resume`.")
    from state.kill_switch import halts_in_force, has_unfinished_flatten

    state = record_halts(home, outcome)
    other_halts = [other for other in halts_in_force(home.flags, state) if other.halt_id != new_halt.halt_id]
    if has_unfinished_flatten(other_halts, state) and is_trading_stopped(home, state):
        from decile.live.flatten_stop import is_past_stopping, queue_simulated_stop_alert

        if is_past_stopping(other_halts, state, home.clock.now()):
            outcome.say(
                "The simulated account's flatten stands: the close that it waited for has passed.", "warn"
            )
        else:
            outcome.say(
                "The flatten is stopped after the order in flight, and what it has not closed stays open. "
                "`decile flatten --yes` starts it again.",
                "warn",
            )
            queue_simulated_stop_alert(home, other_halts, state)
    cancel_and_report(home, outcome, venue)


def record_halts(home: Home, outcome: Outcome) -> "State":
    """Copy the flags into the ledger. Returns its state, which is empty if it is unreadable."""
    from state.fold import State
    from state.kill_switch import KillSwitch

    state = State()
    try:
        journal = home.journal()
        state = journal.state
        KillSwitch(home.flags, journal).record()
    except (DecileError, OSError) as error:
        outcome.say(f"The halt is in force, but is not yet in the ledger: {error}", "warn")
    return state


def cancel_and_report(home: Home, outcome: Outcome, venue: "Venue | None") -> None:
    """As `cancel_our_orders`, with a failure as a line of `outcome`."""
    try:
        cancel_our_orders(home, outcome, venue)
    except (DecileError, OSError) as error:
        from decile.locks import daemon_is_running
        from decile.snapshot.steps import daemon_promise

        promise = daemon_promise(daemon_is_running(home), "tries again")
        outcome.say(f"Open orders could not be cancelled. {error} {promise}", "bad")


def read_state_or_empty(home: Home) -> "State":
    """The ledger's state, or an empty one if it is unreadable, so that every flag counts as a halt."""
    from state.fold import State

    with suppress(DecileError, OSError):
        return home.journal().state
    return State()


def is_trading_stopped(home: Home, state: "State | None" = None) -> bool:
    """Whether a halt is in force and authorises no flatten, so that another halt would change nothing."""
    from state.kill_switch import get_flatten_request, halts_in_force

    halts = halts_in_force(home.flags, state or read_state_or_empty(home))
    return bool(halts) and get_flatten_request(halts) is None


def cancel_our_orders(
    home: Home, outcome: Outcome, venue: "Venue | None" = None, *, keep_flatten_orders: bool = False
) -> None:
    """By the broker's own list, so that it works on a damaged ledger.

    Raises `ServiceError`, naming the orders whose cancel failed, only after it has tried every order.
    """
    if (home_id := _id_at_broker(home)) is None:
        return
    from decile.live.connection import connect
    from execution.cancellation import cancel_orders, format_order_errors
    from execution.order_ids import is_flatten_order, is_ours

    venue = venue or connect(home)
    orders = [
        order
        for order in venue.orders(None)
        if is_ours(order.client_id, home_id)
        and not (keep_flatten_orders and is_flatten_order(order.client_id))
    ]
    errors = cancel_orders(venue, {order.client_id: order.broker_id for order in orders})
    if len(orders) > len(errors) or not orders:
        outcome.say(f"Asked the broker to cancel {len(orders) - len(errors)} open order(s).")
    if errors:
        symbols = {order.client_id: order.symbol for order in orders}
        raise ServiceError(format_order_errors("cancel", errors, symbols))


def _id_at_broker(home: Home) -> str | None:
    """The home's id, or None if it never traded on paper.

    A backup is made before the first order, and is read first, since the ledger may be what went wrong.
    """
    from decile.live.backups import backups
    from state import events as ev
    from state.ledger import Ledger

    backup_paths, ledger_error = backups(home)[::-1], None
    for path in [*backup_paths[:1], home.ledger_file, *backup_paths[1:]]:
        try:
            entries = Ledger(path).entries([ev.HOME, ev.PAPER], [ev.HomeCreated, ev.Opened])
            events = [entry.event for entry in entries]
        except DecileError as error:
            ledger_error = error if path == home.ledger_file else ledger_error
            continue
        if events and isinstance(events[0], ev.HomeCreated) and isinstance(events[-1], ev.Opened):
            return events[0].home_id
    if ledger_error:
        from decile.live.connection import usable_settings
        from execution.brokers import SIMULATED

        if usable_settings(home).broker.kind != SIMULATED:
            raise LedgerError(f"Neither the ledger nor a backup identifies our orders. {ledger_error}")
    return None
