"""Checking the ledger's chain and its books."""

from collections.abc import Iterator

from msgspec import Struct

from config.errors import BadInputError, LedgerError
from decile.analytics.strategies import STRATEGY_LEDGER_REMEDY
from decile.home import Home
from state.audit import audit
from state.database import REMEDY
from state.journal import Journal
from state.ledger import Entry

MIN_HASH_LENGTH = 12


class Verified(Struct, frozen=True):
    """What `decile verify --json` prints."""

    ok: bool
    entries: int
    head: str
    accounts: int
    head_found_at: int | None


def verify_others(home: Home) -> None:
    """Verify the other ledgers that reports and exports read: the latest backtest's, the candidates' and twins'."""
    for path in [home.backtest_file, *sorted(home.strategies.glob("*.db"))]:
        try:
            if path.exists():
                verify(Journal(path, home.clock))
        except LedgerError as error:
            remedy = "Run `decile backtest` again." if path == home.backtest_file else STRATEGY_LEDGER_REMEDY
            raise LedgerError(f"In {path.name}: {str(error).removesuffix(REMEDY)}{remedy}") from None


def verify(journal: Journal, head: str | None = None) -> Verified:
    """`head` is a hash kept elsewhere, or its start. The chain must pass through it."""
    wanted = (head or "").strip().lower()
    if head is not None and (len(wanted) < MIN_HASH_LENGTH or wanted.strip("0123456789abcdef")):
        raise BadInputError(
            f"--head takes a ledger hash: at least its first {MIN_HASH_LENGTH} hexadecimal digits."
        )
    found: list[int] = []

    def entries() -> Iterator[Entry]:
        for row in journal.ledger.verified():
            if wanted and row.hash.startswith(wanted):
                found.append(row.seq)
            yield row.entry()

    accounts = audit(entries())
    if wanted and not found:
        raise LedgerError(
            f"No ledger entry has the hash {wanted}: the ledger was cut short or rewritten since."
        )
    return Verified(True, journal.head.seq, journal.head.hash, accounts, found[0] if found else None)
