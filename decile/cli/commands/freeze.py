"""`decile freeze`"""

from typing import Annotated

import typer

from config.codec import from_builtins
from config.errors import BadInputError
from config.settings import Settings, parse_assignments
from config.spec import CUTOFF
from decile.analytics.results import Results
from decile.cli.options import HERE, HomeOption, JsonOption, SetOption
from decile.cli.printing import print_results
from decile.cli.terminal import emit, label_synthetic, progress, say
from decile.experiment.candidates import freeze_candidate
from decile.experiment.freeze import freeze as freeze_spec
from decile.experiment.presets import preset_changes
from decile.home import Home
from decile.live.backups import back_up
from state.seal import frozen_spec


def freeze(
    home: HomeOption = HERE,
    new: Annotated[
        bool, typer.Option("--new", help="Start the next experiment, and keep the old ones.")
    ] = False,
    reason: Annotated[str, typer.Option(help="Why, for the record. Needed with --new.")] = "",
    candidate: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Freeze another spec, to be tracked beside the traded one."),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="With --candidate: a preset, in place of the one in decile.toml.")
    ] = None,
    assignments: SetOption = None,
    json: JsonOption = False,
) -> None:
    place = Home.at(home)
    if candidate is None and (preset or assignments):
        raise BadInputError(
            "--preset and --set need --candidate NAME. The traded spec is that of decile.toml."
        )
    if candidate is None:
        frozen = freeze_spec(place, new=new, reason=reason, progress=progress)
    elif new:
        raise BadInputError("A candidate is no new experiment. Give --candidate or --new, not both.")
    else:
        settings = _build_candidate_settings(place, preset, assignments or [])
        frozen = freeze_candidate(place, candidate, settings, reason, progress)
    if new or candidate is not None:
        back_up(place, place.journal())
    if json:
        return emit(frozen)
    label_synthetic(frozen.synthetic)
    print_results("In sample", from_builtins(frozen.in_sample, Results))
    name = f"Experiment {frozen.experiment}" if candidate is None else f"The candidate {candidate}"
    say(f"{name} is frozen as of {frozen.day}, with spec {frozen.spec_hash[:12]}.")
    if candidate is not None:
        differences = "; ".join(frozen_spec(frozen).differences(place.settings.values()))
        say(f"Changes from decile.toml: {differences or 'none'}.")
    return say(f"The period after {CUTOFF} is open to it: run `decile track` or `decile run`.")


def _build_candidate_settings(home: Home, preset: str | None, assignments: list[str]) -> Settings:
    changes = {} if preset is None else preset_changes(preset, home.load_market, home.settings)
    settings = home.settings_with({**changes, **parse_assignments(assignments)})
    if preset is not None and settings.values() == home.settings.values():
        raise BadInputError(
            f"--preset {preset} gives the spec that decile.toml already has. Choose another preset, or change "
            "a setting with --set KEY=VALUE."
        )
    return settings
