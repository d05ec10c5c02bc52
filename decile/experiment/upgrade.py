"""Carrying a frozen experiment over a new method version."""

from dataclasses import dataclass
from datetime import date

from config.clock import new_york_day
from config.errors import RefusedError
from config.method import METHOD_CHANGES
from config.months import Month
from config.spec import METHOD_VERSION
from decile.analytics.strategies import candidate_file
from decile.home import Home
from decile.locks import trading_lock
from decile.seams import read_added_source
from state import events as ev
from state.fold import State
from state.journal import Journal
from state.seal import frozen_spec, require_experiment


@dataclass(frozen=True)
class Upgrade:
    experiment: int
    from_version: int
    to_version: int
    first_month: Month
    """The first that the new method decides. Earlier ones stand as recorded."""
    changes: list[str]
    recorded: bool


def upgrade(home: Home, by: str, *, dry_run: bool = False) -> Upgrade:
    """Needs neither the market nor the broker. Nothing is recorded if the method is the current one."""
    with trading_lock(home, wait_seconds=180):
        journal = home.journal()
        state = journal.state
        frozen, version = require_experiment(state), state.method_version
        if version > METHOD_VERSION:
            raise RefusedError(f"This home is on method {version}, which is a newer Decile's. Install that.")
        changes = [change for each in range(version, METHOD_VERSION) for change in METHOD_CHANGES[each + 1]]
        first_month, record = _first_unfitted(state), bool(changes) and not dry_run
        if not dry_run:
            candidates = (
                Journal(candidate_file(home, name), home.clock) for name in state.tracked_candidates
            )
            for each in (journal, *candidates):
                record_upgrade(each, new_york_day(home.clock.now()), by, home)
    return Upgrade(frozen.experiment, version, METHOD_VERSION, first_month, changes, record)


def record_upgrade(journal: Journal, today: date, by: str, home: Home) -> None:
    state = journal.state
    if state.frozen and state.method_version < METHOD_VERSION:
        versions, spec_hash = (state.method_version, METHOD_VERSION), frozen_spec(state.frozen).digest()
        added_source = read_added_source(frozen_spec(require_experiment(state)), home.path)
        journal.record(
            ev.HOME,
            ev.Upgraded(
                state.frozen.experiment, today, *versions, spec_hash, _first_unfitted(state), by, added_source
            ),
        )


def _first_unfitted(state: State) -> Month:
    return max(state.refits[ev.shadow_stream(len(state.experiments))]) + 1
