"""Synthetic stocks: a factor model with loadings that follow firms' traits, plus the planted alpha."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import numpy as np

from config.months import Month
from market.arrays import Floats, Ints
from market.factors import Factors
from market.synthetic.factors import spread_over_days

FADE_FROM, FADE_TO = Month.parse("2020-06"), Month.parse("2022-12")
DAILY_NOISE = 0.012
SPLIT_ABOVE, REVERSE_SPLIT_BELOW = 400.0, 8.0


@dataclass(frozen=True)
class Firms:
    cap: Floats
    price: Floats
    value: Floats
    profitability: Floats
    investment: Floats
    cash: Floats
    """Standard normal traits, which show in both the accounts and the loadings."""
    dividend_yield: Floats
    listed: Ints
    delisted: Ints
    """The first row with a price, and the first without."""


@dataclass(frozen=True)
class Paths:
    """Days by firms."""

    close: Floats
    volume: Floats
    shares: Floats
    split: Floats
    dividend: Floats


def draw_firms(rng: np.random.Generator, names: int, days: int) -> Firms:
    leaves, joins = np.arange(names) % 12 == 5, np.arange(names) % 20 == 7
    value, profitability, investment, cash = rng.standard_normal((4, names))
    return Firms(
        cap=np.exp(rng.normal(23, 1.0, names)),
        price=np.exp(rng.normal(4.2, 0.6, names)),
        value=value,
        profitability=profitability,
        investment=investment,
        cash=cash,
        dividend_yield=np.where(rng.random(names) < 0.6, rng.uniform(0.01, 0.04, names), 0.0),
        listed=np.where(joins, rng.integers(0, days, names), 0),
        delisted=np.where(leaves, rng.integers(days // 4, days, names), days),
    )


def planted_alpha(month: Month, peak: float) -> float:
    """The expected decile spread, a month."""
    return peak * float(np.clip(FADE_TO.since(month) / FADE_TO.since(FADE_FROM), 0, 1))


def draw_paths(
    rng: np.random.Generator, firms: Firms, days: Sequence[date], factors: Factors, alpha: float
) -> Paths:
    names = len(firms.cap)
    size = np.log(firms.cap) - 23
    traits = [-size, firms.value, firms.profitability, -firms.investment, rng.standard_normal(names)]
    loadings = np.vstack([rng.normal(1, 0.25, names), 0.3 * np.array(traits)])
    price, shares, last_month = firms.price, np.round(firms.cap / firms.price), np.zeros(names)
    months = []
    for month, group in groupby(days, Month.of):
        count = len(list(group))
        # Last month's losers bounce, and the cash-rich do better. A decile spread is about 3.4 standard deviations.
        signal = 0.9 * np.sqrt(12) * (0.5 - (last_month.argsort().argsort() + 0.5) / names) + 0.4 * firms.cash
        drift = (factors.bill_rate(month) + planted_alpha(month, alpha) / 3.4 * signal) / count
        common = spread_over_days(rng, factors.rows([month])[0], count) @ loadings
        growth = np.cumprod(1 + drift + common + DAILY_NOISE * rng.standard_normal((count, names)), axis=0)
        months.append(_month(rng, month, firms, price, shares, growth))
        price, shares, last_month = months[-1].close[-1], months[-1].shares[-1], growth[-1]
    return Paths(*(np.vstack([getattr(m, field) for m in months]) for field in Paths.__dataclass_fields__))


def _month(
    rng: np.random.Generator, month: Month, firms: Firms, price: Floats, shares: Floats, growth: Floats
) -> Paths:
    count, names = growth.shape
    on_the_day = np.arange(count)[:, None] == rng.integers(0, count, names)
    ratio = np.where(
        price > SPLIT_ABOVE, rng.choice([1.5, 2, 4], names), np.where(price < REVERSE_SPLIT_BELOW, 0.2, 1)
    )
    split = np.where(on_the_day, ratio, 1.0)
    paid = on_the_day * firms.dividend_yield / 4 * ((np.arange(names) + month.index) % 3 == 0)
    close = price * growth / np.cumprod(split * (1 + paid), axis=0)
    outstanding = np.round(shares * np.cumprod(split, axis=0))
    volume = np.round(outstanding * 0.006 * np.exp(0.4 * rng.standard_normal((count, names))))
    return Paths(close.round(2), volume, outstanding, split, (close * paid).round(4))
