"""`restricted.csv` as users write it."""

from datetime import date

import pytest

from config.errors import BadInputError
from decile.experiment.restricted import read_restricted
from state.records import Restriction
from tests.homes import make_home

SIX_WEEK_BAN = Restriction("ACME", date(2024, 1, 2), date(2024, 2, 15), "both")


@pytest.fixture
def read_rows(tmp_path, small_market):
    home = make_home(tmp_path / "home", small_market)

    def read(text):
        home.restricted_file.write_text(text, encoding="utf-8")
        return read_restricted(home)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Symbol,Start Date,End Date\nACME,2024-01-02,2024-02-15\n",
        "Ticker,Start,End,Reason\nACME,2024-01-02,2024-02-15,Offering\n",
        ",symbol,from,to\n0,ACME,2024-01-02,2024-02-15\n",
        "symbol,from,to,side\nACME,1/2/2024,2/15/2024,\n",
        "symbol,from,to,side\nACME,2/1/2024,15/2/2024,\n",
    ],
)
def test_each_spelling_gives_the_same_ban(read_rows, text):
    assert read_rows(text) == [SIX_WEEK_BAN]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,from,Expires\nACME,2024-01-02,2024-02-15\n", "unknown heading 'Expires'"),
        ("symbol,Direction\nACME,short\n", "unknown heading 'Direction'"),
        ("symbol,from,\nACME,2024-01-02,2024-02-15\n", "column 3 has values and no heading"),
        ("symbol,to,End\nACME,2024-01-02,2024-02-15\n", "two columns that stand for to"),
        ("symbol,from,to\nACME,1/2/2024,2/3/2024\n", "could be"),
    ],
)
def test_a_file_whose_meaning_is_unclear_is_refused(read_rows, text, message):
    with pytest.raises(BadInputError, match=message):
        read_rows(text)
