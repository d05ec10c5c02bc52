"""Asking an outside service over HTTP: paced, with a timeout, and repeated only where the caller says so."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
from requests.adapters import BaseAdapter
from urllib3.exceptions import NewConnectionError
from urllib3.util import parse_url

from config.errors import ServiceError
from config.secrets import is_loopback
from market.sources.rate_limit import RateLimiter

T = TypeVar("T")

Query = Mapping[str, str | int]

MAX_REDIRECTS = 5


@dataclass(eq=False)
class CallError(ServiceError):
    """One request that got no usable answer. Others may still work."""

    text: str
    status: int = 0
    """HTTP's, or 0 without a whole reply."""
    message: str = ""
    """The service's own words. Empty if the reply may be a gateway's."""
    coded: bool = False
    """Whether the reply has one of the service's error codes."""
    left: bool = True
    """False only if no connection was ever made."""
    retry_after: int | None = None

    def __post_init__(self) -> None:
        super().__init__(self.text)


@dataclass(frozen=True)
class Backoff:
    """The seconds to wait before each repeat of a request."""

    after_error: Sequence[float]
    after_throttling: Sequence[float]
    is_lasting: Callable[[CallError], bool]
    """Whether asking again would get the same answer."""
    longest: float
    """The most that a Retry-After is obeyed."""


class _Refusal(msgspec.Struct):
    message: str = ""
    code: object = None


class Http:
    """One service's connection. It quotes no header, and by default follows no redirect, so no key can leak.

    Parameters
    ----------
    name : str
        The service, as errors call it.
    headers : mapping
        Sent with each request. Their values are kept out of errors.
    timeout : float
        Seconds for which the service may stay silent.
    limiter, backoff, sleep
        The pace, the waits between repeats, and how to wait.
    adapter : BaseAdapter, optional
        Takes the place of the network, for tests.
    publisher_domain : str, optional
        For a service whose requests carry no keys: the domain within which a GET may be redirected.
    """

    def __init__(
        self,
        name: str,
        headers: Mapping[str, str],
        timeout: float,
        limiter: RateLimiter,
        backoff: Backoff,
        sleep: Callable[[float], object],
        adapter: BaseAdapter | None = None,
        publisher_domain: str | None = None,
    ) -> None:
        self._publisher_domain = publisher_domain
        self.name, self.limiter, self.backoff, self.sleep = name, limiter, backoff, sleep
        self._headers, self._timeout = headers, timeout
        self._remote, self._local = requests.Session(), requests.Session()
        self._local.trust_env = (
            False  # A proxy from the environment would be shown the headers of plain HTTP.
        )
        if adapter:
            self._remote.mount("https://", adapter)
            self._local.mount("http://", adapter)

    def close(self) -> None:
        self._remote.close()
        self._local.close()

    def retry(self, request: Callable[[], T]) -> T:
        """Make a request in its turn, and again after a failure that may pass. It must be safe to repeat."""
        errors, throttled = iter(self.backoff.after_error), iter(self.backoff.after_throttling)
        while True:
            self.limiter.wait()
            try:
                return request()
            except CallError as error:
                wait = next(throttled if error.status == 429 else errors, None)
                if wait is None or self.backoff.is_lasting(error):
                    raise
                self.sleep(
                    min(wait if error.retry_after is None else error.retry_after, self.backoff.longest)
                )

    def once(self, method: str, url: str, query: Query | None = None, body: Any = None) -> bytes:
        """Make one request, at once, and return the body of a successful reply. Only a redirect adds another."""
        path, reply = urlsplit(url).path, self._send(method, url, query, body)
        for _ in range(MAX_REDIRECTS if method == "GET" else 0):
            if (target_url := self._get_redirect_url(reply)) is None:
                break
            reply = self._send(method, target_url, None, None)
        if 200 <= reply.status_code < 300:
            return reply.content
        raise self._refusal(path, reply)

    def _get_redirect_url(self, reply: requests.Response) -> str | None:
        """Return where `reply` redirects to, if that is its own origin, or https within `publisher_domain`."""
        if self._publisher_domain is None or not reply.is_redirect:
            return None
        with suppress(ValueError):
            # urllib3 makes the connection, so its parser decides which host an address names.
            source, target = parse_url(reply.url), parse_url(urljoin(reply.url, reply.headers["Location"]))
            is_same_origin = (source.scheme, source.netloc) == (target.scheme, target.netloc)
            is_publishers = all(
                f".{url.host}".endswith(f".{self._publisher_domain}") for url in (source, target)
            )
            if is_same_origin or (is_publishers and target.scheme == "https"):
                return target.url
        return None

    def _send(self, method: str, url: str, query: Query | None, body: Any) -> requests.Response:
        session, path = self._local if is_loopback(url) else self._remote, urlsplit(url).path
        try:
            return session.request(
                method,
                url,
                query,
                headers=self._headers,
                json=body,
                timeout=self._timeout,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            cause = getattr(error.args[0], "reason", None) if error.args else None
            left = not (isinstance(error, requests.ConnectTimeout) or isinstance(cause, NewConnectionError))
            # The cause is dropped, because it can quote a header or a whole page.
            problem = (
                f"did not answer {path} ({type(error).__name__})" if left else f"can't be reached for {path}"
            )
            raise CallError(f"{self.name} {problem}.", left=left) from None

    def decode(self, url: str, content: bytes, shape: type[T]) -> T:
        """Read a JSON reply."""
        try:
            return msgspec.json.decode(content, type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise CallError(f"{self.name} sent an unreadable reply to {urlsplit(url).path}.") from None

    def _refusal(self, path: str, reply: requests.Response) -> CallError:
        try:
            said = self.decode(path, reply.content, _Refusal)
        except CallError:
            said = _Refusal()
        message, asked = said.message, reply.headers.get("Retry-After", "")
        for secret in self._headers.values():
            message = message.replace(secret, "[secret]")
        text = f"{self.name} answered {reply.status_code} to {path}: {message[:300] or 'an error page'}"
        coded, wait = isinstance(said.code, int), int(asked) if asked.isdecimal() else None
        return CallError(text, reply.status_code, message[:300], coded, retry_after=wait)
