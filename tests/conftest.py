import gc
import logging
import os

# As `decile` does for itself. It must be set before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The oracles' problems are small, and take longer to compile than to solve.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

import pytest
from filelock import FileLock

from decile.cli import YOUNG_OBJECTS
from tests.homes import write_small_market


def pytest_collection_finish():
    """Keep the collector off what the imports made, which it would otherwise walk in every test."""
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


@pytest.fixture(scope="session")
def small_market(tmp_path_factory):
    """Shared by every test and worker, so never change it: use `edit_market`."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(root / "small-market.lock"):
        if not (root / "small-market").exists():
            write_small_market(root / "draft-market").rename(root / "small-market")
    return root / "small-market"


@pytest.fixture(autouse=True)
def _no_real_keys(monkeypatch):
    """The keys, alert addresses and home of whoever runs the tests must never reach them."""
    for name in list(os.environ):
        if name.startswith(("APCA_", "DECILE_")) and name != "DECILE_TEST_DATA":
            monkeypatch.delenv(name)


@pytest.fixture
def _logger_restored():
    logger = logging.getLogger("decile")
    yield
    for handler in list(logger.handlers):
        logger.removeHandler(handler)
        handler.close()
    logger.setLevel(logging.NOTSET)
    logger.propagate = True
