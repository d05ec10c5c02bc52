from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from market.sources.alpaca import BAR
from market.sources.facts import Counts, Figure
from market.sources.shares import ShareCounter, Splits, Tape

DAYS = pd.bdate_range("2020-01-02", "2022-12-30").to_numpy().astype("M8[D]")
MAY, AUGUST, NOVEMBER = date(2020, 5, 5), date(2020, 8, 5), date(2020, 11, 5)
NEXT = timedelta(1)


def tape(close=50.0, volume=500_000, stop=None):
    bars = np.empty(len(DAYS), BAR)
    bars["day"], bars["close"], bars["volume"] = DAYS, close, volume
    return Tape(bars[:stop])


def report(filed, cover=None, balance=None, weighted=None, public_float=None):
    quarter_end = filed - timedelta(36)
    days = (filed - timedelta(7), quarter_end, quarter_end, quarter_end)
    values = (cover, balance, weighted, public_float)
    return Counts(filed, *(value and Figure(day, value) for day, value in zip(days, values, strict=True)))


def count(*filings, own=None, splits=None, siblings=(), corrections=None):
    own = own or tape()
    counter = ShareCounter(filings, own, Splits(splits or {}), siblings)
    return pd.Series(counter.daily(corrections or {}), own.days.tolist()), counter.remark


def test_a_count_holds_from_the_day_after_its_filing_until_it_is_stale():
    shares, remark = count(report(MAY, 100e6))
    assert (shares.first_valid_index(), shares.last_valid_index()) == (MAY + NEXT, MAY + timedelta(400))
    assert "stale" in remark


@pytest.mark.parametrize(
    "august",
    [report(AUGUST, cover=100e6), report(AUGUST, balance=200e6), report(AUGUST, balance=100e6)],
    ids=["cover before it", "balance sheet restated", "balance sheet not restated"],
)
def test_a_split_just_before_a_filing_counts_once(august):
    shares, _ = count(report(MAY, 100e6), august, splits={date(2020, 8, 3): 2})
    assert shares[[date(2020, 7, 31), date(2020, 8, 3), AUGUST + NEXT]].tolist() == [100e6, 200e6, 200e6]


@pytest.mark.parametrize(
    ("august", "expected"),
    [
        (report(AUGUST, 101e9, 99e6, 98e6), 99e6),
        (report(AUGUST, 101e3, None, 98e6), 98e6),
        (report(AUGUST, None, 100, 98e6), 98e6),
        (report(AUGUST, 15e6, 99e6, 98e6), 99e6),
        (report(AUGUST, 101e9, 99e9, 98e9), 100e6),
        (report(AUGUST, 400e3, 400e3, 400e3), 100e6),
        (report(AUGUST, 450e6, 100e6, 100e6), 450e6),
    ],
    ids=["too large", "too small", "placeholder", "one class", "all too large", "all too small", "a merger"],
)
def test_doubtful_figures(august, expected):
    assert count(report(MAY, 100e6), august)[0][AUGUST + NEXT] == expected


def test_a_lone_count_at_odds_with_trading_is_left_out_and_explained():
    shares, remark = count(report(MAY, 100e9))
    assert shares.isna().all()
    assert "2020-05-05 is at odds" in remark


def test_a_total_in_one_of_two_unequal_classes():
    a, b = tape(300_000, 500), tape(200, 4_000_000)
    for total in (1.5e6, 2.25e9):
        filings = [report(MAY, weighted=total)]
        assert count(*filings, own=a, siblings=[b])[0][AUGUST] == 1.5e6
        assert count(*filings, own=b, siblings=[a])[0][AUGUST] == 2.25e9


def test_the_public_float_stands_in_only_where_there_is_no_count():
    shares, remark = count(report(date(2022, 5, 5), public_float=4e9))
    assert (shares.iloc[-1], "estimated" in remark) == (80e6, True)
    assert count(report(MAY, 100e6), report(AUGUST, public_float=4e9))[0][NOVEMBER] == 100e6


def test_an_amendment_does_not_bring_back_an_old_count():
    amendment = Counts(NOVEMBER, report(MAY, 100e6).cover)
    assert count(report(MAY, 100e6), report(AUGUST, 90e6), amendment)[0][NOVEMBER + NEXT] == 90e6


def test_a_correction_is_carried_through_splits():
    shares, _ = count(report(MAY, 100e6), splits={NOVEMBER: 3}, corrections={AUGUST: 7e6})
    assert (shares[AUGUST - NEXT], shares[AUGUST], shares.iloc[-1]) == (100e6, 7e6, 21e6)


@pytest.mark.parametrize("seed", range(10))
def test_later_filings_splits_and_trading_never_change_a_day(seed):
    rng = np.random.default_rng(seed)
    scales = rng.choice([1, 1, 1, 1e3, 1e-3, 0.2, 0], (11, 4)) * rng.uniform(0.8, 1.2, (11, 4))
    filings = [
        report(MAY + timedelta(91 * n), *(x or None for x in row * [1e8, 1e8, 1e8, 4e9]))
        for n, row in enumerate(scales)
    ]
    splits, volume = {DAYS[n].item(): 2 for n in rng.choice(len(DAYS), 3)}, rng.uniform(1e4, 1e6, len(DAYS))
    whole, _ = count(*filings, own=tape(volume=volume), splits=splits)
    for stop in rng.integers(100, len(DAYS), 5):
        day = DAYS[stop - 1].item()
        known = [filing for filing in filings if filing.filed <= day]
        then, _ = count(*known, own=tape(volume=volume, stop=stop), splits={d: 2 for d in splits if d <= day})
        pd.testing.assert_series_equal(then, whole.iloc[:stop])
