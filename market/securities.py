"""What each listing is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from market.arrays import Bools, Floats, Ints

Kind = Literal["common", "adr", "foreign", "fund", "other"]
KINDS = get_args(Kind)


@dataclass(frozen=True)
class Securities:
    """One entry a listing, sorted by id, in the order of the price matrices' columns."""

    ids: tuple[str, ...]
    symbols: tuple[str, ...]
    names: tuple[str, ...]
    common: Bools
    company: Ints
    """Equal for the listings of one company."""
    industry: Ints
    """The two-digit SIC group, or -1."""
    delisting_return: Floats
    disputed_return: Floats
    """What a merger's unconfirmed terms give instead of `delisting_return`."""

    @cached_property
    def column(self) -> dict[str, int]:
        return {id_: column for column, id_ in enumerate(self.ids)}

    @cached_property
    def _ticker(self) -> dict[str, str]:
        return dict(zip(self.ids, self.symbols, strict=True))

    def find(self, ids: Iterable[str]) -> tuple[list[str], Ints]:
        """Those of `ids` that are listed, and their columns. A vendor can drop a listing that we have recorded."""
        column = self.column
        listed = [id_ for id_ in ids if id_ in column]
        return listed, np.fromiter(map(column.__getitem__, listed), np.intp, len(listed))

    def tickers(self, ids: Sequence[str]) -> dict[str, str]:
        """As `symbol`, by id."""
        return dict(zip(ids, map(self._ticker.get, ids, ids), strict=True))

    def name(self, id_: str) -> str:
        return self.names[self.column[id_]] if id_ in self.column else ""

    def symbol(self, id_: str) -> str:
        """The ticker, or the id itself where the folder no longer has the listing."""
        return self._ticker.get(id_, id_)
