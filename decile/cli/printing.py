"""Results as a person reads them in the terminal."""

from config.formats import dollars, gain, number, percent, plural
from decile.analytics.common_periods import CommonPeriod, Difference, StrategyFigures
from decile.analytics.results import AccountSummary, MonthResult, Results, ShadowSummary
from decile.analytics.risk import Risk
from decile.analytics.standing import describe_twin, list_warnings
from decile.analytics.strategies import TRADED
from decile.analytics.wording import (
    CAUSES,
    CLOSURES,
    describe_breaches,
    describe_ledger_state,
    describe_shadow_unconfirmed,
    describe_unconfirmed,
)
from decile.cli.terminal import print_list, say, table
from decile.experiment.track import Tracked


def print_results(title: str, document: Results) -> None:
    say(f"{title}, {document.first} to {document.last}")
    say(f"Model {document.model}, spec {document.spec_hash[:12]}\n")
    accounts = {}
    for source, account in document.by_source.items():
        accounts[source] = account
        if source == "replayed":
            accounts |= {f"{source}, {name}": part.account for name, part in document.replay_parts.items()}
    table(
        ["Account", "From", "To", "Return", "Volatility", "Sharpe", "Max drawdown", "Fills", "Equity"],
        [_account_row(label, account) for label, account in accounts.items()],
    )
    for label, account in accounts.items():
        for sentence in describe_unconfirmed(f"The return ({label})", account.unconfirmed):
            say(sentence)
    causes = ", ".join(f"{count} {CAUSES[cause]}" for cause, count in document.gate_months.items())
    say(f"\nGate: {causes or 'no month was decided'}.")
    if not document.account.fills:
        say("The account never traded, and stayed in cash.")
    _print_shadows("Shadow books", document.shadows)
    if forward := document.replay_parts.get("forward"):
        _print_shadows("Shadow books in the simulated forward months", forward.shadows)
    for line in _remarks(document):
        say(line)


def print_months(months: list[MonthResult]) -> None:
    rows = [
        [
            month.month,
            f"{month.source}, forward" if month.forward and month.source != "paper" else month.source,
            gain(month.return_),
            gain(month.gate.alpha if month.gate else None),
            percent(month.gate.cost if month.gate else None),
            "missed" if month.missed else CAUSES[month.gate.cause] if month.gate else "not decided",
            month.book or ("unknown" if month.invested else "cash"),
        ]
        for month in months
    ]
    table(["Month", "Source", "Return", "Trailing alpha", "Cost", "Gate", "Book held"], rows)
    say("\nThe trailing alpha is the gate's, over earlier months, in-sample ones included.\n")


def print_strategies(tracked: Tracked) -> None:
    """Print the ungated twin, and the candidates beside the traded strategy over their common periods."""
    has_twin = tracked.ungated is None or tracked.ungated.account != tracked.account
    # `print_results` has listed the traded account's simulated breaches.
    warnings = describe_breaches(
        "The paper account", [each for each in tracked.limit_breaches if each.halted]
    )
    if has_twin:
        warnings += describe_ledger_state(
            "The ungated twin of the traded strategy", tracked.ungated_state, None
        )
        warnings += describe_twin("the traded strategy", tracked.ungated)
    for period in tracked.common_periods:
        if has_twin or list(period.strategies) != [TRADED]:
            _print_common_period(period)
    print_list(
        ["Candidate", "Status", "Ledger", "Frozen", "Tracked to"],
        [
            [name, candidate.status, candidate.state, candidate.frozen_on, candidate.last or "unknown"]
            for name, candidate in tracked.candidates.items()
        ],
    )
    say()
    for sentence in warnings + [line for each in tracked.candidates.values() for line in list_warnings(each)]:
        say(sentence)


def _print_common_period(period: CommonPeriod) -> None:
    title = "Forward months only" if period.forward else "Since the cutoff"
    say(f"\n{title}, {period.first} to {period.last}. Ungated is trading every month, in simulated fills.")
    print_list(
        [
            "Strategy",
            "Return",
            "Max drawdown",
            "Ungated",
            "FF6 alpha",
            "Turnover",
            "Less the traded, a month",
        ],
        [_format_strategy_row(name, figures) for name, figures in period.strategies.items()],
    )
    unconfirmed_rows = []
    for name, figures in period.strategies.items():
        in_account = figures.account.unconfirmed
        in_twin = figures.ungated.unconfirmed if figures.ungated else None
        in_shadow = figures.shadow.unconfirmed if figures.shadow else None
        if in_account or in_twin or in_shadow:
            unconfirmed_rows.append([name, dollars(in_account, 2), dollars(in_twin, 2), gain(in_shadow)])
    print_list(["Unconfirmed distributions in it", "Account", "Ungated", "Shadow book"], unconfirmed_rows)


def _format_strategy_row(name: str, figures: StrategyFigures) -> list[str]:
    account, shadow = figures.account, figures.shadow
    return [
        name,
        gain(account.total_return),
        percent(account.max_drawdown),
        gain(figures.ungated.total_return if figures.ungated else None),
        with_error(shadow.alpha, shadow.se) if shadow else "-",
        number(shadow.turnover if shadow else None),
        _difference(account.difference),
    ]


def _difference(found: Difference | None) -> str:
    if found is None:
        return "-"
    interval = f" ({gain(found.low)} to {gain(found.high)})" if found.low is not None else ""
    return f"{gain(found.mean)}{interval} in {plural(found.months, 'month')}"


def risk_rows(risk: Risk | None, unit: str) -> list[list[str]]:
    """A book's risk as labelled lines. `unit` says what its weights are shares of."""
    if risk is None:
        return []
    legs = f"long leg {number(risk.long_beta)}, short leg {number(risk.short_beta)}"
    betas = risk.factors.betas.items() if risk.factors else ()
    return [
        [
            "Volatility",
            f"{percent(risk.volatility)} of {unit} a month, predicted (the model's x {risk.calibration:.2f})",
        ],
        ["Beta", f"{number(risk.beta)} ({legs})"],
        [
            "Factors",
            ", ".join(f"{name} {number(beta.value)}" for name, beta in betas) or "too little history",
        ],
        [
            "Industries",
            ", ".join(f"{each.industry} {gain(each.net, 0)}" for each in risk.industries[:4]) + ", net",
        ],
        ["Most risk", ", ".join(f"{each.symbol} {percent(each.share, 1)}" for each in risk.contributors[:5])],
    ]


def with_error(value: float | None, se: float | None) -> str:
    return "-" if value is None else f"{gain(value)} +/- {percent(se)}"


def _account_row(source: str, account: AccountSummary) -> list[str]:
    return [
        source,
        str(account.first or "-"),
        str(account.last or "-"),
        gain(account.total_return),
        percent(account.volatility),
        number(account.sharpe),
        percent(account.max_drawdown),
        f"{account.fills:,}",
        dollars(account.equity),
    ]


def _print_shadows(title: str, shadows: dict[str, ShadowSummary]) -> None:
    if not shadows:
        return
    say(
        f"\n{title}: ungated, per unit leg, a month. Gross is before costs; net is alpha less the gate's cost.\n"
    )
    table(
        ["Model", "Had a view", "Forecast", "Gross", "FF6 alpha", "Alpha months", "Turnover", "Net"],
        [
            [
                model,
                f"{shadow.months_with_view} of {shadow.months}",
                gain(shadow.forecast_spread),
                gain(shadow.mean),
                with_error(shadow.alpha, shadow.se),
                shadow.alpha_months or "-",
                number(shadow.turnover),
                gain(shadow.net),
            ]
            for model, shadow in shadows.items()
        ],
    )
    for model, shadow in shadows.items():
        for sentence in describe_shadow_unconfirmed(model, shadow.unconfirmed):
            say(sentence)
    say()


def _remarks(document: Results) -> list[str]:
    lines = [f"{count} holding(s) {CLOSURES[kind]}." for kind, count in document.closures.items() if count]
    if controls := document.risk_controls:
        lines.append(f"Risk controls: {', '.join(f'{count} x {name}' for name, count in controls.items())}.")
    if trips := document.would_halt:
        lines.append(f"It would have halted {len(trips)} time(s), first on {trips[0].day}: {trips[0].reason}")
    return [*lines, *document.notes]
