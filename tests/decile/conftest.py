import pytest

from tests.simulation.template import FIRST, Template
from tests.standins.exchange_tape import new_york


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return Template.shared(tmp_path_factory)


@pytest.fixture
def fresh(template, tmp_path):
    """Frozen, on the morning of the handover."""
    return template.frozen(tmp_path / "home")


@pytest.fixture
def paper(template, tmp_path):
    """Holding September's book, on that month's last morning."""
    return template.trading(tmp_path / "home")


@pytest.fixture
def october(paper):
    """Holding October's book, on the evening of the day that it was bought."""
    paper.tick(FIRST)
    paper.tick(FIRST, 17)
    assert paper.clock.now() > new_york(FIRST, 17)
    return paper
