"""A client that reads the live page and submits its forms as a browser would."""

import re
import time
from html import unescape

from werkzeug.datastructures import MultiDict

TOKEN = "the-token"
TIMEOUT_SECONDS = 30


class PageClient:
    def __init__(self, client):
        self.client = client

    def get_page(self, url=f"/review?token={TOKEN}"):
        """Return the page at `url`, once it is waiting for neither an action nor the broker."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while re.search("Waiting for the broker|Asking the broker", html := self.client.get(url).text):
            assert time.monotonic() < deadline, "the page is still waiting"
            time.sleep(0.05)
        return html

    def get_form(self, action):
        """Return the hidden fields of the form for `action`, with a reason and a confirmation."""
        form_html = re.search(f'<form id="{action}".*?</form>', self.get_page(), re.DOTALL)[0]
        fields = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', form_html)
        return MultiDict([*fields, ("reason", "A test."), ("confirm", "yes")])

    def submit_form(self, action, form=None, **fields):
        """Post the form, and return the URL of its reply."""
        data = MultiDict([*(form or self.get_form(action)).items(multi=True), *fields.items()])
        self.client.post(f"/{action}", data=data, headers={"Origin": "http://localhost"})
        return f"/review?token={TOKEN}&reply={action}-{data['once']}"

    def get_reply(self, url):
        return extract_reply(self.get_page(url))


def extract_reply(html):
    match = re.search(r'<div id="reply">(.*?)</div>', html, re.DOTALL)
    return unescape(match[1]) if match else ""
