"""`decile restore`"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import BadInputError, DecileError
from config.inputs import operator
from decile.cli.options import HERE, HomeOption
from decile.cli.terminal import say
from decile.cli.termination import exit_on_sigterm
from decile.home import Home
from decile.live import backups
from decile.live.archive import describe_damage
from decile.live.repair import repair_home
from decile.live.unpacking import restore_archive


def restore(
    backup: Annotated[
        Path | None,
        typer.Argument(
            help="An archive, or a copy of the ledger. By default the newest sound one in the home's backups."
        ),
    ] = None,
    home: HomeOption = HERE,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Replace only damaged or missing strategy ledgers and market ids."),
    ] = False,
) -> None:
    is_archive = backup is not None and _starts_as_zip(backup)
    if repair and backup and not is_archive:
        raise BadInputError(f"--repair takes an archive or no file, and {backup} is not an archive.")
    with exit_on_sigterm():
        if repair:
            report = repair_home(Home.at(home), backup)
        elif backup and is_archive:
            report = restore_archive(Home(home.expanduser().resolve()), backup, operator())
        else:
            report = backups.restore(Home.at(home), backup, operator())
    for message in report.messages:
        say(message)
    if report.damage:
        raise DecileError(f"The restore is incomplete. {describe_damage(report.damage).strip()}")


def _starts_as_zip(path: Path) -> bool:
    """Also true of an archive that is cut short, which then gets the right error."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"
