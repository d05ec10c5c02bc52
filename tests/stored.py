"""Extracting the fixtures that released versions wrote. `tests/state/test_stored.py` describes them."""

import zipfile
from pathlib import Path

from decile.home import Home

FIXTURES = Path(__file__).parent / "state" / "stored"


def extract_fixture(name, directory):
    with zipfile.ZipFile(FIXTURES / f"{name}.zip") as archive:
        archive.extractall(directory)
    return directory


def extract_method_2_home(directory):
    """A paper home with its market directory, the tracked candidate `mine` and the retired candidate `size`."""
    with zipfile.ZipFile(FIXTURES / "archive-1.zip") as archive:
        archive.extractall(directory, [name for name in archive.namelist() if name.startswith("market/")])
    return Home(extract_fixture("paper-method-2", directory))
