"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

HERE = Path()

HomeOption = Annotated[
    Path, typer.Option("--home", envvar="DECILE_HOME", metavar="DIR", help="The folder with decile.toml.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Put one JSON document on stdout.")]
ReasonOption = Annotated[str, typer.Option(help="Why, for the record.")]
ExperimentOption = Annotated[int | None, typer.Option(metavar="N", help="An earlier experiment.")]
BacktestOption = Annotated[
    bool, typer.Option("--backtest", help="The latest backtest, not the tracked account.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as gate.enabled=false."),
]
