"""The market, and the same market as it was known on an earlier day."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from config.months import Month
from market.arrays import as_date, count_through, digest
from market.calendar import is_last_session
from market.factors import Factors
from market.prices import Prices
from market.records import Records
from market.securities import Securities


@dataclass(frozen=True)
class Market:
    securities: Securities
    prices: Prices
    fundamentals: Records
    characteristics: Records
    factors: Factors
    synthetic: bool = False
    stamp: str = ""
    """The state of the files that it was read from, and how they were read. Empty if it came from none."""
    quarters: Records = field(default_factory=Records.none)
    states: Records = field(default_factory=Records.none)
    """Series such as the VIX, all under the column 0."""
    securities_history: tuple[tuple[date, Securities], ...] = ()
    """The classifications that `as_of` uses, each with its first day, newest first. Empty if there is only one."""
    protected_paths: tuple[str, ...] = ()
    """The files and directories that a user's model may not read, since no as-of view applies to them."""

    @property
    def kinds_digest(self) -> str:
        """Equal for two markets from one directory if their listings have the same kinds on every day."""
        return digest(*(part for day, value in self.securities_history for part in (day, value.common)))

    @property
    def first_day(self) -> date:
        return as_date(self.prices.days[0])

    @property
    def last_day(self) -> date:
        return as_date(self.prices.days[-1])

    @property
    def latest_month(self) -> Month:
        """The last month that can be decided: the data holds the last close before it."""
        month = Month.of(self.last_day)
        return month + 1 if is_last_session(self.last_day) else month

    def as_of(self, day: date) -> "Market":
        """What was known at the last close on or before `day`. The view holds nothing later.

        Filings often arrive after the close, so one counts from the next day. French publishes a month
        late, so the factors stop a month before the day's own.
        """
        prices = self.prices.through(day)
        close = as_date(prices.days[-1]) if len(prices.days) else day
        return replace(
            self,
            securities=next(
                (securities for start, securities in self.securities_history if start <= day), self.securities
            ),
            prices=prices,
            fundamentals=self.fundamentals.through(close - timedelta(days=1)),
            characteristics=self.characteristics.through(close),
            quarters=self.quarters.through(close - timedelta(days=1)),
            states=self.states.through(close),
            factors=self.factors.through(Month.of(day) - 1),
        )

    def before(self, month: Month) -> "Market":
        """What the decision for `month` may use."""
        return self.as_of((month - 1).last_day)

    def rows(self, first: Month, last: Month | None = None) -> slice:
        """The price rows of the months from `first` to `last`, by default of `first` alone."""
        days = self.prices.days
        return slice(count_through(days, (first - 1).last_day), count_through(days, (last or first).last_day))

    def days(self, first: date, last: date) -> list[date]:
        """The trading days from `first` to `last`, both included."""
        days = self.prices.days
        found: list[date] = days[
            count_through(days, first - timedelta(1)) : count_through(days, last)
        ].tolist()
        return found
