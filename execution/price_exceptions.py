"""Holdings whose price is in doubt. A loss is booked at once, and a split-like gain waits for a record."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from math import isclose

from config.formats import dollars
from market.prices import SILENT_DAYS
from market.rulebook import WAIT_DAYS
from state import events as ev
from state.account import Account

BACK_WITHIN = 1.25
"""A price that is this near to where it jumped from is no longer in doubt."""


def lapsed(account: Account, closes: Mapping[str, float], sessions: Sequence[date]) -> list[ev.Questioned]:
    """The exceptions that end at the close of the last of the recent `sessions`."""
    over = (
        id_ for id_, each in account.price_exceptions.items() if _is_over(account, each, closes, sessions)
    )
    return [ev.Questioned(sessions[-1], id_, "") for id_ in over]


def raised(
    account: Account,
    day: date,
    closes: Mapping[str, float],
    split_like: Collection[str],
    silent: Mapping[str, float],
) -> Iterator[ev.Questioned]:
    """The day's new exceptions, among the names with a `split_like` move and those that have gone `silent`.

    `silent` has the price at which each is to be carried.
    """
    for id_ in sorted({*silent} - account.price_exceptions.keys()):
        carried, previous_price = f"is carried at {dollars(silent[id_], 2)}", account.portfolio.prices[id_]
        if not isclose(silent[id_], previous_price):
            carried = (
                f"its carrying price changes from {dollars(previous_price, 2)} to {dollars(silent[id_], 2)}"
            )
        yield ev.Questioned(
            day, id_, f"{account.symbol(id_)} has no price in {SILENT_DAYS} sessions, and {carried}."
        )
    marks = account.mark.prices if account.mark else {}
    for id_ in sorted({*split_like} & marks.keys() & closes.keys() - account.price_exceptions.keys()):
        if held := account.held_before(id_, day):
            yield ev.Questioned(
                day, id_, _jump(account, id_, held, marks[id_], closes[id_]), closes[id_], marks[id_]
            )


def _jump(account: Account, id_: str, held: int, before: float, close: float) -> str:
    gain = held * (close - before)
    if gain > 0 and id_ not in account.touched:
        booking = f"The gain of {dollars(gain)} waits {WAIT_DAYS} trading days for a record."
    else:
        booking = f"The {'gain' if gain > 0 else 'loss'} of {dollars(abs(gain))} is booked, and a record would undo it."
    return (
        f"{account.symbol(id_)} went from {dollars(before, 2)} to {dollars(close, 2)}, which looks like a "
        "split that no one has "
        f"reported. {booking}"
    )


def _is_over(
    account: Account, exception: ev.Questioned, closes: Mapping[str, float], sessions: Sequence[date]
) -> bool:
    held, close = account.portfolio.positions.get(exception.id, 0), closes.get(exception.id)
    if exception.price is None:
        return close is not None or not held
    if sum(day > exception.day for day in sessions) >= WAIT_DAYS:
        return True
    if close is None:
        return False
    is_back = 1 / BACK_WITHIN < close / exception.carried < BACK_WITHIN
    is_a_loss_now = (
        account.gain_waits(exception.id) and held * (close - account.portfolio.prices[exception.id]) < 0
    )
    return is_back or is_a_loss_now
