"""The port through which long work tells how far it is."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Sequence[T], label: str, /) -> Iterable[T]:
        """Yield `items`, showing how many are done."""


def silent(items: Sequence[T], label: str, /) -> Iterable[T]:
    return items
