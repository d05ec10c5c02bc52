"""The one list of what a person should look at. `status`, `review` and the page all show it."""

import logging
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from config.formats import gain, percent, plural
from config.months import Month
from decile.analytics import findings
from decile.analytics.history import events_of
from decile.analytics.periods import periods_of
from decile.analytics.plausibility import list_record_leak_warnings
from decile.analytics.records import experiment_record
from decile.snapshot.data_age import STALE_DAYS
from decile.snapshot.record import DaemonState, Drawdown
from state import events as ev
from state.account import Account
from state.fold import State
from state.journal import Journal

log = logging.getLogger("decile")


class ResultAssessment(NamedTuple):
    drawdown: Drawdown | None
    concerns: list[str]


def list_operational_concerns(
    state: State, problems: list[str], daemon: DaemonState, data_age_days: int | None, today: date
) -> list[str]:
    concerns, account = [], state.account
    if problems:
        concerns.append(f"It reports {plural(len(problems), 'problem')}, shown above.")
    if account and account.price_exceptions:
        concerns.append(f"{plural(len(account.price_exceptions), 'holding')} with a price in question.")
    if account and data_age_days is None:
        concerns.append("The age of the data is unknown: its prices can't be read.")
    if account and data_age_days and data_age_days > STALE_DAYS:
        concerns.append(f"The data is {plural(data_age_days, 'day')} old.")
    orders = state.paper.blotter.working.values() if state.paper else ()
    if overdue_count := sum(working.order.day < today for working in orders):
        concerns.append(f"{plural(overdue_count, 'order')} from an earlier day with no confirmed result.")
    if daemon.stalled:
        concerns.append("The daemon has stalled, so nothing watches the account.")
    elif state.paper and (state.paper.portfolio.positions or orders) and daemon.running is False:
        concerns.append("No daemon is running now, so nothing watches the positions.")
    if state.undelivered and daemon.running:
        concerns.append(f"{plural(len(state.undelivered), 'alert')} not yet delivered.")
    return concerns


def assess_results(journal: Journal, drawdown_limit: float) -> ResultAssessment:
    """Assess the record of the account that trades. A failure becomes a concern, and is not raised."""
    if (account := journal.state.account) is None:
        return ResultAssessment(None, [])
    try:
        return _assess_account(journal, account, drawdown_limit)
    except Exception as error:  # The page with the kill switch needs a snapshot whatever fails here.
        log.debug("Could not assess the results.", exc_info=error)
        return ResultAssessment(None, [f"The results are unknown: assessing them failed with {error!r}."])


def describe_drawdown(drawdown: Drawdown) -> str:
    text = f"It is {percent(-drawdown.since_cutoff, 1)} below its peak since the cutoff."
    if drawdown.for_limit is not None:
        text += (
            f" The halt's limit counts {percent(-drawdown.for_limit, 1)}, "
            f"and trips at {percent(drawdown.limit, 0)}."
        )
    return text


def _assess_account(journal: Journal, account: Account, drawdown_limit: float) -> ResultAssessment:
    state = journal.state
    record = experiment_record(journal, account.experiment or len(state.experiments))
    periods = periods_of(record)
    drawdown = Drawdown(
        findings.compute_current_drawdown(periods), account.drawdown if state.paper else None, drawdown_limit
    )

    def generate_concerns() -> Iterator[str]:
        yield from list_record_leak_warnings(record)
        verdicts = findings.judge_periods(periods, state.experiments_seen, findings.select_account_returns)
        for name, verdict in verdicts.items():
            if verdict.finding in findings.BAD:
                yield f"{name.capitalize()}: {findings.TITLES[verdict.finding].lower()}."
        if (total_return := findings.find_return_below_range(periods)) is not None:
            yield f"Its {gain(total_return, 1)} since the cutoff is below the predicted range."
        if -min(drawdown.since_cutoff, drawdown.for_limit or 0.0) >= drawdown_limit / 2:
            yield describe_drawdown(drawdown)
        if not state.paper and (halt_count := len(events_of(record.out_of_sample, ev.WouldHalt))):
            yield f"The replay would have halted {plural(halt_count, 'time')}."
        for missed in events_of(record.out_of_sample, ev.Missed)[-1:]:
            if missed.month >= Month.of(account.as_of) and not _has_later_decision(account, missed.month):
                yield f"The {missed.month} rebalance was missed."

    return ResultAssessment(drawdown, list(generate_concerns()))


def _has_later_decision(account: Account, month: Month) -> bool:
    return account.cycle.decided is not None and account.cycle.decided.month > month
