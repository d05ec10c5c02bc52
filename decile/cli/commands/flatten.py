"""`decile flatten`"""

from typing import Annotated

import typer

from config.errors import BadInputError
from config.inputs import operator
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import say
from decile.home import Home
from decile.live.outcome import Outcome
from decile.operations import control


def flatten(
    yes: Annotated[bool, typer.Option("--yes", help="Confirm that every position is to be closed.")] = False,
    reason: ReasonOption = "Asked for at the command line.",
    home: HomeOption = HERE,
) -> None:
    if not yes:
        raise BadInputError("This halts trading and closes every position. Add --yes to confirm.")
    outcome = Outcome(say)
    control.flatten(Home.at(home), operator(), reason, outcome)
    if outcome.lines[-1].tone == "bad":
        raise typer.Exit(1)
