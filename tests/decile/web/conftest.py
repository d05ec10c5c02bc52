import pytest

from decile.web.app import create_app
from tests.decile.report.homes import copy_of, tracked_home
from tests.decile.web.page_client import TOKEN, PageClient
from tests.simulation.template import EVE
from tests.standins.server import serve
from tests.standins.trading import environment, wsgi_app


@pytest.fixture
def home(tmp_path, small_market):
    return copy_of(tracked_home(small_market), tmp_path / "home")


@pytest.fixture
def served_paper(paper, monkeypatch):
    """A paper account during a session, whose mock broker is served on loopback."""
    with serve(wsgi_app(paper.exchange)) as broker_url:
        for name, value in environment(paper.exchange, broker_url).items():
            monkeypatch.setenv(name, value)
        yield paper.at(EVE, 11)


@pytest.fixture
def page_client(served_paper):
    return PageClient(create_app(served_paper.home, TOKEN).test_client())
