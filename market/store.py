"""A loaded market, kept on disk and mapped into memory, so that a command reads only the days that it needs.

The arrays lie in one file. An index names that file and holds its checksum, which each load verifies.
"""

import hashlib
import mmap
import secrets
import shutil
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from config.cache import evict_if_disk_is_low, prepare_directory, read_cache, write_cache
from config.fingerprint import get_code_fingerprint
from config.months import Month
from market.arrays import Ints, digest
from market.io.swap import folder_stamp
from market.sources.manifest import find_manifest
from market.view import Market

T = TypeVar("T")
Array = TypeVar("Array", bound=NDArray[Any])

SYNTHETIC_MARKER = "SYNTHETIC.txt"
"""A folder with this file holds made-up data, and every result from it says so."""
INDEX = "index"
MAPPED_FROM = 2**16
"""Bytes. A smaller array stays in memory while the folder is read."""
ALIGNMENT = 64
PARTS = 6
_MAPS: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


class Keep(Protocol):
    def __call__(self, array: Array, /) -> Array:
        """A read-only equal of `array`, which need not stay in memory."""


def in_memory(array: Array, /) -> Array:
    return array


def market_stamp(folder: Path, renames: Mapping[str, str], date_order: str, decimal: str) -> str:
    """Changes with the folder's files, with how they are read, and with the code that reads them."""
    marks = (folder / SYNTHETIC_MARKER).exists(), find_manifest(folder) is not None
    notation = sorted(renames.items()), date_order, decimal
    return digest(folder_stamp(folder), notation, marks, get_code_fingerprint())


def stored_market(store: Path, stamp: str, read: Callable[[Keep], Market]) -> Market:
    """The market with this `stamp` from the folder `store`. If it is not there, it is `read` and put there."""
    evict_if_disk_is_low(store)
    if market := _read_verified_market(store, stamp):
        return market
    shutil.rmtree(store, ignore_errors=True)
    with suppress(_WriteError):
        return _Writer(store).write_market(read)
    # The arrays that were mapped would keep the deleted file's blocks allocated, on a disk that may be full.
    return read(in_memory)


def _read_verified_market(store: Path, stamp: str) -> Market | None:
    if index := read_cache(store / INDEX, _Index, stamp):
        with suppress(OSError, msgspec.DecodeError), (store / index.file).open("rb") as file:
            if hashlib.file_digest(file, xxhash.xxh3_128).digest() == index.checksum:
                return msgspec.msgpack.decode(index.market, type=Market, dec_hook=_decoder(_map(file)))
    return None


def page_out() -> None:
    """Give back the memory of all mapped arrays. What is touched again comes from the system's file cache."""
    if sys.platform != "win32":
        for mapping in list(_MAPS):
            mapping.madvise(mmap.MADV_DONTNEED)


def paged(items: Iterable[T], every: int = 250) -> Iterator[T]:
    """`items`, with a `page_out` every so often, for a loop that walks the whole of a matrix."""
    for count, item in enumerate(items):
        if count % every == 0:
            page_out()
        yield item
    page_out()


def cells_of(matrix: NDArray[Any], rows: Ints, columns: Ints) -> NDArray[Any]:
    """`matrix[rows, columns]`, for rising rows, without all of a mapped matrix in memory at once."""
    parts = zip(np.array_split(rows, PARTS), np.array_split(columns, PARTS), strict=True)
    return np.concatenate([matrix[part] for part in paged(parts, every=1)])


def columns_of(matrix: NDArray[Any], columns: Ints) -> NDArray[Any]:
    """`matrix[:, columns]`, in the same way."""
    return np.vstack([part.take(columns, axis=1) for part in paged(np.array_split(matrix, PARTS), every=1)])


class _Place(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    offset: int


class _Index(msgspec.Struct):
    file: str
    checksum: bytes
    market: bytes


class _WriteError(Exception):
    """The array file could not be written. It is no OSError, which would be reported as the market's own."""


class _Writer:
    """If the store can't be created, or the disk is low, the remaining arrays stay in memory and nothing is stored."""

    def __init__(self, store: Path) -> None:
        self._path, self._is_incomplete = store / secrets.token_hex(8), False
        self._file: BinaryIO | None = None
        self._checksum = xxhash.xxh3_128()
        self._places: dict[int, tuple[object, _Place]] = {}

    def write_market(self, read: Callable[[Keep], Market]) -> Market:
        """Call `read`, and store its result. The file needs no fsync, since each load verifies its checksum."""
        is_stored = False
        try:
            market = read(self._keep)
            encoded = msgspec.msgpack.encode(market, enc_hook=self._encode)
            # Another process that is filling the store deletes this file, and writes its own index.
            if not self._is_incomplete and self._path.exists():
                index = _Index(self._path.name, self._checksum.digest(), encoded)
                is_stored = write_cache(self._path.with_name(INDEX), index, market.stamp)
            return market
        finally:
            self._places.clear()
            with suppress(OSError):
                if self._file:
                    self._file.close()
            with suppress(OSError):
                if not is_stored:
                    self._path.unlink()

    def _keep(self, array: Array, /) -> Array:
        with suppress(OSError):
            if array.nbytes >= MAPPED_FROM and (place := self._append(array)) and self._file:
                mapped: Array = _array(_map(self._file), place)
                self._places[id(mapped)] = mapped, place
                return mapped
        return array

    def _append(self, array: NDArray[Any]) -> _Place | None:
        if self._is_incomplete:
            return None
        try:
            prepare_directory(self._path.parent, array.nbytes)
            file = self._file = self._file or self._path.open("w+b")
        except OSError:
            self._is_incomplete = True
            return None
        padding = bytes(ALIGNMENT - file.tell() % ALIGNMENT)
        place = _Place(array.dtype.str, array.shape, file.tell() + len(padding))
        try:
            for chunk in (padding, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data):
                file.write(chunk)
                self._checksum.update(chunk)
            file.flush()
        except OSError as error:
            raise _WriteError from error
        return place

    def _encode(self, value: Any) -> object:
        if isinstance(value, Month):
            return str(value)
        return self._places[id(value)][1] if id(value) in self._places else self._append(value)


def _decoder(mapping: mmap.mmap) -> Callable[[type, Any], object]:
    def decode(kind: type, value: Any) -> object:
        return Month.parse(value) if kind is Month else _array(mapping, _Place(*value))

    return decode


def _map(file: BinaryIO) -> mmap.mmap:
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    _MAPS.add(mapping)
    return mapping


def _array(mapping: mmap.mmap, place: _Place) -> Any:
    return np.frombuffer(mapping, place.dtype, prod(place.shape), place.offset).reshape(place.shape)
