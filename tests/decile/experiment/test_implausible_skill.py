"""A model that has seen the future is flagged wherever its result is shown."""

import html
import json
from datetime import date

import numpy as np
import pytest

from config.months import Month
from decile.analytics.plausibility import describe_implausible_skill
from market.folder import load_market
from signals.panel import Panel
from state.records import ShadowMonth
from tests.cli import done
from tests.homes import make_home, small_settings, write_small_market

MODEL = """
import json, pathlib

class Model:
    def forecast(self, window, today):
        returns = json.loads(pathlib.Path({path!r}).read_text()).get(str(today.month))
        if returns and str(today.month) >= first_leaked_month:
            return [returns.get(id_, 0) for id_ in today.ids]
        return today.z[:, 0]

def make(month):
    global first_leaked_month
    first_leaked_month = month
    return Model()
"""
IN_SAMPLE = "Too good to be true: the model mine.py:make, in sample,"
OUT_OF_SAMPLE = "Too good to be true: the model mine.py:make, since the cutoff,"


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    directory = tmp_path_factory.mktemp("leak") / "market"
    return write_small_market(directory, first=date(2021, 1, 4), last=date(2024, 10, 31), alpha=0)


def make_leaking_home(tmp_path, market, **settings):
    """The model reads a copy of the returns, which no sandbox can tell from any other data."""
    panel = Panel(load_market(market), small_settings())
    by_month = {
        str(month): dict(zip(panel.section(month).ids, panel.earned(month).tolist(), strict=True))
        for month in panel.first_forecast.through(Month.parse("2024-10"))
    }
    (tmp_path / "returns.json").write_text(json.dumps(by_month))
    home = make_home(tmp_path / "home", market, gate__enabled=False, regimes__enabled=False, **settings)
    (home.path / "mine.py").write_text(MODEL.format(path=str(tmp_path / "returns.json")))
    return home


def get_output(home, *arguments):
    result = done(*arguments, "--home", home.path)
    return " ".join((result.out + result.err).split())


def get_page(home):
    done("report", "--home", home.path)
    return html.unescape((home.path / "report.html").read_text())


def test_a_traded_model_that_leaks_only_after_the_cutoff_is_flagged(market, tmp_path):
    home = make_leaking_home(
        tmp_path, market, model__name="mine.py:make", model__options={"month": "2024-07"}
    )
    assert "Too good" not in get_output(home, "freeze")
    for arguments in (
        ["track"],
        ["track", "--json"],
        ["status"],
        ["review"],
        ["export", "equity", "--to", tmp_path / "out.csv"],
    ):
        output = get_output(home, *arguments)
        assert OUT_OF_SAMPLE in output, arguments
        assert IN_SAMPLE not in output
    assert OUT_OF_SAMPLE in get_page(home)


def test_a_leaking_candidate_is_flagged_in_and_out_of_sample(market, tmp_path):
    home = make_leaking_home(tmp_path, market, model__name="score:size")
    changes = ["--set", "model.name=mine.py:make", "--set", 'model.options={month="2000-01"}']
    assert IN_SAMPLE in get_output(home, "backtest", *changes)
    assert IN_SAMPLE in get_page(home)
    assert "Too good to be true: the model mine.py:make" in get_output(
        home, "compare", "--models", "mine.py:make", *changes
    )
    assert "Too good" not in get_output(home, "freeze")
    assert IN_SAMPLE in get_output(home, "freeze", "--candidate", "seer", *changes)
    for output in (get_output(home, "track"), get_output(home, "status"), get_page(home)):
        assert f"Candidate seer: {IN_SAMPLE}" in output
        assert f"Candidate seer: {OUT_OF_SAMPLE}" in output
        assert "not as it was" not in output


def make_shadows(correlations, monthly_return=0.005):
    return [ShadowMonth(True, 1.0, 0.01, monthly_return, correlation) for correlation in correlations]


@pytest.mark.parametrize(
    ("shadows", "expected_text"),
    [
        (make_shadows([0.2] * 6), "0.20"),
        (make_shadows([-0.2] * 12), "-0.20"),
        (make_shadows([0.0] * 60 + [0.5] * 6), "0.50"),
        (make_shadows([0.99]), "0.99"),
        (make_shadows([0.05] * 6, monthly_return=0.4), "earns 40% a month"),
    ],
)
def test_each_kind_of_leak_is_detected(shadows, expected_text):
    assert expected_text in describe_implausible_skill("a model", shadows)


def test_a_good_signal_with_a_few_strong_months_is_not_flagged():
    correlations = [*np.random.default_rng(0).normal(0.05, 0.12, 120), 0.45, 0.4]
    assert describe_implausible_skill("a model", make_shadows(correlations)) is None
    assert describe_implausible_skill("a model", make_shadows([0.3, 0.25, None])) is None
