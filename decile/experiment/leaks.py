"""Naming the characteristics that could explain a model's implausible skill."""

import numpy as np

from decile.analytics.plausibility import describe_implausible_correlation, list_leak_warnings
from decile.engine.refits import Refits
from signals.characteristics import rank
from strategy.performance import rank_correlation


def list_leaking_characteristics(refits: Refits) -> list[str]:
    """If the traded model's skill is implausible, warn of each characteristic whose own is too."""
    panel = refits.forecaster.panel
    if not list_leak_warnings(refits.forecaster.spec.model.name, refits.summaries):
        return []
    months = sorted(refits.summaries)[:-1]
    pairs = [(panel.section(month).z, rank(panel.earned(month))) for month in months]
    by_name = np.array([[rank_correlation(column, earned) or 0.0 for column in z.T] for z, earned in pairs]).T
    warnings = map(describe_implausible_correlation, panel.section(months[0]).names, by_name.tolist())
    return [warning for warning in warnings if warning]
