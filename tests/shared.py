"""The real data, which lives outside the repository. Tests that need it skip without it."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("DECILE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
US_MARKET = DATA / "us-market"
CASES = DATA.parent / "cases"

needs_real_data = pytest.mark.skipif(not US_MARKET.is_dir(), reason="no real data: set DECILE_TEST_DATA")
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="no cases beside DECILE_TEST_DATA")
