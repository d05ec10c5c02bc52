import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.spec import TargetSettings
from state.records import Substitution
from strategy.ranking import rank_forecasts
from strategy.targets import Barred, Targets, build_targets, turnover

IDS = [f"{index:02d}" for index in range(20)]
CAPS = [20.0 - index for index in range(20)]
FALLING = [-float(index) for index in range(20)]


def targets(scores=FALLING, held=None, barred=((), ()), **options):
    ranking = rank_forecasts("ipca", IDS, CAPS, {"ipca": scores})
    untradable, unborrowable = (*barred, (), ())[:2]
    sides = Barred(untradable, {*untradable, *unborrowable})
    return build_targets(ranking, TargetSettings(**options), held or {}, sides) if ranking else Targets()


def test_the_outer_quantiles_make_unit_legs():
    assert targets().weights == {"00": 0.5, "01": 0.5, "19": -0.5, "18": -0.5}
    assert len(targets(quantiles=5).weights) == 8
    assert targets(weighting="value").weights == pytest.approx(
        {"00": 20 / 39, "01": 19 / 39, "19": -1 / 3, "18": -2 / 3}
    )


def test_ties_go_to_the_larger_company_on_both_sides():
    assert targets([0.0, 1.0] * 10).weights == {"01": 0.5, "03": 0.5, "00": -0.5, "02": -0.5}


@pytest.mark.parametrize("scores", [None, [0.01] * 20])
def test_no_view_is_never_a_sort_of_ties(scores):
    assert targets(scores).weights == {}


@pytest.mark.parametrize("options", [{}, {"buffer": 0.5}, {"weighting": "value"}])
def test_the_tie_at_the_median_fills_no_leg_and_replaces_no_barred_name(options):
    scores = [0.0] * 16 + [2.0, 1.0, -1.0, -2.0]
    result = targets(scores, {"00": 1.0, "01": -1.0}, ({"16"}, {"19"}), quantiles=4, **options)
    assert result.weights == {"17": 1.0, "18": -1.0}
    assert result.substitutions == [Substitution("long", "16", None), Substitution("short", "19", None)]


def test_an_indicator_trades_only_if_its_minority_fills_a_leg():
    assert targets([0.0] * 17 + [1.0] * 3).weights == {"17": 0.5, "18": 0.5, "00": -0.5, "01": -0.5}
    assert targets([0.0] * 19 + [1.0]).weights == {}


def test_rounding_error_does_not_separate_equal_scores():
    scores = [0.3, 0.1 + 0.2] * 9 + [1.0, -1.0]
    assert targets(scores).weights == {"18": 1.0, "19": -1.0}


def test_a_stock_is_unscored_in_the_blend_only_if_every_model_with_a_view_lacks_it():
    unscored = {"ipca": ["00"], "slasso": ["00", "01"]}
    for ipca, expected in ((FALLING, {"00"}), (None, {"00", "01"})):
        ranking = rank_forecasts("blend", IDS, CAPS, {"ipca": ipca, "slasso": FALLING}, unscored)
        assert ranking.unscored == expected
        assert not expected & build_targets(ranking, TargetSettings(), {}, Barred()).weights.keys()


def test_the_buffer_keeps_a_holding_until_it_leaves_the_outer_fifth():
    held = {"03": 1.0, "04": 1.0, "16": -1.0, "17": 1.0}
    assert set(targets(held=held, buffer=0.2).weights) == {"03", "00", "16", "19"}


def test_a_barred_name_gives_way_to_the_next_and_the_record_says_so():
    result = targets(barred=({"00"}, {"01", "19", "17"}))
    assert set(result.weights) == {"01", "02", "18", "16"}
    assert result.substitutions == [Substitution("long", "00", "02"), Substitution("short", "19", "16")]


def test_with_nothing_to_borrow_there_is_no_one_legged_book():
    assert targets(barred=((), IDS)).weights == {}


def test_the_blend_standardises_and_ignores_a_model_with_no_view():
    loud, quiet = np.array(FALLING) * 100, np.random.default_rng(0).normal(size=20)
    both = rank_forecasts("blend", IDS, CAPS, {"ipca": loud.tolist(), "slasso": quiet.tolist()})
    np.testing.assert_allclose(both.scores, sum((v - v.mean()) / v.std() for v in (loud, quiet)) / 2)
    alone = rank_forecasts("blend", IDS, CAPS, {"ipca": None, "slasso": quiet.tolist()})
    assert (alone.scores.argsort() == quiet.argsort()).all()
    assert rank_forecasts("blend", IDS, CAPS, {"ipca": None, "slasso": None}) is None


def test_turnover_is_one_from_cash_and_two_for_a_new_book():
    book = {"a": 0.5, "b": 0.5, "c": -1.0}
    assert turnover(book, {}) == 1
    assert turnover(book, {"x": 700.0, "y": -30.0}) == 2
    assert turnover(book, {"a": 300.0, "b": 100.0, "c": -90.0}) == 0.25


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.integers(0, 3).map(float), min_size=20, max_size=20),
    st.sets(st.sampled_from(IDS), max_size=12),
    st.dictionaries(st.sampled_from(IDS), st.sampled_from([-1.0, 1.0])),
    st.integers(2, 10),
)
def test_any_book_has_two_unit_legs_and_no_barred_name(scores, barred, held, quantiles):
    weights = targets(scores, held, (barred, ()), quantiles=quantiles, buffer=0.3).weights
    legs = [sum(w for w in weights.values() if sign * w > 0) for sign in (1, -1)]
    assert legs in ([0, 0], pytest.approx([1, -1]))
    assert not barred & weights.keys()
    long, short = ([scores[int(id_)] for id_ in weights if sign * weights[id_] > 0] for sign in (1, -1))
    assert not weights or min(long) > max(short)
