"""`decile explain`"""

from typing import Annotated

import numpy as np
import typer

from config.errors import BadInputError
from config.formats import dollars, gain, number, percent
from config.months import Month
from decile.cli.options import HERE, ExperimentOption, HomeOption, JsonOption
from decile.cli.terminal import emit, label_synthetic, progress, say, table
from decile.experiment.month_context import month_context
from decile.home import Home
from decile.research.explain import Chosen, IpcaReport, MonthExplanation, SlassoReport, explain_month
from decile.research.explain_stock import Contribution, StockExplanation, explain_stock
from state.records import FitSummary

SHOWN_PERCENTILES = (10, 30, 50, 70, 90)
MOST_CHOSEN = 10
SHOWN_SIZES = {"small": 10, "middle": 50, "large": 90}

TERMS = {
    "constant": "common to all stocks",
    "whole": "the whole forecast: a challenger's is not split",
    "revision": "data revised since the record",
}


def explain(
    stock: Annotated[
        str | None, typer.Argument(metavar="[SYMBOL]", help="A symbol or an id. Without one, the models.")
    ] = None,
    home: HomeOption = HERE,
    month: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM", help="By default the latest that the data and the seal allow."),
    ] = None,
    symbol: Annotated[str | None, typer.Option(help="The same as SYMBOL.")] = None,
    experiment: ExperimentOption = None,
    json: JsonOption = False,
) -> None:
    asked = {text for text in (stock, symbol) if text is not None}
    if len(asked) > 1:
        raise BadInputError(f"Both {stock} and {symbol} were given. Ask about one stock at a time.")
    context = month_context(Home.at(home), Month.parse(month) if month else None, experiment, progress)
    document = explain_stock(context, *asked) if asked else explain_month(context)
    if json:
        return emit(document)
    label_synthetic(document.synthetic)
    if isinstance(document, StockExplanation):
        _show_stock(document)
    else:
        _show_month(document)
    for sentence in document.notes:
        say(f"\nNote: {sentence}")
    return None


def _show_month(document: MonthExplanation) -> None:
    regime = document.regime
    factors = f"The regime's factors are {' '.join(regime.factors)}" if regime else "Regimes are off"
    say(f"The models for {document.month}, on {document.universe:,} stocks. {factors}.")
    say(f"The traded model is {document.model}. Effects are returns a month.")
    if (challenger := document.challenger) is not None:
        _show_challenger(document.model, challenger)
    if document.slasso is None or document.ipca is None:
        return say("\nNothing was fitted: the factors end too early to fill the window.")
    _show_slasso(document.slasso)
    _show_chosen(document.chosen)
    return _show_ipca(document.ipca)


def _show_challenger(name: str, fit: FitSummary) -> None:
    if not fit.get("picked"):
        return say(f"\n{name} is a challenger, and has no terms to show.")
    say(f"\n{name} is a challenger, and reports only the size of each term\n")
    return table(["Term", "Size"], [[term, _effect(size)] for term, size in fit["picked"].items()])


def _show_slasso(fit: SlassoReport) -> None:
    if not fit.blocks:
        return say("\nS-LASSO chose nothing, so it has no view this month.")
    say(f"\nS-LASSO (basis size {fit.k}): the effect at each percentile of the characteristic\n")
    at, rows = fit.percentiles.index, []
    for block in fit.blocks:
        shapes = {block.kind: np.array(block.effect)}
        if block.kind == "surface":
            shapes = {
                f"surface, at the second's {p}th"
                if "*" in block.label
                else f"surface, {size} stocks": np.array(block.effect[at(p)])
                for size, p in SHOWN_SIZES.items()
            }
        for shape, effect in shapes.items():
            rows.append([block.characteristic, shape, *(_effect(effect[at(p)]) for p in SHOWN_PERCENTILES)])
    table(["Characteristic", "Shape", *(f"{p}th" for p in SHOWN_PERCENTILES)], rows)
    if found := fit.irrepresentable:
        say(
            f"\nThe irrepresentable condition {'holds' if found.largest < 1 else 'fails'} for this choice: its worst "
            f"term has {found.largest:.2f}, and {percent(found.share, 1)} of those left out are under 1."
        )
    return None


def _show_chosen(chosen: Chosen) -> None:
    say(f"\nS-LASSO had a view in {chosen.months_with_view} of the {chosen.months} months to this one.")
    if chosen.blocks:
        say()
        rows = [
            [b.characteristic, b.kind, b.months, percent(b.share, 0), *b.by_year.values()]
            for b in chosen.blocks[:MOST_CHOSEN]
        ]
        table(
            ["Characteristic", "Shape", "Months chosen", "Share", *map(str, chosen.blocks[0].by_year)], rows
        )


def _show_ipca(fit: IpcaReport) -> None:
    say(f"\nIPCA's loadings. Its factors explain {percent(fit.r2, 1)} of squared returns in the window.")
    say("A slope is the loadings times the premia: the highest stock's forecast less the lowest's.\n")
    rows = [[name, *map(number, row), _effect(fit.slopes[name])] for name, row in fit.loadings.items()]
    table(["", *fit.factors, "Slope"], [*rows, ["Premium", *map(percent, fit.premia), ""]])


def _show_stock(document: StockExplanation) -> None:
    say(f"{document.symbol}, {document.name} (id {document.id})")
    if document.other_ids:
        say(f"Other ids with this symbol: {', '.join(document.other_ids)}.")
    weight = f", at {percent(abs(document.weight))} of its leg" if document.weight else ""
    side = document.side.capitalize() if weight else "Not"
    say(f"\n{side} in the targets for {document.month}{weight}.")
    say(document.reason)
    if held := document.held:
        say(f"The account came into the month {'long' if held > 0 else 'short'} {dollars(abs(held))} of it.")
    if (document.weight or held) and not document.gate.open:
        say(f"The gate leaves the book as it is. {document.gate.reason}")
    if document.contributions:
        say(f"\nThe {document.model} forecast for the month. Stocks are ranked by score.\n")
        total = ["Total", "", "", _effect(document.forecast), f"{document.score:+.2f}"]
        rows = [_contribution(row) for row in document.contributions]
        table(["Model", "Term", "Percentile", "Forecast", "Score"], [*rows, total])


def _contribution(row: Contribution) -> list[str]:
    term = TERMS.get(row.kind) or f"{row.characteristic}, {row.kind}"
    return [
        row.model,
        term,
        number(row.percentile, 0),
        _effect(row.forecast),
        f"{row.score:+.2f}",
    ]


def _effect(value: float | None) -> str:
    return gain(value, 3)
