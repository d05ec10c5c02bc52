"""The freeze, which fixes a spec and opens the period after the cutoff to it."""

from contextlib import suppress

from config.cache import Cache
from config.clock import new_york_day
from config.codec import to_builtins
from config.errors import BadInputError, DecileError, RefusedError
from config.months import Month
from config.progress import Progress, silent
from config.settings import Settings
from config.spec import CUTOFF
from decile.analytics.history import is_forward
from decile.engine.choices import ChoiceTimeline
from decile.engine.refits import Refits
from decile.experiment.backtest import sealed, simulate
from decile.experiment.choice_history import ChoiceHistory, get_last_day_before
from decile.experiment.inputs import record_inputs, record_kinds
from decile.experiment.tracker import Tracker
from decile.home import Home
from decile.locks import trading_lock
from market.arrays import digest
from signals.registry import is_users
from signals.user.source import INSTALLED, libraries
from state import events as ev
from state.journal import Journal
from state.seal import count_spec, require_frozen
from strategy.forecaster import Forecaster
from strategy.gate import factors_are_stale


def freeze(home: Home, *, new: bool, reason: str, progress: Progress = silent) -> ev.Frozen:
    """Freeze the home's spec as its next experiment. Without `new`, one that is frozen already stands."""
    settings = home.settings
    if new and not reason.strip():
        raise BadInputError('A new experiment needs its reason on the record: add --reason "...".')
    with trading_lock(home, wait_seconds=10):
        journal = home.journal()
        if journal.state.frozen and not new:
            return require_frozen(journal.state, settings)
        finish_replay(home, journal, progress)
        return record_experiment(home, journal, settings, reason, progress)


def finish_replay(home: Home, journal: Journal, progress: Progress) -> None:
    """Replay the current experiment's outstanding forward months, so that replacing it can't leave them out.

    It stops silently where the data or the model fails, since a new experiment is the remedy for both.
    """
    last_day = get_last_day_before(home.clock.now())
    if is_forward(Month.of(last_day), "replayed", journal.state.frozen):
        record_inputs(home, journal)
        with suppress(DecileError):
            Tracker(home, journal, home.load_market()).advance(last_day, progress, is_superseded=True)


def record_experiment(
    home: Home,
    journal: Journal,
    settings: Settings,
    reason: str,
    progress: Progress,
    promoted: ev.CandidateFrozen | None = None,
) -> ev.Frozen:
    """Simulate `settings` in sample, and record that in `journal` as its next experiment.

    A `promoted` candidate keeps the choices that were in force when it was first frozen.
    """
    market, timeline = home.load_market(), None
    if promoted:
        history = ChoiceHistory.for_candidate(journal.state, promoted.name)
        market = history.apply_kinds(market, home.clock.now())
        timeline = ChoiceTimeline(history.build_timeline(settings).initial)
    if market.last_day < CUTOFF:
        raise BadInputError(f"The prices end on {market.last_day}. A freeze needs them through {CUTOFF}.")
    if factors_are_stale(market.factors, Month.of(CUTOFF)):
        raise BadInputError(
            f"The factors end in {market.factors.last}, so the last in-sample months would be recorded as shut. "
            "Update French's files."
        )
    experiment, model = len(journal.state.experiments) + 1, settings.model
    forecaster = Forecaster(sealed(market), settings, Cache(home.cache))
    if is_users(model.name) and not forecaster.repeats(model.name, Month.of(CUTOFF)):
        raise RefusedError(
            f"The model {model.name} gave other forecasts when it was fitted again on the same data, so its record "
            "could never be checked. Seed it, as with random_state=0."
        )
    with journal.batch():
        count_spec(journal, settings)
        record_inputs(home, journal)
        record_kinds(journal, market.securities)
        refits = Refits(forecaster, journal, experiment)
        in_sample = simulate(journal, experiment, settings, refits, None, None, progress, timeline)
        frozen = ev.Frozen(
            experiment=experiment,
            day=new_york_day(home.clock.now()),
            spec_hash=settings.digest(),
            spec=settings.values(),
            data_fingerprint=digest([refit.data_fingerprint for refit in refits.summaries.values()]),
            in_sample=to_builtins(in_sample),
            reason=home.redact(reason.strip()),
            synthetic=market.synthetic,
            libraries=libraries(model.source),
            forward_after=promoted.day if promoted else None,
        )
        journal.record(ev.HOME, frozen)
        _copy_source(home, frozen.spec_hash, model.source)
    forecaster.cache.save()
    return frozen


def _copy_source(home: Home, spec_hash: str, source: dict[str, str]) -> None:
    """Write a copy for people. What is run is the text in the ledger."""
    for name, text in source.items():
        path = (
            home.strategies
            / spec_hash[:12]
            / (f"{name.removeprefix(INSTALLED)}.py" if INSTALLED in name else name)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
