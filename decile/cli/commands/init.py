"""`decile init`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from config import presets
from config.errors import BadInputError
from config.file import render_settings
from config.settings import Settings, parse_assignments
from decile.cli.options import HERE, HomeOption, SetOption
from decile.cli.terminal import say
from decile.experiment.presets import preset_changes
from decile.home import Home, read_market
from decile.seams import resolve


def init(
    home: HomeOption = HERE,
    market: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your own market folder, in place of `decile sync`.")
    ] = None,
    preset: Annotated[str, typer.Option(help=f"One of: {', '.join(presets.PRESETS)}.")] = "default",
    assignments: SetOption = None,
) -> None:
    made = Home(home.expanduser().resolve())
    if made.settings_file.exists():
        raise BadInputError(f"{made.settings_file} already exists. Edit it, or choose another --home.")
    source = {"market.folder": str(market.expanduser().resolve())} if market else {"broker.kind": "alpaca"}
    given = source | parse_assignments(assignments or [])
    if market and not market.expanduser().is_dir():
        raise BadInputError(f"There is no market folder at {market}. Check the path given to --market.")
    load = partial(read_market, Settings().changed(given, "--set").market, made.path) if market else None
    settings = resolve(Settings().changed({**preset_changes(preset, load), **given}, "--set"), made.path)
    content = render_settings(settings).encode()
    made.path.mkdir(parents=True, exist_ok=True)
    made.settings_file.write_bytes(content)
    say(f"Wrote {made.settings_file}")
    if market:
        say("Next: `decile check`, `decile backtest`, then `decile freeze` and `decile track`.")
    else:
        say("Next: put APCA_API_KEY_ID and APCA_API_SECRET_KEY of an Alpaca paper account in .env there,")
        say("set sync.email in decile.toml, then run `decile sync`, `decile freeze` and `decile run`.")
