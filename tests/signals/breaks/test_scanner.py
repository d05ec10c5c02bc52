from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.special import softmax

from config.errors import BadInputError
from config.models import RegimeSettings
from config.months import Month
from market.io.french import read_french
from signals.breaks import BreakScanner
from signals.breaks.evidence import Evidence
from tests.shared import US_MARKET, needs_real_data
from tests.signals.planted import FIRST, factors_of, regime_returns

SMALL = RegimeSettings(min_months=12, training_months=24)


def months(text):
    return tuple(map(Month.parse, text.split()))


@pytest.fixture(scope="module")
def real():
    scanner, factors = BreakScanner(RegimeSettings()), read_french(US_MARKET).through(Month.parse("2023-12"))
    return lambda **options: scanner.scan(factors, **options)


@needs_real_data
@pytest.mark.parametrize(
    ("breaks", "log_ml", "dates"),
    [
        (0, 7862.451, ""),
        (1, 8023.124, "1998-05"),
        (2, 8124.405, "1998-05 2003-05"),
        (3, 8166.843, "1998-05 2003-05 2008-05"),
    ],
)
def test_real_scores_equal_an_independent_implementation(real, breaks, log_ml, dates):
    scan = real(breaks=breaks)
    assert (scan.log_ml, scan.breaks) == (pytest.approx(log_ml, abs=0.001), months(dates))


@needs_real_data
def test_real_sets_and_limits(real):
    assert real(breaks=0).regimes[0].factors == ("MKT", "RMW", "CMA", "MOM")
    scan = real()
    assert (len(scan.breaks), scan.regimes[-1].factors) == (3, ("MKT", "RMW"))
    assert ["limit on breaks binds" in scan.notes[0], "60 months, binds" in scan.notes[1]] == [True, True]


@needs_real_data
def test_at_the_papers_dates(real):
    scan = real(at=months("1975-03 1995-10 2005-09"))
    assert scan.log_ml == pytest.approx(8100.509, abs=0.001)
    sets = [" ".join(regime.factors) for regime in scan.regimes]
    assert sets == ["CMA", "MKT SMB HML RMW CMA MOM", "MKT SMB RMW CMA MOM", "MKT RMW"]
    assert scan.regimes[-1].premia == pytest.approx({"MKT": 0.00775, "RMW": 0.00341}, abs=5e-6)


@pytest.mark.parametrize("breaks", [1, 2, 3])
@pytest.mark.parametrize("shortest", [12, 26])
def test_dates_and_their_posterior_equal_brute_force(breaks, shortest):
    earliest = 24 + min(24, shortest)
    total = earliest + 3 * shortest + 12
    returns = regime_returns([(total, [0], 0.03)], seed=breaks)
    evidence, scores = Evidence(returns, 24), {}
    for cuts in combinations(range(earliest, total), breaks):
        if all(end - start >= shortest for start, end in pairwise([0, *cuts, total])):
            scores[cuts] = evidence.score(np.array([24, *cuts]), np.array([*cuts, total])).sum()
    scanner = BreakScanner(RegimeSettings(min_months=shortest, training_months=24))
    scan, best = scanner.scan(factors_of(returns), breaks=breaks), max(scores, key=scores.get)
    assert scan.breaks == tuple(FIRST + (cut - 1) for cut in best)
    assert scan.log_ml == pytest.approx(scores[best], abs=1e-9)

    expected = np.zeros((breaks, total))
    for cuts, chance in zip(scores, softmax(list(scores.values())), strict=True):
        expected[range(breaks), cuts] += chance
    found = scanner.partitions(factors_of(returns)).posterior(breaks)
    assert found == pytest.approx(expected[:, earliest : total - shortest + 1], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_planted_breaks_and_sets_are_found(seed):
    returns = regime_returns([(260, [0], 0.02), (130, [1, 2], 0.045), (140, [2], 0.02)], seed=seed)
    scan = BreakScanner(RegimeSettings()).scan(factors_of(returns))
    assert [month.since(FIRST) for month in scan.breaks] == pytest.approx([259, 389], abs=4)
    assert [regime.factors for regime in scan.regimes] == [("A",), ("B", "C"), ("C",)]
    assert scan.regimes[-1].premia["C"] == pytest.approx(0.016, abs=0.005)
    assert [regime.first for regime in scan.regimes] == [FIRST, *(month + 1 for month in scan.breaks)]
    assert len(scan.notes) == 1
    assert "own first 109 months, through 1999-01" in scan.notes[0]


def test_steady_markets_seldom_show_a_break():
    markets = (factors_of(regime_returns([(260, [0], 0.03)], seed=seed)) for seed in range(30))
    assert sum(bool(BreakScanner(RegimeSettings()).scan(market).breaks) for market in markets) <= 4


def test_a_kept_table_equals_a_cold_one_bit_for_bit():
    returns = regime_returns([(50, [0], 0.02), (30, [1], 0.06), (30, [2], 0.02)])
    revised = returns.copy()
    revised[60] += 0.3
    kept = BreakScanner(SMALL)
    growing = [returns[:count] for count in range(25, 111, 3)]
    for data in [*growing, returns[:70], revised[:55], revised, returns[:90], returns[:, :2], returns]:
        assert kept.scan(factors_of(data)) == BreakScanner(SMALL).scan(factors_of(data))


def test_data_edited_in_place_is_noticed():
    factors, scanner = factors_of(regime_returns([(90, [0], 0.02)])), BreakScanner(SMALL)
    assert scanner.scan(factors).breaks == ()
    factors.returns[50:70] *= 8
    assert scanner.scan(factors).breaks == (FIRST + 49, FIRST + 69)


STEADY = regime_returns([(66, [0], 0.03)])


@pytest.mark.parametrize(
    ("returns", "options", "message"),
    [
        (STEADY[:24], {}, "Too little factor history.*needs 25"),
        (STEADY[:0], {}, "Too little factor history"),
        (np.tile(STEADY, 4), {}, "1 to 10 factors, not 12"),
        (np.tile(STEADY, (101, 1)), {}, "at most 6,000 months"),
        (STEADY[:, [0, 1, 0]], {}, "C is constant, or a combination"),
        (np.column_stack([STEADY, np.full(66, 0.01)]), {}, "D is constant"),
        (np.vstack([STEADY, [0, np.nan, 0]]), {}, "B has no return for 1995-07"),
        (STEADY, {"breaks": 3}, "Ask for 0 to 2"),
        (STEADY, {"breaks": -1}, "Ask for 0 to 2"),
        (STEADY, {"at": months("1992-11")}, "Date it from 1992-12 to 1994-06"),
        (STEADY, {"at": months("1993-09 1993-09")}, "Leave it out"),
        (STEADY, {"at": months("1993-06"), "breaks": 2}, "the count or the dates"),
    ],
)
def test_bad_input_names_its_cause(returns, options, message):
    with pytest.raises(BadInputError, match=message):
        BreakScanner(SMALL).scan(factors_of(returns), **options)
