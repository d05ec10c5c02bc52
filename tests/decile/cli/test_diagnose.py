"""The tear sheet, against pandas on the public panel."""

from itertools import pairwise

import pandas as pd
import pytest

import decile as api
from tests.cli import decile, done
from tests.homes import SMALL, make_home


def test_a_characteristics_tear_sheet_is_what_pandas_makes_of_the_panel(small_market):
    panel, sheet = api.load_panel(small_market, SMALL), api.diagnose("reversal", small_market, SMALL)
    frame = pd.DataFrame({"score": panel.X["reversal"], "earned": panel.returns}).loc[:"2024-06"]
    frame["decile"] = frame.groupby("month")["score"].transform(lambda s: pd.qcut(s, 10, labels=False) + 1)
    correlations = frame.groupby("month").apply(lambda f: f["score"].corr(f["earned"], method="spearman"))
    means = frame.groupby(["month", "decile"])["earned"].mean().unstack()
    tops = frame.query("decile == 10").reset_index().groupby("month")["id"].apply(set)
    lows = frame.query("decile == 1").reset_index().groupby("month")["id"].apply(set)
    new = [len(b - a) / len(b) for leg in (tops, lows) for a, b in pairwise(leg)]

    assert sheet.rank_ic.to_numpy() == pytest.approx(correlations.to_numpy())
    assert sheet.decay.loc[1, "value"] == pytest.approx(correlations.mean())
    assert sheet.legs.loc["spread", "value"] == pytest.approx((means[10] - means[1]).mean())
    assert sheet.quantiles["value"].diff().to_numpy()[1:] == pytest.approx(means.mean().diff().to_numpy()[1:])
    assert sheet.summary["turnover"]["value"] == pytest.approx(sum(new) / len(new))
    assert sheet.decay.index.tolist() == list(range(1, 13))


def test_a_copy_of_a_built_in_characteristic_adds_nothing(small_market):
    class Copy:
        def forecast(self, window, today):
            return 3 * today.z[:, today.names.index("size")]

    assert api.diagnose(Copy(), small_market, SMALL).summary["added"]["explained"] == pytest.approx(1)
    assert api.diagnose("reversal", small_market, SMALL).summary["added"]["explained"] < 0.5


def test_the_command_stops_at_the_cutoff_and_counts_the_trial(small_market, tmp_path):
    home = make_home(tmp_path / "home", small_market)
    found = done("diagnose", "ipca", "--home", home.path, "--json").json
    assert (found["from"], found["to"], len(found["quantiles"])) == ("2022-03", "2024-06", 10)
    assert len(home.journal().state.specs_tried) == 1
    unknown = decile("diagnose", "momentun", "--home", home.path)
    assert (unknown.code, "momentum" in unknown.err) == (2, True)
