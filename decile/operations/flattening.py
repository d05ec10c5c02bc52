"""`flatten`: halt, and close every position."""

from contextlib import suppress

from config.errors import BadInputError, DecileError, LedgerError, ServiceError
from config.formats import join_truncated
from config.secrets import WatchedSecrets
from decile.analytics.history import is_forward
from decile.engine.replay import Replay
from decile.home import Home
from decile.live.alerts import AppriseNotifier, Notifier
from decile.live.connection import connect, usable_settings
from decile.live.drills import finish_drill
from decile.live.halting import cancel_and_report, for_the_record, record_halts, require_reason
from decile.live.outcome import Line, Outcome
from decile.live.session import LiveSession, open_session
from decile.locks import daemon_is_running, trading_lock
from decile.operations.backup_ledger import open_backup_ledger
from decile.snapshot.steps import daemon_promise
from execution import flatten_alerts
from execution.flatten_alerts import RESTART_HINT
from execution.venue import Venue
from market.calendar import get_effective_day
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.kill_switch import KillSwitch
from state.seal import frozen_spec

LOCK_SECONDS = 180
"""Long enough for a daemon to see the halt and cancel its orders."""

RESTORE_STEPS = "1. Stop the daemon. 2. Run `decile restore`, naming an archive if no backup is sound."
RETRY_STEPS = (
    f"To close the positions: {RESTORE_STEPS} 3. Run `decile flatten --yes`. "
    "With nothing to restore, close them on the broker's own site."
)


def flatten(
    home: Home,
    by: str,
    reason: str,
    outcome: Outcome,
    venue: Venue | None = None,
    notifier: Notifier | None = None,
) -> None:
    """A failure raises `DecileError`, or leaves a last line in `outcome` whose tone is `bad`.

    `notifier` sends the alert that a damaged ledger cannot queue. It defaults to the home's alert addresses.
    """
    reason = for_the_record(home, require_reason(reason))
    halt_reason = for_the_record(home, f"Flatten: {reason}")
    request = home.flags.set(home.clock.now(), by, "manual", halt_reason, flatten=True)
    outcome.say("Halted. Only this flatten's orders will be sent, and a halt or a resume stops them.", "warn")
    record_halts(home, outcome)
    cancel_and_report(home, outcome, venue)
    try:
        with trading_lock(home, LOCK_SECONDS):
            try:
                _flatten_account(home, request, reason, outcome, venue)
            except LedgerError as error:
                outcome.say(str(error), "bad")
                notifier = notifier or AppriseNotifier(WatchedSecrets(home.path))
                _flatten_from_backup(home, reason, outcome, venue, notifier)
    except LedgerError:
        raise
    except (DecileError, OSError) as error:
        error_type = type(error) if isinstance(error, DecileError) else DecileError
        raise error_type(_record_failure(home, request, error)) from None


def _flatten_account(
    home: Home, request: ev.Halted, reason: str, outcome: Outcome, venue: Venue | None
) -> None:
    journal = home.journal()
    switch = KillSwitch(home.flags, journal)
    switch.record()
    if not switch.allows_flatten():
        message = f"A halt or a resume stopped the flatten before its first order. {RESTART_HINT}"
        journal.notice(f"flatten-{request.halt_id}", flatten_alerts.STOPPED_TITLE, message)
        return outcome.say(message, "bad")
    drill_line = _flatten_drill(home, switch, venue)
    account, frozen = journal.state.account, journal.state.frozen
    if account is None or frozen is None:
        return outcome.say(*drill_line or Line("There is no account to flatten.", "good"))
    if drill_line:
        outcome.say(*drill_line)
    if account is journal.state.replay:
        line = _flatten_replay(home, journal, frozen, account, reason)
        return outcome.say(line.text, drill_line.tone if drill_line and line.tone == "good" else line.tone)
    session = open_session(home, journal, venue or connect(home))
    session.start_flatten(_make_plan_id(journal), reason)
    promise = daemon_promise(daemon_is_running(home), "goes on closing them when the market is open")
    return outcome.say(*_describe_result(session, Line(promise, "warn")))


def _flatten_replay(home: Home, journal: Journal, frozen: ev.Frozen, account: Account, reason: str) -> Line:
    """In a forward test, a past close would be an exit with hindsight, so the replay closes at the next one."""
    market, first_day = home.load_market(), get_effective_day(journal.clock.now())
    is_forward_test = is_forward(market.latest_month, ev.source_of(account.stream), frozen)
    if is_forward_test and account.as_of < first_day:
        promise = daemon_promise(daemon_is_running(home), "replays it once the prices reach that day")
        return Line(
            f"The simulated account is closed at the first close from {first_day}, unless a halt or a resume "
            f"comes before it. {promise}",
            "warn",
        )
    settings = frozen_spec(frozen, usable_settings(home))
    Replay(journal, account.stream, frozen.experiment, settings, market).close_out(
        "flatten", _make_plan_id(journal), reason
    )
    return Line("The simulated account is flat, at the last replayed close.", "good")


def _flatten_from_backup(
    home: Home, reason: str, outcome: Outcome, venue: Venue | None, notifier: Notifier
) -> None:
    """Run the flatten against a copy of a backup, which recovers our later orders from the broker's list.

    The damaged ledger is not written to. The daemon does not read the copy, so nothing stays queued.
    """
    try:
        backup, journal = open_backup_ledger(home)
        session = open_session(home, journal, venue or connect(home))
        # An order that only the damaged ledger recorded may not be in the broker's list yet.
        wait_seconds = session.settings.broker.lag_seconds + session.settings.broker.timeout_seconds
        outcome.say(
            f"Flattening from {backup.name} and the broker's list of our orders, after waiting "
            f"{wait_seconds:.0f} s for that list to be complete.",
            "warn",
        )
        session.clock.sleep(wait_seconds)
        session.switch.record()
        session.start_flatten(_make_plan_id(journal), reason)
    except (DecileError, OSError) as error:
        message = home.redact(f"Halted, but not flat: the ledger is damaged. {error} {RETRY_STEPS}")
        notifier.send(f"Decile: {flatten_alerts.FAILED_TITLE}", message)
        raise LedgerError(message) from None
    result = _describe_result(session, Line("Nothing is queued, because the ledger is damaged.", "bad"))
    if result.tone == "bad" or session.account.blotter.working:
        title, steps = flatten_alerts.INCOMPLETE_TITLE, Line(RETRY_STEPS, "bad")
    else:
        repair = (
            f"The ledger is still damaged. {RESTORE_STEPS} 3. Run `decile run --once` to book these orders."
        )
        title, steps = flatten_alerts.FINISHED_TITLE, Line(repair, "warn")
    outcome.say(*result)
    outcome.say(*steps)
    notifier.send(f"Decile: {title}", f"{result.text}\n{steps.text}")


def _make_plan_id(journal: Journal) -> str:
    return f"flatten-{journal.head.seq}"


def _flatten_drill(home: Home, switch: KillSwitch, venue: Venue | None) -> Line | None:
    """Close the share of an unfinished drill. Returns None if there is no such drill."""
    if not (symbol := switch.journal.state.drills.symbol):
        return None
    with suppress(ServiceError, BadInputError):
        if finish_drill(home, switch.journal, venue or connect(home), switch.allows_flatten):
            return Line(f"The unfinished drill in {symbol} is flat.", "good")
    return Line(f"A drill may still hold a share of {symbol}. Flatten again in market hours.", "warn")


def _record_failure(home: Home, request: ev.Halted, error: Exception) -> str:
    """Queue an alert if `request` never became a plan. Returns the message for `error`."""
    message = home.redact(f"Halted, but not flat. Run `decile flatten --yes` again. {error}")
    with suppress(DecileError, OSError):
        journal = home.journal()
        account = journal.state.account
        if account and account.is_flattening:
            if KillSwitch(home.flags, journal).allows_flatten():
                promise = daemon_promise(daemon_is_running(home), "goes on with it")
                return f"Halted, but not flat: a flatten is unfinished. {promise} {error}"
        elif request.halt_id in journal.state.unrun_flattens:
            journal.notice(f"flatten-{request.halt_id}", flatten_alerts.NOT_STARTED_TITLE, message)
        elif account and not account.portfolio.positions:
            return f"Our books are flat, but could not be compared with the broker's. {error}"
    return message


def _describe_result(session: LiveSession, queued_line: Line) -> Line:
    """The flatten's last line. `queued_line` says what becomes of a plan that is still unfinished."""
    account = session.account
    if any(difference.kind == "account" for difference in account.custody.breaks):
        return Line("Nothing was closed. The broker's account is another one: see `decile review`.", "bad")
    order_errors = session.describe_order_errors()
    if symbols := [account.symbol(id_) for id_ in account.portfolio.positions]:
        cause, tone = _describe_cause(session, queued_line)
        text = f"{len(symbols)} position(s) remain: {join_truncated(symbols)}. {cause} {order_errors}"
        return Line(text.strip(), tone)
    if order_count := len(account.blotter.working):
        text = f"None of our positions is open, but {order_count} order(s) have not ended. {order_errors}"
        return Line(text.strip(), "warn")
    closed_holdings = flatten_alerts.describe_closed_holdings(account)
    if holdings := _list_foreign_holdings(session):
        text = f"Our positions are closed, but the broker still holds what is not ours: {holdings}."
        return Line(f"{text} {closed_holdings}".strip(), "warn")
    if closed_holdings:
        return Line(f"Our books have no position left. {closed_holdings}", "warn")
    return Line("Every position is closed.", "good")


def _describe_cause(session: LiveSession, queued_line: Line) -> Line:
    """Why positions remain."""
    if not session.switch.allows_flatten():
        return Line(f"A halt or a resume stopped the flatten. {RESTART_HINT}", "bad")
    if not session.flattening:
        finished = session.account.cycle.finished
        if finished and finished.unfilled:
            return Line(f"The broker refused them. {RESTART_HINT} {flatten_alerts.DELISTED_HINT}", "bad")
        return Line(f"They were booked after it ended. {RESTART_HINT}", "bad")
    if overstated_ids := session.overstated():
        symbols = join_truncated([session.account.symbol(id_) for id_ in overstated_ids])
        cause = f"The broker has less of {symbols} than our books: settle that with `decile accept`."
    elif session.is_open_for_flatten():
        cause = "Their orders have not filled."
    else:
        cause = "The market is closed, or about to close."
    return Line(f"{cause} {queued_line.text}", queued_line.tone)


def _list_foreign_holdings(session: LiveSession) -> str:
    """What the broker held, at the last reconciliation, that our flat books do not."""
    custody = session.account.custody
    shares_by_symbol = flatten_alerts.compute_foreign_shares(session.account) | {
        difference.name: float(difference.broker_value)
        for difference in custody.breaks
        if difference.kind == "quantity"
    }
    holdings = [f"{shares:,.10g} {symbol}" for symbol, shares in shares_by_symbol.items()]
    if drill_symbol := session.journal.state.drills.symbol:
        holdings.append(f"perhaps a drill's share of {drill_symbol}")
    return ", ".join(holdings)
