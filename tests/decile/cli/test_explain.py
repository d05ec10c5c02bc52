import shutil
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from config.months import Month
from decile.experiment.month_context import month_context
from decile.research.explain import explain_month
from decile.research.explain_stock import explain_stock
from execution.broker import Restrictions
from signals.slasso import ChosenBlock, Slasso, SlassoFit
from strategy.ranking import rank_by
from tests.cli import decile, done
from tests.documents import plain
from tests.homes import edit_market, make_home

EARLY, TRACKED = "2022-08", "2024-08"
SETTINGS = {"gate.enabled": False, "targets.buffer": 0.3, "slasso.allow_empty": False}


def explain(home, *words, month=EARLY):
    return decile("explain", "--home", home.path, "--month", month, "--json", *words).json


def context_of(home, month=EARLY):
    return month_context(home, Month.parse(month))


def assert_adds_up(found):
    for key in ("forecast", "score"):
        assert sum(row[key] for row in found["contributions"]) == pytest.approx(found[key], abs=1e-8)


def replaced(table, name, values):
    return table.set_column(table.schema.get_field_index(name), name, values)


@pytest.fixture(scope="module")
def home(tmp_path_factory, small_market):
    home = make_home(tmp_path_factory.mktemp("explain"), small_market, **SETTINGS)
    done("freeze", "--home", home.path)
    done("track", "--home", home.path, "--through", "2024-08-05")
    return home


@pytest.fixture(scope="module")
def ranked(home):
    """The early month's ids, from the highest score to the lowest."""
    ranking = rank_by("blend", context_of(home).refits.forecasts(Month.parse(EARLY)))
    return [ranking.ids[place] for place in np.argsort(-ranking.scores)]


@pytest.mark.parametrize("model", ["blend", "ipca", "slasso", "ridge"])
def test_contributions_add_up_to_the_forecast_that_plan_shows(tmp_path, small_market, model):
    home = make_home(tmp_path, small_market, model__name=model, **SETTINGS)
    book = decile("plan", "--home", home.path, "--month", EARLY, "--json").json["book"]
    for row, side in ((book[0], "long"), (book[-1], "short")):
        found = explain(home, row["symbol"].lower())
        assert (found["id"], found["side"], found["cause"]) == (row["id"], side, "rank")
        assert (found["forecast"], found["weight"], found["drifted"]) == (row["forecast"], row["weight"], [])
        assert {part["model"] for part in found["contributions"]} == (
            {"ipca", "slasso"} if model == "blend" else {model}
        )
        assert_adds_up(found)
    assert "Total" in done("explain", "--home", home.path, "--month", EARLY, "--symbol", row["id"]).out
    text = done("explain", "--home", home.path, "--month", EARLY).out
    assert text.startswith("SYNTHETIC")
    assert ("ridge is a challenger" in text) == (model == "ridge")


def test_the_month_shows_the_recorded_fits_and_counts_no_later_month(home):
    found = explain(home)
    fits = [refit.fits for month, refit in context_of(home).refits.summaries.items() if str(month) <= EARLY]
    assert {b["label"]: b["norm"] for b in found["slasso"]["blocks"]} == pytest.approx(
        fits[-1]["slasso"]["picked"]
    )
    assert found["chosen"]["months"] == len(fits) == 6
    assert found["chosen"]["blocks"]
    for block in found["chosen"]["blocks"]:
        assert block["months"] == sum(block["label"] in fit["slasso"]["picked"] for fit in fits)
    ipca = found["ipca"]
    for name, slope in fits[-1]["ipca"]["picked"].items():
        assert np.dot(ipca["loadings"][name], ipca["premia"]) == pytest.approx(slope)


def test_a_surface_has_a_row_for_each_size(home, monkeypatch):
    surface = ChosenBlock("cash", "surface", np.array([[0.0, 0.01], [0.0, 0.0]]))
    monkeypatch.setattr(Slasso, "fit", lambda *_: SlassoFit(2, 0.1, 0.1, (surface,), True))
    found = plain(explain_month(context_of(home)))["slasso"]
    at = found["percentiles"].index
    assert found["blocks"][0]["effect"][at(10)][at(70)] == pytest.approx(surface.evaluate(0.2, size=-0.4))
    assert "surface, small stocks" in done("explain", "--home", home.path, "--month", EARLY).out


def test_no_view_is_not_a_ranking(tmp_path, small_market):
    home = make_home(
        tmp_path, small_market, model__name="slasso", signals__characteristics=["share_turnover"]
    )
    context = context_of(home)
    found = plain(explain_stock(context, context.refits.universe(context.month)[0]))
    assert (found["side"], found["cause"], found["rank"], found["drifted"]) == ("out", "no_view", None, [])
    assert "S-LASSO chose nothing" in done("explain", "--home", home.path, "--month", EARLY).out


def test_the_buffer_keeps_held_names_and_displaces_as_many(home):
    context = context_of(home, TRACKED)
    ranking = rank_by("blend", context.refits.forecasts(context.month))
    best = [ranking.ids[place] for place in np.argsort(-ranking.scores)[:10]]
    longs = [id_ for id_, weight in context.decision()[0].targets.items() if weight > 0]
    kept = plain(explain_stock(context, next(id_ for id_ in longs if id_ not in best)))
    assert (kept["side"], kept["cause"], kept["held"] > 0, 10 < kept["rank"] <= 30) == (
        "long",
        "buffer",
        True,
        True,
    )
    displaced = plain(explain_stock(context, next(id_ for id_ in best if id_ not in longs)))
    assert (displaced["side"], displaced["cause"], displaced["rank"] <= 10) == ("out", "displaced", True)


def test_a_name_that_could_not_be_borrowed_and_its_substitute_name_each_other(home, ranked, monkeypatch):
    context = context_of(home)
    decision = context.refits.decide(context.month, {}, Restrictions(unborrowable=frozenset([ranked[-1]])))
    monkeypatch.setattr(type(context), "decision", lambda _: (decision, "paper"))
    barred, substitute, next_ = (plain(explain_stock(context, ranked[place])) for place in (-1, -11, -12))
    assert (barred["side"], barred["cause"], barred["rank"]) == ("out", "barred", 100)
    assert (substitute["side"], substitute["cause"]) == ("short", "substitute")
    assert substitute["symbol"] in barred["reason"]
    assert barred["symbol"] in substitute["reason"]
    assert next_["reason"] == "It ranks 12 from the bottom of 100, and each leg takes 10."


def test_a_repeated_symbol_means_the_listing_in_the_universe(tmp_path, small_market, ranked):
    outside = next(str(id_) for id_ in range(140) if str(id_) not in ranked)
    new = {outside: "TWICE", ranked[0]: "TWICE", ranked[1]: "BOTH", ranked[2]: "BOTH"}

    def rename(table):
        pairs = zip(table["id"].to_pylist(), table["symbol"].to_pylist(), strict=True)
        return replaced(table, "symbol", pa.array([new.get(str(id_), symbol) for id_, symbol in pairs]))

    home = make_home(tmp_path / "home", edit_market(small_market, tmp_path / "market", securities=rename))
    found = explain(home, "TWICE")
    assert (found["id"], found["other_ids"]) == (ranked[0], [outside])
    found = explain(home, outside)
    assert (found["symbol"], found["cause"], found["forecast"]) == ("TWICE", "universe", None)
    for words, cause in (
        (["BOTH"], f"{ranked[2]} (Synthetic"),
        (["TWISE"], "Did you mean TWICE?"),
        (["TWICE", "--symbol", "BOTH"], "one stock at a time"),
    ):
        result = decile("explain", "--home", home.path, "--month", EARLY, *words)
        assert (result.code, cause in result.err) == (2, True), result.err


def test_a_revision_is_reported_and_the_recorded_forecast_stands(tmp_path, small_market, home, ranked):
    def revise(prices):
        day = pc.equal(prices["date"], date(2021, 6, 30))
        noise = pa.array(np.random.default_rng(0).uniform(0.8, 1.2, len(prices)))
        return replaced(
            prices, "close", pc.if_else(day, pc.multiply(prices["close"], noise), prices["close"])
        )

    shutil.copytree(home.path, tmp_path / "home")
    market = edit_market(small_market, tmp_path / "market", prices=revise)
    before, after = (
        explain(home, ranked[0]),
        explain(make_home(tmp_path / "home", market, **SETTINGS), ranked[0]),
    )
    assert (before["drifted"], after["drifted"]) == ([], ["ipca", "slasso"])
    assert "no longer gives the recorded forecasts" in after["notes"][0]
    assert (after["forecast"], after["contributions"][-1]["kind"]) == (before["forecast"], "revision")
    assert_adds_up(after)


def test_it_obeys_the_seal(tmp_path, small_market, home):
    unfrozen = make_home(tmp_path / "unfrozen", small_market)
    shutil.copytree(home.path, tmp_path / "edited")
    edited = make_home(tmp_path / "edited", small_market, model__name="ipca", **SETTINGS)
    for place, cause in ((unfrozen, "sealed"), (edited, "model.name was")):
        result = decile("explain", "--home", place.path, "--month", TRACKED, "0")
        assert (result.code, result.out, cause in result.err) == (3, "", True)
    assert decile("explain", "--home", unfrozen.path, "--json").json["month"] == "2024-07"
