"""What the rulebook takes and gives: a source's records, and rulings on them."""

from datetime import date
from typing import Literal, NamedTuple

ActionKind = Literal[
    "split",
    "stock dividend",
    "share exchange",
    "dividend",
    "special dividend",
    "capital return",
    "spin-off",
    "merger",
    "rename",
]
SHARE_KINDS: tuple[ActionKind, ...] = ("split", "stock dividend", "share exchange")
CASH_KINDS: tuple[ActionKind, ...] = ("dividend", "special dividend", "capital return")

Finding = Literal[
    "dropped record",
    "reread record",
    "redated record",
    "unvalued distribution",
    "unrecorded split",
    "split-like move",
]


class CorporateAction(NamedTuple):
    """One record of a source, as filed, for one share held at the close before `day`."""

    day: date
    kind: ActionKind
    amount: float = 0.0
    """New shares per old, a stock dividend's rate, dollars a share, or shares of `other_symbol` a share."""
    symbol: str = ""
    other_symbol: str = ""
    """The spun-off company, or the new ticker."""
    stock: tuple[tuple[str, float], ...] = ()
    """The tickers and shares that a merger pays besides `amount` in cash."""
    key: str = ""
    """The source's id."""
    other_close: float | None = None
    """The spun-off company's first close."""
    confirmed: bool = False
    """Stated by a person or shown by the broker, and so taken as it stands."""

    def __str__(self) -> str:
        if self.kind == "spin-off":
            return f"a spin-off of {self.amount:.4g} {self.other_symbol or 'shares'}"
        if self.kind in CASH_KINDS:
            return f"a {self.kind} of ${self.amount:,.4g}"
        return f"a {self.kind} of {self.amount:.5g}{'' if self.kind == 'stock dividend' else ' for 1'}"


class Ruling(NamedTuple):
    """What a holder got on a day. The return is (close + payout) x split / previous close - 1."""

    day: date
    close: float
    split: float = 1.0
    """New shares per old."""
    payout: float = 0.0
    """Dollars per new share."""
    is_distribution: bool = False
    """Some of the payout was no cash, but is booked as its worth in cash."""
    finding: Finding | None = None
    """None where the records stood as filed."""
    detail: str = ""
    is_plain: bool = False
    """It has no record but a dividend too small to question."""
    unvalued_payout: float = 0.0
    """The part of `payout` that is a distribution of unknown value, inferred from the fall in the price."""
