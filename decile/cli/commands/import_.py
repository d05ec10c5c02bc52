"""`decile import`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from decile.cli.options import JsonOption
from decile.cli.terminal import emit, print_list, progress, say, table
from decile.cli.termination import exit_on_sigterm
from market.io.columns import Notation
from market.vendors.importing import import_files


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Each is known by its headings.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="The market folder to make, or to add to.")],
    signals: Annotated[
        str, typer.Option(metavar="A,B", help="Take only these columns of a signal file.")
    ] = "",
    date_order: Annotated[
        Literal["auto", "dmy", "mdy", "ymd"], typer.Option(help="As market.date_order.")
    ] = "auto",
    decimal: Annotated[Literal["auto", ".", ","], typer.Option(help="As market.decimal.")] = "auto",
    json: JsonOption = False,
) -> None:
    wanted = signals.lower().replace(",", " ").split()
    paths = [each.expanduser() for each in files]
    with exit_on_sigterm():
        done = import_files(paths, to.expanduser(), Notation(date_order, decimal), wanted, progress)
    if json:
        return emit(done)
    table(["File", "Is", "Rows"], [[each.file, each.kind, f"{each.rows:,}"] for each in done.files])
    for title, counts in (("Wrote", done.tables), ("Converted", done.converted), ("Left out", done.left_out)):
        print_list([title, "Rows"], [[what, f"{count:,}"] for what, count in counts.items()])
    say()
    if (check := done.check).compared:
        say(
            f"Of {check.compared:,} returns checked against the vendor's own, {check.mended:,} showed a split or a "
            f"payout that was then added, and {check.differing:,} still differ."
        )
    for line in done.notes:
        say(line)
    return say(f"Next: `decile init --market {done.folder}`, then `decile check`.")
