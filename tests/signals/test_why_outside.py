from dataclasses import replace

import numpy as np
import pytest

from config.months import Month
from config.spec import UniverseSettings
from market.folder import load_market
from market.returns import build_prices
from signals.universe import select_universe, why_outside

MONTH = Month.parse("2023-06")


@pytest.fixture(scope="module")
def view(small_market):
    return load_market(small_market).before(MONTH)


def test_each_rule_gives_its_own_reason(view):
    settings = UniverseSettings(size=100)
    fund, halted, uncounted, jumped, penny, thin, blank, twin, main = select_universe(view, MONTH, settings)[
        :9
    ]
    prices, common, company = view.prices, view.securities.common.copy(), view.securities.company.copy()
    close, volume, shares = prices.close.copy(), prices.volume.copy(), prices.shares.copy()
    common[fund], company[twin] = False, company[main]
    close[-1, halted] = shares[-1, uncounted] = volume[:, blank] = np.nan
    close[-100:, jumped] *= 10
    close[:, penny] *= 4 / close[-1, penny]
    volume[:, thin], volume[:, main] = 1, 1e12
    edited = replace(
        view,
        prices=build_prices(prices.days, close, volume, shares, prices.actions, view.securities),
        securities=replace(view.securities, common=common, company=company),
    )
    expected = {
        fund: "not a common stock",
        halted: "did not trade on 2023-05-31",
        uncounted: "no share count",
        jumped: f"its price on {prices.days[-100]} is suspect",
        penny: "$4.00, was under $5.00",
        thin: "a day, under $1,000,000",
        blank: "no volume figure in 2023-05",
        twin: f"{view.securities.symbols[main]} was the company's most traded",
    }
    for column, words in expected.items():
        assert words in why_outside(edited, MONTH, settings, column)
    assert why_outside(edited, MONTH, settings, main) is None


@pytest.mark.parametrize("refresh", ["monthly", "yearly"])
def test_size_is_the_reason_for_just_those_that_a_larger_universe_would_take(view, refresh):
    small, large = (UniverseSettings(size=size, refresh=refresh) for size in (110, 1000))
    members, eligible = (set(select_universe(view, MONTH, each).tolist()) for each in (small, large))
    reasons = {column: why_outside(view, MONTH, small, column) for column in range(len(view.securities.ids))}
    too_small = {column for column, why in reasons.items() if why and "not among the 110 largest" in why}
    assert too_small == eligible - members != set()
    assert {column for column, why in reasons.items() if why is None} == members
    assert all(("chosen for 2023-01" in reasons[column]) == (refresh == "yearly") for column in too_small)
