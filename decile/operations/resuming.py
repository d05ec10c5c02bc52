"""What resuming would send."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from msgspec import Struct, field
from msgspec.structs import replace

from config.clock import new_york_day
from config.formats import plural
from config.months import Month
from config.settings import Settings
from decile.experiment.choice_history import ChoiceHistory
from execution.brokers import SIMULATED
from execution.calendar import LAST_REBALANCE_DAY
from execution.controls import Controls
from execution.restricted import in_breach
from execution.waves import next_trades
from market.calendar import trading_days
from state.account import Account
from state.fold import State
from state.kill_switch import get_flatten_request
from state.records import Restriction
from state.seal import frozen_spec

RESTORED = "The exposure in names whose splits the broker ignored is restored in the next window."


class Trade(Struct, frozen=True):
    id: str
    symbol: str
    held: int
    target: int


class Resumption(Struct, frozen=True):
    summary: str
    trades: list[Trade] = field(default_factory=list)


def what_resuming_does(state: State, settings: Settings, now: datetime) -> Resumption:
    """Say what a resume would cancel, and what would be sent after it."""
    found, account = _next_trades(state, settings, now), state.account
    if account and account.is_flattening and get_flatten_request(list(state.halts.values())):
        left = plural(len(account.portfolio.positions), "position")
        notice = f"Resuming cancels the queued flatten, and leaves {left} open."
        if account.blotter.working:
            notice = (
                f"Resuming stops the flatten. Its fills are not yet confirmed, so up to {left} may stay open."
            )
        return replace(found, summary=f"{notice} {found.summary}")
    if state.paper is None and state.unrun_flattens & state.halts.keys():
        notice = "Resuming cancels the flatten only if the first close after it has not passed."
        return replace(found, summary=f"{notice} {found.summary}")
    return found


def _next_trades(state: State, settings: Settings, now: datetime) -> Resumption:
    account, frozen, today = state.account, state.frozen, new_york_day(now)
    if frozen and settings.broker.kind != SIMULATED and not state.taken_over and _is_open(state, today):
        return Resumption(
            f"The paper account takes experiment {frozen.experiment} over in the next window, and rebalances "
            f"{Month.of(today)} if its gate is open: see `decile plan`."
        )
    if account is None or frozen is None:
        return Resumption("There is no account yet, so nothing would be sent.")
    today = today if state.paper or account.mark is None else account.mark.day
    controls, plan, held = Controls(frozen_spec(frozen)), account.plan, account.portfolio.positions
    if plan and plan.purpose == "rebalance":
        left = len(plan.unfilled(held))
        summary = (
            f"The unfinished {plan.id} rebalance ({left} names) goes on in the next trading window, without a "
            "second gate, if that is by the month's fifth trading day. After that it is dropped."
        )
        return _sending(account, summary, plan.targets)
    rows: Sequence[Restriction] = state.restricted
    if state.paper is None:
        timeline = ChoiceHistory.for_experiment(state, frozen.experiment).build_timeline(settings)
        rows = timeline.get_choices(today + timedelta(days=1)).restricted
    if restricted := in_breach(rows, today, account, held):
        return _sending(
            account, "The restricted holdings are closed in the next window.", dict.fromkeys(restricted, 0)
        )
    if account.custody.repairs.keys() & account.custody.pending_split_shares.keys():
        return _sending(account, RESTORED, account.custody.repairs)
    # A control that has been tried today is tried again tomorrow.
    match controls.due(account, today) or controls.due(account, today + timedelta(days=1)):
        case "expiry":
            return _sending(
                account, "The book has expired, and is closed in the next window.", dict.fromkeys(held, 0)
            )
        case "repair":
            return _sending(account, RESTORED, account.unrepaired())
        case "trim":
            cut = controls.trim(account)
            return _sending(
                account,
                f"The book is trimmed in the next window: {'; '.join(cut.reasons)}.",
                cut.targets(held),
            )
    if not account.cycle.has_settled(Month.of(today)):
        return Resumption(
            f"{Month.of(today)} is rebalanced in the next window if its gate is open: see `decile plan`."
        )
    return Resumption("Nothing would be sent before the next month's rebalance.")


def _is_open(state: State, today: date) -> bool:
    """Whether today's month can still be rebalanced on paper."""
    month, taken = Month.of(today), state.last_month_taken
    days = trading_days(month.first_day, month.last_day)
    return (taken is None or taken < month) and today <= days[LAST_REBALANCE_DAY - 1]


def _sending(account: Account, summary: str, targets: dict[str, int]) -> Resumption:
    held = {id_: account.at_broker(id_) for id_ in targets}
    return Resumption(
        summary,
        [Trade(t.id, account.symbol(t.id), held[t.id], targets[t.id]) for t in next_trades(targets, held)],
    )
