"""`accept` applies to the break that was shown, on the page and at the command line, or is refused."""

import pytest

from state import events as ev
from tests.cli import decile, done
from tests.decile.live.helpers import a_long
from tests.simulation.template import EVE


@pytest.fixture
def symbol(served_paper):
    """A long holding of which the broker has lost one share."""
    symbol = a_long(served_paper)
    served_paper.exchange.set_position(symbol, served_paper.book[symbol] - 1)
    served_paper.tick()
    return symbol


def list_accepted_names(paper):
    return [event.difference.name for event in paper.events(ev.Accepted)]


def run_accept(paper, name):
    return decile("accept", name, "--reason", "Checked.", "--home", paper.path)


def test_an_unchanged_break_is_accepted_though_another_has_appeared(served_paper, page_client, symbol):
    form = page_client.get_form("accept")
    served_paper.exchange.set_position(max(set(served_paper.book) - {symbol}), 0)
    assert "Accepted: The broker has" in page_client.get_reply(
        page_client.submit_form("accept", form, name=symbol)
    )
    assert list_accepted_names(served_paper) == [symbol]


@pytest.mark.parametrize("change", ["quantity", "foreign_order", "resolved"])
def test_the_page_refuses_a_break_that_has_changed_or_gone(served_paper, page_client, symbol, change):
    form, book = page_client.get_form("accept"), served_paper.book
    if change == "foreign_order":
        served_paper.exchange.foreign_order(symbol, 5, fills=False)
    else:
        served_paper.exchange.set_position(symbol, 0 if change == "quantity" else book[symbol])
    reply = page_client.get_reply(page_client.submit_form("accept", form, name=symbol))
    assert ("no longer open" if change == "resolved" else "is not the one that was shown") in reply
    assert list_accepted_names(served_paper) == []
    assert served_paper.book == book


def test_the_page_refuses_a_name_that_its_form_did_not_list(served_paper, page_client, symbol):
    form, other_symbol = page_client.get_form("accept"), max(set(served_paper.book) - {symbol})
    served_paper.exchange.set_position(other_symbol, 0)
    assert "Choose one of" in page_client.get_reply(
        page_client.submit_form("accept", form, name=other_symbol)
    )
    assert list_accepted_names(served_paper) == []


def test_a_form_for_a_price_exception_does_not_accept_a_later_quantity_break(served_paper, page_client):
    symbol = a_long(served_paper)
    served_paper.exchange.split(symbol, 2, EVE, late_days=None)
    served_paper.tick(EVE, 17)
    form, quantity = page_client.get_form("accept"), served_paper.book[symbol]
    served_paper.exchange.set_position(symbol, 1)
    assert "Nothing was accepted" in page_client.get_reply(
        page_client.submit_form("accept", form, name=symbol)
    )
    served_paper.exchange.set_position(symbol, quantity)
    form["once"] = "second-submission"
    assert "was real" in page_client.get_reply(page_client.submit_form("accept", form, name=symbol))


@pytest.mark.parametrize("is_reviewed", [True, False])
def test_the_command_refuses_a_changed_break_once_and_prints_its_new_values(
    served_paper, symbol, is_reviewed
):
    if is_reviewed:
        done("review", "--home", served_paper.path)
    served_paper.exchange.set_position(symbol, 0)
    if is_reviewed:
        served_paper.tick(EVE, 17)  # The ledger now has the new break, which the reviewer has not seen.
    result = run_accept(served_paper, symbol.lower())
    assert result.code == 3
    assert f"The broker has 0 {symbol}" in result.err
    assert list_accepted_names(served_paper) == []
    assert run_accept(served_paper, symbol).code == 0
    assert symbol not in served_paper.book


def test_the_command_accepts_what_review_showed_though_the_ledger_is_behind(served_paper, symbol):
    served_paper.exchange.set_position(symbol, 0)
    assert f"The broker has 0 {symbol}" in done("review", "--home", served_paper.path).out
    assert run_accept(served_paper, symbol).code == 0
    assert run_accept(served_paper, symbol).code == 2
    assert list_accepted_names(served_paper) == [symbol]
