"""The stopwatch that both sides use. It runs in the peers' environments too, so it needs no library."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

RUNS = 3


def repeated(work: Callable[[], Any]) -> dict[str, Any]:
    """The median CPU time of three runs, after one that pays for imports and compiling."""
    timed = rolling(work() for _ in range(RUNS + 1))
    return {"seconds": statistics.median(timed["each"]), "result": timed["result"][-1]}


def rolling(windows: Iterable[Any]) -> dict[str, Any]:
    """The mean CPU time of a window. The first is left out: it compiles, and fills what later ones slide."""
    result, each, start = [], [], time.process_time()
    for window in windows:
        each.append(time.process_time() - start)
        result.append(window)
        start = time.process_time()
    return {"seconds": statistics.mean(each[1:]), "each": each[1:], "result": result}
