"""`decile compare`'s results in the terminal."""

from msgspec.structs import astuple

from config.formats import gain, number, percent
from config.spec import CUTOFF
from decile.analytics.wording import describe_shadow_unconfirmed
from decile.cli.printing import with_error
from decile.cli.terminal import label_synthetic, print_list, say, table
from decile.research.comparison import Comparison, ModelRow, Variant
from decile.research.sensitivity import Sensitivity
from strategy.paired import Gap
from strategy.rules import OPTIMAL


def print_comparison(document: Comparison, *, everything: bool) -> None:
    label_synthetic(document.synthetic)
    say(f"Models in sample, {document.first} to {document.last}. Nothing after {CUTOFF} is used.")
    say("Shadow books: ungated, per unit leg, a month. Sharpe is yearly, and before costs.")
    say(f"Cost is {percent(document.cost_per_turnover)} x turnover, and net is alpha less cost.")
    say("In a month with no view, a model keeps its old book and turns nothing over.")
    for variant in document.variants:
        _show_ledger(variant)
    for name, models in document.subsamples.items():
        _show_models(f"The universe: {name}", models)
    if everything:
        _show_benchmarks(document)
        _show_forecasts(document)
        _show_industry(document.models)
        _show_legs(document.models)
        _show_states(document.models)
        _show_collinearity(document)
    if everything or len(document.pairs) == 1:
        _show_pairs(document)
    say()
    for sentence in document.notes:
        say(f"Note: {sentence}")
    say(f"Specs tried in this home: {document.specs_tried}. The best of many looks better than it is.")
    if not everything:
        say("Add --all for the forecasts' errors, risks, legs, states and paired tests.")


def _show_ledger(variant: Variant) -> None:
    buffer = f"a {variant.buffer * 100:g}% holding buffer" if variant.buffer else "no buffer"
    title = (
        "The neutral book"
        if variant.weighting == OPTIMAL
        else f"{variant.weighting.capitalize()} weights, {buffer}"
    )
    _show_models(title, variant.models)


def _show_models(title: str, models: dict[str, ModelRow]) -> None:
    say(f"\n{title}\n")
    rows = [
        [
            name,
            gain(model.mean),
            number(model.sharpe),
            with_error(model.alpha, model.se),
            number(model.turnover),
            percent(model.cost),
            gain(model.net),
            gain(model.break_even),
        ]
        for name, model in models.items()
    ]
    table(["Model", "Gross", "Sharpe", "FF6 alpha", "Turnover", "Cost", "Net", "Break-even"], rows)
    for name, model in models.items():
        for sentence in describe_shadow_unconfirmed(name, model.unconfirmed):
            say(sentence)


def _show_forecasts(document: Comparison) -> None:
    say("\nForecasts of each stock's return less the month's mean. R2 is the gain over forecasting zero.\n")
    rows = [
        [
            name,
            f"{model.months_with_view} of {model.months}",
            number(model.mse, 6),
            with_error(model.r2, model.r2_se),
            number(model.rank_correlation, 3),
        ]
        for name, model in document.models.items()
    ]
    zero = ["zero", "", number(document.zero_mse, 6), "", ""]
    table(["Model", "Had a view", "MSE", "R2", "Rank correlation"], [*rows, zero])


def _show_industry(models: dict[str, ModelRow]) -> None:
    say(
        "\nStocks or industries? The payoff of weighting every stock by its forecast, in months with a view.\n"
    )
    rows = [[name, *map(gain, astuple(model.industry))] for name, model in models.items()]
    table(["Model", "Payoff", "Within", "Across", "Alpha within", "Alpha across"], rows)


def _show_benchmarks(document: Comparison) -> None:
    say(
        "\nRisks a month, beside benchmarks. The market and equal weights are long only, less the bill rate.\n"
    )
    rows = [
        [
            *(
                name,
                gain(each.mean),
                number(each.sharpe),
                with_error(each.alpha, each.se),
                number(each.turnover),
            ),
            *(
                percent(risks.volatility),
                percent(risks.max_drawdown),
                number(risks.skew),
                gain(risks.worst_month),
            ),
        ]
        for name, each in (document.models | document.benchmarks).items()
        if (risks := each.risks)
    ]
    table(["", "Gross", "Sharpe", "FF6 alpha", "Turnover", "Volatility", "Drawdown", "Skew", "Worst"], rows)


def _show_legs(models: dict[str, ModelRow]) -> None:
    say("\nLong leg / short leg: what its stocks earn, and their mean percentile in each characteristic.\n")
    pairs = {
        name: (each.legs["long"], each.legs["short"]) for name, each in models.items() if len(each.legs) == 2
    }
    rows = [["return", *(f"{gain(long.mean)} / {gain(short.mean)}" for long, short in pairs.values())]]
    for name in next((long.profile for long, _ in pairs.values()), ()):
        rows.append(
            [name, *(" / ".join(f"{100 * leg.profile[name]:.0f}" for leg in legs) for legs in pairs.values())]
        )
    table(["", *pairs], rows)


def _show_states(models: dict[str, ModelRow]) -> None:
    rows = [
        [state, name, *(with_error(each.value, each.se) for each in (found.high, found.low, found.gap))]
        for name, model in models.items()
        for state, found in model.states.items()
    ]
    print_list(
        ["State at the decision", "Model", "Alpha when high", "When low", "Gap"],
        sorted(rows, key=lambda row: row[0]),
    )


def _show_collinearity(document: Comparison) -> None:
    if found := document.collinearity:
        ranked = sorted(found.inflation.items(), key=lambda each: -(each[1] or float("inf")))
        say("\nThe other characteristics inflate the variance of an OLS slope most for:")
        say("  " + ", ".join(f"{name} {number(value, 1)}x" for name, value in ranked[:5]))
        print_list(
            ["Closest pair", "", "Correlation"], [[a, b, number(value)] for a, b, value in found.closest]
        )


def _show_pairs(document: Comparison) -> None:
    def shown(gap: Gap | None, scale: float, places: int) -> str:
        return (
            f"{gap.value * scale:+.{places}f} +/- {gap.se * scale:.{places}f} (p {gap.p_value:.2f})"
            if gap
            else "-"
        )

    rows = [
        [
            f"{p.first} less {p.second}",
            shown(p.mse, 100 / document.zero_mse, 2),
            shown(p.sharpe, 1, 2),
            shown(p.net_alpha, 100, 2),
        ]
        for p in document.pairs
    ]
    print_list(["Paired tests", "MSE, % of zero's", "Sharpe", "Net alpha, %"], rows)


def print_sensitivity(found: Sensitivity) -> None:
    label_synthetic(found.synthetic)
    say(f"{found.model} under {len(found.readings)} other readings, {found.first} to {found.last}.")
    say("Its shadow book, compounded at the account's leg: ungated, and before costs.\n")
    ranked = found.readings
    shown = {"Worst": ranked[0], "Middle": ranked[len(ranked) // 2], "Best": ranked[-1], "Yours": found.own}
    rows = [
        [
            name,
            gain(each.total_return, 1),
            gain(each.net),
            ", ".join(f"{k} = {v}" for k, v in each.changes.items()),
        ]
        for name, each in shown.items()
    ]
    table(["", "Return", "Net alpha", "Differs in"], rows)
    say(
        f"\nThe median is {gain(found.median, 1)}, and {percent(found.share_below, 0)} of them earned less than yours."
    )
    say(f"The spread is luck, and no guide to a better spec. Specs tried in this home: {found.specs_tried}.")
