"""The drill's first half, which sends nothing: the account, the assets, prices and actions."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from config.errors import BadInputError
from execution.calendar import Calendar
from execution.drill.findings import Findings
from execution.venue import Session, Venue

ACTIONS_SINCE = timedelta(days=100)
NAMES_THAT_PAY = 50
"""Among this many large stocks, some went ex-dividend in the last quarter."""
MIN_COVERED = 0.9
MIN_PRICE = 5.0
ORDINARY_MOVE = 0.1


def read_market(
    venue: Venue,
    calendar: Calendar,
    session: Session,
    universe: Sequence[str],
    barred: Collection[str],
    found: Findings,
) -> tuple[str, float]:
    """Check the replies about `universe`, and return its first ticker that is fit for a drill, with its price."""
    account, assets, count = venue.account(), venue.assets(), len(universe)
    found.check("account", not account.problem, account.problem or "It can trade and sell short.")
    listed = [symbol for symbol in universe if symbol in assets and assets[symbol].tradable]
    borrowable = [symbol for symbol in listed if assets[symbol].borrowable]
    detail = f"Of {count:,} names, {len(listed):,} are tradable and {len(borrowable):,} easy to borrow."
    found.check("assets", len(listed) >= MIN_COVERED * count and borrowable, detail)

    fresh = venue.latest_prices(universe, session.open)
    others = venue.indicative_prices(set(universe) - fresh.keys(), session.open)
    found.universe, found.fresh_prices, found.priced = count, len(fresh) / count, len(fresh | others) / count
    detail = (
        f"{len(fresh):,} have traded on IEX today, and {len(others):,} more have a quote or a delayed price."
    )
    found.check("prices", found.priced >= MIN_COVERED, detail)

    eve = calendar.before(session.day)[-1].day
    closes = {symbol: bars[eve].close for symbol, bars in venue.bars(universe, eve, eve).items()}
    found.check("closes", len(closes) >= MIN_COVERED * count, f"{len(closes):,} have a close for {eve}.")

    actions = venue.corporate_actions(universe, session.day - ACTIONS_SINCE, session.day)
    detail = f"{len(actions):,} record(s) in the last {ACTIONS_SINCE.days} days."
    found.check("actions", actions or count < NAMES_THAT_PAY, detail)

    busy = {*barred, *venue.positions(), *(order.symbol for order in venue.orders(None))}
    for symbol in borrowable:
        price = fresh.get(symbol, 0.0)
        if (
            symbol not in busy
            and price >= MIN_PRICE
            and abs(price - closes.get(symbol, 0.0)) < ORDINARY_MOVE * price
        ):
            return symbol, price
    failed = " ".join(
        f"{check.name.capitalize()}: {check.detail}" for check in found.checks if not check.passed
    )
    raise BadInputError(
        f"No name of the universe is fit for a drill: unheld, easy to borrow, and with a sound price. {failed}".strip()
    )
