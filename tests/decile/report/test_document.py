import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from config.spec import CUTOFF
from decile.analytics import history, tables
from decile.analytics.periods import periods_of
from decile.analytics.records import find_record
from decile.experiment import backtest as backtesting
from decile.experiment import track as tracking
from decile.home import Home
from decile.report.verdicts import verdict_section
from decile.snapshot import concerns
from decile.snapshot.taking import take_snapshot
from tests.decile.report.homes import copy_of, track
from tests.decile.report.story import HOSTILE
from tests.documents import page_of, plain, report_json
from tests.homes import cut_market, make_home


def daily_returns(segments):
    rows = pd.DataFrame(tables.equity(segments))
    return rows.set_index(pd.to_datetime(rows["day"]))["return"]


def test_statistics_match_pandas_statsmodels_and_track(tracked, tracked_document):
    daily = daily_returns(history.out_of_sample(tracked.journal(), 1))
    monthly, factors = (1 + daily).resample("MS").prod() - 1, tracked.load_market().factors
    known = pd.DataFrame(factors.returns, pd.date_range(str(factors.first), str(factors.last), freq="MS"))
    monthly = monthly[monthly.index.isin(known.index)]
    fit = sm.OLS(monthly, sm.add_constant(known.loc[monthly.index])).fit(
        cov_type="HAC", cov_kwds={"maxlags": 2, "use_correction": True}
    )
    found = tracked_document["record"]["periods"][1]["account"]
    assert found["mean"]["value"] == pytest.approx(daily.mean() * 252)
    assert found["volatility"]["value"] == pytest.approx(daily.std() * 252**0.5)
    assert (found["alpha"]["value"], found["alpha"]["se"]) == pytest.approx(
        (fit.params["const"], fit.bse["const"])
    )
    printed = plain(tracking.track(tracked, None).account)
    assert found["sharpe"]["value"] == pytest.approx(printed["sharpe"])
    assert found["max_drawdown"] == pytest.approx(printed["max_drawdown"])


def test_months_without_history_are_counted_apart_and_predict_nothing(tracked, tracked_document):
    record = tracked_document["record"]
    before, gate = record["periods"][0], record["gate"]["periods"][0]
    assert before["history_months"] == gate["history"]["months"] == gate["causes"]["history"] == 13
    assert record["curves"]["account"]["range"]["basis_months"] == before["months"] - 13
    later = daily_returns(history.in_sample(tracked.journal(), 1))["2023-04":]
    assert before["with_history"]["volatility"]["value"] == pytest.approx(later.std() * 252**0.5)


def test_paper_and_replayed_months_are_judged_apart(story_document):
    record = story_document["record"]
    assert [period["source"] for period in record["periods"]] == ["backtest", "replayed", "paper"]
    paper, replayed = (record["verdict"][source]["account"] for source in ("paper", "replayed"))
    assert (paper["months"], paper["cash_months"], replayed["months"]) == (4, 2, 2)
    assert (record["verdict"]["headline"], record["verdict"]["level"]) == ("Too early to tell", 0.025)


@pytest.mark.parametrize(
    ("source", "mean", "headline", "tone", "stop"),
    [
        ("replayed-1", 0.03, "Too early to tell", "plain", False),
        ("replayed-1", -0.03, "Too early to tell, and the replay lost money", "bad", True),
        ("paper", 0.03, "It made money, beyond luck", "good", False),
        ("paper", -0.03, "It lost money, beyond luck", "bad", True),
    ],
)
def test_only_paper_months_make_good_news(tracked, monkeypatch, source, mean, headline, tone, stop):
    record = find_record(tracked)
    before, after = periods_of(record)
    months = [
        replace(each, returned=mean + 0.01 * (n % 2), invested=True, forward=source == "paper")
        for n, each in enumerate(after.months)
    ]
    after = replace(after, segment=replace(after.segment, stream=source), months=months)
    found = verdict_section([before, after], 1, frozen=True)
    assert (found.headline, found.tone) == (headline, tone)
    monkeypatch.setattr(concerns, "periods_of", lambda _: [before, after])
    assert any("lost money" in concern for concern in take_snapshot(tracked).concerns) == stop


def test_the_fall_shown_is_from_the_true_peak_though_the_limit_has_been_rebased(tmp_path, small_market):
    home = track(
        make_home(tmp_path, small_market, gate__enabled=False, costs__slippage_bps=200, halts__drawdown=0.1)
    )
    equity = pd.DataFrame(tables.equity(history.out_of_sample(home.journal(), 1)))["equity"]
    fall, document = 1 - equity.iloc[-1] / max(equity.max(), 1e6), report_json(home)
    assert fall > 0.2 > 0.1 > -document["record"]["book"]["limit_drawdown"]
    assert f"It is {fall:.1%} below its peak since the cutoff." in document["stopping"]["lines"]
    assert document["record"]["verdict"]["headline"] == "Too early to tell, and the replay lost money"


def test_a_month_in_progress_is_not_judged(story):
    record = report_json(story)["record"]
    assert [cell["whole"] for cell in record["calendar"][-1]["months"] if cell] == [True, False]
    assert record["verdict"]["paper"]["account"]["months"] == 1


def test_halts_questions_and_earlier_experiments_are_on_the_record(story):
    document = report_json(story)
    first, second = document["halts"]
    assert (first["by"], first["reason"], first["resumed"]["reason"]) == (
        "operator",
        HOSTILE,
        "The data is mended.",
    )
    assert second["reason"] == "Flatten: Going on leave."
    (question,) = document["record"]["book"]["in_question"]
    assert f"{question['symbol']} is in question" in page_of(story)
    assert document["stopping"]["answer"] == "Take a look"
    experiments = document["record"]["experiments"]
    assert [(each["reason"], each["shown"], bool(each["paper"])) for each in experiments] == [
        ("", False, True),
        ("Smaller legs.", True, True),
    ]


def test_the_log_has_every_exported_fill_with_its_order_and_decision(story, story_document):
    record, log = find_record(story, 1), story_document["record"]["log"]
    exported = list(tables.fills(record.in_sample + record.out_of_sample))
    fills, orders = log["fills"], log["orders"]
    assert [orders["order"][place] for place in fills["order"]] == [fill["order"] for fill in exported]
    assert fills["price"] == pytest.approx([fill["price"] for fill in exported], abs=5.1e-5)
    assert len(set(fills["order"])) < len(exported)  # Some orders filled in parts.
    assert log["short_orders"] == orders["status"].count("rejected") == 3
    for place, fill in zip(fills["order"], exported, strict=True):
        plan = log["plans"][orders["plan"][place]]
        assert (plan["plan"], plan["source"]) == (fill["plan"], fill["source"])
        assert plan["decision"]["spec_hash"] == record.frozen.spec_hash


def test_the_book_and_its_exposures_are_the_accounts(story):
    book, account = report_json(story)["record"]["book"], story.journal().state.paper
    assert {each["id"]: each["shares"] for each in book["positions"]} == account.portfolio.positions
    assert sum(each["net"] for each in book["industries"]) == pytest.approx(book["net"])
    market = story.load_market()
    daily = pd.DataFrame(market.prices.returns, pd.DatetimeIndex(market.prices.days), market.securities.ids)
    monthly = ((1 + daily).resample("MS").prod() - 1)[book["factors"]["from"] : book["factors"]["to"]]
    rows = pd.date_range(str(market.factors.first), str(market.factors.last), freq="MS").get_indexer(
        monthly.index
    )
    weights = pd.Series({each["id"]: each["weight"] for each in book["positions"]})
    excess = monthly[weights.index].sub(market.factors.bill[rows], axis=0) @ weights
    betas = sm.OLS(excess.to_numpy(), sm.add_constant(market.factors.returns[rows])).fit().params[1:]
    assert [each["value"] for each in book["factors"]["betas"].values()] == pytest.approx(betas)


def test_an_earlier_experiment_shows_the_book_that_it_left(story, story_document):
    book = story_document["record"]["book"]
    held = {mark.day: values for mark, values in history.holdings(story.journal().events("paper"))}
    assert book["day"] == "2025-02-28"
    assert {each["id"]: each["value"] for each in book["positions"]} == held[date(2025, 2, 28)]


def test_an_account_that_never_leaves_cash_is_judged_by_its_shadow(tmp_path, small_market):
    document = report_json(track(make_home(tmp_path, small_market, gate__margin=50)))
    record, replayed = document["record"], document["record"]["verdict"]["replayed"]
    assert (replayed["account"]["finding"], replayed["shadow"]["months"]) == ("in_cash", 17)
    assert record["curves"]["account"] is None
    assert record["curves"]["shadow"]["range"]
    assert (record["book"]["held"], len(record["book"]["positions"])) == (False, 20)
    refits = Home(tmp_path).journal().state.refits["shadow-1"]
    shadows = [refit.shadows["blend"] for month, refit in refits.items() if str(month) >= "2024-07"]
    net = sum(each.earned for each in shadows[1:]) - 0.005 * sum(each.turnover for each in shadows[:-1])
    assert record["gate"]["periods"][1]["judged"]["value"] == pytest.approx(-0.5 * net)
    assert "The account stayed in cash throughout" in page_of(Home(tmp_path))


def test_a_backtests_page_is_the_same_without_the_later_data(tmp_path, small_market):
    home = make_home(tmp_path / "home", small_market, gate__enabled=False)
    backtesting.backtest(home, home.settings, None, None)
    whole = report_json(home, research=True)
    cut = report_json(
        make_home(home.path, cut_market(small_market, tmp_path / "cut", CUTOFF), gate__enabled=False),
        research=True,
    )
    assert whole["research"]["models"]["month"] == "2024-07"
    assert (whole["record"], whole["research"]) == (cut["record"], cut["research"])
    assert whole["record"]["verdict"]["headline"] == "In sample only: no evidence yet"
    page, shapes = page_of(home, research=True), whole["research"]["shapes"]
    assert "Evidence by number of breaks" in page
    assert shapes["blocks"]
    assert all(f'aria-label="{block["label"]}"' in page for block in shapes["blocks"])


def test_a_backtest_of_a_few_days_has_a_page(tmp_path, small_market):
    home = make_home(tmp_path, small_market)
    backtesting.backtest(home, home.settings, date(2022, 3, 15), date(2022, 3, 15))
    assert "No month has ended yet." in page_of(home)


@pytest.mark.parametrize("damage", ["no folder", "bad prices", "bad settings"])
def test_without_the_market_the_page_says_what_it_lacks(
    tmp_path, small_market, tracked, tracked_document, damage
):
    home = make_home(copy_of(tracked, tmp_path / "home").path, tmp_path / "market")
    if damage == "bad prices":
        shutil.copytree(small_market, tmp_path / "market", copy_function=shutil.copyfile)
        (tmp_path / "market" / "prices.parquet").write_text("not a table")
    elif damage == "bad settings":
        home.settings_file.write_text("[gate")
    document = report_json(home)
    record, whole = document["record"], tracked_document["record"]
    assert "The market folder can&#39;t be used" in page_of(home)
    assert [record[key] for key in ("verdict", "gate", "log")] == [
        whole[key] for key in ("verdict", "gate", "log")
    ]
    assert bool(record["periods"][1]["account"]["alpha"]) == (damage == "bad prices")
    for found, full in zip(record["attribution"], whole["attribution"], strict=True):
        assert (found["priced"], found["parts"]["costs"]) == (False, full["parts"]["costs"])


def test_closures_without_a_delisting_return_are_named(tmp_path, small_market):
    home = make_home(tmp_path, small_market, gate__enabled=False, targets__quantiles=2)
    closures = backtesting.backtest(home, home.settings, None, None).closures
    document = report_json(home)
    counts = {each["kind"]: each["count"] for each in document["record"]["caveats"]["closures"]}
    assert counts == {kind: count for kind, count in closures.items() if count}
    assert counts["vanished"]
    assert "with no delisting return" in page_of(home)
    (period,) = document["record"]["attribution"]
    assert np.abs([row["remainder"] for row in period["months"]]).max() < 1e-4
