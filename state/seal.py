"""The seal on the period after the cutoff."""

from msgspec.structs import replace

from config.errors import BadInputError, RefusedError
from config.settings import Settings
from config.spec import CUTOFF, METHOD_VERSION, Spec, default_values
from state import events as ev
from state.events import Frozen
from state.fold import State
from state.journal import Journal


def require_experiment(state: State) -> Frozen:
    """The current experiment, with any source of its model that an upgrade has added."""
    if state.frozen is None:
        raise RefusedError(
            f"Everything after {CUTOFF} is sealed until the spec is frozen. Run `decile freeze` when you are "
            "done with the in-sample period."
        )
    frozen = state.frozen
    for upgrade in state.upgrades:
        if upgrade.experiment == frozen.experiment and upgrade.added_source:
            source = frozen.spec["model.source"] | upgrade.added_source
            frozen = replace(frozen, spec=frozen.spec | {"model.source": source})
    return frozen


def numbered_experiment(state: State, number: int) -> Frozen:
    if not 1 <= number <= len(state.experiments):
        raise BadInputError(f"There is no experiment {number}: this home has {len(state.experiments)}.")
    return state.experiments[number - 1]


def require_same_spec(state: State, spec: Spec) -> Frozen:
    """The current experiment, if the settings are still those that it froze."""
    frozen = require_experiment(state)
    if differences := spec.differences(frozen.spec):
        raise RefusedError(
            f"The spec differs from the one that experiment {frozen.experiment} froze on {frozen.day}: "
            f"{'; '.join(differences)}. Put it back, or start a new experiment with "
            '`decile freeze --new --reason "..."`.'
        )
    return frozen


def require_frozen(state: State, spec: Spec) -> Frozen:
    """The current experiment, if this release may make its decisions with these settings."""
    frozen = require_same_spec(state, spec)
    if waiting := upgrade_due(state):
        raise RefusedError(waiting)
    return frozen


def upgrade_due(state: State) -> str | None:
    """Why new decisions wait, if the experiment is on another method than this release."""
    if state.frozen is None or state.method_version == METHOD_VERSION:
        return None
    remedy = "Run `decile upgrade`" if state.method_version < METHOD_VERSION else "Install the newer Decile"
    return (
        f"This release decides by another method than experiment {state.frozen.experiment}: method_version was "
        f"{state.method_version}, is {METHOD_VERSION}. New decisions wait, while marks, risk controls and halts "
        f"go on. {remedy}, and the same experiment goes on."
    )


def count_spec(journal: Journal, spec: Spec) -> None:
    """Every spec that has seen the in-sample data deflates the Sharpe ratio of the one that is frozen."""
    with journal.batch():
        journal.begin()
        if spec.digest() not in journal.state.specs_tried:
            journal.record(ev.HOME, ev.SpecTried(spec.digest(), spec.values()))


def frozen_spec(
    frozen: Frozen | ev.SpecTried | ev.CandidateFrozen, settings: Settings | None = None
) -> Settings:
    """The spec as it was frozen, whatever the file says now, with the other settings from `settings`."""
    spec = {key: value for key, value in (default_values() | frozen.spec).items() if "." in key}
    return (settings or Settings()).changed(spec, f"the recorded spec {frozen.spec_hash[:12]}")
