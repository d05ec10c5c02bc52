"""The stand-in exchange over HTTP: on loopback as a WSGI app, or with no socket as a `requests` adapter."""

import time
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit

import msgspec
import requests
from werkzeug.wrappers import Request

from config.operations import BrokerSettings
from config.secrets import AlpacaAccess
from execution.alpaca import AlpacaVenue
from tests.standins.exchange import RefusalError
from tests.standins.exchange_endpoints import ENDPOINTS
from tests.standins.exchange_faults import REQUEST_FAULTS

ROUTES = {
    ("GET", "/v2/clock"): "clock",
    ("GET", "/v2/calendar"): "calendar",
    ("GET", "/v2/account"): "account",
    ("GET", "/v2/positions"): "positions",
    ("GET", "/v2/assets"): "assets",
    ("POST", "/v2/orders"): "submit",
    ("DELETE", "/v2/orders/*"): "cancel",
    ("GET", "/v2/orders"): "orders",
    ("GET", "/v2/orders:by_client_order_id"): "lookup",
    ("GET", "/v2/account/activities"): "activities",
    ("GET", "/v2/account/activities/*"): "activities",
    ("GET", "/v2/stocks/trades/latest"): "latest",
    ("GET", "/v2/stocks/quotes/latest"): "quotes",
    ("GET", "/v2/stocks/bars"): "bars",
    ("GET", "/v1/corporate-actions"): "actions",
}

PAGE = b"<html><head><title>Error</title></head><body><h1>Something went wrong</h1></body></html>"
RATE_LIMITED = (429, {"code": 42910000, "message": "rate limit exceeded"})
FAILED = (500, {"code": 50010000, "message": "internal server error occurred"})
FAULT_REPLIES = {
    "429": RATE_LIMITED,
    "500": FAILED,
    "500_after": FAILED,
    "html": (502, PAGE),
    "html_after": (200, PAGE),
    "html_404": (404, PAGE),
    "redirect": (307, None),
}
SILENT = ("timeout", "timeout_after", "late_arrival")


@dataclass
class Call:
    """One request, as hooks see it. An `after_request` hook may change `status` and `reply`."""

    endpoint: str | None
    method: str
    path: str
    query: dict[str, str]
    body: dict | None
    tail: str = ""
    """The id or type at the end of the path."""
    fault: str | None = None
    status: int = 0
    reply: object = field(default=None, repr=False)
    """JSON's values, bytes for an HTML page, or None."""

    def content(self):
        """The reply's headers and bytes."""
        if isinstance(self.reply, bytes):
            return {"Content-Type": "text/html"}, self.reply
        if self.reply is None:
            return ({"Location": self.path} if self.status == 307 else {}), b""
        return {"Content-Type": "application/json; charset=UTF-8"}, msgspec.json.encode(self.reply)


def answer(exchange, method, path, query, headers, body, patience):
    """The routing core. `patience` is how many seconds pass before a caller gives up on silence."""
    head, _, tail = path.rpartition("/")
    call = Call(ROUTES.get((method, path)), method, path, dict(parse_qsl(query)), None)
    if call.endpoint is None:
        call.endpoint, call.tail = ROUTES.get((method, f"{head}/*")), tail
    call.body = msgspec.json.decode(body) if body else None
    keys = (headers.get("APCA-API-KEY-ID"), headers.get("APCA-API-SECRET-KEY"))
    for hook in list(exchange.before_request):
        hook(call)
    with exchange.lock:
        exchange.catch_up()
        call.status, call.reply = _reply(exchange, call, keys, patience)
    for hook in list(exchange.after_request):
        hook(call)
    return call


def _reply(exchange, call, keys, patience):
    if call.endpoint is None:
        return 404, {"code": 40410000, "message": "endpoint not found"}
    if keys != (exchange.key_id, exchange.secret_key):
        return 401, {"message": "unauthorized."}
    if not exchange.admit(call.endpoint):
        return RATE_LIMITED
    if order_fault := _get_order_fault(exchange, call):
        exchange.faults.fired[order_fault] += 1
        return FAILED
    fault = call.fault = exchange.faults.draw(REQUEST_FAULTS, call.endpoint)
    if fault is None or fault == "cut_after":
        return _serve(exchange, call)
    if fault.endswith("_after"):
        _serve(exchange, call)
    elif fault == "late_arrival" and call.endpoint == "submit":
        exchange.later(patience + exchange.lag_seconds * exchange.random.random(), _serve, exchange, call)
    return FAULT_REPLIES.get(fault, (504, PAGE))


def _get_order_fault(exchange, call):
    """The name of the persistent fault that is set on the order that `call` addresses, or None."""
    order = exchange.by_id.get(call.tail)
    if call.endpoint == "cancel" and order and order.client_id in exchange.failing_cancels:
        return "failing_cancel"
    if call.endpoint == "lookup" and call.query.get("client_order_id") in exchange.failing_lookups:
        return "failing_lookup"
    return None


def _serve(exchange, call):
    try:
        reply = ENDPOINTS[call.endpoint](exchange, call)
    except RefusalError as refusal:
        return refusal.status, {"message": refusal.message} | ({"code": refusal.code} if refusal.code else {})
    if isinstance(reply, list) and exchange.faults.strikes("odd_row", call.endpoint):
        reply = [None, *reply, {}]
    return (204 if reply is None else 200), reply


def wsgi_app(exchange, hang_seconds=1.0):
    """A timeout fault hangs for `hang_seconds` of real time, and then answers 504."""

    def app(environ, start_response):
        request = Request(environ)
        query, body = request.query_string.decode(), request.get_data()
        call = answer(exchange, request.method, request.path, query, request.headers, body, hang_seconds)
        if call.fault in SILENT:
            time.sleep(hang_seconds)
        headers, content = call.content()
        status = call.status
        if call.fault == "cut_after":
            status, content = 200, content or b"{}"
        headers["Content-Length"] = str(len(content))
        start_response(f"{status} {HTTPStatus(status).phrase}", list(headers.items()))
        return [content[:-1] if call.fault == "cut_after" else content]

    return app


class InProcess(requests.adapters.BaseAdapter):
    def __init__(self, exchange):
        self._exchange = exchange

    def send(self, request, timeout=None, **_):
        url = urlsplit(request.url)
        call = answer(
            self._exchange, request.method, url.path, url.query, request.headers, request.body, timeout
        )
        if call.fault in SILENT:
            self._exchange.clock.sleep(timeout)
            raise requests.ReadTimeout(request=request)
        if call.fault == "cut_after":
            raise requests.ConnectionError("Connection aborted.", request=request)
        response = requests.Response()
        headers, response._content = call.content()
        response.headers.update(headers)
        response.status_code, response.encoding, response._content_consumed = call.status, "utf-8", True
        response.request, response.url = request, request.url
        return response

    def close(self):
        pass


def environment(exchange, url="http://127.0.0.1"):
    """The variables that point a home at the stand-in."""
    keys = {"APCA_API_KEY_ID": exchange.key_id, "APCA_API_SECRET_KEY": exchange.secret_key}
    return keys | {"APCA_API_BASE_URL": url, "APCA_API_DATA_URL": url}


def venue_for(exchange, url=None, *, settings=None, clock=None):
    """The real venue: in-process, or over HTTP to the `url` at which `wsgi_app(exchange)` is served."""
    address = url or "http://127.0.0.1"
    access = AlpacaAccess(exchange.key_id, exchange.secret_key, address, address)
    adapter = None if url else InProcess(exchange)
    return AlpacaVenue(access, settings or BrokerSettings(), clock or exchange.clock, adapter)
