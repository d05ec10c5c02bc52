"""The handover: the day on which the paper account becomes an experiment's record."""

from config.errors import RefusedError
from decile.experiment.tracker import Tracker
from decile.home import Home
from decile.live.backups import back_up
from decile.live.preflight import account_problems
from decile.live.session import LiveSession
from execution.calendar import TradingDay
from state import events as ev


def take_over(home: Home, session: LiveSession, tracker: Tracker, today: TradingDay) -> None:
    """Close the replayed book. A first paper account starts flat, with the broker's equity."""
    venue, journal = session.venue, session.journal
    if problems := account_problems(venue, journal.state, session.settings, tracker.market):
        raise RefusedError(" ".join(problems))
    theirs, activities = venue.account(), venue.cash_activities(today.day)
    with journal.batch():
        tracker.advance((today.month - 1).last_day, wait=False)
        if replay := journal.state.replay:
            assert replay.mark is not None
            tracker.replay().close_out("handover", "handover", "The paper account takes over.")
            journal.record(tracker.stream, ev.Closed(replay.mark.day))
        if journal.state.paper is None:
            journal.record(ev.PAPER, ev.Opened(today.day, theirs.equity, theirs.id, activities))
        journal.record(ev.PAPER, ev.TookOver(today.day, tracker.frozen.experiment))
    # An older backup knows of no paper account, and so could not recover its orders.
    back_up(home, journal)
