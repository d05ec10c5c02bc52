"""Cancelling several orders, so that a failure for one does not block the others."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from config.errors import ServiceError
from config.formats import join_truncated

if TYPE_CHECKING:
    from execution.venue import Venue


def cancel_orders(venue: "Venue", broker_ids: Mapping[str, str]) -> dict[str, str]:
    """Request a cancel for each entry of `broker_ids`, which is keyed by client id.

    Returns the error message of each request that failed, by client id.
    """
    errors = {}
    for client_id, broker_id in broker_ids.items():
        try:
            venue.cancel(broker_id)
        except ServiceError as error:
            errors[client_id] = str(error)
    return errors


def format_order_errors(action: str, errors: Mapping[str, str], symbols: Mapping[str, str]) -> str:
    """Name the orders for which `action` failed, and the first error. Both mappings are keyed by client id."""
    orders = join_truncated([f"{symbols[client_id]} ({client_id})" for client_id in errors])
    return f"Could not {action} {len(errors)} order(s): {orders}. {next(iter(errors.values())).rstrip('.')}."
