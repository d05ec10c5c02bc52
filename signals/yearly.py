"""A model that is too slow to fit every month."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from market.arrays import Floats
from signals.missing import fillings
from signals.model import CrossSection, FitSummary, Forecast, Sample, Window

UNIT_VARIANCE = 12**0.5
"""Scales uniform ranks."""


@dataclass(frozen=True)
class Trained:
    predict: Callable[[Floats, CrossSection], Floats]
    """From a month's ranks, with none missing, to its stocks' returns, give or take a constant."""
    summary: FitSummary


class YearlyModel:
    """Fitted for the first forecast and each January, and applied to each month's characteristics."""

    refit_months = 12
    _trained: tuple[list[str], Trained] | None = None

    def train(self, samples: Sequence[Sample]) -> Trained:
        raise NotImplementedError

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        """Today's mean stock is expected to earn the window's mean return."""
        digests = [sample.digest for sample in window.samples]
        if self._trained is None or self._trained[0] != digests:
            self._trained = digests, self.train(window.samples)
        trained, mean = self._trained[1], np.concatenate([sample.label for sample in window.samples]).mean()
        tilts = np.mean([trained.predict(z, today) for z in fillings(today)], axis=0, dtype=float)
        summary = {"fitted_through": str(window.samples[-1].section.month), **trained.summary}
        return Forecast.of(mean + (tilts - tilts.mean()), summary)
