"""The drawdown and daily loss limits. A distribution of unknown value may be a loss, so both exclude it."""

from datetime import date

from config.formats import dollars
from state.account import Account


def check_drawdown(account: Account, limit: float) -> str | None:
    """Return the reason to halt if confirmed equity is at least `limit`, a fraction, below its peak."""
    equity, peak = account.confirmed_equity, account.peak
    if peak <= 0 or equity > peak * (1 - limit):
        return None
    return (
        f"Equity of {dollars(equity)} is {1 - equity / peak:.1%} below its peak of {dollars(peak)}; the limit "
        f"is {limit:.0%}.{_describe_exclusion(account.unconfirmed_credit)}"
    )


def check_daily_loss(
    account: Account, day: date, previous_equity: float, previous_credit: float, limit: float
) -> str | None:
    """Return the reason to halt if equity fell by at least `limit`, a fraction, since the previous mark.

    `previous_equity` and `previous_credit` are that mark's equity and unconfirmed credit. Confirming an
    earlier credit is no gain, so it offsets no loss.
    """
    new_credit = max(account.unconfirmed_credit - previous_credit, 0.0)
    equity = account.equity - new_credit
    if previous_equity <= 0 or equity > previous_equity * (1 - limit):
        return None
    return (
        f"Equity fell {1 - equity / previous_equity:.1%} on {day}, to {dollars(equity)}; the limit is "
        f"{limit:.0%}.{_describe_exclusion(new_credit)}"
    )


def _describe_exclusion(credit: float) -> str:
    if not round(credit):
        return ""
    return f" That excludes {dollars(credit)} of distributions of unknown value, which are not confirmed."
