"""Listening, by default on loopback only."""

import socket

from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from config.errors import BadInputError
from decile.home import Home
from decile.web.app import MAX_BODY_BYTES, create_app

LOOPBACK = "127.0.0.1"
THREADS = 16
"""Enough that a halt finds one free while others wait on the broker or build the page."""


def listen(
    home: Home, port: int, token: str, bind: str = LOOPBACK
) -> tuple[BaseWSGIServer | MultiSocketServer, str]:
    """The server, ready to `run`, and its address."""
    try:
        listener = socket.create_server((bind, port))
    except OSError as error:
        raise BadInputError(
            f"Can't listen on port {port} of {bind}: {error.strerror}. Choose another with --port."
        ) from None
    server = create_server(
        create_app(home, token), sockets=[listener], threads=THREADS, max_request_body_size=MAX_BODY_BYTES
    )
    return server, f"http://{LOOPBACK}:{listener.getsockname()[1]}"
