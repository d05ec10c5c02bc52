"""`decile regimes`"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import astuple, replace

from config.errors import BadInputError
from config.formats import number, percent
from config.months import Month
from config.settings import Settings, parse_assignments
from config.spec import CUTOFF
from decile.cli.options import HERE, HomeOption, JsonOption, SetOption
from decile.cli.terminal import SYNTHETIC, emit, note, print_list, say, table
from decile.home import Home
from decile.research.regimes import (
    BreakCount,
    FactorSet,
    Omitted,
    RegimeReport,
    Rolling,
    ScanReport,
    scan_report,
)
from decile.research.stock_pricing import PricedBy, StockPricing, stock_pricing
from market.factors import Factors
from market.io.columns import Notation
from market.io.factor_file import read_factor_file
from market.io.french import read_french
from market.store import SYNTHETIC_MARKER
from signals.breaks.posterior import Posterior

QUICK_FACTORS = 7


def regimes(
    home: HomeOption = HERE,
    factors: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder with French's files, or your own table. Needs no home."),
    ] = None,
    through: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM", help="The last month to use. Before a freeze, by default 2024-06."),
    ] = None,
    breaks: Annotated[int | None, typer.Option(metavar="N", help="Place exactly this many breaks.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="M1,M2", help="Break after these months, such as 1995-10,2005-09.")
    ] = None,
    stocks: Annotated[
        bool, typer.Option("--stocks", help="Also test which of the home's stocks the last regime prices.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="The evidence too, and every regime in full.")
    ] = False,
    sets: Annotated[
        bool, typer.Option("--sets", help="Every set of factors, ranked in each regime.")
    ] = False,
    price: Annotated[
        str, typer.Option(metavar="SET", help="Does this set price the rest? Such as FF3 or MKT,SMB.")
    ] = "",
    assignments: SetOption = None,
    json: JsonOption = False,
) -> None:
    dates = None if at is None else [Month.parse(month) for month in at.split(",")]
    # With --factors the settings are the defaults, unless --stocks brings the home in.
    place = Home.at(home) if stocks or factors is None else None
    settings = (place.settings if place else Settings()).changed(
        parse_assignments(assignments or []), "--set"
    )
    source = factors.expanduser() if factors else Home.at(home).market_folder
    returns = _read(source, settings, is_market=factors is None)
    returns = _sealed(returns, Home(home.expanduser())) if through is None else _through(returns, through)
    if len(returns.names) > QUICK_FACTORS:
        note(f"Scoring {2 ** len(returns.names) - 1:,} sets of factors in every span...")
    document = scan_report(returns, settings.regimes, breaks=breaks, at=dates, price=price)
    document = replace(document, synthetic=(source / SYNTHETIC_MARKER).exists())
    if place and stocks:
        latest = document.regimes[-1]
        priced = stock_pricing(place.load_market(), settings.universe, returns, latest.first, latest.factors)
        document = replace(document, stocks=priced, synthetic=document.synthetic or priced.synthetic)
    if document.synthetic:
        (note if json else say)(SYNTHETIC)
    if json:
        return emit(document)
    _show(document)
    if everything:
        _show_all(document)
    for regime in document.regimes:
        if sets:
            say(f"\n{_span(regime)}")
            _show_sets(regime, len(regime.sets))
        if price:
            say(f"\nPriced by {' '.join(document.named)}, {_span(regime)}?")
            _show_omitted(regime.omitted_by_named)
    if document.stocks:
        _show_stocks(document.stocks)
    return None if everything else say("\nAdd --all for the evidence, the premia and the pricing tests.")


def _read(source: Path, settings: Settings, *, is_market: bool) -> Factors:
    if source.is_dir():
        return read_french(source)
    if is_market:
        raise BadInputError(f"There is no market folder at {source}. Run `decile sync`, or give --factors.")
    return read_factor_file(source, Notation(settings.market.date_order, settings.market.decimal))


def _sealed(factors: Factors, home: Home) -> Factors:
    """In a home that is not frozen yet, the months before the cutoff."""
    last = Month.of(CUTOFF) - 1
    if factors.last <= last or not home.settings_file.exists() or home.journal().state.frozen:
        return factors
    note(
        f"The scan stops at {last}. The {factors.last.since(last)} later month(s) are sealed until `decile freeze`."
    )
    return factors.through(last)


def _through(factors: Factors, text: str) -> Factors:
    month = Month.parse(text)
    if month > factors.last:
        note(f"The factors end in {factors.last}, before {month}, so the scan ends there.")
    return factors.through(month)


def _show(document: ScanReport) -> None:
    say(f"Break scan of {_set(document)}, {_span(document)}")
    say(f"\nBreaks: {_breaks(document)}. Log marginal likelihood {document.log_ml:.3f}.")
    table(["Regime", "Risk factors"], [[_span(regime), _set(regime)] for regime in document.regimes])
    for sentence in document.notes:
        say(f"Note: {sentence}")


def _show_all(document: ScanReport) -> None:
    say(f"\nThe months through {document.trained_through} only train the prior.")
    say("\nEvidence by number of breaks")
    rows = [[row.count, f"{row.log_ml:.3f}", _breaks(row)] for row in document.evidence]
    table(["Breaks", "Log ML", "Best dates"], rows)
    if document.dates:
        say("\nHow sure each date is, given this many breaks")
        rows = [[d.month, percent(d.probability, 1), f"{d.lower} to {d.upper}"] for d in document.dates]
        table(["Break", "Probability", "95% interval"], rows)
        print_list(
            ["The likeliest dates", "Log ML"],
            [[_breaks(row), f"{row.log_ml:.3f}"] for row in document.runners_up],
        )
    for index, regime in enumerate(document.regimes, 1):
        _show_regime(f"Regime {index}", regime)
    if document.breaks:
        _show_regime("For contrast, with no breaks", document.no_breaks)
    _show_rolling("by marginal likelihood", document.rolling, document.factors)
    _show_rolling(f"by an alpha on {document.factors[0]} with t > 3", document.rolling_t, document.factors)


def _show_regime(title: str, regime: RegimeReport) -> None:
    say(f"\n{title}: {_span(regime)}")
    _show_sets(regime, len(regime.best_sets))
    say()
    rows = [
        [
            name,
            *_interval(regime.premia[name], percent),
            percent(regime.averaged_premia[name]),
            *_interval(regime.prices_of_risk[name], number),
            percent(regime.tangency_weights[name], 0),
        ]
        for name in regime.factors
    ]
    table(
        [
            "Factor",
            "Premium a month",
            "95% interval",
            "Over all dates",
            "Price of risk",
            "95% interval",
            "Tangency weight",
        ],
        rows,
    )
    _show_omitted(regime.omitted)


def _show_sets(regime: RegimeReport, count: int) -> None:
    """The best so many, and the named ones wherever they rank."""
    rows = [
        [place, _set(each), each.name or "", f"{each.log_ml:.3f}", percent(each.probability, 1)]
        for place, each in enumerate(regime.sets, 1)
        if place <= count or each.name
    ]
    table(["Rank", "Best sets", "Known as", "Log ML", "Probability"], rows)


def _show_omitted(omitted: dict[str, Omitted]) -> None:
    rows = [[name, *(f"{each:.3f}" for each in astuple(t)[:3]), t.verdict] for name, t in omitted.items()]
    print_list(["Omitted", "Log ML with intercept", "Without", "Difference", "Verdict"], rows)


def _show_rolling(rule: str, rolling: Rolling, names: list[str]) -> None:
    if windows := len(rolling.selected):
        say(f"\nFor contrast, rolling {rolling.window_months}-month windows, {rule}")
        say(f"  The best set changes {rolling.changes} times in {windows} months.")
        picks = Counter(name for chosen in rolling.selected.values() for name in chosen)
        table(["", *names], [["Selected in", *(percent(picks[name] / windows, 0) for name in names)]])


def _show_stocks(stocks: StockPricing) -> None:
    say(f"\nSingle stocks: {stocks.tested:,} tested, {_span(stocks)}")
    rows = [[row.name, _set(row), row.unpriced, *map(number, astuple(row)[3:])] for row in stocks.sets]
    table(
        [
            "Model",
            "Factors",
            "Unpriced",
            "In-sample Sharpe: factors",
            "With unpriced stocks",
            "Held out: factors",
            "With them",
        ],
        rows,
    )
    say(
        "In sample, the same months pick the stocks and their weights, so no one could have earned those ratios."
    )


def _interval(estimate: Posterior, written: Callable[[float], str]) -> list[str]:
    return [written(estimate.mean), f"{written(estimate.lower)} to {written(estimate.upper)}"]


def _span(part: ScanReport | RegimeReport | StockPricing) -> str:
    return f"{part.first} to {part.last}"


def _set(part: ScanReport | RegimeReport | FactorSet | PricedBy) -> str:
    return " ".join(part.factors)


def _breaks(part: ScanReport | BreakCount) -> str:
    return ", ".join(map(str, part.breaks)) or "none"
