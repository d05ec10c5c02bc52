"""Every fill, order and plan. Fills and orders are columns, because there are tens of thousands."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
from msgspec import Struct

from config.months import Month
from decile.analytics import tables
from decile.analytics.history import Segment
from state import events as ev

PLACES = 4
"""Of a dollar. `decile export` has the full figures."""


class LoggedDecision(Struct, frozen=True):
    month: Month
    day: date
    reason: str
    names: int
    substitutions: int
    spec_hash: str


class LoggedPlan(Struct):
    plan: str
    source: str
    purpose: str
    day: date
    reason: str
    outcome: str
    decision: LoggedDecision | None


class FillLog(Struct, frozen=True):
    """A fill's `order` is a place in `orders`, and an order's `plan` a place in `plans`, or null."""

    fill_count: int
    order_count: int
    short_orders: int
    plans: list[LoggedPlan]
    orders: dict[str, Sequence[object]]
    fills: dict[str, Sequence[object]]


def fill_log(segments: Sequence[Segment]) -> FillLog:
    plans = {(segment.source, name): plan for segment in segments for name, plan in _plans(segment).items()}
    orders = list(tables.orders(segments))
    plan_at = {key: place for place, key in enumerate(plans)}
    order_at = {order["order"]: place for place, order in enumerate(orders)}
    intents = {
        o.client_id: o for segment in segments for each in segment.of(ev.Intended) for o in each.orders
    }
    fills = [fill for segment in segments for fill in segment.fills()]
    return FillLog(
        fill_count=len(fills),
        order_count=len(orders),
        short_orders=sum(order["filled"] != order["quantity"] for order in orders),
        plans=list(plans.values()),
        orders={
            **{
                name: [order[name] for order in orders]
                for name in ("order", "day", "id", "symbol", "quantity", "filled", "status", "reason")
            },
            "plan": [plan_at.get((order["source"], order["plan"])) for order in orders],
            "decision_price": _rounded(intents[order["order"]].decision_price for order in orders),
            "arrival_price": _rounded(intents[order["order"]].arrival_price for order in orders),
        },
        fills={
            # An order can outlive the experiment that sent it.
            "order": [order_at.get(fill.client_id) for fill in fills],
            "day": [fill.day for fill in fills],
            "quantity": [fill.quantity for fill in fills],
            "price": _rounded(fill.price for fill in fills),
            "commission": _rounded(fill.commission for fill in fills),
        },
    )


def _plans(segment: Segment) -> dict[str, LoggedPlan]:
    """Each with the decision that called for it, or else the last one before it."""
    plans: dict[str, LoggedPlan] = {}
    decided: ev.Decided | None = None
    for event in segment.events:
        if isinstance(event, ev.Decided):
            decided = event
        elif isinstance(event, ev.Planned) and event.plan not in plans:
            why = _decision(decided) if decided else None
            plans[event.plan] = LoggedPlan(
                event.plan, segment.source, event.purpose, event.day, event.reason, "in progress", why
            )
        elif isinstance(event, ev.Finished) and event.plan in plans:
            plans[event.plan].outcome = event.outcome
    return plans


def _decision(decided: ev.Decided) -> LoggedDecision:
    counts = len(decided.targets), len(decided.substitutions)
    return LoggedDecision(decided.month, decided.day, decided.gate.reason, *counts, decided.spec_hash)


def _rounded(values: Iterable[float]) -> list[float]:
    rounded: list[float] = np.fromiter(values, float).round(PLACES).tolist()
    return rounded
