"""`decile retire`"""

from typing import Annotated

import typer

from config.inputs import operator
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import say
from decile.experiment import candidates
from decile.home import Home
from decile.live.backups import back_up


def retire(
    name: Annotated[str, typer.Argument(help="The candidate.")], reason: ReasonOption, home: HomeOption = HERE
) -> None:
    opened_home = Home.at(home)
    candidates.retire(opened_home, name, operator(), reason)
    journal = opened_home.journal()
    back_up(opened_home, journal)
    if last_day := candidates.get_tracking_limits(journal.state).get(name):
        say(f"{name} is retired. It has forward months, so it is still tracked through {last_day}.")
    else:
        say(f"{name} is retired. It has no forward month, so no more of its days are replayed.")
    say("Its record stays, and it still counts as a trial.")
