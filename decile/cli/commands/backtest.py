"""`decile backtest`"""

from typing import Annotated

import typer

from config.formats import dollars, percent
from config.inputs import parse_day
from config.settings import parse_assignments
from decile.cli.options import HERE, HomeOption, JsonOption, SetOption
from decile.cli.printing import print_months, print_results
from decile.cli.terminal import emit, label_synthetic, progress, say
from decile.experiment import backtest as backtesting
from decile.home import Home


def backtest(
    home: HomeOption = HERE,
    first: Annotated[
        str | None,
        typer.Option("--from", metavar="DAY", help="By default 2020-01-02, or as the data allows."),
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="By default the cutoff.")] = None,
    assignments: SetOption = None,
    months: Annotated[bool, typer.Option("--months", help="List every month.")] = False,
    json: JsonOption = False,
) -> None:
    place = Home.at(home)
    settings = place.settings_with(parse_assignments(assignments or []))
    document = backtesting.backtest(place, settings, parse_day(first), parse_day(last), progress)
    if json:
        return emit(document)
    label_synthetic(document.synthetic)
    if months:
        print_months(document.months)
    print_results("In-sample backtest", document)
    if (limit := document.capacity) and limit.equity:
        say(
            f"Capacity: at about {dollars(float(f'{limit.equity:.2g}'))} of equity, costs with a price impact of "
            f"{limit.impact:g} would take the shadow book's whole alpha, which is itself only an estimate."
        )
    elif limit and limit.equity == 0:
        say(
            f"Capacity: none. Costs of {percent(limit.fixed_cost)} a month take the alpha before any price impact."
        )
    return say(f"Specs tried in this home: {document.specs_tried}.")
