"""The restricted list: which names an account may not hold on a day."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from execution.broker import Restrictions
from state.account import Account
from state.records import Restriction


def spelling(symbol: str) -> str:
    """A ticker however its class is set off: BRK.B, BRK-B and brk/b are one."""
    return symbol.strip().upper().replace("-", ".").replace("/", ".")


def barred_from(
    side: str, rows: Sequence[Restriction], day: date, symbols: Mapping[str, str]
) -> frozenset[str]:
    """The ids among `symbols` that may not be held on `side`, which is `long` or `short`."""
    named = {
        row.symbol
        for row in rows
        if row.side in (side, "both") and (row.first or day) <= day <= (row.last or day)
    }
    return (
        frozenset(id_ for id_, symbol in symbols.items() if spelling(symbol) in named)
        if named
        else frozenset()
    )


def add_account_restrictions(
    restrictions: Restrictions,
    rows: Sequence[Restriction],
    day: date,
    symbols: Mapping[str, str],
    price_exceptions: Iterable[str],
) -> tuple[Restrictions, list[str]]:
    """The broker's `restrictions` with the list's and the account's added, and the ids that the list bars."""
    no_long, no_short = (barred_from(side, rows, day, symbols) for side in ("long", "short"))
    combined = Restrictions(
        restrictions.untradable.union(price_exceptions), restrictions.unborrowable | no_short, no_long
    )
    return combined, sorted(no_long | no_short)


def in_breach(
    rows: Sequence[Restriction], day: date, account: Account, book: Mapping[str, float]
) -> list[str]:
    """The ids in a signed `book` that are on a side which the list bars."""
    if not rows:
        return []
    long, short = (barred_from(side, rows, day, account.symbols_of(book)) for side in ("long", "short"))
    return [id_ for id_, size in book.items() if size and id_ in (long if size > 0 else short)]
