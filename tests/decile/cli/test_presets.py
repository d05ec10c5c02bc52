"""A preset names the same strategy in every home, and leaves the home's own settings alone."""

from datetime import date

import pytest

import decile as api
from config.settings import Settings
from decile.experiment.presets import preset_changes
from decile.home import Home
from tests.cli import decile, done
from tests.homes import make_home

NEUTRAL = {"targets.weighting": "optimal", "gate.turnover": "strategy"}
QUICK = {"regimes.enabled": False, "model.name": "ols", "gate.enabled": False}
PRESET_NAMES = ("default", "neutral", "wide", "review")


@pytest.fixture(scope="module")
def neutral_home(small_market, tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("neutral"), small_market, **QUICK | NEUTRAL)
    done("freeze", "--home", home.path)
    return home


def test_a_default_candidate_in_a_neutral_home_is_the_default_strategy(neutral_home, small_market, tmp_path):
    result = done("freeze", "--candidate", "plain", "--preset", "default", "--home", neutral_home.path)
    expected = make_home(tmp_path, small_market, **QUICK).settings.values()
    assert neutral_home.journal().state.candidates["plain"].spec == expected
    assert 'targets.weighting was "optimal", is "equal"' in result.out


def test_a_candidate_without_a_preset_keeps_the_homes(neutral_home):
    options = "--candidate", "wider", "--set", "targets.quantiles=5", "--json"
    spec = done("freeze", *options, "--home", neutral_home.path).json["spec"]
    assert spec["targets.weighting"] == "optimal"


def test_a_preset_that_changes_nothing_is_refused(neutral_home):
    result = decile("freeze", "--candidate", "same", "--preset", "neutral", "--home", neutral_home.path)
    assert result.code == 2
    assert "--preset neutral gives the spec that decile.toml already has" in result.err
    assert "same" not in neutral_home.journal().state.candidates


@pytest.mark.parametrize("current", PRESET_NAMES)
def test_each_preset_gives_the_spec_that_init_writes_for_it(small_market, tmp_path, current):
    options = "--market", small_market, "--set", "universe.size=120"
    for name in PRESET_NAMES:
        done("init", "--preset", name, "--home", tmp_path / name, *options)
    home = Home(tmp_path / current)
    for name in PRESET_NAMES:
        actual = home.settings_with(preset_changes(name, home.load_market, home.settings))
        assert actual.values() == Home(tmp_path / name).settings.values(), name


def test_an_edited_preset_is_still_replaced():
    current = Settings().changed({"targets.weighting": "optimal", "account.leg": 1.0})
    actual = current.changed(preset_changes("default", None, current))
    assert actual == Settings().changed({"account.leg": 1.0})


def test_the_python_api_replaces_the_homes_preset_only_when_given_one(neutral_home, small_market, tmp_path):
    def run_backtest(home, **options):
        return api.backtest(home=home.path, start=date(2024, 5, 1), **options).summary["account"]

    expected = run_backtest(make_home(tmp_path, small_market, **QUICK))
    assert run_backtest(neutral_home, preset="default") == expected
    assert run_backtest(neutral_home) != expected
