"""`decile promote`"""

from typing import Annotated

import typer

from config.inputs import operator
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import progress, say
from decile.experiment import candidates
from decile.home import Home
from decile.live.backups import back_up


def promote(
    name: Annotated[str, typer.Argument(help="The candidate.")], reason: ReasonOption, home: HomeOption = HERE
) -> None:
    opened_home = Home.at(home)
    frozen = candidates.promote(opened_home, name, operator(), reason, progress)
    back_up(opened_home, opened_home.journal())
    say(
        f"{name} is now experiment {frozen.experiment}, and decile.toml holds its spec. Both records are kept."
    )
    say(
        "A paper account changes to it at the next rebalance. A simulated one replays it: run `decile track`."
    )
