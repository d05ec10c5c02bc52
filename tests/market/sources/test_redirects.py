"""Which redirects are followed. An in-process adapter answers every address, so nothing is sent."""

import io

import pytest
import requests

from market.sources.http import Backoff, CallError, Http
from market.sources.rate_limit import RateLimiter

SOURCE_URL = "https://cdn.publisher.example/vix.csv"


class RedirectingAdapter(requests.adapters.BaseAdapter):
    def __init__(self, locations):
        self.locations, self.requested_urls = locations, []

    def send(self, request, **_):
        self.requested_urls.append(request.url)
        response = requests.Response()
        response.request, response.url, response.raw = request, request.url, io.BytesIO(b"content")
        response.status_code = 307 if request.url in self.locations else 200
        if request.url in self.locations:
            response.headers["Location"] = self.locations[request.url]
        return response

    def close(self):
        pass


def make_client(adapter, publisher_domain="publisher.example"):
    backoff = Backoff((), (), lambda _: True, 0)
    limiter = RateLimiter(100, 1, sleep=lambda _: None)
    client = Http("Publisher", {}, 1, limiter, backoff, lambda _: None, adapter, publisher_domain)
    client._remote.mount("http://", adapter)
    return client


@pytest.mark.parametrize(
    "location",
    ["https://cdn-api.publisher.example/vix.csv", "https://publisher.example/vix.csv", "/moved.csv"],
)
def test_a_redirect_within_the_publishers_domain_is_followed(location):
    adapter = RedirectingAdapter({SOURCE_URL: location})
    assert make_client(adapter).once("GET", SOURCE_URL) == b"content"
    assert adapter.requested_urls[1].endswith(location)


@pytest.mark.parametrize(
    ("location", "publisher_domain"),
    [
        ("http://cdn.publisher.example/vix.csv", "publisher.example"),
        ("https://otherpublisher.example/vix.csv", "publisher.example"),
        ("https://publisher.example.other.example/vix.csv", "publisher.example"),
        ("https://publisher.example@other.example/vix.csv", "publisher.example"),
        ("/moved.csv", None),
    ],
)
def test_any_other_redirect_is_refused(location, publisher_domain):
    adapter = RedirectingAdapter({SOURCE_URL: location})
    with pytest.raises(CallError, match="answered 307"):
        make_client(adapter, publisher_domain).once("GET", SOURCE_URL)
    assert adapter.requested_urls == [SOURCE_URL]


def test_a_redirect_loop_ends():
    adapter = RedirectingAdapter({SOURCE_URL: SOURCE_URL})
    with pytest.raises(CallError, match="answered 307"):
        make_client(adapter).once("GET", SOURCE_URL)
    assert len(adapter.requested_urls) == 6


def test_sync_gets_a_vix_that_has_moved(rig):
    settings_file = rig.path / "decile.toml"
    settings_file.write_text(settings_file.read_text("utf-8").replace("/vix.csv", "/old/vix.csv"), "utf-8")
    assert rig.sync().warnings == []
    assert (rig.folder / "states.parquet").is_file()
