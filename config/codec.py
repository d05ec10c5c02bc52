"""Records to and from JSON and MessagePack, with months as YYYY-MM."""

import json
from typing import Any, TypeVar

import msgspec

from config.errors import BadInputError
from config.inputs import replace_invalid_characters
from config.months import Month

T = TypeVar("T")


def _write_month(value: object) -> str:
    if isinstance(value, Month):
        return str(value)
    raise NotImplementedError(type(value))


def _read_month(_: type, text: object) -> Month:
    try:
        return Month.parse(str(text))
    except BadInputError as error:
        raise ValueError(str(error)) from None


_encode_json = msgspec.json.Encoder(enc_hook=_write_month).encode
to_msgpack = msgspec.msgpack.Encoder(enc_hook=_write_month).encode


def to_json(value: object) -> bytes:
    """Encode `value`. A path or an error message can hold bytes that are not UTF-8, which become U+FFFD."""
    try:
        return _encode_json(value)
    except UnicodeEncodeError:
        text = replace_invalid_characters(json.dumps(to_builtins(value), ensure_ascii=False))
        return _encode_json(json.loads(text))


def from_json(content: bytes, kind: type[T]) -> T:
    """Decode and validate JSON. Raises `msgspec.DecodeError` if it is no `kind`."""
    return msgspec.json.decode(content, type=kind, dec_hook=_read_month)


def from_msgpack(content: bytes, kind: type[T]) -> T:
    """As `from_json`, for MessagePack."""
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_read_month)


def to_builtins(value: object) -> Any:
    """Turn records, dates and months into JSON's own types."""
    return msgspec.to_builtins(value, enc_hook=_write_month)


def from_builtins(value: object, kind: type[T]) -> T:
    """Undo `to_builtins`."""
    return msgspec.convert(value, kind, dec_hook=_read_month)
