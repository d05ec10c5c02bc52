"""The in-sample simulation."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from msgspec.structs import asdict, replace

from config.cache import Cache
from config.clock import SystemClock
from config.errors import BadInputError, RefusedError
from config.months import Month
from config.progress import Progress, silent
from config.scratch import create_scratch_directory
from config.settings import Settings
from config.spec import CUTOFF
from decile.analytics import history
from decile.analytics.results import Results, results
from decile.engine.choices import ChoiceTimeline
from decile.engine.refits import Refits
from decile.engine.replay import Replay
from decile.experiment.leaks import list_leaking_characteristics
from decile.experiment.restricted import record_restricted
from decile.home import Home
from market.completeness import first_broken_day
from market.view import Market
from state import events as ev
from state.journal import Journal
from state.ledger import Ledger
from state.seal import count_spec
from strategy.capacity import Capacity, capacity
from strategy.forecaster import Forecaster

DEFAULT_START = date(2020, 1, 2)


class Backtest(Results, frozen=True):
    """What `decile backtest --json` prints."""

    specs_tried: int
    capacity: Capacity | None


def backtest(
    home: Home, settings: Settings, first: date | None, last: date | None, progress: Progress = silent
) -> Backtest:
    """Simulate a spec in sample, keep the run as the home's latest backtest, and count the spec as tried."""
    refuse_past_cutoff(first, last)
    journal, forecaster = home.journal(), in_sample_forecaster(home, settings)
    with scratch_run(forecaster, settings, first, last, progress, home) as (own, refits, found):
        summary = backtest_summary(journal, refits, found)
        own.commit()
        Ledger(home.backtest_file).adopt(own.ledger.path, own.head)
    return summary


def backtest_summary(home: Journal | None, refits: Refits, found: Results) -> Backtest:
    """Count the spec in the `home`'s ledger, if there is one, and add to the results of a `scratch_run`."""
    forecaster = refits.forecaster
    if home:
        count_spec(home, forecaster.spec)
    shadow, model = found.shadows.get(found.model), forecaster.spec.model.name
    limit = None
    if shadow and shadow.alpha is not None:
        traded = {each.month: refits.forecasts(each.month).books[model] for each in found.months[:-1]}
        limit = capacity(forecaster.market, traded, shadow.alpha, forecaster.spec)
    return Backtest(**asdict(found), specs_tried=len(home.state.specs_tried) if home else 1, capacity=limit)


@contextmanager
def scratch_run(
    forecaster: Forecaster,
    settings: Settings,
    first: date | None,
    last: date | None,
    progress: Progress = silent,
    home: Home | None = None,
) -> Iterator[tuple[Journal, Refits, Results]]:
    """Simulate into a ledger that lasts for the `with` block, and is written only if the caller commits it."""
    with create_scratch_directory(
        home.path if home else Path(tempfile.gettempdir()), ".backtest-"
    ) as scratch:
        own = Journal(scratch / "backtest.db", home.clock if home else SystemClock())
        with own.batch():
            own.record(ev.HOME, ev.SpecTried(settings.digest(), settings.values()))
            if home:
                record_restricted(home, own)
            refits = Refits(forecaster, own)
            yield own, refits, simulate(own, 0, settings, refits, first, last, progress)
            own.discard()
    forecaster.cache.save()


def simulate(
    journal: Journal,
    experiment: int,
    settings: Settings,
    refits: Refits,
    first: date | None,
    last: date | None,
    progress: Progress,
    timeline: ChoiceTimeline | None = None,
) -> Results:
    """Shadow books start with the first month that has a full window, and the account on `first`."""
    market, stream = refits.market, ev.backtest_stream(experiment)
    first, last = _span(market, refits.forecaster, first, last)
    refits.record_through(Month.of(last), progress)
    refits.forecaster.cache.during(market.stamp).get(f"whole-{last}", bool, lambda: _is_whole(market, last))
    Replay(journal, stream, experiment, settings, market, timeline).run(refits, first, last)
    segments, factors = history.in_sample(journal, experiment), market.as_of(last).factors
    found = results(segments, refits.summaries, factors, settings)
    return replace(found, notes=[*found.notes, *list_leaking_characteristics(refits)])


def in_sample_forecaster(home: Home, settings: Settings) -> Forecaster:
    if settings.market != home.settings.market:
        raise BadInputError("Specs are tried on the home's own market. Change [market] in decile.toml.")
    return Forecaster(sealed(home.load_market()), settings, Cache(home.cache))


def sealed(market: Market) -> Market:
    """All that in-sample work may see."""
    if market.first_day > CUTOFF:
        raise BadInputError(
            f"Too little history: the prices start after the cutoff, {CUTOFF}. Add earlier ones."
        )
    return market.as_of(CUTOFF)


def refuse_past_cutoff(*days: date | None) -> None:
    if late := [day for day in days if day and day > CUTOFF]:
        raise RefusedError(
            f"{late[0]} is after the cutoff, and a backtest always stops at {CUTOFF}. The later period is "
            "reached through `decile freeze` and `decile track`."
        )


def _is_whole(market: Market, last: date) -> bool:
    if flaw := first_broken_day(market, market.first_day, last):
        raise BadInputError(flaw.problem)
    return True


def _span(market: Market, forecaster: Forecaster, first: date | None, last: date | None) -> tuple[date, date]:
    panel = forecaster.panel
    last = min(last or CUTOFF, market.last_day)
    panel.require_history(Month.of(min(first or last, last)))
    earliest = panel.first_forecast.first_day
    start = first or (max(DEFAULT_START, earliest) if last >= DEFAULT_START else earliest)
    days = market.days(start, last)
    if not days:
        raise BadInputError(f"The prices have no trading day from {start} to {last}. Widen --from and --to.")
    return days[0], days[-1]
