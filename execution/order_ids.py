"""Client order ids. The same trade always gets the same id, so the broker can tell a repeat."""

import hashlib

from execution.waves import Trade

PLAIN_LENGTH = 12


def client_id(prefix: str, plan: str, trade: Trade, attempt: int) -> str:
    """`prefix` is the home's random id and the experiment's number."""
    return f"{prefix}_{plan}_{name_token(trade.id)}_{trade.step}_{attempt}"


def name_token(id_: str) -> str:
    """A listing's id, or its digest where it is too long or has characters that a broker might refuse."""
    plain = id_.isascii() and id_.isalnum() and len(id_) <= PLAIN_LENGTH
    return id_ if plain else "x" + hashlib.sha256(id_.encode()).hexdigest()[:PLAIN_LENGTH]


def is_ours(client_order_id: str, home_id: str) -> bool:
    return client_order_id.startswith(f"{home_id}-") and client_order_id.count("_") == 4


def is_flatten_order(client_order_id: str) -> bool:
    """`client_order_id` must satisfy `is_ours`."""
    return plan_and_token(client_order_id)[0].startswith("flatten-")


def drill_prefix(home_id: str) -> str:
    """How the ids of a home's drills begin. They are neither an account's orders nor foreign ones."""
    return f"{home_id}-drill-"


def plan_and_token(client_order_id: str) -> tuple[str, str]:
    _, plan, token, _, _ = client_order_id.split("_")
    return plan, token
