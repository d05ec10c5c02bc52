"""`decile backup`"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import DecileError
from decile.cli.options import HERE, HomeOption
from decile.cli.terminal import say
from decile.cli.termination import exit_on_sigterm
from decile.home import Home
from decile.live.archive import REPAIR_REMEDY, describe_damage, write_archive


def backup(
    to: Annotated[Path, typer.Option(help="The zip file to write.")],
    home: HomeOption = HERE,
) -> None:
    path = to.expanduser().resolve()
    with exit_on_sigterm():
        contents = write_archive(Home.at(home), path)
    say(f"Wrote {path}: {len(contents.names):,} files, {path.stat().st_size / 1e6:,.1f} MB, and no keys.")
    say("`decile restore FILE --home DIR` puts it in place on any machine.")
    for name in contents.missing_names:
        say(f"{name} is missing from the home, and so from the archive.")
    if contents.damage:
        raise DecileError(f"The archive is incomplete. {describe_damage(contents.damage)}{REPAIR_REMEDY}")
