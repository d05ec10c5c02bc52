"""The cache of parsed downloads, which lets a sync resume and skip what has not changed."""

from functools import cache
from pathlib import Path
from typing import TypeVar

from config.cache import read_cache, write_cache
from config.fingerprint import compute_files_fingerprint

T = TypeVar("T")

PARSER_MODULES = ("action_records", "alpaca", "facts", "sec")
"""A download is cached as these modules parse it, so a change to one of them invalidates it."""


def read_download(path: Path, value_type: type[T]) -> T | None:
    return read_cache(path, value_type, _get_parser_fingerprint())


def write_download(path: Path, value: object) -> bool:
    """Return whether `value` was written."""
    return write_cache(path, value, _get_parser_fingerprint())


@cache
def _get_parser_fingerprint() -> str:
    return compute_files_fingerprint(Path(__file__).with_name(f"{name}.py") for name in PARSER_MODULES)
