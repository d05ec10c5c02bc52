"""Months on end with no one watching."""

import gc

from config.months import Month
from state import events as ev
from tests.standins.exchange_tape import day_of


def run_months(paper, count):
    """Two ticks a session, with no restart. Yields each month as it ends, with the garbage collected."""
    first = Month.of(day_of(paper.clock.now()))
    for month in first.through(first + (count - 1)):
        paper.run_through(month.last_day)
        gc.collect()
        yield month


def outcomes(paper):
    """How each month's rebalance ended."""
    ended = {each.plan: each.outcome for each in paper.events(ev.Finished) if each.purpose == "rebalance"}
    return ended | {str(each.month): "missed" for each in paper.events(ev.Missed)}
