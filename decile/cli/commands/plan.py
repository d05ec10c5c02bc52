"""`decile plan`"""

from itertools import zip_longest
from typing import Annotated

import typer

from config.formats import gain, percent, plural
from config.months import Month
from decile.cli.options import HERE, ExperimentOption, HomeOption, JsonOption
from decile.cli.printing import risk_rows, with_error
from decile.cli.terminal import emit, label_synthetic, progress, say, table
from decile.experiment import plan as planning
from decile.experiment.month_context import month_context
from decile.experiment.plan import MonthPlan, Target
from decile.home import Home
from state.events import PAPER
from state.records import Gate

SHOWN = 15


def plan(
    home: HomeOption = HERE,
    month: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM", help="By default the latest that the data and the seal allow."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Every name, not the first {SHOWN} a side.")
    ] = False,
    experiment: ExperimentOption = None,
    json: JsonOption = False,
) -> None:
    document = planning.plan(
        month_context(Home.at(home), Month.parse(month) if month else None, experiment, progress)
    )
    if json:
        return emit(document)
    label_synthetic(document.synthetic)
    _print_decision(document)
    return _print_book(document, None if everything else SHOWN)


def _print_decision(document: MonthPlan) -> None:
    gate, regime, source = document.gate, document.regime, document.recorded
    whose = f" of experiment {document.experiment}" if document.experiment else ""
    if source:
        origin = f"as recorded for the {source} account{whose}"
    else:
        origin = f"not recorded, from {'the book' if document.held else 'cash'}"
        origin += f", for the {document.account} account{whose}" if document.account else ""
    say(f"Decision for {document.month} ({origin})\n")
    say(f"Gate. {gate.reason}")
    if document.held and not gate.open:
        say(f"The account keeps the {plural(document.held, 'position')} that it came into the month with.")
    say()
    spread, alpha = gain(document.forecast_spread), with_error(gate.alpha, gate.se)
    rows = [
        ["Regime", f"{' '.join(regime.factors)}, since {regime.since}" if regime else "off"],
        ["Universe", f"{document.universe:,} stocks"],
        ["Model", document.model],
        ["Forecast spread", f"{spread} a month, beside a realised alpha of {alpha}"],
        *_odds(gate),
        *risk_rows(document.risk, "a leg"),
        *(["Note", text] for text in document.notes),
    ]
    if swaps := document.substitutions:
        rows.append(["Substituted", f"{len(swaps)} name(s) that could not be traded, borrowed or held"])
    if document.account == PAPER and not source:
        rows.append(["Note", "A name that the broker can't trade or lend on the day will be replaced."])
    table(["", ""], rows)


def _odds(gate: Gate) -> list[list[str]]:
    if gate.chance is None:
        return []
    interval = f"95% interval {gain(gate.low)} to {gain(gate.high)}"
    return [
        ["Alpha", f"{interval}; a {percent(gate.chance, 0)} chance that the true one clears the cost"],
        ["Mean return", f"{gain(gate.mean)} a month, factor bets included"],
    ]


def _print_book(document: MonthPlan, shown: int | None) -> None:
    longs, shorts = ([row for row in document.book if sign * row.weight > 0] for sign in (1, -1))
    if not longs:
        return
    use = "" if document.gate.open else ", not traded while the gate is shut"
    say(f"\nTargets: {len(longs)} long and {len(shorts)} short{use}\n")
    pairs = zip_longest(longs[:shown], shorts[:shown])
    table(
        ["Long", "Weight", "Forecast", "Short", "Weight", "Forecast"],
        [_cells(a) + _cells(b) for a, b in pairs],
    )
    if shown and max(len(longs), len(shorts)) > shown:
        say("\nAdd --all to list every name.")


def _cells(row: Target | None) -> list[str]:
    if row is None:
        return ["", "", ""]
    return [
        f"{row.symbol:<6} {row.name[:22]}",
        percent(row.weight),
        gain(row.forecast),
    ]
