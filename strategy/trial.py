"""A model on trial: its rankings month after month, set against what the stocks went on to earn."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from config.months import Month
from market.arrays import Bools, Floats, Ints
from signals.model import CrossSection
from signals.panel import Panel
from state.records import ShadowMonth
from strategy.forecaster import Fit, Forecaster, find_unscored
from strategy.industry import Split, industry_split
from strategy.ranking import Ranking, rank_forecasts
from strategy.shadow import advance
from strategy.targets import Rule

Rankings = Mapping[Month, Ranking | None]
"""For consecutive months, in order. None is no view."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of each stock in a month's universe."""

    returns: Floats
    suspect: Bools
    industry: Ints

    @classmethod
    def of(cls, panel: Panel, month: Month) -> Self:
        section, market = panel.section(month), panel.market
        suspect = np.any(market.prices.suspect[market.rows(month), section.columns], axis=0)
        return cls(panel.earned(month), suspect, section.industry)

    def squared_error(self, ranking: Ranking | None) -> float:
        """About the month's mean, since some models forecast no market return. No view forecasts zero.

        One impossible price would outweigh every other error, so suspect stocks are left out.
        """
        errors = self.returns - (ranking.expected if ranking else 0)
        return float(errors[~self.suspect].var())

    def split(self, ranking: Ranking) -> Split:
        return industry_split(ranking.scores, self.returns, self.industry)


def rank_fits(model: str, section: CrossSection, fits: Mapping[str, Fit]) -> Ranking | None:
    """The ranking that a refit with these `fits` would give `model`. None for no view."""
    forecasts = {name: fit.forecast for name, fit in fits.items()}
    return rank_forecasts(model, section.ids, section.cap.tolist(), forecasts, find_unscored(fits, section))


def shadow_months(
    forecaster: Forecaster, rankings: Rankings, rule: Rule
) -> tuple[dict[Month, ShadowMonth], dict[Month, dict[str, float]]]:
    """The shadow book that the gate would judge, were this the traded model, and what it holds in each month."""
    book, months, held = None, {}, {}
    for month, ranking in rankings.items():
        last = rankings.get(month - 1)
        construct = partial(forecaster.targets, rule, month)
        book, months[month] = advance(forecaster.market.before(month), month, construct, ranking, book, last)
        held[month] = book.targets or book.held
    return months, held
