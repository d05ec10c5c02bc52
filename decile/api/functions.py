"""Decile from Python: a market folder's data and its backtest, as DataFrames."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import Any, cast

import pandas as pd

from config.cache import Cache
from config.errors import BadInputError
from config.months import Month
from config.settings import Settings
from config.spec import CUTOFF
from decile.api.dataframes import (
    BacktestResult,
    PanelData,
    TearSheet,
    backtest_result,
    factor_frame,
    panel_data,
    tear_sheet,
)
from decile.experiment.backtest import backtest_summary, refuse_past_cutoff, scratch_run, sealed
from decile.experiment.presets import preset_changes
from decile.home import Home, read_market
from decile.research import diagnose as research
from decile.seams import resolve
from market.io.french import read_french
from market.store import SYNTHETIC_MARKER
from market.synthetic import write_synthetic_market
from market.view import Market
from signals.panel import Panel
from signals.registry import MODELS
from signals.user.adapter import object_entry
from strategy.forecaster import Forecaster

Folder = str | os.PathLike[str]
Day = str | date


def backtest(
    market: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    start: Day | None = None,
    end: Day | None = None,
    home: Folder | None = None,
    model: object = None,
) -> BacktestResult:
    """Simulate a spec in sample, with the engine that trades.

    Parameters
    ----------
    market : path, optional
        A market folder. By default the home's.
    settings : mapping, optional
        Changes by dotted key, such as `{"gate.enabled": False}`.
    preset : str, optional
        Applied before `settings`, in place of the home's own preset.
    start, end : date or str, optional
        By default 2020-01-02 and the cutoff.
    home : path, optional
        It supplies the settings to start from, lends its cache, and counts the spec as tried. Without one,
        nothing is kept.
    model : regressor or Model, optional
        Your own, in place of `model.name`. It runs in this process, with no time limit.

    Returns
    -------
    BacktestResult
    """
    first, last = _day(start), _day(end)
    refuse_past_cutoff(first, last)
    with _in_sample(market, settings, preset, home, model) as (place, forecaster):
        journal = place.journal() if place else None
        chosen = cast(Settings, forecaster.spec)
        with scratch_run(forecaster, chosen, first, last, home=place) as (own, refits, found):
            return backtest_result(own, forecaster, backtest_summary(journal, refits, found))


def diagnose(
    name: object,
    market: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    home: Folder | None = None,
) -> TearSheet:
    """Measure a signal in sample.

    Parameters
    ----------
    name : str, regressor or Model
        A characteristic, a model's name, or a model of your own.
    market, settings, preset, home
        As for `backtest`.

    Returns
    -------
    TearSheet
    """
    with _in_sample(market, settings, preset, home, None if isinstance(name, str) else name) as (
        place,
        forecaster,
    ):
        wanted = name if isinstance(name, str) else forecaster.spec.model.name
        return tear_sheet(research.diagnose(forecaster, wanted, place))


def load_panel(
    market: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    home: Folder | None = None,
) -> PanelData:
    """Load the data that `backtest` would fit on. It stops at the cutoff, unless the home is frozen.

    Parameters
    ----------
    market, settings, preset, home
        As for `backtest`.

    Returns
    -------
    PanelData
    """
    place = Home.at(Path(home)) if home is not None else None
    chosen = _settings(market, settings, preset, place)
    loaded = _market(place, chosen)
    return panel_data(Panel(loaded if place and place.journal().state.frozen else sealed(loaded), chosen))


def load_factors(market: Folder, through: str | None = str(Month.of(CUTOFF) - 1)) -> pd.DataFrame:
    """Load French's six factors by month, as decimals.

    Parameters
    ----------
    market : path
        The folder with his two files.
    through : str or None
        The last month, as YYYY-MM. With None they run past the cutoff.
    """
    folder = Path(market).expanduser()
    if not folder.is_dir():
        raise BadInputError(f"There is no folder at {folder}. Give the one that holds French's two files.")
    factors = read_french(folder)
    factors = factors if through is None else factors.through(Month.parse(str(through)))
    return factor_frame(factors, synthetic=(folder / SYNTHETIC_MARKER).exists())


def synthetic_market(folder: Folder, names: int = 300, seed: int = 0, start: Day = "2017-01-03") -> Path:
    """Write a made-up market with a planted alpha, to try things on.

    Parameters
    ----------
    folder : path
        New, empty, or an earlier synthetic market.
    names : int
        How many listings.
    seed : int
        Another makes another market.
    start : date or str
        Its first day.
    """
    path, first = Path(folder).expanduser(), _day(start)
    in_use = any(path.iterdir()) if path.is_dir() else path.exists()
    if in_use and not (path / SYNTHETIC_MARKER).exists():
        raise BadInputError(f"{path} is in use, and is no synthetic market. Choose a new or empty folder.")
    if not 150 <= names <= 10_000:
        raise BadInputError(f"names is {names}. Choose from 150, which leaves enough to sort, to 10,000.")
    if first is None or not date(2000, 1, 1) <= first < CUTOFF:
        raise BadInputError(f"start is {start}. Choose a day from 2000-01-01 to before the cutoff, {CUTOFF}.")
    return write_synthetic_market(path, names, seed, first)


@contextmanager
def _in_sample(
    market: Folder | None,
    changes: Mapping[str, Any] | None,
    preset: str | None,
    home: Folder | None,
    model: object,
) -> Iterator[tuple[Home | None, Forecaster]]:
    """The home, and a forecaster that sees nothing after the cutoff. A `model` is registered meanwhile."""
    place = Home.at(Path(home)) if home is not None else None
    with ExitStack() as stack:
        if model is not None:
            entry = object_entry(model)
            stack.enter_context(MODELS.adding(entry))
            changes = {**(changes or {}), "model.name": entry.name}
        chosen = _settings(market, changes, preset, place)
        known = sealed(_market(place, chosen))
        yield place, Forecaster(known, chosen, Cache(place.cache if place else None))


def _market(home: Home | None, settings: Settings) -> Market:
    return home.load_market(settings.market) if home else read_market(settings.market, Path())


def _settings(
    market: Folder | None, changes: Mapping[str, Any] | None, preset: str | None, home: Home | None
) -> Settings:
    if market is None and home is None:
        raise BadInputError("There is no data to work on. Give a market folder, or home=.")
    if not isinstance(changes, Mapping | None):
        raise BadInputError(f'settings must be a dict such as {{"gate.enabled": False}}, not {changes!r}.')
    folder = {} if market is None else {"market.folder": str(Path(market).expanduser().resolve())}
    given = {**(changes or {}), **folder}
    start = home.settings if home else Settings()
    chosen = given
    if preset is not None:
        chosen = {**preset_changes(preset, lambda: _market(home, start.changed(given)), start), **given}
    return (
        home.settings_with(chosen, "the settings")
        if home
        else resolve(Settings().changed(chosen), Path.cwd())
    )


def _day(day: Day | None) -> date | None:
    """`str` lets a datetime or a pandas Timestamp stand for its day."""
    try:
        return None if day is None else date.fromisoformat(str(day).partition(" ")[0])
    except ValueError:
        raise BadInputError(f"{day!r} is not a day. Give a date, or text such as '2024-07-01'.") from None
