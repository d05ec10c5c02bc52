"""The breaks that `accept` can settle, identified by their values, so that only what was shown is accepted."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Struct

from config.codec import from_json, to_json
from config.errors import RefusedError
from config.files import write_atomically
from decile.home import Home
from state.account import Account
from state.events import ReconciliationBreak


class OpenBreak(Struct, frozen=True):
    """All the reconciliation breaks and the price exception under one name. `accept` settles them together."""

    name: str
    """A ticker, or `account`."""
    detail: str
    fingerprint: str
    """A hash of their kinds, names and values. It changes when any of them does."""


class BreakChangedError(RefusedError):
    """The break under `name` is not the one that the reviewer saw. `current` is None if it has gone."""

    def __init__(self, name: str, current: OpenBreak | None) -> None:
        super().__init__(
            f"The break in {name} is not the one that was shown. It is now: {current.detail} "
            "Nothing was accepted. Check it, and accept again."
            if current
            else f"The break that was shown for {name} is no longer open. Nothing was accepted."
        )
        self.current = current


def list_open_breaks(account: Account, differences: Iterable[ReconciliationBreak]) -> dict[str, OpenBreak]:
    """Group `differences` and the account's price exceptions by name. The keys are in lower case."""
    entries = [(item.name, item.detail, to_json(item)) for item in differences]
    for security_id, exception in account.price_exceptions.items():
        # Accepting a holding with no price closes it at its carrying price, so that price is part of the break.
        exit_price = account.portfolio.prices.get(security_id) if exception.price is None else None
        entries.append((account.symbol(security_id), exception.reason, to_json([exception, exit_price])))
    breaks = {}
    for name in dict.fromkeys(entry[0] for entry in entries):
        details, values = zip(*(entry[1:] for entry in entries if entry[0] == name), strict=True)
        fingerprint = sha256(b"\n".join(sorted(values))).hexdigest()[:16]
        breaks[name.lower()] = OpenBreak(name, " ".join(details), fingerprint)
    return breaks


def require_unchanged_break(name: str, breaks: Mapping[str, OpenBreak], expected_fingerprint: str) -> None:
    """Raise `BreakChangedError` unless `breaks` has `name` with `expected_fingerprint`."""
    current = breaks.get(name.lower())
    if current is None or current.fingerprint != expected_fingerprint:
        raise BreakChangedError(name, current)


def find_recorded_break(home: Home, name: str) -> OpenBreak | None:
    """Return the break under `name` as the ledger last recorded it, which is what alerts and `status` report."""
    if (account := home.journal().state.paper) is None:
        return None
    return list_open_breaks(account, account.custody.breaks).get(name.lower())


def read_shown_breaks(home: Home) -> dict[str, OpenBreak]:
    """Return the breaks that the command line last printed, keyed as in `list_open_breaks`."""
    try:
        return from_json(home.shown_breaks_file.read_bytes(), dict[str, OpenBreak])
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return {}


def write_shown_breaks(home: Home, breaks: Iterable[OpenBreak]) -> None:
    """Save `breaks` for `read_shown_breaks`. A read-only home is skipped, because it can accept nothing."""
    with suppress(OSError):
        if by_name := {item.name.lower(): item for item in breaks}:
            write_atomically(home.shown_breaks_file, to_json(by_name), durable=False)
        else:
            home.shown_breaks_file.unlink(missing_ok=True)
