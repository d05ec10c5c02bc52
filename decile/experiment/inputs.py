"""Recording each change of the inputs that lie outside the spec."""

from decile.experiment.restricted import record_restricted
from decile.home import Home
from market.securities import Securities
from market.sources.overrides import parse_overrides, read_overrides_text
from state import events as ev
from state.fold import State
from state.journal import Journal


def record_inputs(home: Home, journal: Journal) -> None:
    """Record `overrides.toml`, `restricted.csv` and the settings that a replay reads, where they have changed."""
    record_overrides(home, journal)
    record_restricted(home, journal)
    record_settings(home, journal)


def record_overrides(home: Home, journal: Journal) -> None:
    """Corrections to the data can change decisions, so each change is a dated event."""
    path = home.overrides_file
    text = home.redact(read_overrides_text(path))
    if text != journal.state.overrides:
        parse_overrides(text, path)  # A file that can't be read must not replace one that could.
        journal.record(ev.HOME, ev.OverridesChanged(text))


def record_settings(home: Home, journal: Journal) -> None:
    settings = home.settings
    event = ev.SettingsChanged(
        drawdown=settings.halts.drawdown,
        daily_loss=settings.halts.daily_loss,
        model_seconds=settings.limits.model_seconds,
        closed_days=sorted(settings.market.closed_days),
    )
    if event != journal.state.settings:
        journal.record(ev.HOME, event)


def record_kinds(journal: Journal, securities: Securities) -> None:
    if event := find_kind_changes(journal.state, securities):
        journal.record(ev.HOME, event)


def find_kind_changes(state: State, securities: Securities) -> ev.KindsChanged | None:
    """The listings in `securities` that are new to `state`, or whose status as common stock differs from it."""
    changes = {
        id_: is_common
        for id_, is_common in zip(securities.ids, securities.common.tolist(), strict=True)
        if state.is_common.get(id_) != is_common
    }
    return ev.KindsChanged(changes) if changes else None
