"""Our side of the benchmarks still runs, on small inputs. Nothing here is timed, and no peer is installed."""

import sys
from datetime import date
from itertools import accumulate
from pkgutil import resolve_name

import numpy as np
import pytest

from benchmarks import ipca_case, rebalance_case, replay_case, scan_case, slasso_case
from benchmarks.__main__ import CASES
from benchmarks.bench import Bench
from benchmarks.panels import require_equal
from benchmarks.processes import BenchmarkError, measure
from benchmarks.tables import budget, markdown, race


def test_every_case_can_be_imported():
    assert all(callable(resolve_name(f"benchmarks.{case}")) for case in CASES.values())


def test_the_replay_earns_what_its_weights_do(tmp_path):
    path = replay_case.write_case(tmp_path / "case.npz", names=50, last=date(2020, 1, 31))
    case, result = np.load(path), replay_case.ours(path)["result"]
    close = case["close"][1:]
    assert result["fills"] == 10
    assert result["equity"] == pytest.approx(
        1e6 * (1 + (close / close[0] - 1) @ case["weights"][0]), rel=1e-3
    )


@pytest.mark.parametrize(
    ("case", "options"), [(ipca_case, [ipca_case.VOLATILITIES["strong factors"]]), (slasso_case, [])]
)
def test_the_models_roll_and_a_difference_from_the_peer_is_caught(tmp_path, case, options):
    ours = case.ours(case.write_case(tmp_path / "case.npz", 6, 1, *options))
    assert np.shape(ours["result"]) == (2, 1000)
    require_equal(ours, ours, basis_points=0.1)
    with pytest.raises(BenchmarkError, match="differ by up to 1 basis"):
        require_equal(ours, {"result": np.add(ours["result"], 1e-4)}, basis_points=0.1)


def test_the_scan_finds_the_planted_breaks():
    planted = list(accumulate(months for months, *_ in scan_case.REGIMES))[:-1]
    assert scan_case.ours(scan_case.planted())["result"] == pytest.approx(planted, abs=2)


def test_the_rebalance_runs_to_its_end(tmp_path):
    (row,) = rebalance_case.on_a_fake_clock(Bench(tmp_path), orders=100)
    assert row.cells["Work"].startswith("100-order rebalance")


def test_a_process_that_fails_gives_no_figure():
    assert measure(sys.executable, "-c", "print([1])").json == [1]
    with pytest.raises(BenchmarkError, match="exited with 1: broken"):
        measure(sys.executable, "-c", "raise SystemExit('broken')")


def test_a_missed_target_is_printed_as_missed():
    lines = markdown([race("a", "p", 1, 2, 2), budget("b", 1.01, 1), race("c", "p", 1, 1.9, 2)]).splitlines()
    assert lines[4:6] == [
        "| a | p | 1.00 s | 2.00 s | 2.00x | 2x | met |",
        "| c | p | 1.00 s | 1.90 s | 1.90x | 2x | MISSED |",
    ]
    assert lines[-1] == "| b | 1.01 s | 1 s | MISSED |"
