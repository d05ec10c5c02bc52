"""Telling a person. A failing alert never holds up trading or halting."""

import logging
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from config.secrets import Secrets, WatchedSecrets, is_loopback

if TYPE_CHECKING:
    from apprise import Apprise

PATIENCE_SECONDS = 10.0
TALKATIVE_LIBRARIES = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")
"""They log the addresses that they call, and ours hold tokens."""
APPRISE_CRASH_LOG = re.compile("raised an exception|Could not prepare")
"""Apprise reports an exception only in its result's log, with the status of a failed delivery."""

log = logging.getLogger(__name__)


class Notifier(Protocol):
    def send(self, title: str, body: str) -> bool:
        """Whether anyone was told. Users' words belong in `body`, which stays plain text on every service."""

    def beat(self, healthy: bool) -> None:
        """Feed the dead-man's switch, or let it go hungry."""


class AppriseNotifier:
    """Never raises, and never waits longer than `patience_seconds`."""

    def __init__(self, secrets: Secrets | WatchedSecrets, patience_seconds: float = PATIENCE_SECONDS) -> None:
        self._secrets = secrets
        self._patience = patience_seconds
        for logger in map(logging.getLogger, TALKATIVE_LIBRARIES):
            logger.handlers, logger.propagate = [logging.NullHandler()], False

    def send(self, title: str, body: str) -> bool:
        return None in self.send_to_each(title, body)

    def send_to_each(self, title: str, body: str) -> list[str | None]:
        """For each address, why the alert was not delivered, or None if it was."""
        title = " ".join(self._sendable(title).split())
        body = self._sendable(body).strip() or title
        jobs = {
            f"Alert address {position}": partial(_notify, url, title, body)
            for position, url in enumerate(self._secrets.alert_urls, 1)
        }
        failures = self._attempt(jobs, "the alert")
        for failure in filter(None, failures):
            log.warning("%s: %s", failure, title)
        return failures

    def beat(self, healthy: bool) -> None:
        if healthy and (url := self._secrets.heartbeat_url):
            jobs = {"The heartbeat address": partial(_ping, url, self._patience)}
            for failure in filter(None, self._attempt(jobs, "the heartbeat")):
                log.warning("%s.", failure)

    def problems(self) -> list[str]:
        """Sends nothing. An address is named by its position, because it is a secret."""
        try:
            return [
                f"Address {position} in DECILE_ALERT_URLS is not one that Apprise understands."
                for position, url in enumerate(self._secrets.alert_urls, 1)
                if not _load(url)
            ]
        except Exception as error:
            return [f"{_describe_internal_error(error, 'any alert')}."]

    def _sendable(self, text: str) -> str:
        # A reason typed in the wrong encoding arrives with lone surrogates, which no service can be sent.
        return self._secrets.redact(text).encode(errors="replace").decode()

    def _attempt(self, jobs: Mapping[str, Callable[[], bool]], subject: str) -> list[str | None]:
        """Run the `jobs`, keyed by address label, and return why each failed to deliver `subject`, or None.

        They run on daemon threads, because a socket's timeout does not bound a slow response.
        """
        failures: dict[str, str | None] = {label: f"{label} did not take {subject}" for label in jobs}

        def run_job(label: str) -> None:
            try:
                if jobs[label]():
                    failures[label] = None
            except Exception as error:
                failures[label] = _describe_internal_error(error, subject)

        deadline = time.monotonic() + self._patience
        threads = {label: threading.Thread(target=run_job, args=(label,), daemon=True) for label in jobs}
        for label, thread in threads.items():
            try:
                thread.start()
            except RuntimeError as error:
                failures[label] = _describe_internal_error(error, subject)
        for thread in filter(threading.Thread.is_alive, threads.values()):
            thread.join(max(0.0, deadline - time.monotonic()))
        return list(failures.values())


class AppriseInternalError(Exception):
    """Apprise caught an exception of its own while it prepared or sent an alert."""


def _describe_internal_error(error: Exception, subject: str) -> str:
    """Without the message of `error`, which may quote an address."""
    return (
        f"An internal error ({type(error).__name__}) prevents sending {subject}. Reinstall Decile's "
        "dependencies at the versions that it requires"
    )


def _load(url: str) -> "Apprise":
    """Empty, and so false, if the address can't be parsed."""
    from apprise import Apprise, AppriseAsset

    # With a pool or a time limit of its own, Apprise starts threads that would keep the process from exiting.
    services = Apprise(
        asset=AppriseAsset(app_id="Decile", app_desc="Decile", async_mode=False, service_timeout=0)
    )
    with suppress(ValueError):
        url.encode()  # Apprise accepts a byte that is not UTF-8, and fails on it when it sends.
        services.add(url)
    return services


def _notify(url: str, title: str, body: str) -> bool:
    # Apprise escapes a body for HTML and Markdown services only when told that it is text.
    result = _load(url).notify(body, title, body_format="text")
    if any(result):
        return True
    if any(APPRISE_CRASH_LOG.search(entry.message) for entry in result.logs()):
        raise AppriseInternalError
    return False


def _ping(url: str, timeout: float) -> bool:
    import requests

    with suppress(requests.RequestException, ValueError), requests.Session() as session:
        session.trust_env = not is_loopback(url)
        with session.get(url, timeout=timeout, allow_redirects=False, stream=True) as reply:
            return 200 <= reply.status_code < 300
    return False
