"""A month's universe, and the pieces that its characteristics are made from. Each is worked out once."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from config.months import Month
from market.arrays import Floats, Ints, compound
from market.view import Market
from signals.characteristics.accounts import Accounts
from signals.characteristics.own_columns import OwnColumns
from signals.universe import market_cap

MAX_AGE_MONTHS = 18
MAX_QUARTER_AGE_MONTHS = 7
MIN_YEAR_DAYS, MIN_MONTH_DAYS = 120, 10


def over(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """A ratio, which is missing unless `bottom` is above zero."""
    ratio: Floats = np.divide(
        top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom > 0
    )
    return ratio


class Daily(NamedTuple):
    """Days by stocks."""

    values: Floats
    """0 where there is none."""
    known: Floats
    """1 or 0."""
    days: Floats
    """How many each stock has. NaN if that is too few, which makes its statistics missing."""

    @classmethod
    def of(cls, values: Floats, fewest: int) -> "Daily":
        """It takes `values` over."""
        absent = ~np.isfinite(values)
        values[absent] = 0
        known = 1.0 - absent
        days = np.ones(len(known)) @ known
        return cls(values, known, np.where(days >= fewest, days, np.nan))

    @property
    def mean(self) -> Floats:
        mean: Floats = np.ones(len(self.values)) @ self.values / self.days
        return mean

    @property
    def centred(self) -> Floats:
        centred: Floats = (self.values - self.mean) * self.known
        return centred

    @property
    def deviation(self) -> Floats:
        centred = self.centred
        deviation: Floats = np.sqrt(np.einsum("dn,dn->n", centred, centred) / (self.days - 1))
        return deviation


class MarketModel(NamedTuple):
    """Each stock's regression on the market, over the days that it has."""

    returns: Daily
    market: Floats

    def covariance(self, power: int = 1) -> Floats:
        """Of the returns with that power of the market, over n days and not n - 1."""
        series = self.market**power
        covariance: Floats = (
            series @ self.returns.values / self.returns.days - self.moment(power) * self.returns.mean
        )
        return covariance

    def moment(self, power: int) -> Floats:
        moment: Floats = self.market**power @ self.returns.known / self.returns.days
        return moment

    @property
    def market_variance(self) -> Floats:
        return self.moment(2) - self.moment(1) ** 2

    @property
    def beta(self) -> Floats:
        return over(self.covariance(), self.market_variance)

    @property
    def residual_variance(self) -> Floats:
        values, days = self.returns.values, self.returns.days
        variance = np.einsum("dn,dn->n", values, values) / days - self.returns.mean**2
        left: Floats = np.maximum(variance - self.beta * self.covariance(), 0)
        return left

    @property
    def residual_deviation(self) -> Floats:
        return np.sqrt(self.residual_variance * self.returns.days / (self.returns.days - 1))

    @property
    def coskewness(self) -> Floats:
        """The mean of residual x squared market, both centred, over their scales."""
        with_square = self.covariance(2) - self.beta * (self.moment(3) - self.moment(1) * self.moment(2))
        return over(with_square, np.sqrt(self.residual_variance) * self.market_variance)


@dataclass(frozen=True)
class Stocks:
    """The universe for `month`, in a view that ends just before it."""

    view: Market
    month: Month
    columns: Ints
    past_months: dict[Month, tuple[Floats, Floats]] = field(default_factory=dict)
    """What `_past_month` has found, which later months of the same market may share."""

    @cached_property
    def cap(self) -> Floats:
        return market_cap(self.view)[self.columns]

    @property
    def close(self) -> Floats:
        close: Floats = self.view.prices.close[-1, self.columns]
        return close

    def recent(self, matrix: Floats, months: int) -> Floats:
        """Days by stocks, for the last so many months."""
        return matrix[self.view.rows(self.month - months, self.month - 1)].take(self.columns, axis=1)

    def earned(self, first: int, last: int) -> Floats:
        """The return from `first` months back to `last` months back, for the stocks with a price before that."""
        growth = [self._past_month(self.month - back)[0] for back in range(first, last - 1, -1)]
        earned: Floats = (np.prod(growth, axis=0) * self._past_month(self.month - (first + 1))[1])[
            self.columns
        ] - 1
        return earned

    @cached_property
    def last_month(self) -> Daily:
        return Daily.of(self.recent(self.view.prices.returns, 1), MIN_MONTH_DAYS)

    @cached_property
    def year(self) -> MarketModel:
        """The market is this universe, weighted by each previous day's caps."""
        prices, rows = self.view.prices, self.view.rows(self.month - 12, self.month - 1)
        returns, eve = (
            Daily.of(self.recent(prices.returns, 12), MIN_YEAR_DAYS),
            slice(rows.start - 1, rows.stop - 1),
        )
        weights = prices.close[eve].take(self.columns, axis=1)
        weights *= prices.shares[eve].take(self.columns, axis=1)
        np.fmax(weights, 0, out=weights)
        market = over(np.vecdot(weights, returns.values), np.vecdot(weights, returns.known))
        return MarketModel(returns, np.nan_to_num(market))

    @property
    def last_month_model(self) -> MarketModel:
        return MarketModel(self.last_month, self.year.market[-len(self.last_month.values) :])

    @cached_property
    def dollar_volume(self) -> Floats:
        """Days by stocks, for a year."""
        return self.recent(self.view.prices.close, 12) * self.recent(self.view.prices.volume, 12)

    @cached_property
    def year_of_actions(self) -> list[tuple[int, int, float, float]]:
        """The day in the year, the stock's place, the split and the dividend of each action."""
        rows, place = (
            self.view.rows(self.month - 12, self.month - 1),
            np.full(len(self.view.securities.ids), -1),
        )
        place[self.columns] = np.arange(len(self.columns))
        acts = self.view.prices.actions.rows(rows.start, rows.stop)
        parts = acts.row - rows.start, place[acts.column], acts.split, acts.dividend
        return list(zip(*(part[place[acts.column] >= 0].tolist() for part in parts), strict=True))

    @property
    def oldest(self) -> date:
        """A record that describes an earlier day is too old to use."""
        return (self.month - MAX_AGE_MONTHS).first_day

    @cached_property
    def own(self) -> OwnColumns:
        return OwnColumns(self.view.characteristics, self.columns, self.oldest, self.month.first_day)

    @cached_property
    def now(self) -> Accounts:
        """The latest fiscal year."""
        records = self.view.fundamentals
        return Accounts(
            records, self.columns, records.latest_between(self.columns, self.oldest, self.month.first_day)
        )

    @cached_property
    def before(self) -> Accounts:
        """The fiscal year before. Years run 52 or 53 weeks, and a company sometimes moves its year end."""
        return self.now.earlier(270, 460)

    @cached_property
    def quarter(self) -> Accounts:
        """The latest fiscal quarter."""
        records, oldest = self.view.quarters, (self.month - MAX_QUARTER_AGE_MONTHS).first_day
        return Accounts(
            records, self.columns, records.latest_between(self.columns, oldest, self.month.first_day)
        )

    def _past_month(self, month: Month) -> tuple[Floats, Floats]:
        """For every listing: its growth in the month, and 1 if it had a price in it or else NaN."""
        if month not in self.past_months:
            prices, rows = self.view.prices, self.view.rows(month)
            priced = np.isfinite(prices.close[rows]).any(axis=0)
            self.past_months[month] = 1 + compound(prices.returns[rows]), np.where(priced, 1.0, np.nan)
        return self.past_months[month]
