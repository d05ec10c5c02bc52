"""The ledger as flat tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgspec

from config.months import Month
from decile.analytics.breaches import find_limit_breaches
from decile.analytics.history import Segment, by_month, chained_days, holdings, is_forward
from decile.analytics.records import TrackRecord
from decile.analytics.trading import opening_portfolio
from state import events as ev
from strategy.ranking import rank_by

Row = dict[str, Any]


def fills(segments: Sequence[Segment]) -> Iterator[Row]:
    """Slippage is a cost, as a decimal: positive where the fill was worse than the reference price."""
    for segment in segments:
        orders = _orders(segment)
        closes = {mark.day: mark.prices for mark in segment.of(ev.Marked)}
        for fill in segment.fills():
            # An order can outlive the experiment that sent it, and so be in an earlier segment.
            order = orders.get(fill.client_id)
            references = {
                "decision": order and order.decision_price,
                "arrival": order and order.arrival_price,
                "close": closes.get(fill.day, {}).get(fill.id),
            }
            side = 1 if fill.quantity > 0 else -1
            yield {
                "day": fill.day,
                "id": fill.id,
                "symbol": order.symbol if order else fill.id,
                "quantity": fill.quantity,
                "price": fill.price,
                "commission": fill.commission,
                "source": segment.source,
                "plan": order.plan if order else "",
                "order": fill.client_id,
                **{f"{name}_price": price for name, price in references.items()},
                **{
                    f"{name}_slippage": side * (fill.price / p - 1) if p else None
                    for name, p in references.items()
                },
            }


def orders(segments: Sequence[Segment]) -> Iterator[Row]:
    for segment in segments:
        purposes = {planned.plan: planned.purpose for planned in segment.of(ev.Planned)}
        updates = {update.client_id: update for event in segment.of(ev.Reported) for update in event.updates}
        submission_days = {
            update.client_id: update.submitted_on
            for event in segment.of(ev.Reported)
            for update in event.updates
            if update.submitted_on
        }
        filled: dict[str, int] = {}
        for fill in segment.fills():
            filled[fill.client_id] = filled.get(fill.client_id, 0) + fill.quantity
        for name, order in _orders(segment).items():
            update = updates.get(name, ev.OrderUpdate(name, "unknown"))
            yield {
                "day": submission_days.get(name, order.day),
                "id": order.id,
                "symbol": order.symbol,
                "quantity": order.quantity,
                "filled": filled.get(name, 0),
                "status": update.status,
                "reason": update.reason,
                "source": segment.source,
                "plan": order.plan,
                "purpose": purposes.get(order.plan, ""),
                "order": name,
                "broker_order": update.broker_id,
            }


def equity(segments: Sequence[Segment], frozen: ev.Frozen | None = None) -> Iterator[Row]:
    """`growth` chains the returns across the handover, where `equity` starts again."""
    growth = 1.0
    for day in chained_days(segments):
        growth *= 1 + day.returned
        yield {
            "day": day.day,
            "equity": day.mark.equity,
            "return": day.returned,
            "growth": growth,
            "long": day.mark.long,
            "short": day.mark.short,
            "source": day.source,
            "forward": is_forward(Month.of(day.day), day.source, frozen),
            "unconfirmed": day.unconfirmed,
        }


def list_limit_breaches(record: TrackRecord, segments: Sequence[Segment]) -> Iterator[Row]:
    return map(msgspec.structs.asdict, find_limit_breaches(record.journal, segments))


def decisions(segments: Sequence[Segment]) -> Iterator[Row]:
    for segment in segments:
        for decided in segment.of(ev.Decided):
            yield {
                "month": str(decided.month),
                "day": decided.day,
                **msgspec.structs.asdict(decided.gate),
                "forecast_spread": decided.spread,
                "names": len(decided.targets),
                "substitutions": len(decided.substitutions),
                "source": segment.source,
                "spec_hash": decided.spec_hash,
            }


def positions(record: TrackRecord, segments: Sequence[Segment]) -> Iterator[Row]:
    """Each holding at each close. An account that a segment inherits starts with its book."""
    for segment in segments:
        portfolio = opening_portfolio(record.journal, segment)
        symbols = _symbols(
            record.journal.events(segment.stream) if segment.stream == ev.PAPER else segment.events
        )
        closes = {mark.day: mark for mark in segment.of(ev.Marked)}
        for mark, values in holdings(segment.events, portfolio):
            for id_, value in values.items() if mark is closes[mark.day] else ():
                yield {
                    "day": mark.day,
                    "id": id_,
                    "symbol": symbols.get(id_, id_),
                    "quantity": portfolio.positions[id_],
                    "price": mark.prices[id_],
                    "value": value,
                    "weight": value / mark.equity if mark.equity else None,
                    "source": segment.source,
                }


def targets(segments: Sequence[Segment]) -> Iterator[Row]:
    """Weights are on unit legs. `traded` is whether the gate was open."""
    for segment in segments:
        for decided in segment.of(ev.Decided):
            month = {"month": str(decided.month), "day": decided.day, "traded": decided.gate.open}
            for id_, weight in decided.targets.items():
                yield month | {
                    "id": id_,
                    "symbol": decided.symbols[id_],
                    "weight": weight,
                    "source": segment.source,
                }


def forecasts(record: TrackRecord, segments: Sequence[Segment]) -> Iterator[Row]:
    """Every model's forecast for every stock in the universe, in the segments' months."""
    months = by_month(chained_days(segments))
    for _, _, made in record.journal.ledger.entries([ev.shadow_stream(record.experiment)], [ev.Forecasted]):
        if isinstance(made, ev.Forecasted) and made.month in months:
            for model in made.books:
                if ranking := rank_by(model, made):
                    for id_, forecast, score in zip(
                        made.ids, ranking.expected.tolist(), ranking.scores.tolist(), strict=True
                    ):
                        yield {
                            "month": str(made.month),
                            "model": model,
                            "id": id_,
                            "forecast": forecast,
                            "score": score,
                        }


def shadow_returns(record: TrackRecord, segments: Sequence[Segment]) -> Iterator[Row]:
    """Each model's shadow book in the segments' months: gross, per unit leg."""
    refits = record.refits
    for month in (each for each in by_month(chained_days(segments)) if each in refits and each + 1 in refits):
        for model, taken in refits[month].shadows.items():
            settled = refits[month + 1].shadows[model]
            yield {
                "month": str(month),
                "model": model,
                "return": settled.earned,
                "turnover": taken.turnover,
                "rank_correlation": settled.rank_correlation,
                "unconfirmed": settled.unconfirmed,
            }


def _symbols(events: Sequence[ev.Event]) -> dict[str, str]:
    return {
        order.id: order.symbol for each in events if isinstance(each, ev.Intended) for order in each.orders
    }


def _orders(segment: Segment) -> dict[str, ev.Order]:
    return {order.client_id: order for intended in segment.of(ev.Intended) for order in intended.orders}


@dataclass(frozen=True)
class Table:
    rows: Callable[[TrackRecord, Sequence[Segment]], Iterator[Row]]
    columns: dict[str, type]
    """Stated, so that a table with no rows still has its columns."""


def _columns(**names_by_type: str) -> dict[str, type]:
    types: dict[str, type] = {"day": date, "text": str, "whole": int, "number": float, "flag": bool}
    return {name: types[kind] for kind, names in names_by_type.items() for name in names.split()}


def _of_segments(
    rows: Callable[[Sequence[Segment]], Iterator[Row]],
) -> Callable[[TrackRecord, Sequence[Segment]], Iterator[Row]]:
    return lambda _, segments: rows(segments)


_PRICES = "decision_price arrival_price close_price decision_slippage arrival_slippage close_slippage"

TABLES = {
    "fills": Table(
        _of_segments(fills),
        _columns(
            day="day",
            text="id symbol source plan order",
            whole="quantity",
            number=f"price commission {_PRICES}",
        ),
    ),
    "orders": Table(
        _of_segments(orders),
        _columns(
            day="day",
            text="id symbol source plan purpose order broker_order status reason",
            whole="quantity filled",
        ),
    ),
    "equity": Table(
        lambda record, segments: equity(segments, record.frozen),
        _columns(
            day="day", text="source", number="equity return growth long short unconfirmed", flag="forward"
        ),
    ),
    "decisions": Table(
        _of_segments(decisions),
        _columns(
            day="day",
            text="month source cause reason spec_hash",
            flag="open",
            number="alpha se turnover cost forecast_spread mean low high chance",
            whole="months names substitutions",
        ),
    ),
    "positions": Table(
        positions, _columns(day="day", text="id symbol source", whole="quantity", number="price value weight")
    ),
    "targets": Table(
        _of_segments(targets),
        _columns(day="day", text="month id symbol source", flag="traded", number="weight"),
    ),
    "forecasts": Table(forecasts, _columns(text="month model id", number="forecast score")),
    "shadow_returns": Table(
        shadow_returns, _columns(text="month model", number="return turnover rank_correlation unconfirmed")
    ),
    "limit_breaches": Table(list_limit_breaches, _columns(day="day", text="trip reason", flag="halted")),
}
