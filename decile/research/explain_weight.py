"""Why the optimiser gave a stock its weight, and which bound held it."""

from collections.abc import Mapping

import numpy as np

from config.formats import percent
from strategy.optimiser import Optimiser
from strategy.targets import Problem, unit_legs

NEAR = 0.02
"""Of the cap, or of a soft bound. Dropping tiny weights moves the others by about so much."""


def explain_weight(
    optimiser: Optimiser, problem: Problem, weights: Mapping[str, float], id_: str
) -> tuple[str, str | None, str]:
    """What became of the stock (`added`, `kept`, `cut`, `sold` or `left_out`), its bound, and a sentence."""
    choice, before, after = (
        optimiser.choice(problem),
        unit_legs(problem.held).get(id_, 0.0),
        weights.get(id_, 0.0),
    )
    if id_ not in choice.ids:
        if before:
            return (
                "sold",
                "median",
                "It is sold: a holding may stay only on its own side of the median score.",
            )
        return (
            "left_out",
            "quantile",
            "It is left out: only a name in an outer quantile may be bought or shorted.",
        )
    at, near = choice.ids.index(id_), NEAR * choice.cap
    size, old = abs(after), max(float(choice.side[at]) * before, 0.0)
    moved = f"from {percent(old)} to {percent(size)} of its leg"
    if size >= choice.cap - near:
        cause = "added" if size > old + near else "cut" if size < old - near else "kept"
        return cause, "cap", f"It goes {moved}, held by the cap of {percent(choice.cap)} on any one name."
    if size and abs(size - old) <= near:
        if choice.addable[at]:
            return "kept", "cost", "It is kept as it is: no trade either way would pay for its cost."
        return (
            "kept",
            "quantile",
            "It is kept, as selling would not pay. Outside its quantile it may not grow.",
        )
    exposures = choice.soft @ np.array([weights.get(each, 0.0) for each in choice.ids])
    pressed = (np.abs(exposures) >= choice.limits - NEAR * choice.cap) & (choice.soft[:, at] != 0)
    bound = "industry" if pressed[1:].any() else "beta" if pressed[0] else None
    under = {
        "industry": " Its industry is at its bound.",
        "beta": " The book's beta is at its bound.",
        None: "",
    }[bound]
    if size > old:
        return "added", bound, f"It goes {moved}, where its score just pays for its risk and its cost.{under}"
    if old:
        return (
            "cut" if size else "sold",
            bound,
            f"It goes {moved}: its score no longer pays for its risk.{under}",
        )
    return "left_out", bound, f"It is left out: its score would not pay for its risk and its cost.{under}"
