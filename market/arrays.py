"""Array types, and the small operations on arrays that every layer needs."""

import hashlib
from collections.abc import Iterable
from datetime import date

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Days = NDArray[np.datetime64]

EPOCH = date(1970, 1, 1).toordinal()


def count_through(days: Days, day: date) -> int:
    """How many of the sorted `days` fall on or before `day`."""
    return int(days.searchsorted(np.datetime64(day, "D"), side="right"))


def as_date(day: np.datetime64) -> date:
    return date.fromordinal(int(day.astype(np.int64)) + EPOCH)


def as_days(days: Iterable[date]) -> Days:
    """Many times quicker than NumPy's own conversion."""
    return np.array([day.toordinal() - EPOCH for day in days], np.int64).view("M8[D]")


def compound(returns: Floats) -> Floats:
    """Compound each column's returns over all the rows. A day with no price adds nothing."""
    total: Floats = np.where(np.isnan(returns), 1, 1 + returns).prod(axis=0) - 1
    return total


def digest(*parts: object) -> str:
    """A fingerprint of arrays, of bytes and of values with a stable `repr`."""
    sha = hashlib.sha256()
    for part in parts:
        raw = part.tobytes() if isinstance(part, np.ndarray) else part
        sha.update(raw if isinstance(raw, bytes) else repr(raw).encode())
    return sha.hexdigest()
