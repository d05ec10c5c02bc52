"""What it does to the books when a reviewer accepts a difference."""

from datetime import date

from execution import actions
from state import events as ev
from state.account import Account


def acceptance(
    account: Account, difference: ev.ReconciliationBreak, today: date, by: str, reason: str
) -> list[ev.Event]:
    """Shares that the broker has lost leave our books. Shares that we never bought are set aside, not adopted."""
    events: list[ev.Event] = [ev.Accepted(today, difference, by, reason)]
    if difference.kind == "foreign_order":
        return events

    def concerned(id_: str) -> bool:
        return difference.kind == "account" or account.symbol(id_) == difference.name

    if given_up := [name for name, state in account.blotter.working.items() if concerned(state.order.id)]:
        events.append(
            ev.Reported([ev.OrderUpdate(name, "cancelled", reason="Given up.") for name in given_up], [])
        )
    if difference.kind == "stuck_order":
        return events
    theirs = float(difference.broker_value) if difference.kind == "quantity" else 0.0
    for id_ in filter(concerned, account.custody.pending_split_shares | account.portfolio.positions):
        ours = account.portfolio.positions.get(id_, 0)
        kept = int(min(max(theirs, min(ours, 0)), max(ours, 0)))
        change = actions.exchange("accepted", id_, kept - ours, account.portfolio.prices[id_])
        events.append(ev.Adjusted(today, [change]))
        theirs -= kept
    if difference.kind == "quantity":
        events.append(ev.SetAside(today, difference.name, theirs, reason))
    return events
