"""`decile compare`"""

from typing import Annotated

import typer

from config.errors import BadInputError
from config.settings import parse_assignments
from decile.cli.comparison import print_comparison, print_sensitivity
from decile.cli.options import HERE, HomeOption, JsonOption, SetOption
from decile.cli.terminal import emit, progress
from decile.home import Home
from decile.research import compare as research
from decile.research.sensitivity import sensitivity as vary
from signals.registry import DEEP, is_users
from signals.user.source import target


def compare(
    home: HomeOption = HERE,
    models: Annotated[
        str | None,
        typer.Option(metavar="A,B", help=f"By default {', '.join(research.MODELS)}. Also {', '.join(DEEP)}."),
    ] = None,
    without: Annotated[
        str | None, typer.Option(metavar="A,B", help="Leave these out. nn is half of a first run's time.")
    ] = None,
    weighting: Annotated[
        str | None, typer.Option(metavar="equal|value|optimal", help="By default targets.weighting.")
    ] = None,
    buffer: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The holding buffer, such as 0.2. By default targets.buffer."),
    ] = None,
    variants: Annotated[
        bool,
        typer.Option(
            "--variants", help="Both weightings, with and without the buffer, and the neutral book."
        ),
    ] = False,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also forecasts, risks, legs, states, size and value, and collinearity."),
    ] = False,
    pair: Annotated[
        str | None, typer.Option(metavar="A,B", help="Test these two against each other.")
    ] = None,
    subsamples: Annotated[bool, typer.Option("--subsamples", help="The ledger in four universes.")] = False,
    sensitivity: Annotated[
        bool,
        typer.Option("--sensitivity", help="In place of the ledger: the spec under other unstated choices."),
    ] = False,
    assignments: SetOption = None,
    json: JsonOption = False,
) -> None:
    place = Home.at(home)
    book = {"targets.weighting": weighting, "targets.buffer": buffer}
    changes = parse_assignments(assignments or []) | {k: v for k, v in book.items() if v is not None}
    settings = place.settings_with(changes, "the options")
    if sensitivity:
        if models or pair or variants or subsamples:
            raise BadInputError("--sensitivity is of one spec. Choose its model with --set model.name=NAME.")
        return (emit if json else print_sensitivity)(vary(place, settings, progress))
    if pair and (models or len(set(_names(pair))) != 2):
        raise BadInputError("--pair takes two models, such as slasso,fnw, in place of --models.")
    names = _chosen(pair or models, without, settings.model.name)
    document = research.compare(
        place, settings, names, variants=variants, styles=everything, subsamples=subsamples, progress=progress
    )
    return emit(document) if json else print_comparison(document, everything=everything)


def _chosen(models: str | None, without: str | None, traded: str) -> list[str]:
    dropped, wanted = _names(without or ""), [*research.MODELS, traded] if models is None else _names(models)
    names = [name for name in dict.fromkeys(wanted) if name not in dropped]
    if not names:
        raise BadInputError(f"No model is left to compare. Choose from: {', '.join(research.MODELS)}.")
    return names


def _names(text: str) -> list[str]:
    """A file's or a function's name keeps its letter case."""
    names = [name if ":" in name else name.lower() for name in text.replace(",", " ").split()]
    if unknown := [name for name in names if is_users(name) and not target(name)]:
        raise BadInputError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(research.MODELS)}.")
    return names
