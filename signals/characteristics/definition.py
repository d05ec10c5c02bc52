"""What a built-in characteristic is."""

from collections.abc import Callable
from typing import NamedTuple

from market.arrays import Floats
from market.view import Market
from signals.characteristics.stocks import Stocks


class Characteristic(NamedTuple):
    """One declaration, from which the manual's table also comes."""

    name: str
    formula: str
    source: str
    """The nearest predictor in Chen and Zimmermann's Open Source Asset Pricing, which credits its paper."""
    measure: Callable[[Stocks], Floats]
    needs: str = ""
    """The figures of `fundamentals` that it is made from, or `quarters`."""

    def lacks(self, market: Market) -> list[str]:
        """What it needs that the folder does not have."""
        has = {*market.fundamentals.values, *(["quarters"] if market.quarters.values else [])}
        return [each for each in self.needs.split() if each not in has]
