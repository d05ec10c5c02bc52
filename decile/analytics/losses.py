"""Which holdings made an account's loss since its peak."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec import Struct

from decile.analytics.history import order_fills_by_mark
from state import events as ev
from state.account import Account
from state.entitlements import Entitlements
from state.portfolio import Portfolio


class Loss(Struct, frozen=True):
    """One name's loss in dollars, as a negative number, with its worst day."""

    symbol: str
    amount: float
    worst_day: date
    on_worst_day: float


class Losses(Struct, frozen=True):
    """The fall from the account's highest close to its last."""

    since: date
    through: date
    amount: float
    holdings: list[Loss]
    """The names that lost, the largest loss first."""
    excluded_credit: float
    """Dollars of unconfirmed distributions of unknown value, which the last close's equity is taken without."""


def losses_since_peak(account: Account, events: Sequence[ev.Event]) -> Losses | None:
    """Attribute the current drawdown to names. `events` is the account's whole stream. None at a peak."""
    peak, since = account.opened.cash, account.opened.day
    gains: defaultdict[str, dict[date, float]] = defaultdict(dict)
    for mark, confirmed_equity, by_name in _daily_gains(order_fills_by_mark(events)):
        for id_, gained in by_name.items():
            gains[id_][mark.day] = gains[id_].get(mark.day, 0.0) + gained
        if confirmed_equity >= peak:
            peak, since = confirmed_equity, mark.day
            gains.clear()
    if account.mark is None or not gains:
        return None
    found = []
    for id_, days in gains.items():
        worst = min(days, key=days.__getitem__)
        found.append(Loss(account.symbol(id_), sum(days.values()), worst, days[worst]))
    lost = sorted((each for each in found if each.amount < 0), key=lambda each: each.amount)
    return Losses(since, account.mark.day, account.confirmed_equity - peak, lost, account.unconfirmed_credit)


def _daily_gains(events: Sequence[ev.Event]) -> Iterator[tuple[ev.Marked, float, dict[str, float]]]:
    """Each mark and its equity, with what each name gained since the one before: its change in value plus its cash.

    As for the loss limits, unconfirmed credits are excluded.
    """
    entitlements = Entitlements()
    portfolio, gains = Portfolio(0.0), defaultdict[str, float](float)
    for event in events:
        if isinstance(event, ev.Reported):
            for fill in event.fills:
                portfolio.fill(fill)
                gains[fill.id] -= fill.quantity * fill.price + fill.commission
        elif isinstance(event, ev.Adjusted):
            for adjustment in event.adjustments:
                portfolio.adjust(adjustment)
                previous_credit = entitlements.unconfirmed_credit
                entitlements.adjust(adjustment, event.day)
                gains[adjustment.id] += adjustment.cash - (entitlements.unconfirmed_credit - previous_credit)
        elif isinstance(event, ev.Marked):
            portfolio.mark(event)
            values = portfolio.values()
            for id_, value in values.items():
                gains[id_] += value
            yield event, event.equity - entitlements.unconfirmed_credit, gains
            gains = defaultdict(float, {id_: -value for id_, value in values.items()})
