"""The month's universe: the largest liquid common stocks, one listing a company."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from config.errors import BadInputError
from config.formats import dollars
from config.months import Month
from config.spec import UniverseSettings
from market.arrays import Bools, Floats, Ints, compound
from market.view import Market

MIN_NAMES = 100

SUSPECT_MONTHS = 12
"""A suspect price keeps a name out for as long as any characteristic can see it."""


class Rule(NamedTuple):
    passed: Bools
    """By listing."""
    why_not: Callable[[int], str]
    """For a listing that passes every rule before this one."""

    def told_after(self, preface: str) -> "Rule":
        return Rule(self.passed, lambda column: preface + self.why_not(column))


def select_universe(view: Market, month: Month, settings: UniverseSettings) -> Ints:
    """The members' columns, largest first, from a view that ends just before `month`."""
    members = _passing(_rules(view, month, settings))
    if len(members) < MIN_NAMES:
        raise BadInputError(
            f"Only {len(members)} stocks are eligible for {month}, on the prices of {view.last_day}, and a sort "
            f"needs {MIN_NAMES}. Add listings of kind `common` with prices, volume and shares, or lower "
            "universe.min_price or universe.min_dollar_volume. If that day was a holiday, remove its rows."
        )
    return _by_size(view, members)


def why_outside(view: Market, month: Month, settings: UniverseSettings, column: int) -> str | None:
    """The first rule that a listing fails, in words. None for a member."""
    failed = (rule for rule in _rules(view, month, settings) if not rule.passed[column])
    return next((rule.why_not(column) for rule in failed), None)


def market_cap(view: Market) -> Floats:
    cap: Floats = view.prices.close[-1] * view.prices.shares[-1]
    return cap


def _rules(view: Market, month: Month, settings: UniverseSettings) -> list[Rule]:
    if settings.refresh == "monthly":
        return _choosing(view, month, settings)
    january = month - (month.number - 1)
    chosen = _choosing(view.before(january), january, settings)
    preface = f"the year's universe was chosen for {january}, when "
    return _holdable(view, month) + [rule.told_after(preface) for rule in chosen]


def _holdable(view: Market, month: Month) -> list[Rule]:
    """What a member must pass every month, however seldom the universe is chosen."""
    prices, year = view.prices, view.rows(month - SUSPECT_MONTHS, month - 1)

    def suspected(column: int) -> str:
        day = prices.days[year][prices.suspect[year, column]][-1]
        return f"its price on {day} is suspect, which keeps it out for {SUSPECT_MONTHS} months"

    return [
        Rule(view.securities.common, lambda _: "it is not a common stock"),
        Rule(
            prices.traded(-1), lambda _: f"it did not trade on {view.last_day}, the last day before the month"
        ),
        Rule(market_cap(view) > 0, lambda _: f"it had no share count on {view.last_day}"),
        Rule(~np.any(prices.suspect[year], axis=0), suspected),
    ]


def _choosing(view: Market, month: Month, settings: UniverseSettings) -> list[Rule]:
    prices, rows = view.prices, view.rows(month - 1)
    if rows.start == rows.stop:
        raise BadInputError(f"The prices have no day in {month - 1}. Fill the gap, or start them after it.")
    close, volume = prices.close[-1], _median(prices.close[rows] * prices.volume[rows])
    cheapest, thinnest = settings.min_price, settings.min_dollar_volume
    rules = [
        *_holdable(view, month),
        Rule(
            close >= cheapest,
            lambda c: f"its last close, {dollars(close[c], 2)}, was under {dollars(cheapest, 2)}",
        ),
        Rule(~np.isnan(volume), lambda _: f"it had no volume figure in {month - 1}"),
        Rule(
            volume >= thinnest,
            lambda c: f"it traded a median {dollars(volume[c])} a day, under {dollars(thinnest)}",
        ),
    ]
    rules.append(_one_a_company(view, _passing(rules), volume))
    if settings.drop_distressed:
        rules.append(Rule(~_distressed(view, month), lambda _: "it was in distress"))
    eligible = _passing(rules)
    return [
        *rules,
        _largest(view, eligible, min(settings.size, ceil(len(eligible) * (1 - settings.drop_smallest)))),
    ]


def _distressed(view: Market, month: Month) -> Bools:
    """A stand-in for a credit downgrade, which is known at the decision."""
    distressed: Bools = compound(view.prices.returns[view.rows(month - 12, month - 1)]) <= -0.5
    if (accounts := view.fundamentals).values:
        rows = accounts.latest_between(np.arange(len(distressed)), (month - 18).first_day, month.first_day)
        distressed |= (accounts.take("equity", rows) < 0) & (accounts.take("net_income", rows) < 0)
    return distressed


def _one_a_company(view: Market, columns: Ints, dollar_volume: Floats) -> Rule:
    company, symbols = view.securities.company, view.securities.symbols
    most_traded_first = columns[np.argsort(-dollar_volume[columns], kind="stable")]
    main = most_traded_first[np.unique(company[most_traded_first], return_index=True)[1]]
    return Rule(
        _among(view, main),
        lambda c: f"{symbols[main[company[main] == company[c]][0]]} was the company's most traded listing",
    )


def _largest(view: Market, columns: Ints, size: int) -> Rule:
    largest, millions = _by_size(view, columns)[:size], market_cap(view) / 1e6
    return Rule(
        _among(view, largest),
        lambda c: (
            f"at {dollars(millions[c])}M it was not among the {size:,} largest, "
            f"which started at {dollars(millions[largest[-1]])}M"
        ),
    )


def _passing(rules: Sequence[Rule]) -> Ints:
    return np.flatnonzero(np.all([rule.passed for rule in rules], axis=0))


def _among(view: Market, columns: Ints) -> Bools:
    among = np.zeros(len(view.securities.ids), bool)
    among[columns] = True
    return among


def _by_size(view: Market, columns: Ints) -> Ints:
    return columns[np.lexsort((columns, -market_cap(view)[columns]))]


def _median(values: Floats) -> Floats:
    """Of each column's known values; NaN where there are none. Several times quicker than `nanmedian`."""
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    every = np.arange(values.shape[1])
    median: Floats = (ordered[(count - 1) // 2, every] + ordered[count // 2, every]) / 2
    return median
