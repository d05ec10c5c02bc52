"""Naming the files that hold a market with no as-of cut, which a user's model may not read."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from market.io.swap import folder_files
from market.view import Market


def protect_market_directory(market: Market, market_directory: Path, home_directory: Path) -> Market:
    """Protect the directory's tables, which may be links, and the whole of it unless a model needs part of it."""
    needed_paths = [Path(path).resolve() for path in (str(home_directory), sys.prefix, *sys.path)]
    is_shared = any(path.is_relative_to(market_directory.resolve()) for path in needed_paths)
    return protect_paths(
        market, [*folder_files(market_directory), *([] if is_shared else [market_directory])]
    )


def protect_paths(market: Market, paths: Iterable[Path]) -> Market:
    return replace(
        market, protected_paths=(*market.protected_paths, *(str(path.absolute()) for path in paths))
    )
