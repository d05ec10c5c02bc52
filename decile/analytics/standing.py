"""Sentences about a strategy's standing, shared by the terminal, the page and the monthly alert."""

from config.formats import plural
from decile.analytics.side_by_side import ListedStrategy, Strategy, Twin
from decile.analytics.wording import describe_breaches, describe_ledger_state, describe_unconfirmed


def describe_twin(name: str, twin: Twin | None) -> list[str]:
    """State the limit breaches and unconfirmed distributions of the ungated twin of strategy `name`."""
    if twin is None:
        return []
    subject = f"The ungated twin of {name}"
    return describe_breaches(subject, twin.limit_breaches) + describe_unconfirmed(
        subject, twin.account.unconfirmed
    )


def get_label(strategy: ListedStrategy) -> str:
    return "the traded strategy" if strategy.status == "traded" else f"candidate {strategy.name}"


def list_warnings(strategy: ListedStrategy) -> list[str]:
    """List what qualifies the strategy's figures, over its whole record since the cutoff."""
    label = get_label(strategy)
    subject = label[0].upper() + label[1:]
    if not isinstance(strategy, Strategy):
        return describe_ledger_state(subject, strategy.state, strategy.problem)
    is_own_twin = strategy.ungated is not None and strategy.ungated.account == strategy.account
    return [
        *(f"{subject}: {warning}" for warning in strategy.leak_warnings),
        *describe_breaches(subject, strategy.limit_breaches),
        *describe_unconfirmed(subject, strategy.account.unconfirmed),
        *describe_ledger_state(f"The ungated twin of {label}", strategy.ungated_state, strategy.problem),
        *describe_twin(label, None if is_own_twin else strategy.ungated),
    ]


def describe_gate_distance(strategy: Strategy) -> str:
    """Name the month and the window of the latest gate, whose alpha is not an out-of-sample figure."""
    distance = strategy.gate_distance
    if distance is None:
        return "no gate alpha yet"
    return (
        f"gate for {strategy.gate_decided_for}: alpha {abs(distance) * 1e4:.0f} bp "
        f"{'above' if distance > 0 else 'below'} the hurdle, over a trailing "
        f"{plural(strategy.gate_window_months or 0, 'month')} that can include in-sample ones"
    )
