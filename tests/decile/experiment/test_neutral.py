"""The neutral book, the restricted list and capacity, as a user meets them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import decile as api
from config.months import Month
from decile.analytics import history
from decile.experiment.month_context import month_context
from decile.experiment.track import track
from decile.home import Home
from decile.research.explain_stock import explain_stock
from state import events as ev
from strategy.optimiser import Optimiser
from tests.cli import done
from tests.decile.live.helpers import a_long, a_short, at_order, oct_
from tests.documents import page_of
from tests.homes import SMALL, make_home, write_small_market
from tests.simulation.template import EVE, FIRST, Template
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york

QUICK = {"regimes.enabled": False, "model.name": "ols", "gate.enabled": False}
NEUTRAL = {"targets.weighting": "optimal", "gate.turnover": "strategy"}


@pytest.fixture(scope="module")
def home(small_market, tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("neutral"), small_market, **QUICK | NEUTRAL)
    done("freeze", "--home", home.path)
    return home


def test_it_keeps_most_of_a_planted_alpha_and_finds_none_where_there_is_none(tmp_path):
    def shadow(alpha, **settings):
        market = write_small_market(
            tmp_path / str(alpha), names=330, first=date(2015, 1, 2), last=date(2020, 7, 1), alpha=alpha
        )
        spec = (
            SMALL | QUICK | {"universe.size": 300, "signals.characteristics": ["cash", "reversal"]} | settings
        )
        return api.backtest(market, spec, start="2018-03-01").summary["shadows"]["ols"]

    assert shadow(0.04, **NEUTRAL)["alpha"] > 0.7 * 0.04
    nothing = shadow(0.0, **NEUTRAL)
    assert abs(nothing["alpha"]) < 2.5 * nothing["se"]


def test_plan_and_the_page_show_the_risk(home):
    plan = done("plan", "--home", home.path, "--month", "2024-05", "--json").json
    assert abs(plan["risk"]["beta"]) < 0.03 < plan["risk"]["long_beta"]
    assert plan["gate"]["low"] < plan["gate"]["alpha"] < plan["gate"]["high"]
    assert sum(each["net"] for each in plan["risk"]["industries"]) == pytest.approx(0, abs=1e-9)
    printed = done("plan", "--home", home.path, "--month", "2024-05").out
    assert [word in printed for word in ("Volatility", "Most risk", "chance that the true")] == [True] * 3
    assert 'id="risk"' in page_of(home)


def test_explain_says_what_became_of_each_name_and_what_held_it(home):
    context = month_context(home, Month.parse("2024-05"))
    found = [explain_stock(context, id_) for id_ in {**context.held(), **context.decision()[0].targets}]
    assert {"added", "kept", "sold"} <= {each.cause for each in found}
    for each in found:
        assert (each.bound == "cap") == (abs(each.weight) > 0.196)
        assert (each.cause == "sold") == (each.weight == 0)
        if each.bound == "median":
            assert (each.rank > 50) == (each.held > 0)


def test_compare_sets_the_neutral_book_beside_the_deciles(small_market, tmp_path):
    home = make_home(tmp_path, small_market, **QUICK)
    variants = done("compare", "--models", "ols", "--variants", "--json", "--home", home.path).json[
        "variants"
    ]
    turnover = {(each["weighting"], each["buffer"]): each["models"]["ols"]["turnover"] for each in variants}
    assert turnover["optimal", 0] < turnover["equal", 0]


def test_a_solve_that_fails_is_no_trade_and_an_alert(tmp_path_factory, tmp_path, monkeypatch):
    paper = Template.shared(tmp_path_factory, "neutral").trading(tmp_path / "home")
    monkeypatch.setattr(Optimiser, "solve", lambda *_: "NumericalError")
    paper.tick(FIRST)
    assert (paper.exchange.calls["submit"], paper.account.cycle.decided.gate.cause) == (0, "failed")
    assert paper.inbox.about("2024-10 has no targets")


def restrict(home, *rows):
    home.restricted_file.write_text("\n".join(["symbol,from,to,side", *rows]), encoding="utf-8")


def test_a_restricted_holding_is_closed_and_the_past_stands(small_market, tmp_path):
    home = make_home(tmp_path, small_market, **QUICK)
    done("freeze", "--home", home.path)
    before = done("track", "--through", "2024-09-10", "--json", "--home", home.path).json
    account = home.journal().state.replay
    id_ = next(id_ for id_, shares in account.portfolio.positions.items() if shares > 0)
    restrict(home, f"{account.symbol(id_).lower()},2024-07-01,,", "NOSUCH,,,short")
    track(Home(home.path, FakeClock(new_york(date(2024, 9, 11), 9))), date(2024, 9, 10))
    after = done("track", "--through", "2025-06-30", "--json", "--home", home.path).json
    assert after["months"][:2] == before["months"][:2]
    (segment,) = history.out_of_sample(home.journal(), 1)
    later = [
        (fill.day, fill.quantity)
        for fill in segment.fills()
        if fill.id == id_ and fill.day > date(2024, 9, 10)
    ]
    assert later == [(date(2024, 9, 11), -account.portfolio.positions[id_])]
    assert sum(isinstance(each, ev.RestrictionsChanged) for each in home.journal().events(ev.HOME)) == 1
    assert "No listing has the symbol NOSUCH" in done("check", "--home", home.path).out
    assert "restricted list" in done("explain", account.symbol(id_), "--home", home.path).out


def test_on_paper_the_list_binds_by_side_and_date_and_survives_a_slip(paper):
    long, short = a_long(paper), a_short(paper)
    restrict(paper.home, f"{long},,,long", f"{short},,,long", f"{short},2024-10-20,,short")
    paper.tick(EVE)
    assert (long in paper.exchange.positions, short in paper.exchange.positions) == (False, True)
    restrict(paper.home, f"{long},,,sideways")
    assert ["not long, short or both" in str(each) for each in paper.at(FIRST).daemon.tick()] == [True]
    assert paper.exchange.positions.get(long, 0) <= 0


def test_a_name_that_is_restricted_in_mid_rebalance_is_not_bought(paper):
    at_order(paper, 1, paper.halt)
    paper.tick(FIRST)
    account = paper.account
    wanted = next(
        id_
        for id_, shares in account.plan.targets.items()
        if shares and id_ not in account.portfolio.positions
    )
    restrict(paper.home, f"{account.symbol(wanted)},,,")
    paper.resume()
    paper.tick(oct_(2))
    assert account.symbol(wanted) not in {order.symbol for order in paper.exchange.orders}
    assert paper.account.cycle.finished.outcome == "done"


def test_a_large_account_takes_a_tenth_of_a_days_volume_and_pays_for_its_impact(small_market):
    spec = SMALL | QUICK | {"account.equity": 2e8, "costs.impact": 1.0, "costs.slippage_bps": 0}
    result = api.backtest(small_market, spec, start="2024-05-01", end="2024-05-31")
    prices = pd.read_parquet(small_market / "prices.parquet").astype({"id": str, "date": "datetime64[s]"})
    prices["return"] = (prices["close"] + prices["dividend"]) * prices["split"] / prices.groupby("id")[
        "close"
    ].shift() - 1
    prices["sigma"] = prices.groupby("id")["return"].transform(
        lambda r: (r**2).rolling(63).mean().shift() ** 0.5
    )
    fills = result.fills.merge(prices, left_on=["day", "id"], right_on=["date", "id"])
    share = fills["quantity"].abs() / fills["volume"]
    assert (share.max(), fills["day"].nunique() > 1) == (pytest.approx(0.1, abs=1e-4), True)
    assert fills["close_slippage"].tolist() == pytest.approx(
        (fills["sigma"] * np.sqrt(share)).tolist(), rel=0.01
    )


def test_at_its_capacity_an_account_pays_about_its_alpha_in_costs(small_market):
    spec = SMALL | QUICK | {"costs.max_participation": 1.0, "costs.impact": 1.0}
    limit = api.backtest(small_market, spec, start="2022-04-01").summary["capacity"]
    run = api.backtest(small_market, spec | {"account.equity": limit["equity"] / 100}, start="2022-04-01")
    fills = run.fills.join(run.equity["equity"], on="day")
    paid = (
        fills["close_slippage"] * fills["quantity"].abs() * fills["close_price"] + fills["commission"]
    ) / fills["equity"]
    expected = limit["fixed_cost"] - 0.003 / 12 + (limit["alpha"] - limit["fixed_cost"]) / 10
    assert paid.sum() / 0.5 / len(run.months) == pytest.approx(expected, rel=0.2)
