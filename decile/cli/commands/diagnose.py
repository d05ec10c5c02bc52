"""`decile diagnose`"""

from pathlib import Path
from typing import Annotated

import typer

from config.formats import gain, number, percent
from config.settings import parse_assignments
from decile.cli.options import HERE, HomeOption, JsonOption, SetOption
from decile.cli.printing import with_error
from decile.cli.terminal import emit, label_synthetic, note, progress, say, table
from decile.experiment.backtest import in_sample_forecaster
from decile.home import Home
from decile.operations.export import check_destination
from decile.research import diagnose as research
from strategy.tear_sheet import Mean


def diagnose(
    name: Annotated[str, typer.Argument(help="A characteristic, or a model as model.name takes it.")],
    home: HomeOption = HERE,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as an .html page.")] = None,
    assignments: SetOption = None,
    json: JsonOption = False,
) -> None:
    if to:
        check_destination(to, (".html", ".htm"))
    place = Home.at(home)
    forecaster = in_sample_forecaster(place, place.settings_with(parse_assignments(assignments or [])))
    found = research.diagnose(forecaster, name, place, progress)
    (emit if json else _show)(found)
    if to:
        from decile.report.files import write_diagnosis

        note(f"Wrote {write_diagnosis(found, to)}")


def _show(found: research.Diagnosis) -> None:
    label_synthetic(found.synthetic)
    say(f"{found.name} in sample, {found.first} to {found.last}. Returns are a month, before costs.\n")
    for warning in found.warnings:
        say(f"{warning}\n")
    table(
        ["Quantile", *(str(q.quantile) for q in found.quantiles)],
        [["Return", *(gain(q.value) for q in found.quantiles)]],
    )
    say()
    table(
        ["Months on", *(str(d.horizon) for d in found.decay)],
        [["Rank corr.", *(number(d.value, 3) for d in found.decay)]],
    )
    say()
    legs, added = found.legs, found.added
    rows = [
        ["Rank correlation", f"{_correlation(found.rank_ic)}, in {found.rank_ic.months} months"],
        ["Top less bottom", with_error(legs.spread.value, legs.spread.se)],
        ["Long leg", f"{with_error(legs.long.value, legs.long.se)} against the mean stock"],
        ["Short leg", f"{with_error(legs.short.value, legs.short.se)} against the mean stock"],
        ["Turnover", f"{percent(found.turnover.value, 0)} of each leg's names a month"],
        ["Coverage", f"{percent(found.coverage, 0)} of the universe"],
        [
            "Added",
            f"{_correlation(added.rank_ic)} beyond the built-ins, which explain {percent(added.explained, 0)} of it",
        ],
    ]
    table(["", ""], rows)


def _correlation(found: Mean) -> str:
    return f"{number(found.value, 3)} +/- {number(found.se, 3)}"
