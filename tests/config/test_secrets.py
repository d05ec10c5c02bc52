"""The guard is tested on `Secrets.alpaca()` alone: no client is made, and no address is called."""

import os

import pytest

from config.errors import BadInputError, RefusedError
from config.secrets import DATA_URL, PAPER_URL, Secrets

KEYS = {"APCA_API_KEY_ID": "PKTESTKEY12345", "APCA_API_SECRET_KEY": "PKTESTKEY12345-and-the-rest"}


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("APCA_", "DECILE_"))]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("given", [None, PAPER_URL, f"{PAPER_URL}/", f"{PAPER_URL}/v2", f"{PAPER_URL}/v2/"])
def test_the_paper_host_is_the_default_and_may_be_pasted_from_the_dashboard(given):
    access = Secrets(KEYS | ({"APCA_API_BASE_URL": given} if given else {})).alpaca()
    assert (access.trading_url, access.data_url) == (PAPER_URL, DATA_URL)


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:8123", "http://localhost:1", "https://[::1]:9", "http://127.9.9.9"]
)
def test_loopback_is_allowed(url):
    access = Secrets(KEYS | {"APCA_API_BASE_URL": url, "APCA_API_DATA_URL": url}).alpaca()
    assert access.trading_url == access.data_url == url


@pytest.mark.parametrize("name", ["APCA_API_BASE_URL", "APCA_API_DATA_URL"])
@pytest.mark.parametrize(
    "url",
    [
        "https://api.alpaca.markets",
        "http://paper-api.alpaca.markets",
        "paper-api.alpaca.markets",
        "https://paper-api.alpaca.markets.example.com",
        "https://data.alpaca.markets.example.com",
        "https://paper-api.alpaca.markets@example.com",
        "https://example.com/https://paper-api.alpaca.markets",
        "https://p\N{CYRILLIC SMALL LETTER A}per-api.alpaca.markets",
        "http://127.0.0.1.example.com",
        "http://localhost.example.com",
        "http://127.0.0.1@example.com",
        "http://example.com\\@127.0.0.1",
        "http://example.com#@127.0.0.1",
        "http://127.0.0.1:80.example.com",
        "http://[::1].example.com",
        "http://127.0.\t0.1",
        "http://0127.0.0.1",
        "http://192.0.2.1",
        "ftp://127.0.0.1",
        "/v2",
    ],
)
def test_any_other_address_is_refused(name, url):
    with pytest.raises(RefusedError, match=f"paper only: {name} must be"):
        Secrets(KEYS | {name: url}).alpaca()


def test_a_missing_key_is_named():
    with pytest.raises(BadInputError, match="set APCA_API_SECRET_KEY in"):
        Secrets({"APCA_API_KEY_ID": "PKTESTKEY12345"}).alpaca()


@pytest.mark.parametrize("key", ["hush\nhush", "hush hush", "\u201chush\u201d", "hush\u200b"])
def test_a_badly_pasted_key_is_refused_without_being_quoted(key):
    with pytest.raises(BadInputError, match="APCA_API_SECRET_KEY holds") as caught:
        Secrets(KEYS | {"APCA_API_SECRET_KEY": key}).alpaca()
    assert "hush" not in str(caught.value)


def test_env_as_notepad_saves_it(tmp_path):
    lines = ["APCA_API_KEY_ID=PKONE ", "# mine", 'APCA_API_SECRET_KEY = "a${HOME}#b"', "APCA_API_BASE_URL="]
    lines.append("DECILE_ALERT_URLS=json://localhost/a  json://localhost/b")
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    secrets = Secrets.read(tmp_path)
    access = secrets.alpaca()
    assert (access.key_id, access.secret_key, access.trading_url) == ("PKONE", "a${HOME}#b", PAPER_URL)
    assert secrets.alert_urls == ["json://localhost/a", "json://localhost/b"]


def test_env_in_utf_16_says_how_to_save_it(tmp_path):
    (tmp_path / ".env").write_text("APCA_API_KEY_ID=PKONE", encoding="utf-16")
    with pytest.raises(BadInputError, match="Save it again as UTF-8"):
        Secrets.read(tmp_path)


def test_the_environment_wins_unless_it_is_empty(tmp_path, monkeypatch):
    assert Secrets.read(tmp_path).values == {}
    (tmp_path / ".env").write_text("APCA_API_KEY_ID=stored\nAPCA_API_SECRET_KEY=stored")
    monkeypatch.setenv("APCA_API_KEY_ID", "set")
    monkeypatch.setenv("APCA_API_SECRET_KEY", "")
    assert Secrets.read(tmp_path).values == {"APCA_API_KEY_ID": "set", "APCA_API_SECRET_KEY": "stored"}


def test_redaction_covers_keys_addresses_and_their_pieces():
    urls = "tgram://123456789:AAbbCCddEEff/42 mailto://me:pass%40word@localhost?format=markdown"
    secrets = Secrets(
        KEYS | {"DECILE_ALERT_URLS": urls, "DECILE_HEARTBEAT_URL": "http://localhost/heartbeat/5e1f-77aa"}
    )
    for secret in (*KEYS.values(), *urls.split(), "AAbbCCddEEff", "pass@word", "5e1f-77aa"):
        assert secrets.redact(f"<{secret}>") == "<[secret]>"
    assert secrets.redact("the heartbeat on localhost, 42") == "the heartbeat on localhost, 42"
    assert Secrets({}).redact("text") == "text"


def test_a_repr_shows_no_key():
    assert "PKTEST" not in repr(Secrets(KEYS)) + repr(Secrets(KEYS).alpaca())
