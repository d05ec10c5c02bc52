"""The ratios in which companies really split."""

from math import log

SMALLEST_SPLIT = 1.2
"""Either way up. A smaller change in the share count is as likely an offering or a buy-back."""

FRACTIONAL_SPLITS = (6 / 5, 5 / 4, 4 / 3, 3 / 2, 5 / 2)
DECLARED_IN = (3, 16, 100)
"""A board declares a split or a stock dividend in thirds, sixteenths or whole percent."""
ROUNDING = 4e-4


def common_split(ratio: float, tolerance: float) -> float | None:
    """The usual split, forward or reverse, that is within `tolerance` of `ratio`, as a share of it."""
    size = max(ratio, 1 / ratio)
    nearest = min((*FRACTIONAL_SPLITS, max(round(size), 2)), key=lambda each: abs(log(size / each)))
    if abs(log(size / nearest)) > tolerance:
        return None
    return float(nearest) if ratio > 1 else 1 / nearest


def is_declared(ratio: float) -> bool:
    """Whether a board could have chosen this ratio. One such as 1.319 is a vendor's price for a spin-off."""
    return any(abs(ratio - round(ratio * parts) / parts) < ROUNDING for parts in DECLARED_IN)


def looks_like_split(ratio: float) -> bool:
    """Whether a price ratio is within an ordinary day's move of 3-for-2 or a whole ratio, either way up."""
    size = max(ratio, 1 / ratio)
    near_whole = round(size) >= 2 and abs(size / round(size) - 1) < 0.08
    return near_whole or size > 3.5 or abs(size / 1.5 - 1) < 0.04
