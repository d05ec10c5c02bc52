"""The words for the ledger's codes, in the terminal and on the page."""

from collections import Counter
from collections.abc import Sequence

from config.formats import dollars, gain
from decile.analytics.breaches import LOSS_LIMITS, LimitBreach

CAUSES = {
    "cleared": "open",
    "disabled": "open with the gate off",
    "cost": "shut on cost",
    "history": "shut for lack of history",
    "no_view": "shut with no view",
    "stale_factors": "shut on stale factors",
    "failed": "shut, as no targets could be made",
}
CLOSURES = {
    "delisting": "closed with a delisting return",
    "vanished": "closed at their last price, with no delisting return",
    "presumed_failed": "closed at -30%, as failed stocks with no delisting return",
    "suspect": "closed at a suspect price, with no gain booked",
    "merger": "closed by a merger",
    "written_off": "closed at a price that a reviewer gave",
}
UNCONFIRMED = "unconfirmed distributions of unknown value"


def describe_unconfirmed(subject: str, amount: float) -> list[str]:
    """State the signed dollars `amount` in the result named `subject`. Empty if it is zero."""
    return [f"{subject} includes {dollars(amount, 2)} of {UNCONFIRMED}."] if amount else []


def describe_shadow_unconfirmed(model: str, total: float) -> list[str]:
    """State `total`, a sum of monthly returns, for the shadow book of `model`. Empty if it is zero."""
    text = f"The {model} shadow book's monthly returns include a total of {gain(total)} from {UNCONFIRMED}."
    return [text] if total else []


def describe_breaches(subject: str, breaches: Sequence[LimitBreach]) -> list[str]:
    """State how often the account named `subject` passed each loss limit, with the first day."""
    sentences = []
    for (trip, halted), count in Counter((breach.trip, breach.halted) for breach in breaches).items():
        first = next(breach for breach in breaches if breach.trip == trip and breach.halted == halted)
        when = f"on {first.day}" if count == 1 else f"{count} times, first on {first.day}"
        outcome = (
            "Trading was halted." if halted else "The simulation went on; a paper account would have halted."
        )
        sentences.append(f"{subject} passed the {LOSS_LIMITS[trip]} limit {when}. {outcome}")
    return sentences


def describe_ledger_state(subject: str, state: str, problem: str | None) -> list[str]:
    """State why `subject` has no figures. Empty if `state` is `tracked`."""
    if state == "tracked":
        return []
    if state == "untracked":
        return [f"{subject} has not been tracked, so its figures are unknown."]
    return [f"{subject} has a {state} ledger, so its figures are unknown. {problem or ''}".strip()]
