"""Should it be stopped? The answer follows from the snapshot's concerns."""

from decile.snapshot.concerns import describe_drawdown
from decile.snapshot.record import Answer, Snapshot


def stopping(now: Snapshot) -> Answer:
    """Answer for the account that trades, whichever record the page is about."""
    if now.halts:
        return Answer("It is stopped", "bad", now.concerns or ["Only a person can resume it."])
    if not now.readable:
        return Answer("Take a look", "bad", now.concerns)
    if now.source is None:
        return Answer("Nothing to stop", "plain", ["No account is being tracked.", *now.concerns])
    if now.concerns:
        return Answer("Take a look", "warn", now.concerns)
    lines = [describe_drawdown(now.drawdown)] if now.drawdown and now.positions else []
    return Answer("Nothing calls for it", "plain", lines)
