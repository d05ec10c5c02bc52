"""The real Alpaca client and the stand-in exchange, on one fake clock."""

from contextlib import contextmanager
from datetime import date, timedelta
from itertools import count

from config.operations import BrokerSettings
from state.events import Order
from tests.standins.clocks import FakeClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.small_market import small_market
from tests.standins.trading import venue_for, wsgi_app

DAY = date(2024, 8, 1)
"""A Thursday, on which AAA closes at 100.23 and BBB at 110.23."""
NEXT_DAY = date(2024, 8, 2)
START = new_york(DAY, 15)
EARLIER = START - timedelta(minutes=1)


class Rig:
    def __init__(self, exchange, url):
        self.exchange, self.url, self.clock, self.faults = exchange, url, exchange.clock, exchange.faults
        self.venue = venue_for(exchange, url)
        self.calls, self._serial = [], count()
        exchange.after_request.append(self.calls.append)

    def connect(self, clock=None, **settings):
        self.venue = venue_for(self.exchange, self.url, settings=BrokerSettings(**settings), clock=clock)

    def send(self, symbol="AAA", quantity=10, client_id=None, may_send=lambda: True):
        client_id = client_id or f"order-{next(self._serial)}"
        return self.venue.send(
            Order(client_id, "plan", DAY, symbol, symbol, quantity, 100.0, 100.0), may_send
        )

    def rewrite(self, endpoint, change, status=None):
        """Pass the endpoint's replies through `change`."""

        def hook(call):
            if call.endpoint == endpoint:
                call.status, call.reply = status or call.status, change(call.reply)

        self.exchange.after_request.append(hook)


@contextmanager
def over_http(market=None, hang_seconds=1.0, **options):
    exchange = Exchange(market or small_market(), FakeClock(START), **options)
    with serve(wsgi_app(exchange, hang_seconds)) as url:
        yield Rig(exchange, url)


def in_process(market=None, **options):
    return Rig(Exchange(market or small_market(), FakeClock(START), **options), None)
