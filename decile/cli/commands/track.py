"""`decile track`"""

from typing import Annotated

import typer

from config.inputs import parse_day
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.printing import print_months, print_results, print_strategies
from decile.cli.terminal import emit, label_synthetic, note, progress, say
from decile.experiment import track as tracking
from decile.experiment.corrections import describe_correction
from decile.home import Home


def track(
    home: HomeOption = HERE,
    through: Annotated[
        str | None, typer.Option(metavar="DAY", help="By default the data's last day.")
    ] = None,
    json: JsonOption = False,
) -> None:
    document = tracking.track(Home.at(home), parse_day(through), progress)
    if document.waiting:
        note(document.waiting)
    for problem in document.problems:
        note(f"Behind, {problem}")
    if json:
        return emit(document)
    label_synthetic(document.synthetic)
    print_months(document.months)
    print_results("Out of sample", document)
    print_strategies(document)
    for correction in document.corrections:
        say(describe_correction(correction))
    seen = document.experiments_seen
    freeze_summary = document.promotion or f"Frozen on {document.frozen_on}."
    say(f"{freeze_summary} At least {seen} experiment(s) have seen this period.")
    return say(
        "Only months that began after the freeze are a forward test. The others lean to survivors. Simulated "
        "fills are at the close, and every short counts as borrowable."
    )
