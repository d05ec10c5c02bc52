"""Our books against the broker's right now, without recording anything."""

from datetime import date, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from config.clock import new_york_day
from config.errors import DecileError
from decile.home import Home
from decile.live.connection import connect, usable_settings
from execution import reconciliation
from execution.live import positions_apart_from_drill
from execution.venue import Venue
from state.account import Account
from state.events import ReconciliationBreak
from state.journal import Journal


class BrokerCheck(Struct, frozen=True):
    """The breaks as the broker shows them now, or with an `error` as last recorded. Cash is always as recorded."""

    at: datetime
    recorded_on: date | None
    cash: dict[str, float]
    differences: list[ReconciliationBreak]
    settling: list[str]
    """Tickers that were filled so lately that the broker's positions may not show it yet."""
    error: str | None


def check_broker(home: Home, venue: Venue | None = None) -> BrokerCheck | None:
    """Compare a paper account with its broker. None for a home that has no such account."""
    journal = home.journal()
    if (account := journal.state.paper) is None:
        return None
    recorded = account.custody.reconciled
    day, cash = (recorded.day, recorded.cash) if recorded else (None, {})
    check = BrokerCheck(home.clock.now(), day, cash, account.custody.breaks, [], None)
    try:
        venue = venue or connect(home)
        now, lag = venue.now(), timedelta(seconds=usable_settings(home).broker.lag_seconds)
        breaks, settling = _compare(venue, journal, account, now, lag)
    except DecileError as error:
        return replace(check, error=str(error))
    return replace(check, at=now, differences=breaks, settling=settling)


def _compare(
    venue: Venue, journal: Journal, account: Account, now: datetime, lag: timedelta
) -> tuple[list[ReconciliationBreak], list[str]]:
    if other := reconciliation.account_difference(account, venue.account()):
        return other, []
    listed, positions = (
        reconciliation.recent_orders(venue, account),
        positions_apart_from_drill(venue, journal.state),
    )
    journal.refresh()  # A daemon may have sent orders while the broker was answering.
    orders, today = reconciliation.survey(listed, account, journal.state.home_id), new_york_day(now)
    fresh = {
        s.order.symbol for s in account.blotter.orders.values() if s.filled_at and s.filled_at + lag > now
    }
    quantities = reconciliation.quantity_differences(account, positions, today)
    breaks = [
        *reconciliation.order_differences(orders.foreign + orders.lost),
        *(each for each in quantities if each.name not in fresh),
        *reconciliation.stuck_orders(account, today),
    ]
    return breaks, [each.name for each in quantities if each.name in fresh]
