"""The monthly summary, and getting alerts out."""

import logging
import time
from collections.abc import Mapping
from datetime import datetime, timedelta

from config.formats import dollars, gain, moment, number, percent
from config.months import Month
from decile.analytics import history
from decile.analytics.records import experiment_record
from decile.analytics.results import MonthResult
from decile.analytics.side_by_side import ListedStrategy, Strategy, side_by_side
from decile.analytics.standing import describe_gate_distance, list_warnings
from decile.analytics.wording import describe_unconfirmed
from decile.home import Home
from decile.live.alerts import Notifier
from decile.live.backups import back_up
from decile.snapshot.taking import take_snapshot
from state import events as ev
from state.journal import Journal

log = logging.getLogger("decile")

DELIVERY_TIMEOUT_SECONDS = 15
"""After this long, a failed alert ends the tick's deliveries, so that a hanging address cannot stall it."""

WAIT_FOR_CANDIDATES = timedelta(days=3)
"""They decide a month once the data has its first close, which is after the paper account has."""


def summarise(home: Home, journal: Journal) -> bool:
    """Once a month's rebalance is over and marked, back up and queue its summary. Returns whether it did.

    The summary puts the ledger's head hash off this machine.
    """
    account = journal.state.account
    if (
        account is None
        or not account.cycle.settled_month
        or (account.plan and account.plan.purpose == "rebalance")
    ):
        return False
    month, decided, finished = account.cycle.settled_month, account.cycle.decided, account.cycle.finished
    rebalanced = finished if finished and finished.plan == str(month) else None
    last_act = rebalanced or decided or account.opened
    key = f"summary-{account.stream}-{month}"
    if key in journal.state.noticed or account.mark is None or account.mark.day < last_act.day:
        return False
    record = experiment_record(journal, account.experiment or len(journal.state.experiments))
    strategies = side_by_side(home, record, None).strategies
    is_behind = any(_is_behind(strategy, month) for strategy in strategies)
    if is_behind and journal.state.paper and account.mark.day < last_act.day + WAIT_FOR_CANDIDATES:
        return False
    back_up(home, journal)
    lines = [decided.gate.reason if decided and decided.month == month else "No decision was made."]
    if rebalanced:
        off = len(rebalanced.unfilled)
        lines.append(f"The rebalance ended {rebalanced.outcome}, with {off} name(s) off target.")
    now, total = take_snapshot(home, lambda: journal), account.equity / account.opened.cash - 1
    lines += [
        f"Equity of the {now.source} account on {now.marked_on}: {dollars(now.equity)} ({gain(total)} since "
        f"{account.opened.day}), in {now.positions} positions.",
        *describe_unconfirmed("That equity", history.sum_equity_unconfirmed(journal)),
        *filter(None, [now.holding, now.flatten]),
        *(line for strategy in strategies for line in _describe_strategy(strategy, month - 1)),
        *_regime_change(record.refits, month),
        *(f"Trading is halted: {halt.reason}" for halt in now.halts),
        *(f"Still in question: {reason}" for reason in now.questions),
        f"Ledger head, for `decile verify --head`: {now.head}",
    ]
    journal.notice(key, f"Summary for {month}", "\n".join(lines))
    return True


def _is_behind(strategy: ListedStrategy, month: Month) -> bool:
    """Whether a candidate has yet to reach `month`. Waiting would not help one whose ledger can't be read."""
    if strategy.status != "candidate":
        return False
    return (
        Month.of(strategy.last) < month if isinstance(strategy, Strategy) else strategy.state == "untracked"
    )


def _describe_strategy(strategy: ListedStrategy, month: Month) -> list[str]:
    """Give the strategy's figures for `month`, and its warnings. A retired one appears only if its ledger is lost."""
    if strategy.status not in ("traded", "candidate"):
        return list_warnings(strategy) if strategy.state in ("missing", "damaged") else []
    if not isinstance(strategy, Strategy):
        return list_warnings(strategy)

    def find_month(months: list[MonthResult]) -> MonthResult | None:
        return next((result for result in months if result.month == month and result.whole), None)

    def format_return(months: list[MonthResult]) -> str:
        return gain(result.return_) if (result := find_month(months)) else "unknown"

    result = find_month(strategy.months)
    ungated = f" ({format_return(strategy.ungated.months)} ungated)" if strategy.ungated else ""
    line = (
        f"{strategy.name}: {format_return(strategy.months)} in {month}{ungated}, rank correlation "
        f"{number(result.rank_correlation if result else None, 3)}, drawdown {percent(strategy.drawdown)}, as of "
        f"{strategy.last}; {describe_gate_distance(strategy)}."
    )
    if forward := strategy.replay_parts.get("forward"):
        account = forward.account
        line += f" Simulated forward months, {account.first} to {account.last}: {gain(account.total_return)}."
    return [
        line,
        *describe_unconfirmed(f"Its return in {month}", result.unconfirmed if result else 0.0),
        *list_warnings(strategy),
    ]


def _regime_change(refits: Mapping[Month, ev.Refitted], month: Month) -> list[str]:
    before, after = (refits[each].regime if each in refits else None for each in (month - 1, month))
    if before and after and before.factors != after.factors:
        return [
            f"The regime's factors have changed from {' '.join(before.factors)} to {' '.join(after.factors)}."
        ]
    return []


def deliver(journal: Journal, notifier: Notifier | None) -> None:
    """An alert stays queued until an address takes it, and blocks no later one. With no address, the log has it."""
    label = "Decile (synthetic data)" if journal.state.frozen and journal.state.frozen.synthetic else "Decile"
    deadline, overtaken_alerts = time.monotonic() + DELIVERY_TIMEOUT_SECONDS, _find_overtaken_alerts(journal)
    for notice in list(journal.state.undelivered.values()):
        body = notice.body
        if queued_at := overtaken_alerts.get(notice.key):
            body += f"\nDelayed: this was queued at {moment(queued_at)}, before alerts that you already have."
        if notifier and not notifier.send(f"{label}: {notice.title}", body):
            log.warning("Could not deliver the alert '%s'. It stays queued.", notice.title)
            if time.monotonic() >= deadline:
                return
            continue
        log.warning("%s: %s. %s", label, notice.title, body)
        journal.record(ev.HOME, ev.Delivered(notice.key))


def _find_overtaken_alerts(journal: Journal) -> dict[str, datetime]:
    """The queue time, by key, of each undelivered alert that precedes a delivered one."""
    undelivered = journal.state.undelivered
    queue_times: dict[str, datetime] = {}
    overtaken_alerts: dict[str, datetime] = {}
    for queued_at, _, event in journal.ledger.entries([ev.HOME], [ev.Noticed]) if undelivered else ():
        if isinstance(event, ev.Noticed) and event.key in undelivered:
            queue_times[event.key] = queued_at
        else:
            overtaken_alerts |= queue_times
    return overtaken_alerts
