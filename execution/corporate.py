"""Booking the rulebook's rulings. The simulator and the paper account both come through here.

Each function books only the difference from what the books already hold. So a repeat changes nothing, and
a late, corrected or withdrawn record is settled like a new one.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from math import isclose
from typing import NamedTuple

from execution import actions
from market.rulebook import Ruling
from market.rulebook.endings import ExitValue
from state import events as ev
from state.account import Account
from state.entitlements import Booked

DUST = 1e-6


class Ending(NamedTuple):
    """A listing that will not trade again."""

    id: str
    day: date
    kind: ev.AdjustmentKind
    value: ExitValue | None
    """With None, the holding is closed as it is carried."""
    reason: str = ""


def settle(account: Account, id_: str, rulings: Iterable[Ruling]) -> Iterator[ev.Adjusted]:
    """The events that bring a holding in line with `rulings`. Record each before taking the next."""
    for ruling in rulings:
        if changes := _changes(account, id_, ruling):
            yield ev.Adjusted(ruling.day, changes)


def with_withdrawn(
    account: Account, id_: str, rulings: Iterable[Ruling], first: date, last: date
) -> list[Ruling]:
    """The rulings from `first` to `last`, with an empty one for each booked day that no longer has any."""
    close = account.portfolio.prices.get(id_, 0.0)
    by_day = {day: Ruling(day, close) for day in account.entitlements.booked.get(id_, ())}
    by_day |= {ruling.day: ruling for ruling in rulings}
    return [by_day[day] for day in sorted(by_day) if first <= day <= last]


def end(account: Account, ending: Ending) -> list[ev.Event]:
    """Close the holding; or, if it was closed at another value that no person gave, book the difference."""
    id_, plan = ending.id, account.plan
    is_planned = plan is not None and (id_ in plan.targets or id_ in plan.deferred)
    closure = account.entitlements.closures.get(id_)
    is_held = id_ in account.portfolio.positions or id_ in account.custody.pending_split_shares
    if is_held or (is_planned and closure is None):
        exit_value = ending.value or ExitValue(account.portfolio.prices.get(id_, 0.0))
        return _write_out(
            account, ending, exit_value.get_worse_value(account.portfolio.positions.get(id_, 0))
        )
    if closure is None:
        return []
    kind, value = closure.kind, closure.price
    # A person's price stands, and is recorded even where it only confirms the booked one.
    if ending.value and (closure.kind != "written_off" or ending.kind == "written_off"):
        new_value = ending.value.get_worse_value(closure.shares)
        if ending.kind == "written_off" or not isclose(new_value, value):
            kind, value = ending.kind, new_value
    # Any adjustment of a closure also takes the name out of a plan that was made since.
    if kind == closure.kind and isclose(value, closure.price) and not is_planned:
        return []
    gain = closure.shares * (value - closure.price)
    return [ev.Adjusted(ending.day, [ev.Adjustment(kind, id_, 0, gain, value)])]


def relist(account: Account, id_: str) -> list[ev.Event]:
    """Restore a holding at the price at which it was closed, so that its next move is booked.

    Its shares at the broker are no longer set aside.
    """
    closure, symbol = account.entitlements.closures[id_], account.symbol(id_)
    restored = ev.Adjusted(closure.day, [actions.exchange("relisted", id_, closure.shares, closure.price)])
    if not account.custody.account_id:
        return [restored]
    excluded = account.custody.excluded_shares.get(symbol, 0) - closure.broker_shares
    return [restored, ev.SetAside(closure.day, symbol, excluded, "The position is restored.")]


def _write_out(account: Account, ending: Ending, value: float) -> list[ev.Event]:
    """Shares that a broker goes on showing are set aside."""
    id_, day, symbol = ending.id, ending.day, account.symbol(ending.id)
    closure = actions.exchange(ending.kind, id_, -account.portfolio.positions.get(id_, 0), value)
    left = account.at_broker(id_) if account.custody.account_id else 0
    aside = (
        [ev.SetAside(day, symbol, left + account.custody.excluded_shares.get(symbol, 0), ending.reason)]
        if left
        else []
    )
    return [ev.Adjusted(day, [closure]), *aside]


def _changes(account: Account, id_: str, ruling: Ruling) -> list[ev.Adjustment]:
    booked = account.entitlements.booked.get(id_, {}).get(ruling.day, Booked())
    entitled = account.held_before(id_, ruling.day)
    missing = entitled * (ruling.split - 1) - booked.exact_shares
    # A plan's shares follow a split too, though none are held yet.
    is_planned = account.plan is not None and id_ in account.plan.decision_prices
    resplit = abs(missing) > DUST or (is_planned and not isclose(ruling.split, booked.ratio))
    unpaid = entitled * ruling.split * ruling.payout - booked.payout
    unconfirmed = entitled * ruling.split * ruling.unvalued_payout - booked.unconfirmed
    closure = account.entitlements.closures.get(id_)
    if resplit and closure and ruling.day <= closure.day:
        return []
    changes = []
    price = _price_after(account, id_, ruling, booked, entitled)
    if resplit:
        shares = actions.whole_shares(entitled * ruling.split) - entitled - booked.shares
        changes.append(actions.split(id_, shares, missing, ruling.split / booked.ratio, price))
    if max(abs(unpaid), abs(unconfirmed)) > DUST:
        kind: ev.AdjustmentKind = "distribution" if ruling.is_distribution else "dividend"
        changes.append(actions.payout(kind, id_, unpaid, price, unconfirmed))
    return changes


def _price_after(account: Account, id_: str, ruling: Ruling, booked: Booked, entitled: int) -> float:
    """The carrying price once the action is booked. One from the action's day or later reflects it already."""
    carried, fills = account.portfolio.prices.get(id_), account.blotter.fills_since(id_, ruling.day)
    if not carried:
        return fills[-1].notional / fills[-1].filled if fills else ruling.close
    is_marked = account.mark is not None and account.mark.day >= ruling.day and not account.gain_waits(id_)
    if is_marked or fills or not entitled:
        return carried
    before = carried * booked.ratio + booked.payout / entitled
    after = before / ruling.split - ruling.payout
    return after if after > 0 else ruling.close or carried
