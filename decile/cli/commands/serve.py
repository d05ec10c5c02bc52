"""`decile serve`"""

import secrets
from typing import Annotated

import typer

from decile.cli.options import HERE, HomeOption
from decile.cli.terminal import say
from decile.home import Home
from decile.web.server import LOOPBACK, listen


def serve(
    home: HomeOption = HERE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free one.")] = 8642,
    bind: Annotated[
        str, typer.Option(help="Change it only inside a container whose port is published on 127.0.0.1.")
    ] = LOOPBACK,
) -> None:
    token = secrets.token_urlsafe(24)
    server, address = listen(Home.at(home), port, token, bind)
    say(f"Open {address}/?token={token}")
    say("Whoever has that link can halt, resume and flatten. It is new at each start.")
    say(f"Monitors can ask {address}/health without it. Ctrl-C stops the page, and not the trading.")
    server.run()
