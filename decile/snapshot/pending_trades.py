"""Trading that has begun and is not yet confirmed, during which the ledger's positions may lag the broker's."""

from config.formats import plural
from decile.snapshot.record import PendingTrades
from state.account import Account


def find_pending_trades(account: Account) -> PendingTrades | None:
    """Return the account's unfinished plan and working orders, or None if it has neither."""
    orders, plan = account.blotter.working.values(), account.plan
    if plan is None and not orders:
        return None
    unacknowledged_count = sum(order.status == "unknown" for order in orders)
    return PendingTrades(
        purpose=plan.purpose if plan else None,
        unacknowledged_orders=unacknowledged_count,
        acknowledged_orders=len(orders) - unacknowledged_count,
        names_off_target=len(plan.unfilled(account.portfolio.positions)) if plan else 0,
    )


def describe_pending_trades(pending: PendingTrades) -> str:
    sentences = []
    if pending.purpose:
        sentences.append(
            f"The {pending.purpose} is unfinished, with {plural(pending.names_off_target, 'name')} "
            "not yet confirmed at target."
        )
    if pending.order_count:
        counts = {
            "open at the broker": pending.acknowledged_orders,
            "sent or being sent, with no reply recorded": pending.unacknowledged_orders,
        }
        parts = " and ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        sentences.append(f"Fills are not yet confirmed for {plural(pending.order_count, 'order')}: {parts}.")
    return " ".join(sentences)
