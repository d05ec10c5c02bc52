"""Homes that are slow to make, and so are made once for all workers. Copy one before changing it."""

import shutil
from pathlib import Path

from filelock import FileLock

from decile.experiment import track as tracking
from decile.experiment.candidates import freeze_candidate
from decile.experiment.freeze import freeze
from decile.home import Home
from tests.decile.report.story import tell_story
from tests.homes import make_home


def tracked_home(market: Path) -> Home:
    """Its gate lacks history at first, and then both opens and shuts."""
    return _once(market, "tracked", lambda path: track(make_home(path, market)))


def story_home(market: Path) -> Home:
    return _once(market, "story", lambda path: tell_story(path, market))


def candidates_home(market: Path) -> Home:
    """The tracked home, with a candidate named `wider`."""

    def make(path):
        home = copy_of(tracked_home(market), path)
        freeze_candidate(
            home, "wider", home.settings_with({"model.name": "ipca", "targets.quantiles": 5}), ""
        )
        tracking.track(home, None)

    return _once(market, "candidates", make)


def track(home: Home) -> Home:
    freeze(home, new=False, reason="")
    tracking.track(home, None)
    return home


def copy_of(home: Home, path: Path) -> Home:
    return Home(shutil.copytree(home.path, path))


def _once(market, name, make):
    path = market.with_name(f"report-{name}")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            draft = path.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            make(draft)
            draft.rename(path)
    return Home(path)
