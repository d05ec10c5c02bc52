"""Who may ask. The token travels in links and forms, because a cookie would reach every port of this host."""

import hmac
import re

from flask import Request

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
"""Any port, so that the page works through an SSH tunnel."""


def refusal(request: Request, token: str | None) -> str | None:
    """Why the request is refused, if it is. With no `token`, none is asked for."""
    why = _objection(request, token)
    if why and request.method == "POST":
        return f"Nothing was {'halted' if request.path == '/halt' else 'done'}. {why} `decile halt` always works."
    return why


def _objection(request: Request, token: str | None) -> str | None:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if not LOCAL_HOST.fullmatch(host):
        return "This page answers only at 127.0.0.1 or localhost."
    if origin != f"http://{host}" and (origin is not None or request.method == "POST"):
        return "This page takes requests only from itself."
    given = (request.form if request.method == "POST" else request.args).get("token", "")
    if token is not None and not hmac.compare_digest(given.encode(), token.encode()):
        return "The token is missing or out of date. Open the link that `decile serve` printed."
    return None
