"""Fingerprints of the code that computes cached values."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import xxhash

CORE_PACKAGES = ("config", "execution", "market", "signals", "state", "strategy")


def compute_files_fingerprint(paths: Iterable[Path]) -> str:
    """Hash the contents of `paths`, in order."""
    return xxhash.xxh3_64_hexdigest(b"\0".join(path.read_bytes() for path in paths))


@cache
def get_code_fingerprint() -> str:
    """Hash Decile's source, the Python version and the installed distributions, once in each process."""
    directories = [Path(__file__).parents[1] / name for name in CORE_PACKAGES]
    if package_spec := find_spec("decile"):
        directories += map(Path, package_spec.submodule_search_locations or ())
    source_paths = dict.fromkeys(
        path for directory in directories for path in sorted(directory.rglob("*.py"))
    )
    # The name has the version, and the modification time shows a reinstallation of the same version.
    distributions = {
        (path.name, int(path.stat().st_mtime))
        for entry in sys.path
        for path in Path(entry).glob("*.dist-info")
        if path.is_dir()
    }
    parts = compute_files_fingerprint(source_paths), sys.version, sorted(distributions)
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())
