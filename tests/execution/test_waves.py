from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from execution.waves import Trade, interleave, next_trades

SHARES = st.integers(-500, 500)
BOOKS = st.dictionaries(st.sampled_from("ABCDEFGH"), SHARES)
QUICK = settings(max_examples=60, derandomize=True, database=None, deadline=None)


@QUICK
@given(BOOKS, BOOKS)
def test_two_waves_reach_any_target_and_no_order_crosses_zero(targets, held):
    expected = held | targets
    for _ in range(2):
        for id_, quantity, step in map(astuple, next_trades(targets, held)):
            before = held.get(id_, 0)
            held[id_] = before + quantity
            assert before * held[id_] >= 0
            assert (step == "reduce") == (abs(held[id_]) < abs(before))
    assert {id_: held.get(id_, 0) for id_ in expected} == expected


@QUICK
@given(st.lists(st.integers(1, 500), min_size=1, max_size=30), st.randoms())
def test_a_balanced_plan_stays_balanced_wherever_it_is_cut(sizes, dice):
    signed = sizes + [-size for size in dice.sample(sizes, len(sizes))]
    trades = [Trade(str(number), quantity, "add") for number, quantity in enumerate(signed)]
    ordered = interleave(trades, dict.fromkeys((trade.id for trade in trades), 1.0))
    assert sorted(ordered) == sorted(trades)
    for cut in range(len(ordered)):
        assert abs(sum(trade.quantity for trade in ordered[:cut])) <= max(sizes)
