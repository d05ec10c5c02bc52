"""The candidate regressors, in blocks that are chosen or dropped whole."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Protocol

import numpy as np

from market.arrays import Bools, Floats, Ints
from signals.missing import averaged_where_missing
from signals.slasso.basis import MAIN_EFFECTS, TENSOR_FACTORS

PARTNER = "size"
SIZE = -1
"""The place of the rank of market cap, after the characteristics'."""

Kind = Literal["line", "curve", "surface"]


@dataclass(frozen=True, eq=False)
class Block:
    characteristic: str
    kind: Kind
    terms: Ints
    """Its places in the dictionary."""
    partner: str | None = None
    """A surface's other characteristic, where that is not size."""

    @property
    def label(self) -> str:
        return label_of(self.characteristic, self.kind, self.partner)


def label_of(characteristic: str, kind: Kind, partner: str | None) -> str:
    return f"{characteristic}*{partner}:{kind}" if partner else f"{characteristic}:{kind}"


class Dictionary(Protocol):
    """Terms of about unit variance. The first are the characteristics' lines, in order."""

    @property
    def width(self) -> int: ...

    def expand(self, z: Floats, size: Floats, missing: Bools) -> Floats:
        """Terms by stocks, from ranks, and which are missing, that are stocks by characteristics."""


class HermiteDictionary:
    """Lines, curves and size surfaces, ordered so that a smaller k is a leading run of the terms.

    `partner` is the name that size goes by, which has no surface with itself. With None there are none at all.
    With `all_pairs`, any two others have a surface too.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        max_basis: int,
        partner: str | None = PARTNER,
        *,
        all_pairs: bool = False,
    ) -> None:
        self.names = names
        others = [place for place, name in enumerate(names) if partner not in (name, None)]
        pairs = [*((place, SIZE) for place in others), *combinations(others * all_pairs, 2)]
        self._paired, self._partners = [own for own, _ in pairs], [other for _, other in pairs]
        self._curves = np.empty((max_basis, len(names)), np.intp)
        self._surfaces = np.empty((max_basis, max_basis, len(self._paired)), np.intp)
        for degree in range(max_basis):
            places = np.arange(self.width_at(degree), self.width_at(degree + 1))
            new = np.maximum(*np.indices((max_basis, max_basis))) == degree
            self._curves[degree] = places[: len(names)]
            self._surfaces[new] = places[len(names) :].reshape(2 * degree + 1, len(self._paired))
        self.width = self.width_at(max_basis)

    def width_at(self, k: int) -> int:
        return len(self.names) * (1 + k) + len(self._paired) * k * k

    def blocks(self, k: int) -> list[Block]:
        """A surface's terms run through the size factors for each of the characteristic's in turn."""
        lines = [Block(name, "line", np.array([place])) for place, name in enumerate(self.names)]
        curves = [Block(name, "curve", self._curves[:k, place]) for place, name in enumerate(self.names)]
        surfaces = [
            Block(
                self.names[place], "surface", self._surfaces[:k, :k, pair].ravel(), (*self.names, None)[other]
            )
            for pair, (place, other) in enumerate(zip(self._paired, self._partners, strict=True))
        ]
        return lines + curves + surfaces

    def expand(self, z: Floats, size: Floats, missing: Bools) -> Floats:
        terms = np.empty((self.width, len(z)))
        main = averaged_where_missing(MAIN_EFFECTS(z.T), missing.T)
        terms[: len(self.names)] = main[0]
        terms[self._curves] = main[1 : 1 + len(self._curves)]
        if self._paired:
            ranks = np.vstack([z.T, size])
            factors = TENSOR_FACTORS(ranks)
            averaged_where_missing(factors[:, :SIZE], missing.T)
            # Where one of the two does not vary, a surface would be the other's curve in disguise.
            factors[:, np.ptp(ranks, axis=1) == 0] = 0
            own = factors[:, self._paired]
            partner = factors[:, SIZE] if self._partners[-1] == SIZE else factors[:, self._partners]
            for a, b in np.ndindex(self._surfaces.shape[:2]):
                first = self._surfaces[a, b, 0]
                np.multiply(own[a], partner[b], out=terms[first : first + len(self._paired)])
        return terms
