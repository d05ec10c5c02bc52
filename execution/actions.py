"""How corporate actions change our books. None changes equity, but a closure away from the carrying price."""

from state.events import Adjustment, AdjustmentKind

WHOLE = 1e-3
"""Vendors round ratios such as 1/3, so a count this near to a whole number is one."""


def whole_shares(exact: float) -> int:
    return round(exact) if abs(exact - round(exact)) < WHOLE else int(exact)


def split(id_: str, shares: int, exact: float, ratio: float, price: float) -> Adjustment:
    """Gain `shares` of the `exact` number that is due, and the fraction in cash. `price` is per new share."""
    return Adjustment("split", id_, shares, (exact - shares) * price, price, ratio)


def payout(kind: AdjustmentKind, id_: str, cash: float, price: float, unconfirmed: float) -> Adjustment:
    """Shorts pay. `price` is the carrying price once the payout has left it."""
    return Adjustment(kind, id_, 0, cash, price, unconfirmed=unconfirmed)


def exchange(kind: AdjustmentKind, id_: str, shares: int, price: float) -> Adjustment:
    """Gain or lose `shares` for their worth in cash, with no order."""
    return Adjustment(kind, id_, shares, -shares * price, price)
