"""`decile report`"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import BadInputError
from decile.cli.options import HERE, BacktestOption, ExperimentOption, HomeOption, JsonOption
from decile.cli.terminal import emit, label_synthetic, note, say
from decile.home import Home
from decile.operations.export import check_destination
from decile.report.document import report_document
from decile.report.files import write_page, write_reports


def report(
    home: HomeOption = HERE,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default in the home, and none with --json."),
    ] = None,
    experiment: ExperimentOption = None,
    backtest: BacktestOption = False,
    research: Annotated[
        bool, typer.Option("--research", help="Add the evidence for breaks, and the models' latest shapes.")
    ] = False,
    json: JsonOption = False,
) -> None:
    if backtest and experiment is not None:
        raise BadInputError("A backtest is no experiment. Give --backtest or --experiment, not both.")
    if to:
        check_destination(to, (".html", ".htm"))
    place = Home.at(home)
    if json or to:
        document = report_document(place, experiment, backtest=backtest, research=research)
        path = write_page(document, to) if to else None
    else:
        document, path = write_reports(place, experiment, backtest=backtest, research=research)
    for lack in document.lacks:
        note(lack)
    if json:
        if path:
            note(f"Wrote {path}")
        return emit(document)
    label_synthetic(document.synthetic)
    if record := document.record:
        say(f"{record.verdict.headline}. {record.verdict.detail}\n")
    return say(f"Wrote {path}")
