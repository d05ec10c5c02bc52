"""Answering the real Alpaca client from recorded replies."""

from collections import defaultdict, deque
from urllib.parse import urlsplit

import requests

from config.operations import BrokerSettings
from config.secrets import AlpacaAccess
from execution.alpaca import AlpacaVenue


class Replaying(requests.adapters.BaseAdapter):
    """Each endpoint gives its replies in their order, and then repeats the last."""

    def __init__(self, replies):
        self._replies = defaultdict(deque)
        for reply in replies:
            self._replies[reply.method, reply.path].append(reply)

    def send(self, request, **_):
        left = self._replies[request.method, urlsplit(request.url).path]
        if not left:
            raise requests.ConnectionError("No such reply was recorded.")
        reply, response = left.popleft() if len(left) > 1 else left[0], requests.Response()
        response.status_code, response._content, response._content_consumed = (
            reply.status,
            reply.text.encode(),
            True,
        )
        response.request, response.url = request, request.url
        return response

    def close(self):
        pass


def replaying_venue(replies, clock):
    access = AlpacaAccess("key", "secret", "http://127.0.0.1", "http://127.0.0.1")
    return AlpacaVenue(access, BrokerSettings(), clock, Replaying(replies))
