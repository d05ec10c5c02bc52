"""The reply to an action never contradicts the state that the page shows."""

import threading
import time

import pytest

from tests.decile.live.helpers import a_long, at_order
from tests.decile.web.page_client import TIMEOUT_SECONDS, extract_reply
from tests.simulation.template import EVE, FIRST


def test_a_flatten_reply_goes_when_trading_resumes(served_paper, page_client):
    url = page_client.submit_form("flatten")
    assert "Every position is closed" in page_client.get_reply(url)
    served_paper.resume()
    reply = page_client.get_reply(url)
    assert "Halted" not in reply
    assert "closed" not in reply
    served_paper.tick(FIRST)
    assert served_paper.exchange.positions
    assert "Every position is closed" not in page_client.get_page(url)


def test_a_resume_reply_goes_at_a_new_halt(served_paper, page_client):
    served_paper.halt()
    url = page_client.submit_form("resume")
    assert "Resumed." in page_client.get_reply(url)
    served_paper.home.flags.set(served_paper.clock.now(), "decile", "drawdown", "A later trip.")
    reply = page_client.get_reply(url)
    assert "Resumed" not in reply
    assert "The resume requested at 2024-09-30 11:05 New York has ended." in reply


def test_a_halt_reply_goes_when_a_flatten_sends_orders(served_paper, page_client):
    url = page_client.submit_form("halt")
    assert "No order will be sent" in page_client.get_reply(url)
    served_paper.flatten()
    assert "No order will be sent" not in page_client.get_reply(url)


def test_a_halt_that_is_waiting_for_the_broker_does_not_outlive_a_resume(served_paper, page_client):
    form, has_blocked, release = page_client.get_form("halt"), threading.Event(), threading.Event()

    def block_first_request(_):
        if not has_blocked.is_set():
            has_blocked.set()
            release.wait(TIMEOUT_SECONDS)

    served_paper.exchange.before_request.append(block_first_request)
    try:
        url = page_client.submit_form("halt", form).replace("/review", "/")
        assert has_blocked.wait(TIMEOUT_SECONDS)
        assert "Halted." in extract_reply(page_client.client.get(url).text)
        served_paper.resume()
        assert "Halted" not in extract_reply(page_client.client.get(url).text)
    finally:
        release.set()
    assert "Halted" not in page_client.get_reply(url)


def test_a_refusal_goes_once_its_cause_is_settled(served_paper, page_client):
    symbol = a_long(served_paper)
    served_paper.exchange.set_position(symbol, 0)
    served_paper.tick()
    url = page_client.submit_form("resume")
    served_paper.at(EVE, 12)
    assert "Still halted" in page_client.get_reply(url)
    served_paper.accept(symbol)
    served_paper.resume()
    reply = page_client.get_reply(url)
    assert "Still halted" not in reply
    assert "reported a failure" in reply


def test_a_successful_reply_expires(served_paper, page_client):
    url = page_client.submit_form("halt")
    assert "Halted." in page_client.get_reply(url)
    served_paper.at(EVE, 11, 10)
    assert page_client.get_reply(url) == ""


def test_a_used_halt_form_acts_again_during_a_flatten(served_paper, page_client):
    form = page_client.get_form("halt")
    page_client.get_reply(page_client.submit_form("halt", form))
    at_order(served_paper, 2, lambda: page_client.submit_form("halt", form))
    page_client.get_reply(page_client.submit_form("flatten"))
    assert sorted(halt.flatten for halt in served_paper.home.flags.read()) == [False, False, True]


@pytest.mark.parametrize(
    ("action", "expected_reply"), [("halt", "The flatten is stopped"), ("resume", "Resumed.")]
)
def test_a_button_stops_the_flatten_that_the_page_is_running(
    served_paper, page_client, action, expected_reply
):
    has_blocked, release = threading.Event(), threading.Event()
    at_order(served_paper, 3, lambda: has_blocked.set() or release.wait(TIMEOUT_SECONDS))
    try:
        flatten_url = page_client.submit_form("flatten")
        assert has_blocked.wait(TIMEOUT_SECONDS)
        reply_url = page_client.submit_form(action)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while len(served_paper.home.flags.read()) < 2:
            assert time.monotonic() < deadline, "no flag was raised to stop the flatten"
            time.sleep(0.05)
    finally:
        release.set()
    assert "Every position is closed" not in page_client.get_reply(flatten_url)
    assert expected_reply in page_client.get_reply(reply_url)
    assert len(served_paper.exchange.positions) == 7
