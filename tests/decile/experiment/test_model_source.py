"""All of a user's code that a model imports is frozen with it."""

import shutil
from datetime import date
from zipfile import ZipFile

import pytest

from config.cache import Cache
from config.errors import BadInputError
from config.months import Month
from signals.user.source import read_source
from strategy.forecaster import Forecaster
from tests.cli import decile, done
from tests.homes import make_home, write_small_market

MODEL = """
{import_line}

class Model:
    def forecast(self, window, today):
        return SIGN * today.z[:, 2]

def make():
    return Model()
"""
JUNE = Month.parse("2024-06")


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    directory = tmp_path_factory.mktemp("source") / "market"
    return write_small_market(directory, first=date(2021, 4, 1), last=date(2024, 9, 30))


def write_files(directory, text_by_name):
    for name, text in text_by_name.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An installed package whose model takes its sign from a sibling module."""
    files = {
        "signed/__init__.py": "",
        "signed/model.py": MODEL.format(import_line="from .helper import SIGN"),
        "signed/helper.py": "SIGN = 1\n",
        "signed/unrelated.py": "",
    }
    write_files(tmp_path / "site", files)
    monkeypatch.syspath_prepend(tmp_path / "site")
    return tmp_path / "site"


def make_model_home(tmp_path, market, model_name="signed.model:make"):
    return make_home(
        tmp_path / "home", market, model__name=model_name, gate__enabled=False, regimes__enabled=False
    )


@pytest.mark.parametrize(
    ("import_line", "expected_modules"),
    [
        ("from . import helper", ["signed.helper"]),
        ("import numpy, json, yaml, decile, signed.helper", ["signed.helper"]),
        ("def later():\n    from .deep.leaf import *", ["signed.deep.leaf", "signed.helper"]),
        ("import top_level", ["top_level"]),
        (
            "import importlib; importlib.import_module('top_level')",
            ["signed.deep.leaf", "signed.helper", "signed.unrelated", "top_level"],
        ),
    ],
)
def test_the_source_has_the_users_modules_and_no_library(site, tmp_path, import_line, expected_modules):
    files = {"signed/deep/leaf.py": "from ..helper import SIGN", "top_level.py": ""}
    write_files(site, files | {"signed/model.py": MODEL.format(import_line=import_line)})
    expected_keys = {f"installed:{name}" for name in ("signed", "signed.model", *expected_modules)}
    assert set(read_source("signed.model", tmp_path)) == expected_keys


def test_a_file_model_runs_a_copy_of_its_package_and_records_an_installed_import(site, market, tmp_path):
    files = {
        "mine.py": MODEL.format(import_line="from parts.sign import SIGN"),
        "parts/__init__.py": "",
        "parts/sign.py": "from signed import helper; SIGN = -helper.SIGN",
    }
    write_files(tmp_path / "home", files)
    home = make_model_home(tmp_path, market, "mine.py:make")
    assert set(home.settings.model.source) == {*files, "installed:signed", "installed:signed.helper"}
    done("backup", "--to", tmp_path / "archive.zip", "--home", home.path)
    with ZipFile(tmp_path / "archive.zip") as archive:
        assert {f"home/{name}" for name in files} <= set(archive.namelist())
    shutil.rmtree(home.path / "parts")
    forecaster = Forecaster(home.load_market(), home.settings)
    assert forecaster.fit("mine.py:make", JUNE).forecast == (-forecaster.panel.section(JUNE).z[:, 2]).tolist()


def test_an_edit_of_a_sibling_module_is_refused_and_an_unrelated_one_is_not(site, market, tmp_path):
    home = make_model_home(tmp_path, market)
    done("freeze", "--home", home.path)
    frozen_settings = home.settings
    write_files(site, {"signed/helper.py": "SIGN = -1\n"})
    refused = decile("track", "--home", home.path)
    assert refused.code == 3
    assert "the source of signed.model:make differs in signed.helper" in refused.err
    with pytest.raises(BadInputError, match=r"signed\.helper is no longer installed as it was recorded"):
        Forecaster(home.load_market(), frozen_settings).fit("signed.model:make", JUNE)
    write_files(site, {"signed/helper.py": "SIGN = 1\n", "signed/unrelated.py": "EDITED = True\n"})
    assert done("track", "--home", home.path, "--json").json["to"] == "2024-09-30"


def test_a_record_without_the_sibling_modules_tracks_and_shares_no_fit_across_an_edit(
    site, market, tmp_path, monkeypatch
):
    """Release 0.2.0 recorded only the model's own module."""
    source = {"installed:signed.model": (site / "signed" / "model.py").read_text()}
    with monkeypatch.context() as patch:
        patch.setattr("decile.seams.read_source", lambda *arguments: source)
        home = make_model_home(tmp_path, market)
        frozen_settings = home.settings
        done("freeze", "--home", home.path)
        done("freeze", "--candidate", "wide", "--set", "targets.quantiles=5", "--home", home.path)
    assert done("track", "--home", home.path, "--json").json["problems"] == []
    done("promote", "wide", "--reason", "A test.", "--home", home.path)
    assert "installed:signed.helper" in home.journal().state.frozen.spec["model.source"]

    def get_forecast():
        forecaster = Forecaster(home.load_market(), frozen_settings, Cache(home.cache))
        forecast = forecaster.fit("signed.model:make", JUNE).forecast
        forecaster.cache.save()
        return forecast

    before = get_forecast()
    write_files(site, {"signed/helper.py": "SIGN = -1\n"})
    assert get_forecast() == [-value for value in before]


def test_an_upgrade_freezes_the_sibling_modules_of_an_earlier_record(site, market, tmp_path, monkeypatch):
    source = {"installed:signed.model": (site / "signed" / "model.py").read_text()}
    with monkeypatch.context() as patch:
        patch.setattr("decile.seams.read_source", lambda *arguments: source)
        patch.setattr("config.spec.METHOD_VERSION", 2)
        home = make_model_home(tmp_path, market)
        done("freeze", "--home", home.path)
        done("freeze", "--candidate", "wide", "--set", "targets.quantiles=5", "--home", home.path)
    done("upgrade", "--home", home.path)
    assert done("track", "--home", home.path, "--through", "2024-08-30", "--json").json["problems"] == []
    write_files(site, {"signed/helper.py": "SIGN = -1\n"})
    for arguments in (["track"], ["promote", "wide", "--reason", "A test."]):
        refused = decile(*arguments, "--home", home.path)
        assert refused.code == 3
        assert "source of signed.model:make" in refused.err


def test_a_changed_data_file_is_not_hidden_by_the_cache(market, tmp_path):
    sign_file = tmp_path / "sign.txt"
    write_files(
        tmp_path / "home",
        {"mine.py": MODEL.format(import_line=f"SIGN = int(open({str(sign_file)!r}).read())")},
    )
    home = make_model_home(tmp_path, market, "mine.py:make")

    def get_targets(sign):
        sign_file.write_text(str(sign))
        return done("plan", "--month", "2024-05", "--json", "--home", home.path).json["targets"]

    first_targets = get_targets(1)
    assert len(first_targets) == 20
    assert get_targets(-1) == {id_: -weight for id_, weight in first_targets.items()}


def test_another_model_is_not_described_as_an_edit(site, market, tmp_path):
    settings = make_model_home(tmp_path, market).settings
    built_in = settings.changed({"model.name": "ols", "model.source": {}})
    assert settings.differences(built_in.values()) == ['model.name was "ols", is "signed.model:make"']
    assert built_in.differences(settings.values()) == ['model.name was "signed.model:make", is "ols"']


def test_an_installed_module_with_a_redacted_key_is_not_taken_as_edited(site, market, tmp_path):
    write_files(site, {"signed/helper.py": "SIGN = 1  # PKSECRET12345678\n"})
    write_files(tmp_path / "home", {".env": "APCA_API_KEY_ID=PKSECRET12345678\n"})
    home = make_model_home(tmp_path, market)
    assert "PKSECRET" not in home.settings.model_dump_json()
    assert len(Forecaster(home.load_market(), home.settings).fit("signed.model:make", JUNE).forecast) == 100
