"""From the replay to the paper account, and from one experiment to the next."""

import math
from datetime import date

import pyarrow.compute as pc
import pytest

from config.errors import RefusedError
from decile.analytics import history
from decile.experiment.freeze import freeze
from decile.experiment.track import track
from decile.live.preflight import account_problems
from state import events as ev
from state.fold import State
from tests.decile.live.helpers import oct_
from tests.homes import edit_market
from tests.paper import HANDOVER, Paper
from tests.simulation.template import EVE, FIRST, MONTH, SETTINGS


def test_the_replay_is_closed_and_its_returns_chain_onto_the_brokers_equity(template, tmp_path):
    paper = template.frozen(tmp_path / "home", cash=3e6)
    paper.tick(HANDOVER)
    paper.tick(date(2024, 9, 5), 17)
    journal = paper.home.journal()
    replay, account = journal.state.replay, journal.state.paper
    assert (replay.closed, replay.portfolio.positions, replay.mark.day) == (True, {}, date(2024, 8, 30))
    assert account.opened.cash == 3e6
    assert account.peak == max(3e6, *(mark.equity for mark in paper.events(ev.Marked)))
    assert paper.book == paper.exchange.positions
    days = history.chained_days(history.out_of_sample(journal, 1))
    assert [day.source for day in days[-4:]] == ["replayed", "paper", "paper", "paper"]
    chained = math.prod(1 + day.returned for day in days)
    assert chained == pytest.approx(replay.portfolio.cash / 1e6 * account.equity / 3e6)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda exchange: exchange.set_position("ZZAAB", 5), "only to an empty one"),
        (lambda exchange: exchange.foreign_order("ZZAAB", 5, fills=False), "only to an empty one"),
        (lambda exchange: exchange.reset(5_000), "Open a paper account with"),
        (lambda exchange: exchange.account_fields.update(regt_buying_power="1000000"), "Reg T"),
        (lambda exchange: exchange.account_fields.update(shorting_enabled=False), "short selling"),
    ],
)
def test_an_unfit_account_is_refused_at_the_start_and_at_the_handover(fresh, spoil, words):
    spoil(fresh.exchange)
    with pytest.raises(RefusedError, match=words):
        fresh.daemon.check()
    with pytest.raises(RefusedError, match=words):
        fresh.tick(HANDOVER)
    assert fresh.inbox.about(words)
    assert fresh.account is None
    assert not fresh.home.journal().state.replay.closed


def test_alpacas_default_account_is_too_small_for_a_hundred_names_a_side(fresh):
    # Halves of 100 names, on half of $100,000, hold as much in a name as deciles of 1,000 do on all of it.
    settings = fresh.home.settings.changed({"targets.quantiles": 2, "account.leg": 0.25})
    market = fresh.home.load_market()
    assert account_problems(fresh.venue, State(), settings, market) == []
    fresh.exchange.reset(100_000)
    [problem] = account_problems(fresh.venue, State(), settings, market)
    assert "$1,000,000" in problem


def test_legs_that_exhaust_reg_t_are_refused(fresh):
    settings = fresh.home.settings.changed({"account.leg": 1.0})
    [problem] = account_problems(fresh.venue, State(), settings, fresh.home.load_market())
    assert "Reg T" in problem


def test_a_month_that_the_replay_has_decided_is_not_decided_again(fresh):
    track(fresh.home, HANDOVER)
    fresh.tick(date(2024, 9, 4))
    assert fresh.account is None
    fresh.tick(FIRST)
    segments = history.out_of_sample(fresh.home.journal(), 1)
    months = [str(each.month) for each in history.events_of(segments, ev.Decided)]
    assert months == ["2024-07", "2024-08", "2024-09", MONTH]


def test_the_handover_waits_for_the_next_month_after_the_fifth_day(fresh):
    fresh.tick(date(2024, 9, 10))
    assert fresh.account is None
    assert fresh.home.journal().state.replay.mark.day <= date(2024, 9, 10), (
        "nothing is replayed before its day"
    )


def test_sizing_uses_our_books_and_never_the_brokers_equity(paper):
    paper.exchange.book_cash("CSD", 5e6)
    paper.tick(FIRST)
    assert paper.events(ev.Planned)[-1].leg_dollars == pytest.approx(
        paper.account.portfolio.equity() / 2, rel=0.001
    )


def test_a_paper_account_is_never_left_for_the_simulated_broker(paper):
    paper.change_settings(broker__kind="simulated")
    paper.daemon.check()
    assert ["must not be left" in str(each) for each in paper.at(FIRST).daemon.tick()] == [True]
    assert (paper.exchange.calls["submit"], paper.account.mark.day) == (0, EVE)


def test_a_new_experiment_inherits_the_book_and_the_halt(october):
    book = october.book
    october.halt()
    october.change_settings(account__leg=0.4)
    freeze(october.home, new=True, reason="Smaller legs.")
    october.restart()
    october.tick(oct_(2))
    assert (october.trips, october.book) == (["manual"], book)
    october.resume()
    october.tick(oct_(3))
    assert october.book == book, "October is not decided again"
    october.tick(date(2024, 11, 1))
    october.tick(date(2024, 11, 1), 17)
    account, journal = october.account, october.home.journal()
    assert (account.experiment, account.cycle.decided.experiment, account.cycle.finished.outcome) == (
        2,
        2,
        "done",
    )
    assert account.mark.long == pytest.approx(0.4 * account.equity, rel=0.02)
    assert october.book == october.exchange.positions
    first, second = (history.chained_days(history.out_of_sample(journal, number)) for number in (1, 2))
    assert (first[-1].day, first[-1].source) == (oct_(31), "paper")
    assert [(day.day.day, day.source) for day in second[-2:]] == [(31, "replayed"), (1, "paper")]


def test_a_month_end_with_a_third_of_its_rows_waits_and_then_trades_as_it_would_have(template, tmp_path):
    def thinned(table):
        return table.filter((pc.field("date") != date(2024, 8, 30)) | (pc.field("id") < 110))

    paper, true = (Paper.make(tmp_path / name, template.market, **SETTINGS) for name in ("home", "true"))
    true.tick(HANDOVER)
    paper.change_settings(market__folder=str(edit_market(template.market, tmp_path / "thin", prices=thinned)))
    assert "2024-08-30 are incomplete" in str(paper.at(HANDOVER).daemon.tick()[0])
    assert (paper.exchange.orders, bool(paper.inbox.about("incomplete"))) == ([], True)
    paper.change_settings(market__folder=str(template.market))
    paper.tick(HANDOVER, 15, 20)
    assert paper.book == true.book
