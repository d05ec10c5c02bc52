from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from config.settings import Settings
from decile.home import Home
from market.arrays import digest
from market.records import Records
from signals.characteristics import rank
from signals.characteristics.own_columns import OwnColumns
from signals.model import Sample, Window
from signals.registry import make_model
from tests.cli import done
from tests.homes import edit_market, make_home
from tests.signals.planted import FIRST, section_of


@pytest.mark.parametrize("name", ["slasso", "fnw", "nn", "ols", "ipca"])
def test_no_model_can_pick_stocks_for_lacking_a_value(name):
    """A tenth of the stocks lack one, and lose 10% a month."""
    random, samples = np.random.default_rng(0), []
    for month in range(25):
        values = random.normal(size=(400, 3))
        values[:40, 1] = np.nan
        z = np.column_stack([rank(column) for column in values.T])
        section = replace(section_of(z, FIRST + month), missing=np.isnan(values), names=("size", "a", "b"))
        label = 0.02 * z[:, 2] - 0.1 * section.missing[:, 1] + random.normal(0, 0.02, 400)
        samples.append(Sample(section, label, digest(z, label)))
    window = Window(tuple(samples[:-1]), (), np.empty((24, 0)), np.empty(0))
    forecast = make_model(name, Settings()).forecast(window, samples[-1].section).values
    assert (np.argsort(forecast)[:40] < 40).sum() <= 10


@pytest.mark.parametrize(
    ("cadence", "last", "counts"),
    [
        ("ME", "2024-04-30", True),
        ("ME", "2024-03-31", False),
        ("B", "2024-05-24", True),
        ("B", "2024-05-10", False),
        ("QE", "2024-03-31", True),
        ("QE", "2023-12-31", False),
        ("YE", "2022-12-31", True),
    ],
)
def test_a_column_lapses_by_its_own_cadence(cadence, last, counts):
    days = pd.date_range("2020-01-01", last, freq=cadence).to_numpy("M8[D]").repeat(3)
    records = Records(days, np.arange(len(days)) % 3, days, {"own": np.ones(len(days))})
    own = OwnColumns(records, np.arange(3), date(2022, 12, 1), date(2024, 6, 1))
    assert (np.isfinite(own.values("own")).tolist(), own.has_lapsed("own")) == ([counts] * 3, not counts)


def test_a_signal_that_stops_arriving_is_no_longer_traded_and_one_alert_says_so(small_market, tmp_path):
    market = edit_market(small_market, tmp_path / "market")
    rows = pd.MultiIndex.from_product([pd.date_range("2019-01-31", "2024-07-31", freq="ME"), range(140)])
    own = pd.DataFrame(
        {"own": np.random.default_rng(0).normal(size=len(rows))}, rows.set_names(["date", "id"])
    )
    own.reset_index().to_parquet(market / "characteristics.parquet")
    settings = {"signals__characteristics": ["own"], "model__name": "ols", "gate__enabled": False}
    home = make_home(tmp_path / "home", market, **settings).path
    done("freeze", "--home", home)
    months = done("track", "--through", "2025-01-31", "--json", "--home", home).json["months"]
    assert [month["month"] for month in months if month["gate"]["open"]] == ["2024-07", "2024-08", "2024-09"]
    (alert,) = Home(home).journal().state.undelivered.values()
    assert (alert.title, "2024-10" in alert.body) == ("The characteristic own has stopped arriving", True)
