"""One BLAS thread for the solvers.

NumPy and SciPy each bring a pool of threads that spin while they wait. Small calls that alternate
between the two can then run many times slower, and their last bits depend on the number of cores.
"""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can bring another."""
    return ThreadpoolController()
