"""The alert that is queued when a flatten plan ends, and what the broker still holds then."""

from config.formats import join_truncated, plural
from state.account import Account
from state.journal import Journal

FINISHED_TITLE = "The flatten has finished"
STOPPED_TITLE = "The flatten was stopped"
INCOMPLETE_TITLE = "The flatten left positions open"
FAILED_TITLE = "The flatten failed"
NOT_STARTED_TITLE = "The flatten did not start"

RESTART_HINT = "`decile flatten --yes` starts it again."
DELISTED_HINT = "If a stock no longer trades, `decile accept SYMBOL --price P` closes it in our books."


def compute_foreign_shares(account: Account) -> dict[str, float]:
    """By ticker, the excluded shares at the broker that no closed holding of ours accounts for."""
    closed_shares = _get_closed_shares(account)
    return {
        symbol: foreign_shares
        for symbol, shares in account.custody.excluded_shares.items()
        if (foreign_shares := shares - closed_shares.get(symbol, 0))
    }


def describe_closed_holdings(account: Account) -> str:
    """Name our shares that the broker still lists after a merger or a delisting. Empty if there are none."""
    holdings = [f"{shares:,} {symbol}" for symbol, shares in _get_closed_shares(account).items()]
    if not holdings:
        return ""
    return (
        f"The broker still lists {join_truncated(holdings)}, which our books closed when trading in the stock "
        "stopped. If it trades again, the position is restored and needs another flatten."
    )


def _get_closed_shares(account: Account) -> dict[str, int]:
    """By ticker, the shares of closed holdings that are still among `custody.excluded_shares`."""
    excluded_shares = account.custody.excluded_shares
    return {
        account.symbol(id_): closure.broker_shares
        for id_, closure in account.entitlements.closures.items()
        if closure.broker_shares and excluded_shares.get(account.symbol(id_), 0) / closure.broker_shares >= 1
    }


def queue_flatten_alert(journal: Journal, account: Account) -> None:
    """Queue one alert for `account.cycle.finished`, which must be the end of a flatten."""
    finished, custody = account.cycle.finished, account.custody
    assert finished is not None
    if symbols := [account.symbol(id_) for id_ in account.portfolio.positions]:
        title = STOPPED_TITLE if finished.outcome == "cancelled" else INCOMPLETE_TITLE
        lines = [
            f"Still open: {plural(len(symbols), 'position')} ({join_truncated(symbols)}). {RESTART_HINT}"
        ]
        if title == INCOMPLETE_TITLE:
            lines.append(DELISTED_HINT)
    else:
        title, lines = FINISHED_TITLE, ["Every position of ours is closed."]
    if working_symbols := [state.order.symbol for state in account.blotter.working.values()]:
        lines.append(f"Orders that have not ended, and may still fill: {join_truncated(working_symbols)}.")
    if closed_holdings := describe_closed_holdings(account):
        lines.append(closed_holdings)
    differing_symbols = [difference.name for difference in custody.breaks if difference.kind == "quantity"]
    if foreign_symbols := sorted({*compute_foreign_shares(account), *differing_symbols}):
        lines.append(f"The broker's quantity differs from our books in {join_truncated(foreign_symbols)}.")
    journal.notice(f"ended-{account.stream}-{finished.plan}", title, "\n".join(lines))
