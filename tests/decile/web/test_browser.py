"""The page in a real browser."""

import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from decile.report.document import report_document
from decile.report.files import write_page
from decile.web import pages
from decile.web.app import create_app
from state import events as ev
from tests.cli import done
from tests.decile.report.homes import candidates_home, copy_of, story_home
from tests.decile.report.story import HOSTILE
from tests.documents import plain
from tests.simulation.template import EVE, Template
from tests.standins.server import serve
from tests.standins.trading import environment, wsgi_app

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def visit(browser, address, **options):
    """Fails if the page logs anything, opens a dialog, or asks for anything from elsewhere."""
    page, complaints, asked = browser.new_page(**options), [], []
    page.on("console", lambda message: "Failed to load" in message.text or complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("dialog", lambda dialog: complaints.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert complaints == []
    assert [url for url in asked if not url.startswith(address.partition("?")[0].rpartition("/")[0])] == []


def submit(page, action, reason):
    form = page.locator(f"form#{action}")
    form.get_by_label("Reason").fill(reason)
    if action != "halt":
        form.get_by_role("checkbox").check()
    with page.expect_navigation():
        form.get_by_role("button").click()


@pytest.fixture(scope="module")
def saved(small_market, tmp_path_factory):
    document = report_document(story_home(small_market), 1)
    orders = document.record.log.orders
    orders["symbol"][-1] = orders["reason"][-1] = HOSTILE
    return plain(document), write_page(document, tmp_path_factory.mktemp("saved") / "report.html").as_uri()


def test_decile_serve_halts_reviews_and_resumes(browser, home):
    command = [sys.executable, "-m", "decile", "serve", "--home", home.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
            with visit(browser, address) as page:
                submit(page, "halt", HOSTILE)
                expect(page.locator("#running .answer")).to_have_text("Halted")
                expect(page.locator("#review")).to_contain_text(HOSTILE)
                expect(page.locator("#review")).to_contain_text("If you resume")
                page.reload()
                assert [halt.reason for halt in home.flags.read()] == [HOSTILE]
                submit(page, "resume", "All is well.")
                expect(page.locator("#halts")).to_contain_text("All is well.")
                assert not home.flags.raised()
        finally:
            server.terminate()


@pytest.fixture
def live(browser, tmp_path_factory, tmp_path, monkeypatch):
    """A paper account that holds September's book, and its page."""
    paper = Template.shared(tmp_path_factory).trading(tmp_path / "home")
    with serve(wsgi_app(paper.exchange)) as broker, serve(create_app(paper.home, "token")) as address:
        for name, value in environment(paper.exchange, broker).items():
            monkeypatch.setenv(name, value)
        with visit(browser, f"{address}/?token=token") as page:
            yield paper, page


def test_a_paper_account_is_reviewed_against_its_broker_and_flattened(live):
    paper, page = live
    paper.at(EVE, 11)
    page.get_by_role("link", name="Review the book").click()
    expect(page.locator("#review")).to_contain_text("Positions and orders agree.")
    submit(page, "flatten", "Closing down.")
    expect(page.locator(".notice.good", has_text="Every position is closed.")).to_be_visible()
    assert paper.exchange.positions == {}


def test_an_open_page_follows_a_loss_and_keeps_what_is_being_typed(live):
    paper, page = live
    reason = page.locator("form#flatten").get_by_label("Reason")
    reason.fill("Half a thou")
    page.locator("#spec summary").click()
    reason.focus()
    worst = max(paper.book, key=lambda symbol: paper.book[symbol] * paper.exchange.price(symbol))
    paper.exchange.move_price(worst, 0.43, EVE)
    paper.tick(EVE, 17)
    expect(page).to_have_title(re.compile("^Halted"), timeout=10_000)
    expect(page.locator("#stopping")).to_contain_text(f"${paper.account.equity:,.0f}")
    expect(page.locator("#losses tbody tr").first).to_contain_text(re.compile(f"{worst}.*{EVE}"))
    page.keyboard.type("ght")
    expect(reason).to_have_value("Half a thought")
    expect(page.locator("#spec")).to_have_attribute("open", "")


def test_halted_shows_at_once_while_the_broker_hangs(live):
    paper, page = live
    released = threading.Event()
    paper.exchange.before_request.append(lambda call: released.wait(20))
    try:
        submit(page, "halt", "Now.")
        expect(page.locator("#running .answer")).to_have_text("Halted")
        expect(page.locator("#notices")).to_contain_text("Waiting for the broker")
        page.reload()
        expect(page.locator("#running")).to_contain_text("No daemon is running.")
        expect(page.locator("#review")).to_contain_text("Asking the broker.")
    finally:
        released.set()
    expect(page.locator("#notices")).to_contain_text("Asked the broker to cancel 0")
    assert len(paper.trips) == 1


def test_a_review_is_finished_on_the_page_and_a_reload_never_resumes(live):
    paper, page = live
    symbol = min(paper.book)
    paper.exchange.set_position(symbol, 0)
    paper.tick(EVE, 11)
    submit(page, "resume", "Looks fine.")
    expect(page.locator("#notices .bad")).to_contain_text("Still halted")
    expect(page.locator("form#resume").get_by_label("Reason")).to_have_value("Looks fine.")
    submit(page, "accept", "Sold by hand.")
    expect(page.locator("#halts")).to_contain_text("Sold by hand.")
    page.reload()
    assert paper.trips == ["quantity"]
    submit(page, "resume", "Settled.")
    expect(page.locator("#running .answer")).not_to_have_text("Halted")


def create_breaks(paper, *symbols):
    """Remove `symbols` at the broker, and halt so that the page compares the books again."""
    for symbol in symbols:
        paper.exchange.set_position(symbol, 0)
    paper.halt()


def fill_accept_form(page, symbol):
    form = page.locator("form#accept")
    form.get_by_label("Name").select_option(symbol)
    form.get_by_label("Reason").fill("Sold by hand.")
    form.get_by_role("checkbox").check()
    return form


@pytest.fixture
def _frequent_broker_checks(monkeypatch):
    monkeypatch.setattr(pages, "BROKER_SECONDS", 1)


@pytest.mark.usefixtures("_frequent_broker_checks")
def test_an_update_does_not_change_the_chosen_ticker(live):
    paper, page = live
    first, second, third = sorted(paper.book)[:3]
    create_breaks(paper, second, third)
    form = fill_accept_form(page, second)
    create_breaks(paper, first)
    expect(page.locator("#review")).to_contain_text(f"The broker has 0 {first}")
    expect(form.get_by_label("Name")).to_have_value(second)
    expect(form.get_by_role("alert")).to_be_visible()
    with page.expect_navigation():
        form.get_by_role("button").click()
    expect(page.locator("#reply")).to_contain_text(f"Accepted: The broker has 0 {second}")
    assert [event.difference.name for event in paper.events(ev.Accepted)] == [second]


@pytest.mark.usefixtures("_frequent_broker_checks")
def test_a_form_in_use_keeps_its_break_and_is_refused_when_that_has_gone(live):
    paper, page = live
    (first, quantity), (second, _) = sorted(paper.book.items())[:2]
    create_breaks(paper, first)
    form = fill_accept_form(page, first)
    paper.exchange.set_position(first, quantity)
    create_breaks(paper, second)
    expect(page.locator("#review")).to_contain_text(f"The broker has 0 {second}")
    with page.expect_navigation():
        form.get_by_role("button").click()
    expect(page.locator("#reply")).to_contain_text(f"shown for {first} is no longer open")
    expect(form).to_contain_text(f"The broker has 0 {second}")
    expect(form.get_by_label("Name")).to_have_value("")
    expect(form.get_by_role("checkbox")).not_to_be_checked()
    assert paper.events(ev.Accepted) == []


def test_a_resume_form_in_use_does_not_take_in_a_new_halt(live):
    paper, page = live
    paper.halt("The first.")
    form = page.locator("form#resume")
    form.get_by_label("Reason").fill("Looked at the first.")
    paper.halt("The second.")
    expect(form.get_by_role("alert")).to_be_visible()
    submit(page, "resume", "Looked at the first.")
    expect(page.locator("#reply")).to_contain_text("a halt that your page did not show")
    submit(page, "resume", "Looked at both.")
    expect(page.locator("#reply")).to_contain_text("Resumed.")
    paper.halt("The third.")
    expect(page.locator("#running .answer")).to_have_text("Halted")
    assert "Resumed." not in page.locator("#notices").inner_text()
    page.reload()
    expect(page.locator("#reply")).to_have_count(0)


def test_a_form_is_updated_once_it_is_no_longer_in_use(live):
    paper, page = live
    paper.halt()
    form = page.locator("form#resume")
    form.get_by_label("Reason").focus()
    paper.halt()
    expect(form.get_by_role("alert")).to_be_visible()
    form.get_by_label("Reason").blur()
    expect(form.locator("[name=halt]")).to_have_count(2)
    expect(form.get_by_role("alert")).to_be_hidden()


def test_a_lost_server_shows_at_the_top(browser, home):
    with serve(create_app(home, "token")) as address, visit(browser, f"{address}/?token=token") as page:
        expect(page.locator("#stale")).to_be_hidden()
        page.route("**/*seen=*", lambda route: route.abort())
        expect(page.locator("#stale")).to_contain_text("is not answering")
        expect(page).to_have_title(re.compile("^Out of date"))
        page.unroute("**/*seen=*")
        expect(page.locator("#stale")).to_be_hidden()


def test_a_saved_page_says_when_it_has_grown_old(browser, saved):
    with visit(browser, saved[1]) as page:
        expect(page.locator("#stale")).to_be_hidden()
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=2))
        page.reload()
        expect(page.locator("#stale")).to_contain_text("This file was saved on")


def test_a_search_takes_a_comma_and_matches_no_part_of_a_word(browser, saved):
    document, address = saved
    orders = document["record"]["log"]["orders"]
    with visit(browser, address) as page:
        page.get_by_label("Search").fill("FI")
        expect(page.locator("#found")).to_contain_text("of 0.")
        page.get_by_label("Search").fill(f"{orders['symbol'][0]}, {orders['day'][0]}")
        expect(page.locator("#found")).to_contain_text("of 1.")


def test_the_saved_page_finds_a_fill_and_follows_it_to_its_spec(browser, saved):
    document, address = saved
    log = document["record"]["log"]
    place = log["fills"]["order"][-50]
    symbol, order = (log["orders"][name][place] for name in ("symbol", "order"))
    with visit(browser, address, offline=True) as page:
        expect(page.locator(".entry th").first).to_have_text(HOSTILE)
        page.get_by_label("Search").fill(symbol.lower())
        count = sum(log["orders"]["symbol"][each] == symbol for each in log["fills"]["order"])
        expect(page.locator("#found")).to_contain_text(f"of {count}.")
        page.get_by_label("Search").fill("paper rejected")
        expect(page.locator(".entry")).to_have_count(3)
        page.get_by_label("Search").fill(order)
        page.locator(".entry button").first.click()
        expect(page.locator(".trace")).to_contain_text(order)
        expect(page.locator(".trace")).to_contain_text(log["plans"][log["orders"]["plan"][place]]["reason"])
        page.locator(".trace").get_by_role("link", name=document["record"]["spec"]["hash"]).click()
        expect(page.locator("#spec").get_by_text("method_version")).to_be_in_viewport()


def test_on_a_phone_nothing_spills_and_the_synthetic_label_stays_in_sight(browser, saved):
    with visit(browser, saved[1], viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        expect(page.locator("h1")).to_be_in_viewport()
        page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.evaluate("document.querySelector('#calendar').parentElement.scrollLeft = 400")
        assert page.locator("#calendar tbody th").first.bounding_box()["x"] == 16
        page.locator("#fills").scroll_into_view_if_needed()
        expect(page.get_by_text("Synthetic data.")).to_be_in_viewport()


@pytest.mark.parametrize("width", [360, 1280])
def test_the_strategies_and_a_tear_sheet_fit_the_screen(browser, small_market, tmp_path, width):
    home = copy_of(candidates_home(small_market), tmp_path / "home")
    done("report", "--home", home.path)
    done("diagnose", "reversal", "--to", home.path / "sheet.html", "--home", home.path)
    for name, place, words in (("report", "#side-by-side", "wider"), ("sheet", "#figures", "Long leg")):
        address = (home.path / f"{name}.html").as_uri()
        with visit(browser, address, viewport={"width": width, "height": 800}) as page:
            expect(page.locator(place)).to_contain_text(words)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
