import pytest

from config.spec import RiskSettings
from execution.risk import Bounds

WEIGHTS = {f"L{i}": 0.1 for i in range(10)} | {f"S{i}": -0.1 for i in range(10)}


def after(long=100.0, short=100.0, **names):
    values = {id_: long if weight > 0 else -short for id_, weight in WEIGHTS.items()} | names
    cut = Bounds(WEIGHTS, RiskSettings()).trim(values, list(values.values()), 1000.0)
    return {id_: value * cut.keep.get(id_, 1) for id_, value in values.items()}, cut


def test_a_book_inside_every_bound_is_left_alone():
    assert after(129, 129)[1].keep == after(112, 88)[1].keep == after(80, 100, L0=399.0)[1].keep == {}


def test_gross_is_scaled_back_to_its_target():
    assert after(135, 135)[0] == pytest.approx({id_: weight * 1000 for id_, weight in WEIGHTS.items()})


def test_net_is_cut_from_the_larger_leg_only():
    values, cut = after(90, 120)
    assert (values["L0"], values["S0"]) == pytest.approx((90, -90))
    assert all(id_.startswith("S") for id_ in cut.keep)


def test_one_large_name_goes_back_to_its_weight_and_spares_the_rest():
    assert after(S3=-401.0)[1].keep == pytest.approx({"S3": 100 / 401})


def test_with_no_equity_left_everything_goes():
    assert Bounds({}, RiskSettings()).trim(["a", "b"], [5.0, -9.0], 0.0).keep == {"a": 0, "b": 0}
