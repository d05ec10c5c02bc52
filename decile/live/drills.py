"""Finishing a drill that was cut short."""

from collections.abc import Callable

from config.clock import new_york_day
from config.errors import ServiceError
from decile.home import Home
from decile.live.connection import usable_settings
from execution.calendar import FLATTEN_UNTIL, Calendar
from execution.drill.orders import DrillOrders
from execution.venue import Venue
from state.journal import Journal


def broker_calendar(journal: Journal, venue: Venue) -> Calendar:
    """Ask the broker for its time and sessions. `journal` goes by that time after."""
    journal.clock = venue.synchronize_clock()
    today = new_york_day(journal.clock.now())
    return Calendar.fetch(venue, today, today)


def drill_orders(
    home: Home, journal: Journal, venue: Venue, calendar: Calendar, allowed: Callable[[], bool]
) -> DrillOrders:
    """The open drill's orders, which leave only while the market is open and `allowed` says so."""

    def may_send() -> bool:
        return calendar.open_at(journal.clock.now(), FLATTEN_UNTIL) is not None and allowed()

    return DrillOrders(venue, journal, usable_settings(home).broker, may_send)


def finish_drill(home: Home, journal: Journal, venue: Venue, allowed: Callable[[], bool]) -> bool:
    """End the open drill flat. False while its share must wait for the market, or for a resume."""
    orders = drill_orders(home, journal, venue, broker_calendar(journal, venue), allowed)
    if orders.wind_up():
        return True
    if orders.may_send():
        raise ServiceError(
            f"A drill's order or share of {orders.drill.symbol} could not be closed at the broker."
        )
    return False
