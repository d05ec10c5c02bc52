"""Keys and private addresses: read from the environment or the home's `.env`, and never written anywhere."""

import ipaddress
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from dotenv import dotenv_values

from config.errors import BadInputError, RefusedError

PAPER_URL = "https://paper-api.alpaca.markets"
DATA_URL = "https://data.alpaca.markets"
REDACTED = "[secret]"
KEY_NAMES = ("APCA_API_KEY_ID", "APCA_API_SECRET_KEY")

# Parsers disagree on the host of an odd address, so only the plainest form counts as loopback.
PLAIN_ADDRESS = re.compile(r"https?://(localhost|[0-9.]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?(/[!-~]*)?")


@dataclass(frozen=True)
class AlpacaAccess:
    key_id: str = field(repr=False)
    secret_key: str = field(repr=False)
    trading_url: str
    data_url: str


@dataclass(frozen=True)
class Secrets:
    values: dict[str, str] = field(repr=False)

    @classmethod
    def read(cls, home: Path) -> "Secrets":
        """The environment wins over `.env`."""
        try:
            stored = dotenv_values(home / ".env", encoding="utf-8-sig", interpolate=False)
        except UnicodeDecodeError:
            raise BadInputError(f"{home / '.env'} is not UTF-8 text. Save it again as UTF-8.") from None
        except OSError as error:
            raise BadInputError(f"{home / '.env'} can't be read: {error.strerror}.") from None
        return cls.among([*stored.items(), *os.environ.items()])

    @classmethod
    def among(cls, pairs: Iterable[tuple[str, str | None]]) -> "Secrets":
        """Ours, out of any names and values."""
        return cls({k: v.strip() for k, v in pairs if v and v.strip() and k.startswith(("APCA_", "DECILE_"))})

    @property
    def alert_urls(self) -> list[str]:
        return self.values.get("DECILE_ALERT_URLS", "").split()

    @property
    def heartbeat_url(self) -> str | None:
        return self.values.get("DECILE_HEARTBEAT_URL")

    def alpaca(self) -> AlpacaAccess:
        """Refuses any address but Alpaca's paper and data hosts, or loopback."""
        trading_url = self._address("APCA_API_BASE_URL", PAPER_URL)
        data_url = self._address("APCA_API_DATA_URL", DATA_URL)
        if missing := [name for name in KEY_NAMES if name not in self.values]:
            raise BadInputError(
                f"No Alpaca paper key: set {' and '.join(missing)} in the environment or the home's .env."
            )
        for name in KEY_NAMES:
            # An HTTP library would refuse it too, but would quote it in the error.
            if not re.fullmatch(r"[!-~]+", self.values[name]):
                raise BadInputError(f"{name} holds a space or a character that no key has. Paste it again.")
        key_id, secret_key = (self.values[name] for name in KEY_NAMES)
        return AlpacaAccess(key_id, secret_key, trading_url, data_url)

    def redact(self, text: str) -> str:
        """`text` without our keys, alert addresses or heartbeat address, or the tokens inside those."""
        addresses = [*self.alert_urls, self.heartbeat_url or ""]
        secrets = {*addresses, *(self.values.get(name, "") for name in KEY_NAMES)}
        secrets.update(*map(_tokens, addresses))
        secrets |= set(map(unquote, secrets))
        # Longest first, so that a secret inside another leaves none of the longer one behind.
        hidden = sorted((secret for secret in secrets if len(secret) >= 6), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, hidden)), REDACTED, text) if hidden else text

    def _address(self, name: str, official: str) -> str:
        # Alpaca's dashboard shows the address with /v2, which the client appends itself.
        url = self.values.get(name, official).rstrip("/").removesuffix("/v2")
        if url != official and not is_loopback(url):
            raise RefusedError(
                f"Decile trades on paper only: {name} must be {official} or a loopback address."
            )
        return url


class WatchedSecrets:
    """A home's secrets as they are at each use, for a process that outlives an edit of `.env`."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._seen = [Secrets.among(os.environ.items())]

    @property
    def alert_urls(self) -> list[str]:
        return self._current().alert_urls

    @property
    def heartbeat_url(self) -> str | None:
        return self._current().heartbeat_url

    def redact(self, text: str) -> str:
        """`text` without any secret that it has ever read."""
        self._current()
        for secrets in reversed(self._seen):
            text = secrets.redact(text)
        return text

    def _current(self) -> Secrets:
        """The latest that could be read."""
        with suppress(BadInputError):
            if (fresh := Secrets.read(self._home)) != self._seen[-1]:
                self._seen.append(fresh)
        return self._seen[-1]


def is_loopback(url: str) -> bool:
    address = PLAIN_ADDRESS.fullmatch(url)
    if address is None:
        return False
    try:
        return address[1] == "localhost" or ipaddress.ip_address(address[1].strip("[]")).is_loopback
    except ValueError:
        return False


def _tokens(address: str) -> list[str]:
    """A password, and the parts that are no plain word. Errors quote an address in pieces."""
    parts = re.split(r"[/:@?&=,#]", address.partition("://")[2])
    tokens = [part for part in parts if len(part) >= 8 and not re.fullmatch(r"[a-z]{1,15}|127[0-9.]+", part)]
    return tokens + re.findall(r"://[^/:@]*:([^/]*)@", address)
