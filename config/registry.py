"""The registry behind each seam: model, portfolio rule, broker and data source."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from config.errors import BadInputError
from config.section import Section
from config.settings import validate_table

Factory = TypeVar("Factory", bound=Callable[..., object])


@dataclass(frozen=True)
class Entry(Generic[Factory]):
    """One implementation of a seam.

    Attributes
    ----------
    name : str
        What users write in `decile.toml`.
    make : callable
        Builds it. Its first argument is its own settings.
    settings : type
        The class of those settings.
    version : int
        Raise it when its results change, so that nothing cached from before is used.
    """

    name: str
    make: Factory
    settings: type[Section] = Section
    version: int = 1


class Registry(Mapping[str, Entry[Factory]]):
    """A seam's implementations by name.

    An entry's settings are the table of `decile.toml` that has its settings class, if there is one, and
    otherwise the `options` of the seam's own table.
    """

    def __init__(self, key: str, *entries: Entry[Factory], also: Sequence[str] = ()) -> None:
        """`key` is the setting that chooses an entry, and `also` its values that are none."""
        self._key, self._also = key, also
        self._entries = {entry.name: entry for entry in entries}

    def __getitem__(self, name: str) -> Entry[Factory]:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def require(self, name: str) -> Entry[Factory]:
        """The entry called `name`, or an error that lists the choices."""
        if name not in self:
            raise BadInputError(f"{self._key} is {name!r}. Choose from: {', '.join([*self._also, *self])}.")
        return self[name]

    def settings(self, name: str, tables: Section) -> Any:
        """An entry's own settings, validated, out of all of them."""
        kind, table = self.require(name).settings, self._key.partition(".")[0]
        if kind is Section:
            return Section()
        own = next((section for _, section in tables if type(section) is kind), None)
        return own or validate_table(kind, getattr(tables, table).options, f"{table}.options")

    def identity(self, name: str, tables: Section) -> tuple[str, int, str]:
        """All that an entry's results depend on besides its data, for cache keys."""
        return name, self.require(name).version, self.settings(name, tables).model_dump_json()

    @contextmanager
    def adding(self, entry: Entry[Factory]) -> Iterator[None]:
        """Offer one more entry for the length of a `with` block."""
        before, self._entries = self._entries, self._entries | {entry.name: entry}
        try:
            yield
        finally:
            self._entries = before
