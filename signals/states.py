"""The state of the economy at a decision: the market's recent past, and the `states` table's series."""

from collections.abc import Callable, Sequence
from datetime import timedelta

import numpy as np

from config.months import Month
from market.arrays import Floats, count_through
from market.view import Market
from signals.model import CrossSection

MAX_AGE = timedelta(days=100)
"""Long enough for a quarterly series."""
CLIP = 3
"""Standard deviations. A few years of months can't teach what lies further out."""


def states_of(view: Market, month: Month) -> dict[str, float]:
    """The market's are of the last twelve months that French has published. A series that has lapsed is left out."""
    market, records = view.factors.returns[-12:, 0], view.states
    states = (
        {"market_return": float(market.sum()), "market_volatility": float(market.std())}
        if len(market)
        else {}
    )
    for name, series in records.values.items():
        recent = series[count_through(records.known, month.first_day - MAX_AGE) :]
        if len(known := recent[np.isfinite(recent)]):
            states[name] = float(known[-1])
    return states


def standardiser(sections: Sequence[CrossSection]) -> Callable[[CrossSection], Floats]:
    """Scores a month's states by their spread in `sections`. Only those that all of them have are used."""
    names = [name for name in sections[0].states if all(name in each.states for each in sections)]
    past = np.array([[each.states[name] for name in names] for each in sections])
    mean, deviation = past.mean(axis=0), past.std(axis=0)

    def standardise(section: CrossSection) -> Floats:
        values = np.array([section.states.get(name, usual) for name, usual in zip(names, mean, strict=True)])
        scores: Floats = ((values - mean) / np.where(deviation > 0, deviation, np.inf)).clip(-CLIP, CLIP)
        return scores

    return standardise
