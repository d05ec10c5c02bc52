"""What `status`, `review`, the page and the kill switch say in the hours that matter."""

import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pytest

from config.errors import ServiceError
from decile.experiment.freeze import freeze
from state import events as ev
from tests.cli import decile, done
from tests.decile.live.helpers import a_long, a_short, at_order, oct_
from tests.documents import page_of, report_json
from tests.paper import HANDOVER
from tests.simulation.template import EVE, FIRST


def test_between_the_first_fills_and_their_mark_the_page_shows_the_paper_book(fresh):
    fresh.tick(HANDOVER)
    document = report_json(fresh.home)
    book, log = document["record"]["book"], document["record"]["log"]
    assert {each["symbol"]: each["shares"] for each in book["positions"]} == fresh.exchange.positions
    assert (book["source"], book["day"], book["marked_on"]) == ("paper", str(HANDOVER), None)
    assert log["fills"]["day"].count(str(HANDOVER)) == len(fresh.exchange.orders)
    assert "is in cash" not in page_of(fresh.home)


def test_on_a_later_rebalance_day_the_book_and_the_gate_are_of_that_day(paper):
    paper.tick(FIRST)
    record = report_json(paper.home)["record"]
    assert (record["book"]["day"], record["book"]["book_month"]) == (str(FIRST), "2024-10")
    assert record["gate"]["latest"]["month"] == "2024-10"
    assert "Traded on <time>2024-10-01" in page_of(paper.home)


def test_after_a_new_freeze_the_page_still_shows_what_the_paper_account_holds(october):
    october.change_settings(account__leg=0.4)
    freeze(october.home, new=True, reason="Smaller legs.")
    october.tick(oct_(2), 17)
    document = report_json(october.home)
    book, status = document["record"]["book"], document["status"]
    assert {each["symbol"]: each["shares"] for each in book["positions"]} == october.exchange.positions
    assert (status["experiment"], status["account_experiment"]) == (2, 1)
    assert "the book of 2024-10, from experiment 1" in status["holding"]
    assert report_json(october.home, 1)["stopping"] == document["stopping"]

    done("report", "--home", october.path)
    current = (october.path / "report.html").read_text(encoding="utf-8")
    done("report", "--home", october.path, "--experiment", 1)
    assert (october.path / "report.html").read_text(encoding="utf-8") == current
    assert ('href="report-1.html"' in current, "account.leg was 0.5, is 0.4" in current) == (True, True)
    assert 'href="report.html"' in (october.path / "report-1.html").read_text(encoding="utf-8")


def test_flatten_names_the_shares_that_are_not_ours(paper):
    symbol = a_long(paper)
    paper.exchange.set_position(symbol, paper.book[symbol] + 100)
    paper.tick(EVE, 11)
    paper.accept(symbol)
    assert (paper.flatten()[-1].endswith(f"not ours: 100 {symbol}."), paper.tones[-1]) == (True, "warn")
    assert paper.exchange.positions == {symbol: 100}


def test_a_flatten_that_the_broker_refuses_is_a_failure(paper):
    paper.at(EVE, 11).exchange.faults.chance("reject", 1.0)
    assert ("The broker refused them." in paper.flatten()[-1], paper.tones[-1]) == (True, "bad")
    assert "with 10 positions open" in paper.snapshot().flatten


def test_a_flatten_that_never_ran_leaves_a_trace(paper):
    paper.at(EVE, 11).exchange.faults.chance("500", 1.0)
    with pytest.raises(ServiceError):
        paper.flatten()
    assert "has not run, and leaves 10 positions open" in paper.snapshot().flatten
    assert ("No daemon is running" in paper.halt()[-1], paper.tones[-1]) == (True, "bad")
    paper.exchange.faults.clear()
    paper.resume()
    assert "This flatten never ran" in page_of(paper.home)


def test_a_queued_flatten_is_promised_only_by_a_daemon_and_resume_warns_of_it(paper):
    assert "No daemon is running" in paper.at(EVE, 20).flatten()[-1]
    review = paper.review()
    assert "No daemon is running" in review["flatten"]
    assert "No daemon is running." in review["activity"]["lines"]
    assert review["resuming"]["summary"].startswith("Resuming cancels the queued flatten")


def test_on_the_handover_day_resume_says_that_the_paper_account_will_trade(fresh):
    fresh.halt()
    assert "takes experiment 1 over in the next window" in fresh.resume()[-1]
    fresh.tick(HANDOVER)
    assert fresh.exchange.positions


def test_with_a_damaged_ledger_the_book_is_unknown_and_not_empty(paper):
    paper.home.ledger_file.write_bytes(b"junk" * 999)
    now = paper.snapshot()
    assert (now.positions, now.open_orders, now.activity.answer) == (None, None, "Unknown")
    assert now.next_step.startswith("`decile restore`")


def test_a_ledger_that_is_gone_with_its_head_does_not_verify(paper):
    for name in ("ledger.db", "ledger.head"):
        (paper.path / name).unlink()
    assert [decile(command, "--home", paper.path).code for command in ("verify", "freeze", "restore")] == [
        1,
        1,
        0,
    ]


def test_a_review_in_mid_rebalance_takes_lag_for_no_break(paper):
    reviews, paper.exchange.position_lag = [], 10
    at_order(paper, 12, lambda: reviews.append(paper.review()))
    paper.tick(FIRST)
    check = reviews[0]["broker_check"]
    assert (check["differences"], check["error"], len(check["settling"]) > 0) == ([], None, True)


def test_a_review_says_which_holdings_made_the_loss_and_when(paper):
    short = a_short(paper)
    before = paper.book[short] * paper.exchange.tape.bar(short, date(2024, 9, 27))[0]
    paper.exchange.move_price(short, 1.7, EVE)
    paper.tick(EVE, 17)
    worst = paper.review()["losses"]["holdings"][0]
    assert (worst["symbol"], worst["worst_day"]) == (short, str(EVE))
    assert worst["on_worst_day"] == pytest.approx(
        paper.book[short] * paper.exchange.tape.bar(short, EVE)[0] - before
    )


def test_a_correction_after_the_close_falls_on_that_day(paper):
    symbol = a_long(paper)
    paper.exchange.split(symbol, 2, EVE, late_days=None)
    paper.tick(EVE, 17)
    low = paper.account.equity
    paper.accept(symbol, 2)
    marks = paper.events(ev.Marked)
    assert (marks[-2].day, marks[-1].day) == (EVE, EVE)
    assert marks[-1].equity - low == pytest.approx(
        paper.book[symbol] / 2 * paper.exchange.tape.bar(symbol, EVE)[0]
    )


def test_a_key_in_a_freezes_reason_stays_out_of_the_ledger(paper):
    (paper.path / ".env").write_text("APCA_API_SECRET_KEY=Pasted0Secret0Key\n")
    done("freeze", "--new", "--reason", "See Pasted0Secret0Key", "--home", paper.path)
    assert b"Pasted0Secret0Key" not in paper.home.ledger_file.read_bytes()


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="it needs POSIX permissions")
def test_status_and_report_work_on_a_read_only_home(paper, template):
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), os.geteuid()
        paper.change_settings(market__folder=str(shutil.copytree(template.market, folder / "market")))
        paper.tick(EVE, 17)
        home = shutil.copytree(paper.path, folder / "home")
        (home / "run.lock").touch()
        commands = [["status", "--home", home], ["report", "--home", home, "--to", folder / "page.html"]]
        assert [decile(*words).code for words in commands] == [0, 0]  # Which also imports all that they need.
        folder.chmod(0o777)
        for path in [home, *home.rglob("*"), *(folder / "market").rglob("*"), folder / "market"]:
            path.chmod(0o555)
        os.seteuid(user or 65534)  # No file is read-only to root.
        try:
            results = [decile(*words) for words in commands]
        finally:
            os.seteuid(user)
    assert [result.code for result in results] == [0, 0], results[-1].err
    assert "unknown" in results[0].out
