import tracemalloc

import numpy as np
import pytest

from signals.slasso import gram
from signals.slasso.dictionary import HermiteDictionary
from signals.slasso.gram import SlidingGram
from tests.signals.slasso.panels import NAMES, named_window, nothing, planted

DICTIONARY = HermiteDictionary(NAMES, 3)
SAMPLES = named_window(*planted(nothing, months=60, stocks=50)).samples
WALK = [
    range(8),
    range(1, 9),
    range(3, 12),
    range(2, 10),
    [2, 3, 4, 4, 5, 6, 7, 8],
    range(4, 9),
    range(30, 38),
]


def after(sliding, months):
    sliding.move_to([SAMPLES[month] for month in months])
    moments = sliding.moments(np.full((len(months), len(NAMES)), 0.01))
    return moments.gram.tobytes(), moments.cross.tobytes(), moments.variance, moments.rows


@pytest.mark.parametrize("kept_bytes", [0, gram.KEPT_BYTES])
@pytest.mark.parametrize("units", [gram.UNITS, 2.0**22, 2.0**40])
def test_sliding_leaves_no_trace_even_when_the_sums_round(monkeypatch, kept_bytes, units):
    monkeypatch.setattr(gram, "KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(gram, "UNITS", units)
    sliding = SlidingGram(DICTIONARY)
    for months in WALK:
        assert after(sliding, months) == after(SlidingGram(DICTIONARY), months)


def test_an_interrupted_move_does_no_harm(monkeypatch):
    sliding = SlidingGram(DICTIONARY)
    after(sliding, range(8))
    with monkeypatch.context() as patch:
        patch.setattr(DICTIONARY, "expand", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            after(sliding, range(1, 9))
    assert after(sliding, range(1, 9)) == after(SlidingGram(DICTIONARY), range(1, 9))


def test_memory_is_flat_over_many_months():
    sliding, used = SlidingGram(DICTIONARY), []
    tracemalloc.start()
    for first in range(50):
        after(sliding, range(first, first + 8))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] < 1.1 * used[1]
