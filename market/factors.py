"""Monthly factor returns."""

from dataclasses import dataclass, replace

from config.months import Month
from market.arrays import Floats

SIX_FACTORS = ("MKT", "SMB", "HML", "RMW", "CMA", "MOM")


@dataclass(frozen=True)
class Factors:
    """Consecutive months from `first`, as decimals."""

    first: Month
    names: tuple[str, ...]
    returns: Floats
    """Months by factors."""
    bill: Floats
    """The one-month bill rate."""
    edition: str

    @property
    def last(self) -> Month:
        return self.first + (len(self.returns) - 1)

    def through(self, month: Month) -> "Factors":
        count = max(0, month.since(self.first) + 1)
        return replace(self, returns=self.returns[:count], bill=self.bill[:count])

    def rows(self, months: list[Month]) -> Floats:
        """The returns of `months`, all of which must be covered."""
        if months and not self.first <= min(months) <= max(months) <= self.last:
            raise IndexError(f"the factors run from {self.first} to {self.last}")
        return self.returns[[month.since(self.first) for month in months]]

    def bill_rate(self, month: Month) -> float:
        """Carried forward past the last published month."""
        return float(self.bill[min(max(month.since(self.first), 0), len(self.bill) - 1)])
