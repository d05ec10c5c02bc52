"""A paper home made by the first release goes on under this one.

It is synthetic. On 2024-09-17 one long halved, which that release did not book, and another paid a stock
dividend of 5%, which it booked as a split of 2.05.
"""

import zipfile
from datetime import date
from pathlib import Path

import pytest

from config.spec import METHOD_VERSION
from state import events as ev
from tests.cli import decile, done
from tests.paper import Paper
from tests.simulation.template import EVE, FIRST, Template

STORED = Path(__file__).parents[2] / "state" / "stored" / "paper-method-1.zip"
DAY, HALVED, PAYER = date(2024, 9, 17), "ZZAAU", "ZZABL"


@pytest.fixture
def paper(tmp_path, tmp_path_factory):
    with zipfile.ZipFile(STORED) as archive:
        archive.extractall(tmp_path / "home")
    (tmp_path / "market").symlink_to(Template.shared(tmp_path_factory).market)
    (tmp_path / "home" / ".env").write_text("DECILE_ALERT_URLS=json://127.0.0.1:9/unused\n")
    paper = Paper(tmp_path / "home", EVE).with_its_account()
    paper.exchange.move_price(HALVED, 0.5, DAY)
    paper.exchange.move_price(PAYER, 1 / 1.05, DAY)
    paper.exchange.tape.announce("stock_dividends", DAY, 0, symbol=PAYER, rate=1.05, ex_date=str(DAY))
    return paper


def test_until_the_upgrade_marks_go_on_decisions_wait_and_one_alert_says_why(paper):
    paper.run_through(date(2024, 10, 3))
    account, exchange = paper.account, paper.exchange
    assert (account.mark.day, str(account.cycle.decided.month), account.price_exceptions) == (
        date(2024, 10, 3),
        "2024-09",
        {},
    )
    assert paper.book == exchange.positions
    assert (paper.book[PAYER], paper.trips) == (int(666 * 1.05), [])
    assert account.equity == pytest.approx(
        exchange.equity + sum(account.portfolio.off_broker.values()), abs=50
    )
    assert [alert.splitlines()[0] for alert in paper.inbox.alerts] == [
        "Decile (synthetic data): Decisions wait"
    ]
    assert "decile upgrade" in done("status", "--home", paper.path).out
    for command in ("track", "plan"):
        refused = decile(command, "--home", paper.path)
        assert (refused.code, "decile upgrade" in refused.err) == (3, True)


def test_until_the_upgrade_a_loss_still_halts(paper):
    for symbol, held in paper.book.items():
        paper.exchange.move_price(symbol, 0.7 if held > 0 else 1.3, FIRST)
    paper.run_through(FIRST)
    assert "daily_loss" in paper.trips


def test_after_it_the_same_experiment_goes_on_and_its_months_stand(paper):
    before = paper.home.journal().head
    assert "Nothing was recorded" in done("upgrade", "--dry-run", "--home", paper.path).out
    assert paper.home.journal().head == before
    upgraded = done("upgrade", "--json", "--home", paper.path).json
    assert (upgraded["from_version"], upgraded["first_month"], upgraded["recorded"]) == (1, "2024-10", True)
    assert "Nothing to do" in done("upgrade", "--home", paper.path).out
    paper.run_through(FIRST)
    state = paper.home.journal().state
    assert (len(state.experiments), state.paper.cycle.finished.plan, state.paper.cycle.finished.outcome) == (
        1,
        "2024-10",
        "done",
    )
    versions = [refit.method_version for refit in state.refits[ev.shadow_stream(1)].values()]
    assert versions[-2:] == [1, METHOD_VERSION]
    verified = done("verify", "--recompute", "--head", before.hash, "--json", "--home", paper.path).json
    assert (verified["months"], verified["drift"], verified["earlier_method"]) == (1, [], len(versions) - 1)
    done("report", "--home", paper.path)
    assert (
        f"upgraded to method {METHOD_VERSION} on {state.upgrades[0].day}"
        in (paper.path / "report.html").read_text()
    )


def test_the_version_is_shown():
    assert done("--version").out.endswith(f"(method {METHOD_VERSION})\n")
