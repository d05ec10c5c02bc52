"""How much of the universe has each characteristic, month by month."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from config.months import Month
from config.spec import CUTOFF
from market.arrays import Floats
from signals.panel import Panel

LOW_COVERAGE = 0.5
MAX_SPANS = 4


@dataclass(frozen=True)
class Coverage:
    months: list[Month]
    names: tuple[str, ...]
    shares: Floats
    """Months by characteristics."""

    @classmethod
    def of(cls, panel: Panel) -> "Coverage":
        last = panel.market.latest_month
        months = min(panel.first_label, last).through(last)
        shares = np.array([1 - panel.section(month).missing.mean(axis=0) for month in months])
        return cls(months, panel.spec.characteristics, shares)

    def latest(self) -> dict[str, float]:
        return dict(zip(self.names, self.shares[-1].tolist(), strict=True))

    def in_sample(self) -> dict[str, float]:
        rows = self.shares[[month <= Month.of(CUTOFF) for month in self.months]]
        return dict(zip(self.names, rows.mean(axis=0).tolist(), strict=True)) if len(rows) else {}

    def warnings(self) -> Iterator[str]:
        """One for each set of months in which some characteristics are thin."""
        thin: dict[str, list[str]] = {}
        for name, shares in zip(self.names, self.shares.T, strict=True):
            if months := [
                month for month, share in zip(self.months, shares, strict=True) if share < LOW_COVERAGE
            ]:
                thin.setdefault(_spans(months), []).append(name)
        for spans, names in thin.items():
            yield f"Under half of the universe has {', '.join(names)} in {spans}."


def _spans(months: Sequence[Month]) -> str:
    runs = [
        [month for _, month in run]
        for _, run in groupby(enumerate(months), lambda pair: pair[1].index - pair[0])
    ]
    words = [f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs]
    earlier = sum(map(len, runs[:-MAX_SPANS]))
    return ", ".join(words[-MAX_SPANS:]) + (f", and {earlier} earlier month(s)" if earlier else "")
