"""Rehearsing the broker: each call that a rebalance makes, with one share, outside the record of returns."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path

import msgspec

from config.clock import new_york_day
from config.errors import BadInputError, RefusedError, ServiceError
from config.files import write_atomically
from decile.experiment.restricted import read_restricted
from decile.home import Home
from decile.live.drills import broker_calendar, drill_orders, finish_drill
from decile.locks import trading_lock
from execution.alpaca.recording import Recorder, Reply
from execution.drill.findings import Findings
from execution.drill.reading import read_market
from execution.drill.trading import Rehearsal
from execution.order_ids import drill_prefix
from execution.paper_actions import watched
from execution.restricted import spelling
from execution.venue import Venue
from signals.universe import market_cap, select_universe
from state import events as ev
from state.journal import Journal
from state.kill_switch import KillSwitch

LOCK_SECONDS = 60
TIME_NEEDED = timedelta(minutes=15)


class Recording(msgspec.Struct, frozen=True):
    """What `--save` writes: all that is needed to run the same drill against the same replies."""

    universe: list[str]
    findings: Findings
    replies: list[Reply]


def latest_universe(home: Home) -> list[str]:
    """The tickers of the latest universe, largest first."""
    market = home.load_market()
    view = market.before(market.latest_month)
    caps, columns = market_cap(view), select_universe(view, market.latest_month, home.settings.universe)
    if not len(columns):
        raise BadInputError("The latest universe is empty. See `decile check`.")
    return [market.securities.symbols[c] for c in sorted(columns.tolist(), key=lambda c: -caps[c])]


def drill(
    home: Home, venue: Venue, universe: Sequence[str], stopping: Callable[[], bool] = lambda: False
) -> Findings:
    """Finish any drill that was cut short, and run a new one."""
    with trading_lock(home, LOCK_SECONDS):
        journal = home.journal()
        switch = KillSwitch(home.flags, journal)
        if switch.halted():
            raise RefusedError("Trading is halted, and a drill sends orders. See `decile review`.")

        def unhalted() -> bool:
            return not switch.halted()

        if (symbol := journal.state.drills.symbol) and not finish_drill(home, journal, venue, unhalted):
            raise RefusedError(
                f"The last drill still holds a share of {symbol}. Run this again in market hours."
            )
        calendar = broker_calendar(journal, venue)
        if (session := calendar.open_at(journal.clock.now(), TIME_NEEDED)) is None:
            opens = min(each.open for each in calendar.sessions if each.open > journal.clock.now())
            raise RefusedError(
                f"A drill needs the market to be open for 15 more minutes. It next opens on {new_york_day(opens)}."
            )
        found, barred = Findings(), _barred(home, journal, venue, universe)
        found.symbol, price = read_market(venue, calendar, session, universe, barred, found)
        journal.begin()
        journal.record(ev.HOME, ev.DrillBegan(_prefix(journal), found.symbol))
        try:
            orders = drill_orders(home, journal, venue, calendar, lambda: unhalted() and not stopping())
            Rehearsal(orders, price, found).run()
        except ServiceError as error:
            found.check("replies", False, str(error))
        passed, found.flat = all(check.passed for check in found.checks), False
        try:
            found.flat = drill_orders(home, journal, venue, calendar, unhalted).wind_up(passed=passed)
        except ServiceError as error:
            found.check("ending flat", False, str(error))
        found.passed = passed and found.flat
        return found


def save_recording(home: Home, path: Path, recorder: Recorder, universe: list[str], found: Findings) -> None:
    recording = Recording(universe, found, recorder.scrubbed(home.redact))
    write_atomically(path, home.redact(msgspec.json.format(msgspec.json.encode(recording).decode())).encode())


def _barred(home: Home, journal: Journal, venue: Venue, universe: Sequence[str]) -> set[str]:
    """The tickers that the account or the restricted list has a say in."""
    restricted = {row.symbol for row in read_restricted(home)}
    barred = {symbol for symbol in universe if spelling(symbol) in restricted}
    if (paper := journal.state.paper) is None:
        return barred
    if paper.custody.account_id != venue.account().id:
        raise RefusedError("The keys are for another account than the one that this home is bound to.")
    if paper.plan is not None or paper.blotter.working:
        raise RefusedError("The account has orders still to work. Drill when they are done.")
    return barred | watched(paper).keys() | paper.custody.excluded_shares.keys()


def _prefix(journal: Journal) -> str:
    """By the time, so that no id comes again after a restore."""
    return f"{drill_prefix(journal.state.home_id)}{journal.clock.now():%Y%m%dT%H%M%S}"
