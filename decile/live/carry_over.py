"""What a restore must not undo: the trials, retirements, halts and choices recorded after the backup."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from state import events as ev
from state.fold import State
from state.ledger import Draft, Entry, Ledger
from state.salvage import salvage_home_entries, salvage_home_id

TRIAL_EVENTS = (ev.SpecTried, ev.Frozen, ev.Forgotten, ev.CandidateFrozen, ev.Retired)
"""Taken from any ledger that the directory has held, even from an entry that fails its hash."""
UNCARRIED_EVENTS = (*TRIAL_EVENTS, ev.HomeCreated, ev.Upgraded, ev.Noticed, ev.Delivered)
"""Every other event of the home stream is carried over. An upgrade names refits that the backup lacks."""


def find_lost_entries(restored_ledger: Path, other_ledgers: Iterable[Path]) -> list[Entry]:
    """The entries of `other_ledgers` to append to `restored_ledger`, oldest first, with their own timestamps.

    A choice applies from its timestamp, so recording it again as of today would change the replayed months.
    """
    restored_entries = [row.entry() for row in Ledger(restored_ledger).chain()]
    state, backup_time = State(), restored_entries[-1].at
    for entry in restored_entries:
        if entry.stream == ev.HOME:
            state.apply(entry)
    known = {Draft.of(entry) for entry in restored_entries if entry.stream == ev.HOME}
    candidates: dict[Draft, Entry] = {}
    for path in other_ledgers:
        is_same_home = salvage_home_id(path) in (state.home_id, None)
        for entry, is_intact in salvage_home_entries(path):
            is_later_choice = (
                is_same_home
                and is_intact
                and entry.at >= backup_time
                and not isinstance(entry.event, UNCARRIED_EVENTS)
            )
            if (is_later_choice or isinstance(entry.event, TRIAL_EVENTS)) and Draft.of(entry) not in known:
                candidates[Draft.of(entry)] = entry
    experiments = {_as_forgotten(entry) for entry in restored_entries if isinstance(entry.event, ev.Frozen)}
    return list(_select_entries(state, experiments, sorted(candidates.values(), key=lambda entry: entry.at)))


def _select_entries(state: State, experiments: set[ev.Event], entries: Sequence[Entry]) -> Iterator[Entry]:
    """The `entries` that add to `state`, each applied to it. `experiments` are those that it holds."""
    resumed_ids = {
        halt_id
        for entry in entries
        if isinstance(entry.event, ev.Resumed)
        for halt_id in entry.event.halt_ids
    }
    for entry in entries:
        event = _as_forgotten(entry)
        match event:
            case ev.SpecTried():
                is_carried = event.spec_hash not in state.specs_tried
            case ev.Forgotten():
                is_carried = event not in experiments and event not in state.forgotten
            case ev.CandidateFrozen():
                is_carried = event.name not in state.candidates
            case ev.Retired():
                # A promoted candidate was not stopped. Its experiment is gone, so it is tracked again.
                is_carried = event.name in state.tracked_candidates and event.promoted_to is None
            case ev.Halted():
                # Resuming would reset the drawdown's peak at the backup's equity. The marks trip it again.
                is_carried = event.trip != "drawdown" or event.halt_id not in resumed_ids
            case _:
                is_carried = True
        if is_carried:
            carried_entry = entry._replace(event=event)
            state.apply(carried_entry)
            yield carried_entry


def _as_forgotten(entry: Entry) -> ev.Event:
    """The entry's event, with a freeze converted to the event that counts it as a trial."""
    at, _, event = entry
    if isinstance(event, ev.Frozen):
        return ev.Forgotten(event.experiment, event.day, event.spec_hash, at.isoformat())
    return event
