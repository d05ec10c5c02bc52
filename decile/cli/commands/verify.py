"""`decile verify`"""

from typing import Annotated

import typer
from msgspec.structs import asdict

from config.errors import LedgerError
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, progress, say
from decile.home import Home
from decile.operations import verify as verifying


def verify(
    home: HomeOption = HERE,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head hash that you kept elsewhere.")
    ] = None,
    recompute: Annotated[bool, typer.Option("--recompute", help="Also decide each month again.")] = False,
    json: JsonOption = False,
) -> None:
    place = Home.at(home)
    try:
        journal = place.journal()
        document = verifying.verify(journal, head)
        verifying.verify_others(place)
    except LedgerError as error:
        if json:
            emit({"ok": False, "error": str(error)})
        raise
    again = None
    if recompute:
        from decile.experiment import recompute as recomputing

        again = recomputing.recompute(place, journal, progress)
    if json:
        return emit(asdict(document) | (asdict(again) if again else {}))
    say(f"The chain of {document.entries:,} entries is whole, and {document.accounts} account(s) balance.")
    if head:
        say(f"Your hash is that of entry {document.head_found_at:,}.")
    if again:
        say(f"From today's data, {len(again.drift)} of {again.months} months differ. The record stands.")
        if earlier := again.earlier_method:
            say(f"Another {earlier} were decided by an earlier method, and can't be made again.")
        for month in again.drift:
            say(f"  {month.month}: {'; '.join(month.changes)}")
    return say(f"Head: {document.head}")
