"""`decile accept`"""

from typing import Annotated

import typer

from config.inputs import operator, parse_day
from decile.cli.options import HERE, HomeOption, ReasonOption
from decile.cli.terminal import say
from decile.home import Home
from decile.live.outcome import Outcome
from decile.operations import control
from decile.operations.open_breaks import (
    BreakChangedError,
    find_recorded_break,
    read_shown_breaks,
    write_shown_breaks,
)
from execution.corrections import Terms


def accept(
    name: Annotated[str, typer.Argument(help="A ticker that `decile review` names, or `account`.")],
    reason: ReasonOption,
    split: Annotated[
        float | None, typer.Option(help="The jump was a split of this many new shares per old.")
    ] = None,
    dividend: Annotated[
        float | None, typer.Option(help="With --on: all that was paid or spun off, in dollars a new share.")
    ] = None,
    on: Annotated[str | None, typer.Option(metavar="DAY", help="The day that is being corrected.")] = None,
    price: Annotated[
        float | None, typer.Option(help="Close a holding that no longer trades at so many dollars a share.")
    ] = None,
    home: HomeOption = HERE,
) -> None:
    terms = Terms(split, dividend, parse_day(on), price)
    paper_home = Home.at(home)
    shown_breaks = read_shown_breaks(paper_home)
    expected = shown_breaks.pop(name.lower(), None) or find_recorded_break(paper_home, name)
    fingerprint = expected.fingerprint if expected else None
    try:
        control.accept(
            paper_home, name, operator(), reason, terms, Outcome(say), expected_fingerprint=fingerprint
        )
    except BreakChangedError as error:
        # Its message prints the current break, which the next `accept` may therefore settle.
        write_shown_breaks(paper_home, [*shown_breaks.values(), *filter(None, [error.current])])
        raise
    write_shown_breaks(paper_home, shown_breaks.values())
