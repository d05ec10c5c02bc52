"""`decile upgrade`"""

from typing import Annotated

import typer

from config.inputs import operator
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, say
from decile.experiment import upgrade as upgrading
from decile.home import Home


def upgrade(
    home: HomeOption = HERE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what changes, and record nothing.")
    ] = False,
    json: JsonOption = False,
) -> None:
    done = upgrading.upgrade(Home.at(home), operator(), dry_run=dry_run)
    if json:
        return emit(done)
    if not done.changes:
        return say(
            f"Experiment {done.experiment} is on the current method, {done.to_version}. Nothing to do."
        )
    say(f"From method {done.from_version} to {done.to_version}:")
    for change in done.changes:
        say(f"  - {change}")
    if not done.recorded:
        return say(f"Nothing was recorded. The new method would decide {done.first_month} and later months.")
    return say(
        f"Recorded. Experiment {done.experiment} goes on, with the new method from {done.first_month}. Earlier "
        "months stand as they were recorded."
    )
