"""What in the record and its data should temper a reader's trust."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

from msgspec import Struct

from config.months import Month
from decile.analytics.history import sum_unconfirmed
from decile.analytics.periods import Period
from decile.analytics.wording import CLOSURES
from decile.experiment.corrections import Correction, describe_correction
from market.health import survivorship
from market.view import Market
from state import events as ev
from state.records import Restriction


class ClosedName(Struct, frozen=True):
    symbol: str
    day: date
    value: float


class Closures(Struct, frozen=True):
    """The holdings of one period that ended without an order in one way."""

    source: str
    kind: str
    how: str
    count: int
    names: list[ClosedName]


class Caveats(Struct, frozen=True):
    survivorship: str | None
    closures: list[Closures]
    notes: list[str]
    unconfirmed: dict[str, float]
    """By source, where it is not zero: the signed dollars of unconfirmed distributions of unknown value."""


def caveats_section(
    periods: Sequence[Period],
    refits: Mapping[Month, ev.Refitted],
    market: Market | None,
    restricted: Sequence[Restriction],
    corrections: Sequence[Correction],
) -> Caveats:
    notes = Counter(note for refit in refits.values() for note in refit.notes if "converge" in note)
    return Caveats(
        survivorship=survivorship(market) if market else None,
        closures=[closure for period in periods for closure in _closures(period)],
        unconfirmed={period.source: total for period in periods if (total := sum_unconfirmed(period.days))},
        notes=[
            *[
                f"The restricted list has {len(restricted):,} row(s). It binds the account and not its shadow. "
                "A change since the freeze applies from the day on which it was recorded."
            ]
            * bool(restricted),
            *map(describe_correction, corrections),
            *(f"{note} Months affected: {count}." for note, count in notes.items()),
            *(f"For {max(refits)}: {note}" for note in (refits[max(refits)].notes if refits else ())),
        ],
    )


def _closures(period: Period) -> list[Closures]:
    """Holdings that ended without an order, by kind."""
    symbols = {order.id: order.symbol for each in period.segment.of(ev.Intended) for order in each.orders}
    found: dict[str, list[ClosedName]] = {}
    for event in period.segment.of(ev.Adjusted):
        for each in event.adjustments:
            if each.kind in CLOSURES and each.shares:
                name = ClosedName(symbols.get(each.id, each.id), event.day, each.cash)
                found.setdefault(each.kind, []).append(name)
    return [Closures(period.source, kind, CLOSURES[kind], len(names), names) for kind, names in found.items()]
