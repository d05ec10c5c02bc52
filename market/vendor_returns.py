"""The splits and dividends that a vendor's own return or adjusted close shows, and its other columns lack."""

import numpy as np

from market.arrays import Floats
from market.prices import Actions
from market.rulebook.ratios import common_split

NOISE = 5e-4
CENT = 0.01
MIN_AGREEING = 0.9
"""A column that matches the close on fewer days holds something else, such as a later return."""
SPLIT_TOLERANCE = 0.03
"""Wide enough for a dividend on the same day."""


def with_implied_actions(
    filed: Actions, close: Floats, vendor: Floats, *, is_adjusted_close: bool, has_dividends: bool
) -> Actions:
    """`filed`, with what it takes to reach the vendor's returns. The rulebook judges these like any record."""
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = vendor[1:] / vendor[:-1] if is_adjusted_close else 1 + vendor[1:]
        noise = NOISE + CENT / close[1:]
        if is_adjusted_close and np.allclose(vendor, vendor.round(2), rtol=0, atol=1e-9, equal_nan=True):
            noise += CENT / vendor[1:]
        split, dividend = np.ones_like(close), np.zeros_like(close)
        split[filed.row, filed.column], dividend[filed.row, filed.column] = filed.split, filed.dividend
        excess = np.where(growth > 0, growth * close[:-1] / ((close + dividend) * split)[1:], np.nan)
    differs = np.abs(excess - 1) > noise
    if differs.sum() > (1 - MIN_AGREEING) * np.isfinite(excess).sum():
        return filed
    for before, column in np.argwhere(differs).tolist():
        cell, factor = (before + 1, column), excess[before, column]
        if split[cell] == 1:
            split[cell], factor = implied_split(factor, noise[before, column])
        if factor > 1 and not has_dividends:
            dividend[cell] = close[cell] * (factor - 1)
    cells = np.nonzero((split != 1) | (dividend > 0))
    return Actions(cells[0], cells[1], split[cells], dividend[cells])


def implied_split(factor: float, noise: float) -> tuple[float, float]:
    """The split in the `factor` by which a vendor's growth exceeds ours, and what is then left of the factor."""
    ratio = common_split(factor, SPLIT_TOLERANCE)
    if ratio and abs(factor / ratio - 1) <= noise:
        return ratio, 1.0
    return (ratio, factor / ratio) if ratio and factor > ratio else (1.0, factor)
