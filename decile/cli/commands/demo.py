"""`decile demo`"""

import os
import shutil
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer
from msgspec import Struct

from config.codec import from_builtins
from config.data import MarketSettings
from config.errors import BadInputError
from config.file import render_settings
from config.presets import PRESETS
from config.settings import Settings
from decile.analytics.results import Results
from decile.cli.options import JsonOption
from decile.cli.printing import print_months, print_results, print_strategies
from decile.cli.terminal import emit, label_synthetic, note, progress, say
from decile.experiment import track as tracking
from decile.experiment.candidates import freeze_candidate
from decile.experiment.freeze import freeze as freeze_spec
from decile.home import Home
from decile.report.files import write_reports
from market.store import SYNTHETIC_MARKER
from market.synthetic import write_synthetic_market
from market.view import Market
from state.journal import Journal

MARKER = "DEMO.txt"
FIRST_PRICE = date(2012, 7, 2)
"""Early enough that the gate has its 36 months of history in 2020, while the alpha is still there."""
PLANTED_ALPHA = 0.013
DEFAULT_HOME = Path("decile-demo")


class Demo(Struct, frozen=True):
    """What `decile demo --json` prints."""

    synthetic: bool
    home: str
    report: str
    in_sample: Results
    out_of_sample: tracking.Tracked


class KeepingMarket(Home):
    """A home whose market is loaded once, since nothing else writes to it."""

    def load_market(self, source: MarketSettings | None = None) -> Market:
        return self._market

    @cached_property
    def _market(self) -> Market:
        return super().load_market()


def demo(
    home: Annotated[Path | None, typer.Option(metavar="DIR", help="By default ./decile-demo.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed makes another market.")] = 0,
    json: JsonOption = False,
) -> None:
    home = home or _default_home()
    place = _fresh_home(home)
    note("Making a synthetic market...")
    write_synthetic_market(place.market_folder, seed=seed, first=FIRST_PRICE, alpha=PLANTED_ALPHA)
    frozen = freeze_spec(place, new=False, reason="The demo.", progress=progress)
    in_sample = from_builtins(frozen.in_sample, Results)
    neutral = place.settings_with(PRESETS["neutral"])
    freeze_candidate(place, "neutral", neutral, "The demo.", progress)
    out_of_sample = tracking.track(place, None, progress)
    report = write_reports(place)[1]
    if json:
        return emit(Demo(True, str(place.path), str(report), in_sample, out_of_sample))
    label_synthetic(True)
    say("The market has a planted alpha that fades away by 2023. Watch the gate open, and then shut.\n")
    print_results("Synthetic, in sample", in_sample)
    say()
    print_months(out_of_sample.months)
    print_results("Synthetic, out of sample", out_of_sample)
    print_strategies(out_of_sample)
    say(f"\nThe report is {report}")
    return say(f"Try `decile plan`, `decile status` or `decile serve`, each with --home {home}")


def _default_home() -> Path:
    """DECILE_HOME, unless that is someone's real home."""
    named = Path(os.environ.get("DECILE_HOME") or DEFAULT_HOME)
    return named if _is_demo(Home(named)) or not any(named.glob("*")) else DEFAULT_HOME


def _fresh_home(path: Path) -> Home:
    """An earlier demo's files are replaced. Nothing else ever is."""
    home = KeepingMarket(path.expanduser().resolve())
    if _is_demo(home):
        for folder in (home.path / "market", home.cache, home.flags.folder, home.backups, home.strategies):
            shutil.rmtree(folder, ignore_errors=True)
        for file in (home.ledger_file, home.backtest_file):
            file.unlink(missing_ok=True)
            file.with_suffix(".head").unlink(missing_ok=True)
        for file in (home.comparison_file, home.daemon_status_file):
            file.unlink(missing_ok=True)
    elif home.path.exists() and any(home.path.iterdir()):
        raise BadInputError(f"{home.path} is not empty, and is no earlier demo. Give --home a new folder.")
    home.path.mkdir(parents=True, exist_ok=True)
    (home.path / MARKER).write_text(
        "A demo on synthetic data. `decile demo` replaces it.\n", encoding="utf-8"
    )
    home.settings_file.write_text(render_settings(Settings()), encoding="utf-8")
    return home


def _is_demo(home: Home) -> bool:
    """A demo's home that has since been given real data, or an account, is someone's real home."""
    if not (home.path / MARKER).exists():
        return False
    state, market = Journal(home.ledger_file, home.clock).state, home.path / "market"
    made_up = (market / SYNTHETIC_MARKER).exists() or not any(market.glob("*"))
    return made_up and state.paper is None and all(each.synthetic for each in state.experiments)
