"""The outside brokers by name. To add one, implement `Venue` and give it an entry here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from config.clock import Clock
from config.operations import BrokerSettings
from config.registry import Entry, Registry
from config.secrets import Secrets

if TYPE_CHECKING:
    from execution.venue import Venue

SIMULATED = "simulated"
"""The `broker.kind` of a home that only replays."""


def _alpaca(settings: BrokerSettings, secrets: Secrets, clock: Clock) -> "Venue":
    access = secrets.alpaca()
    from execution.alpaca import AlpacaVenue

    return AlpacaVenue(access, settings, clock)


BROKERS: Registry[Callable[[Any, Secrets, Clock], "Venue"]] = Registry(
    "broker.kind", Entry("alpaca", _alpaca, BrokerSettings), also=[SIMULATED]
)
