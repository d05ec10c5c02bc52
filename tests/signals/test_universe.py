from datetime import date

import numpy as np
import pytest

from config.errors import BadInputError
from config.months import Month
from config.spec import UniverseSettings
from signals.universe import select_universe
from tests.markets import make_market, row_of, weekdays

DAYS = weekdays("2022-01-03", "2023-08-31")
JUNE = Month.parse("2023-06")
EVE = row_of(DAYS, date(2023, 5, 31))
NAMES = 120


def columns():
    """Column 0 is the largest company."""
    shape = (len(DAYS), NAMES)
    return (
        np.full(shape, 50.0),
        np.full(shape, 1e6),
        np.broadcast_to(1e9 - 1e6 * np.arange(NAMES), shape).copy(),
    )


def universe(market, **settings):
    return select_universe(market.before(JUNE), JUNE, UniverseSettings(**{"size": 100} | settings)).tolist()


def test_each_screen_makes_room_for_the_next_largest():
    close, volume, shares = columns()
    close[:, 1], shares[:, 1] = 4.99, 1e11
    volume[:, 2] = 19_000
    volume[EVE - 3 : EVE + 1, 2] = 1e9
    close[EVE, 3] = np.nan
    volume[EVE, 4] = 0
    shares[EVE, 5] = np.nan
    close[EVE - 100 :, 6] *= 6
    volume[:, 8] = 2e6
    company = [8 if column == 7 else column for column in range(NAMES)]
    market = make_market(
        DAYS, close, volume=volume, shares=shares, common=np.arange(NAMES) != 0, company=company
    )
    assert universe(market) == list(range(8, 108))


def test_a_name_that_dies_later_is_still_in():
    close, volume, shares = columns()
    close[EVE + 1 :, 0] = np.nan
    assert universe(make_market(DAYS, close, volume=volume, shares=shares))[0] == 0


def test_a_yearly_universe_keeps_januarys_members_while_they_trade():
    close, volume, shares = columns()
    shares[EVE - 30 :, 119] = 1e12
    close[EVE - 10 :, 0] = np.nan
    market = make_market(DAYS, close, volume=volume, shares=shares)
    assert universe(market, size=110, refresh="yearly") == list(range(1, 110))
    assert universe(market, size=110)[0] == 119


def test_fewer_names_are_all_used_down_to_a_hundred():
    close, volume, shares = columns()
    assert len(universe(make_market(DAYS, close, volume=volume, shares=shares), size=1000)) == NAMES
    with pytest.raises(BadInputError, match="Only 99 stocks"):
        universe(make_market(DAYS, close, volume=volume, shares=shares, common=np.arange(NAMES) < 99))


def test_the_smallest_and_the_distressed_can_be_left_out():
    days = weekdays("2023-01-02", "2024-02-29")
    close = np.tile(np.linspace(200, 20, 150), (len(days), 1))
    close[:100, 7] *= 2.1
    view, month = make_market(days, close), Month.parse("2024-03")
    assert select_universe(view, month, UniverseSettings(drop_smallest=0.2)).tolist() == list(range(120))
    assert set(range(150)) - set(select_universe(view, month, UniverseSettings(drop_distressed=True))) == {7}
