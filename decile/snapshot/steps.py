"""The snapshot's sentences: what was done last, what is held, and what comes next."""

from datetime import datetime

from config.formats import moment, plural
from config.months import Month
from config.spec import CUTOFF
from decile.snapshot.pending_trades import describe_pending_trades, find_pending_trades
from execution.brokers import SIMULATED
from state import events as ev
from state.account import Account
from state.fold import State
from state.kill_switch import get_flatten_request
from state.seal import upgrade_due


def last_step(state: State) -> str:
    """The latest thing that was recorded."""
    account = state.account
    if account is None:
        return (
            f"Froze experiment {state.frozen.experiment} on {state.frozen.day}."
            if state.frozen
            else "None yet."
        )
    steps = [(account.opened.day, 0, f"Opened the account on {account.opened.day}.")]
    if decided := account.cycle.decided:
        steps.append((decided.day, 1, f"Decided {decided.month} on {decided.day}."))
    if account.traded_on and account.plan:
        steps.append(
            (account.traded_on, 2, f"Traded part of the {account.plan.purpose} on {account.traded_on}.")
        )
    if finished := account.cycle.finished:
        steps.append((finished.day, 2, f"The {finished.purpose} ended {finished.outcome} on {finished.day}."))
    if mark := account.mark:
        steps.append((mark.day, 3, f"Marked the close of {mark.day}."))
    return max(steps)[2]


def next_step(state: State, broker: str | None, window: datetime | None, halts: list[ev.Halted]) -> str:
    """What is due next. `window` is the daemon's next, if that is still to come."""
    account = state.account
    if account and account.is_flattening and get_flatten_request(halts):
        return "Close the remaining positions while the market is open, under `decile run`."
    if state.needs_order_recovery:
        return "`decile run --once`, to recover our later orders from the broker. Then review and resume."
    if halts:
        return "A person's `decile review`, then `decile resume`."
    if state.frozen is None:
        return "`decile backtest`, then `decile freeze`."
    if account and account.plan and account.blotter.working:
        return f"Wait for the open orders to fill, and finish the {account.plan.purpose} ({account.plan.id})."
    if account and account.plan:
        return f"Finish the {account.plan.purpose} ({account.plan.id}) in the next trading window."
    if upgrade_due(state):
        return "`decile upgrade`, before which no month is decided."
    if broker is None:
        return "Mend `decile.toml`, before which no month is decided."
    if broker == SIMULATED and state.paper is None:
        return _next_replayed(account)
    step = f"Rebalance on {broker.title()}" if state.taken_over else f"{broker.title()} takes over"
    if window:
        return f"{step} from {moment(window)} time."
    return f"{step} an hour before the close of a month's first trading day, under `decile run`."


def holding(state: State, account: Account) -> str:
    """Which month's book the account holds, and whose, or what is known of it while it trades."""
    shares, decided = account.portfolio.positions.values(), account.cycle.decided
    longs = sum(each > 0 for each in shares)
    sides = f"{longs:,} long and {len(shares) - longs:,} short"
    if state.needs_order_recovery:
        return (
            "The positions at the broker are unknown until the orders since the restored backup are recovered. "
            f"The backup has {sides if shares else 'no position'}."
        )
    if pending := find_pending_trades(account):
        if pending.order_count:
            confirmed = f"Confirmed so far: {sides}." if shares else "No position is confirmed."
            return f"The positions at the broker are unknown. {describe_pending_trades(pending)} {confirmed}"
        return f"{sides if shares else 'No position so far'}. {describe_pending_trades(pending)}"
    if not shares:
        return "In cash."
    renewed = account.cycle.renewed
    if renewed is None:
        return f"{sides}."
    whose = "" if renewed.experiment == len(state.experiments) else f", from experiment {renewed.experiment}"
    text = f"{sides}: the book of {renewed.month}{whose}."
    if decided and not decided.gate.open:
        text += f" The gate is shut for {decided.month}, so that book stays."
        if state.experiments[decided.experiment - 1].spec.get("gate.turnover", "trade") == "trade":
            text += " The older it is, the more it costs to replace, and the higher the gate's hurdle."
    return text


def flatten_status(state: State, halts: list[ev.Halted], daemon_runs: bool | None) -> str | None:
    """What became of a flatten that has left positions open."""
    account, request = state.account, get_flatten_request(halts)
    if state.needs_order_recovery and not request and any(halt.flatten for halt in halts):
        return "The restored ledger may lack a flatten's orders, so its result is unknown until they are recovered."
    if account and account.is_flattening and account.blotter.working:
        order_count, position_count = len(account.blotter.working), len(account.portfolio.positions)
        return (
            f"A flatten is {'unfinished' if request else 'stopped'}. "
            f"Fills are not yet confirmed for {plural(order_count, 'order')}, "
            f"and {plural(position_count, 'position')} may still be open."
        )
    if account is None or not account.portfolio.positions:
        return None
    left, finished = plural(len(account.portfolio.positions), "position"), account.cycle.finished
    if account.is_flattening and request:
        return f"A flatten is queued, with {left} open. {daemon_promise(daemon_runs, 'goes on with it')}"
    asked = [halt for halt in halts if halt.flatten]
    was_cancelled = finished and finished.purpose == "flatten" and finished.outcome == "cancelled"
    if not request and (account.is_flattening or (asked and was_cancelled)):
        return f"The flatten was stopped, with {left} open. `decile flatten --yes` starts it again."
    if state.paper is None and request and request.halt_id in state.unrun_flattens:
        promise = daemon_promise(daemon_runs, "replays that close once the prices reach it")
        return f"The flatten of {moment(request.at)} waits for the first close after it, with {left} open. {promise}"
    if any(halt.halt_id in state.unrun_flattens or halt.halt_id not in state.halts for halt in asked):
        return f"The flatten of {moment(asked[-1].at)} has not run, and leaves {left} open. Flatten again."
    if asked and finished and finished.purpose == "flatten":
        if not finished.unfilled:
            return f"The flatten had finished, but our books have gained {left} since. Flatten again."
        return f"The flatten ended {finished.outcome}, with {left} open. Flatten again."
    return None


def daemon_promise(daemon_runs: bool | None, does: str) -> str:
    """Promise what the daemon `does` only if one is running."""
    if daemon_runs:
        return f"The daemon {does}."
    absent = "No daemon is running" if daemon_runs is False else "It is unknown whether a daemon is running"
    return f"{absent}, and only `decile run` {does}."


def _next_replayed(account: Account | None) -> str:
    if account is None or account.mark is None:
        return f"Replay from {CUTOFF}, with `decile track` or `decile run`."
    return (
        f"Rebalance on the first trading day of {Month.of(account.mark.day) + 1}, once the data reaches it."
    )
