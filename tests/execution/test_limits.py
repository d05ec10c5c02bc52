from dataclasses import replace

import pytest

from config.settings import Settings
from execution.limits import Proposal, count_orders, violations


def book(long, short, names=10):
    return {f"L{n}": long / names for n in range(names)} | {f"S{n}": -short / names for n in range(names)}


SOUND = Proposal({}, book(500, 500), orders=20, equity=1000, buying_power=2000, settings=Settings())


def test_a_sound_plan_passes():
    assert violations(SOUND) == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"after": {"A": 251, "B": -250}}, ["limits.max_order.", "limits.max_name"]),
        ({"before": {"A": 200}, "after": {"A": 251, "B": -250}}, ["limits.max_name"]),
        ({"before": {"A": -200}, "after": {"A": 251, "B": -250}}, ["limits.max_order.", "limits.max_name"]),
        ({"after": book(660, 660)}, ["risk.max_gross"]),
        ({"after": book(500, 370)}, ["risk.max_net"]),
        ({"after": book(370, 500)}, ["risk.max_net"]),
        ({"orders": 2501}, ["limits.max_orders"]),
        ({"buying_power": 1020}, ["Reg T"]),
        ({"before": book(900, 900), "buying_power": 0}, []),
    ],
)
def test_each_limit_names_itself(change, named):
    found = violations(replace(SOUND, **change))
    assert len(found) == len(named)
    assert all(name in violation for name, violation in zip(named, found, strict=True))


def test_a_flip_counts_as_two_orders():
    assert count_orders({"flip": -5, "exit": 0, "same": 3, "new": 1}, {"flip": 5, "exit": 2, "same": 3}) == 4
