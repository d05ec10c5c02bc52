"""`decile drill`"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import BadInputError
from config.formats import percent
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, note, say, table
from decile.home import Home
from decile.live.connection import connect
from decile.live.scheduler import stop_on_signals
from decile.operations import drill as drilling
from execution.alpaca import AlpacaVenue
from execution.alpaca.recording import Recorder
from execution.brokers import SIMULATED
from execution.drill.findings import Findings


def drill(
    yes: Annotated[
        bool, typer.Option("--yes", help="Confirm that orders for one share may be sent.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(help="Write Alpaca's replies to this file, without keys or account ids.")
    ] = None,
    home: HomeOption = HERE,
    json: JsonOption = False,
) -> None:
    place, recorder = Home.at(home), Recorder()
    broker = place.settings.broker
    if not yes:
        raise BadInputError("This buys, sells, shorts and covers one share on paper. Add --yes to confirm.")
    if broker.kind == SIMULATED:
        raise BadInputError('There is no broker to rehearse. Set broker.kind = "alpaca" in decile.toml.')
    if save and broker.kind != "alpaca":
        raise BadInputError("Only Alpaca's replies can be saved.")
    if save and (save.exists() or not save.resolve().parent.is_dir()):
        raise BadInputError(f"Can't save to {save}. Name a new file, in a folder that exists.")
    venue = AlpacaVenue(place.secrets.alpaca(), broker, place.clock, recorder) if save else connect(place)
    universe = drilling.latest_universe(place)
    with stop_on_signals() as stop:
        found = drilling.drill(place, venue, universe, stop.is_set)
    if save:
        drilling.save_recording(place, save, recorder, universe, found)
    (emit if json else _print)(found)
    if not found.flat:
        note(
            f"Not flat: the drill may hold a share of {found.symbol}. The daemon, `decile flatten` or the next "
            "drill closes it."
        )
    if not found.passed:
        raise typer.Exit(1)


def _print(found: Findings) -> None:
    table(
        ["", "", ""], [[each.name, "ok" if each.passed else "FAILED", each.detail] for each in found.checks]
    )
    say(f"\n{percent(found.fresh_prices, 1)} of the universe has a fresh IEX price.")
    say(
        f"The drill in {found.symbol} {'passed' if found.passed else 'failed'}{', and is flat' * found.flat}."
    )
