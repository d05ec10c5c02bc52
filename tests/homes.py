"""Small homes on a small synthetic market."""

import shutil
from datetime import date

import pyarrow.compute as pc
import pyarrow.parquet as pq

from config.file import render_settings
from config.settings import Settings
from decile.home import Home
from market.synthetic import write_synthetic_market

SMALL = {
    "universe.size": 100,
    "signals.window_months": 24,
    "signals.characteristics": ["size", "reversal", "cash"],
    "gate.min_months": 12,
    "regimes.max_breaks": 1,
    "slasso.max_basis": 2,
}
"""The first forecast is for 2022-03, the gate can open from 2023-04, and a book has ten names a side."""


def write_small_market(folder, **changes):
    shape = {"names": 140, "first": date(2019, 1, 2), "last": date(2025, 12, 31), "alpha": 0.12}
    return write_synthetic_market(folder, **shape | changes)


def small_settings(**settings) -> Settings:
    return Settings().changed(SMALL | {key.replace("__", "."): value for key, value in settings.items()})


def make_home(path, market, **settings) -> Home:
    """Settings are dotted keys, or the same with two underscores: `gate__enabled=False`."""
    path.mkdir(parents=True, exist_ok=True)
    text = render_settings(small_settings(market__folder=str(market), **settings))
    (path / "decile.toml").write_text(text, encoding="utf-8")
    return Home(path)


def edit_market(source, folder, **edits):
    """A copy of a market, with each named table passed through its function."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    for name, edit in edits.items():
        pq.write_table(edit(pq.read_table(folder / f"{name}.parquet")), folder / f"{name}.parquet")
    return folder


def cut_market(source, folder, last: date):
    return edit_market(source, folder, prices=lambda table: table.filter(pc.field("date") <= last))
