"""`decile resume`"""

from config.inputs import operator
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import say
from decile.home import Home
from decile.live.outcome import Outcome
from decile.operations import control


def resume(reason: ReasonOption, home: HomeOption = HERE) -> None:
    control.resume(Home.at(home), operator(), reason, Outcome(say))
