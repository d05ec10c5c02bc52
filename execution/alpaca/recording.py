"""Keeping Alpaca's replies, without keys or account ids, so that tests can replay a real account."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter, HTTPAdapter

SCRUBBED = "<scrubbed>"


class Reply(msgspec.Struct, frozen=True):
    """One request, and its answer as it came. No header is kept."""

    method: str
    path: str
    query: str
    status: int
    text: str


class _AccountIds(msgspec.Struct):
    id: str = ""
    account_number: str = ""


class Recorder(BaseAdapter):
    """A transport that keeps each reply that passes through it."""

    def __init__(self, network: BaseAdapter | None = None) -> None:
        self._network, self._replies = network or HTTPAdapter(), list[Reply]()

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        response, url = self._network.send(request, *arguments, **options), urlsplit(request.url or "")
        text = response.content.decode(errors="replace")
        self._replies.append(Reply(request.method or "", url.path, url.query, response.status_code, text))
        return response

    def close(self) -> None:
        self._network.close()

    def scrubbed(self, redact: Callable[[str], str]) -> list[Reply]:
        """The replies so far. An account's ids are removed wherever they occur."""
        ids = set[str]()
        for reply in self._replies:
            if reply.path.endswith("/v2/account"):
                with suppress(msgspec.DecodeError):
                    ids.update(msgspec.structs.astuple(msgspec.json.decode(reply.text, type=_AccountIds)))

        def scrub(text: str) -> str:
            for id_ in filter(None, ids):
                text = text.replace(id_, SCRUBBED)
            return redact(text)

        return [msgspec.structs.replace(reply, text=scrub(reply.text)) for reply in self._replies]
