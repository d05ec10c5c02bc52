"""`plan` and `explain` preview the decision that is later recorded, from the account that makes it."""

from datetime import date

import pytest

from config.months import Month
from decile.experiment.freeze import freeze
from decile.experiment.month_context import month_context
from decile.experiment.plan import plan
from decile.experiment.track import track
from decile.research.explain_stock import explain_stock
from tests.cli import done
from tests.homes import make_home
from tests.paper import HANDOVER
from tests.simulation.template import EVE, FIRST, Template

SEPTEMBER, OCTOBER = Month.parse("2024-09"), Month.parse("2024-10")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The optimiser's targets depend on the holdings, so a preview from the wrong account differs."""
    return Template.shared(tmp_path_factory, "neutral")


def preview_month(home, month):
    head = home.journal().head
    preview = plan(month_context(home, month))
    assert preview.recorded is None
    assert home.journal().head == head
    return preview


def assert_matches_record(preview, home):
    recorded = plan(month_context(home, preview.month))
    assert recorded.recorded == preview.account
    assert recorded.targets
    assert preview.targets == pytest.approx(recorded.targets, abs=1e-6)
    assert preview.gate.turnover == pytest.approx(recorded.gate.turnover)
    assert preview.held == recorded.held


def test_before_the_handover_the_preview_starts_flat(fresh):
    replayed_id = next(iter(fresh.home.journal().state.replay.portfolio.positions))
    preview = preview_month(fresh.home, SEPTEMBER)
    assert preview.account == "paper"
    assert preview.held == 0
    assert explain_stock(month_context(fresh.home, SEPTEMBER), replayed_id).held == 0
    fresh.tick(HANDOVER)
    assert_matches_record(preview, fresh.home)


def test_a_month_whose_window_has_passed_is_previewed_from_the_replay(fresh):
    fresh.at(date(2024, 9, 10))
    preview = preview_month(fresh.home, SEPTEMBER)
    assert preview.account == "replayed"
    fresh.tick()
    assert_matches_record(preview, fresh.home)


@pytest.mark.parametrize("is_last_close_marked", [True, False])
def test_after_the_handover_the_preview_starts_from_the_paper_positions(paper, is_last_close_marked):
    if is_last_close_marked:
        paper.tick(EVE, 17)
    preview = preview_month(paper.at(EVE, 20).home, OCTOBER)
    assert preview.held == len(paper.book) > 0
    paper.tick(FIRST)
    assert_matches_record(preview, paper.home)


def test_a_new_experiment_is_previewed_from_the_positions_that_it_inherits(paper):
    paper.change_settings(targets__quantiles=10)
    freeze(paper.home, new=True, reason="Wider legs.")
    paper.restart()
    paper.tick(EVE, 17)
    preview = preview_month(paper.home, OCTOBER)
    assert preview.account == "paper"
    assert preview.held == len(paper.book)
    paper.tick(FIRST)
    assert_matches_record(preview, paper.home)


def test_a_month_that_the_old_experiment_traded_is_previewed_from_the_new_replay(october):
    october.change_settings(targets__quantiles=10)
    freeze(october.home, new=True, reason="Wider legs.")
    preview = preview_month(october.home, OCTOBER)
    assert preview.account == "replayed"
    track(october.home, FIRST)
    assert_matches_record(preview, october.home)


def test_a_restriction_that_starts_on_the_first_trading_day_is_previewed(fresh):
    symbol = preview_month(fresh.home, SEPTEMBER).book[0].symbol
    fresh.home.restricted_file.write_text(f"symbol,from\n{symbol},{HANDOVER}\n", encoding="utf-8")
    preview = preview_month(fresh.home, SEPTEMBER)
    assert symbol not in {target.symbol for target in preview.book}
    fresh.tick(HANDOVER)
    assert_matches_record(preview, fresh.home)


def test_a_replay_that_is_behind_is_previewed_from_what_it_will_hold(template, tmp_path):
    settings = {"model.name": "ols", "regimes.enabled": False, "gate.enabled": False, "targets.buffer": 0.4}
    home = make_home(tmp_path, template.market, **settings)
    done("freeze", "--home", home.path)
    previews = [preview_month(home, Month.parse("2024-11"))]
    track(home, date(2024, 8, 15))
    previews.append(preview_month(home, Month.parse("2024-12")))
    track(home, None)
    for preview in previews:
        assert_matches_record(preview, home)
