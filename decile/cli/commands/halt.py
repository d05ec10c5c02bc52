"""`decile halt`"""

from config.inputs import operator
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import say
from decile.home import Home
from decile.live import halting
from decile.live.outcome import Outcome


def halt(reason: ReasonOption = "", home: HomeOption = HERE) -> None:
    halting.halt(Home.at(home), operator(), reason, Outcome(say))
