"""A person who looks at any instant: what they are told must be true, and the same in every place."""

import json
from html import escape

from decile.web.app import create_app


def check_snapshot(world, unsure):
    """`unsure` counts the names that something other than our orders may have added to the account, or taken."""
    now, referee = world.paper.snapshot(), world.referee
    referee.require(bool(now.halts) == referee.halted, "the snapshot is wrong about the halt")
    referee.require(now.readable and now.source == "paper", "the snapshot has lost the account")
    if unsure is not None:
        gap = abs(now.positions - len(world.exchange.positions))
        referee.require(gap <= now.open_orders + unsure, f"the snapshot is {gap} positions off the exchange")
    return now


def check_page(world, now):
    client = create_app(world.paper.home, "token").test_client()
    page, health = client.get("/?token=token").text, client.get("/health")
    said = json.loads(health.text)
    world.referee.require(
        (said["ok"], said["state"], said["problems"]) == (now.healthy, now.state, len(now.problems)),
        "/health disagrees with status",
    )
    sign = "\N{MINUS SIGN}" if round(now.equity) < 0 else ""
    equity = f"{sign}${abs(now.equity):,.0f}"
    for words in (f">{now.activity.answer}<", escape(now.holding), equity, now.last_step):
        world.referee.require(words in page, f"the page lacks status's {words!r}")
