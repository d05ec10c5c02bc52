import pytest

from tests.decile.report.homes import story_home, tracked_home
from tests.documents import report_json


@pytest.fixture(scope="session")
def tracked(small_market):
    return tracked_home(small_market)


@pytest.fixture(scope="session")
def story(small_market):
    return story_home(small_market)


@pytest.fixture(scope="session")
def tracked_document(tracked):
    return report_json(tracked)


@pytest.fixture(scope="session")
def story_document(story):
    """Of the story's first experiment."""
    return report_json(story, 1)
