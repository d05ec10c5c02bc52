"""Charts of the research: the break scan, the models' shapes, and the comparison."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

import numpy as np

from config.formats import plural
from config.months import Month
from decile.analytics.results import MonthResult
from decile.report.charts import by_row, month_ticks
from decile.report.formats import gain, heat, number, percent, short_gain, term_name
from decile.report.svg import Plot, extent, ticks
from decile.research.comparison import ModelRow
from decile.research.explain import Shape, TimesChosen
from decile.research.regimes import BreakCount, RegimeReport, Rolling, ScanReport
from strategy.tear_sheet import Mean

RANKS = [(0, "Low"), (50, "Median"), (100, "High")]


def evidence(rows: Sequence[BreakCount]) -> Plot:
    """The log marginal likelihood of each number of breaks, above that of none."""
    gains = [row.log_ml - rows[0].log_ml for row in rows]
    names = [plural(row.count, "break") for row in rows]
    plot = by_row("Evidence by number of breaks", names, gains, lambda value: number(value, 0), "narrow")
    for place, (row, value) in enumerate(zip(rows, gains, strict=True)):
        plot.box(
            (0, value),
            (place - 0.3, place + 0.3),
            "up4",
            f"{number(row.log_ml, 1)}: {' '.join(map(str, row.breaks))}",
        )
    return plot


def break_dates(scan: ScanReport) -> Plot:
    first, last = scan.first.first_day.toordinal(), scan.last.first_day.toordinal()
    chances = [(month, chance) for each in scan.dates for month, chance in each.posterior.items()]
    plot = Plot("Posterior of the break dates", (first, last), (0, extent(c for _, c in chances)[1]), "short")
    plot.y_axis(ticks(plot.y, lambda value: percent(value, 0), 3))
    plot.x_axis(month_ticks(scan.first, scan.last))
    for month, chance in chances:
        plot.line([month.first_day.toordinal()] * 2, (0, chance), "series alpha")
    return plot


def over_time(
    label: str, first: Month, series: Sequence[Sequence[float]], name: Callable[[float], str]
) -> Plot:
    """A line for each of `series`, which are by month from `first`."""
    months = first.through(first + (len(series[0]) - 1))
    days = [month.first_day.toordinal() for month in months]
    plot = Plot(label, (days[0], days[-1]), extent(value for values in series for value in values), "small")
    plot.y_axis(ticks(plot.y, name, 4))
    plot.x_axis(month_ticks(first, months[-1]))
    for place, values in enumerate(series):
        plot.line(days, values, f"series strategy{place % 8}")
    return plot


def breaks_so_far(scan: ScanReport) -> Plot:
    months = scan.first.through(scan.last)
    series = [np.cumsum([each.posterior.get(month, 0.0) for month in months]).tolist() for each in scan.dates]
    return over_time("Cumulative break probability", scan.first, series, lambda value: percent(value, 0))


def rolling(label: str, found: Rolling, names: Sequence[str]) -> Plot:
    """A bar in each factor's row wherever it is selected."""
    first, last = min(found.selected), max(found.selected)
    plot = Plot(
        label, (first.first_day.toordinal(), last.last_day.toordinal()), (len(names) - 0.5, -0.5), "small"
    )
    plot.y_axis(enumerate(names), grid=False)
    plot.x_axis(month_ticks(first, last))
    for place, name in enumerate(names):
        for is_in, run in groupby(
            found.selected, {m: name in chosen for m, chosen in found.selected.items()}.get
        ):
            if is_in and (months := list(run)):
                days = months[0].first_day.toordinal(), months[-1].last_day.toordinal()
                plot.box(days, (place - 0.3, place + 0.3), "up4", f"{name}: {months[0]} to {months[-1]}")
    return plot


def premia(regimes: Sequence[RegimeReport]) -> Plot:
    """Each regime's premia, with their 95% intervals."""
    rows = [(f"{each.first} {name}", found) for each in regimes for name, found in each.premia.items()]
    ends = [end for _, found in rows for end in (found.lower, found.upper)]
    plot = by_row("Premia by regime", [name for name, _ in rows], ends)
    for place, (_, found) in enumerate(rows):
        plot.line((found.lower, found.upper), (place, place), "whisker")
        plot.dot(found.mean, place, "point")
    return plot


def shape(block: Shape, percentiles: Sequence[int]) -> Plot:
    """A line or curve against its characteristic's rank; a surface as a map, with size upwards."""
    if block.kind == "surface":
        return _surface(block, percentiles)
    effect = np.array(block.effect)
    plot = Plot(block.label, (0, 100), extent(effect), "small")
    plot.y_axis(ticks(plot.y, short_gain, 4))
    plot.x_axis(RANKS)
    plot.line(percentiles, effect, "series alpha")
    return plot


def slopes(found: Mapping[str, float]) -> Plot:
    rows = sorted(
        ((name, slope) for name, slope in found.items() if name != "constant"), key=lambda row: -row[1]
    )
    plot = by_row("IPCA's slopes", [name for name, _ in rows], [slope for _, slope in rows])
    for place, (name, slope) in enumerate(rows):
        plot.box(
            (0, slope),
            (place - 0.3, place + 0.3),
            "up4" if slope > 0 else "down4",
            f"{name}: {gain(slope, 2)}",
        )
    return plot


def chosen(blocks: Sequence[TimesChosen]) -> Plot:
    names, shares = [term_name(block.label) for block in blocks], [block.share for block in blocks]
    plot = by_row("How often each block was chosen", names, shares, lambda value: percent(value, 0))
    for place, share in enumerate(shares):
        plot.box((0, share), (place - 0.3, place + 0.3), "up4", f"{names[place]}: {percent(share, 0)}")
    return plot


def comparison(models: Mapping[str, ModelRow]) -> Plot:
    """Alpha with one standard error either side, over a bar for its cost."""
    known = {
        n: (m.alpha, m.se, m.cost) for n, m in models.items() if m.alpha is not None and m.se is not None
    }
    reach = [end for alpha, se, cost in known.values() for end in (alpha - se, alpha + se, cost)]
    plot = by_row("Alpha against cost, by model", list(known), reach, shape="narrow")
    for place, (alpha, se, cost) in enumerate(known.values()):
        plot.box((0, cost), (place - 0.3, place + 0.3), "down2")
        plot.line((alpha - se, alpha + se), (place, place), "whisker")
        plot.dot(alpha, place, "point")
    return plot


def means(label: str, found: Sequence[Mean], name: Callable[[float], str] = short_gain) -> Plot:
    """A bar for each mean, numbered from 1, with one standard error either side."""
    bars = [
        (place, each.value, each.se or 0.0) for place, each in enumerate(found, 1) if each.value is not None
    ]
    reach = extent(value + side * se for _, value, se in bars for side in (-1, 1))
    plot = Plot(label, (0.4, len(found) + 0.6), reach, "small")
    plot.y_axis(ticks(plot.y, name, 4))
    plot.x_axis([(place, str(place)) for place in range(1, len(found) + 1, len(found) // 13 + 1)])
    for place, value, se in bars:
        plot.box((place - 0.35, place + 0.35), (0, value), "up3" if value > 0 else "down3")
        plot.line((place, place), (value - se, value + se), "whisker")
    return plot


def by_month(label: str, found: Mapping[Month, float | None]) -> Plot:
    first, last = min(found), max(found)
    span = first.first_day.toordinal(), last.last_day.toordinal()
    plot = Plot(label, span, extent(value or 0.0 for value in found.values()), "small")
    plot.y_axis(ticks(plot.y, number, 4))
    plot.x_axis(month_ticks(first, last))
    for month, value in found.items():
        if value is not None:
            days = month.first_day.toordinal(), month.last_day.toordinal()
            plot.box(days, (0, value), "up3" if value > 0 else "down3", f"{month}: {number(value, 3)}")
    return plot


def strategies(label: str, series: Sequence[Sequence[MonthResult] | None]) -> Plot:
    """Each strategy's cumulative return since the cutoff, at its months' ends."""
    curves: list[tuple[list[int], list[float]]] = [
        (
            [months[0].month.first_day.toordinal(), *(each.month.last_day.toordinal() for each in months)],
            (np.cumprod([1, *(1 + each.return_ for each in months)]) - 1).tolist(),
        )
        if months
        else ([], [])
        for months in series
    ]
    first, last = (pick(each.month for months in series for each in months or ()) for pick in (min, max))
    span = first.first_day.toordinal(), last.last_day.toordinal()
    plot = Plot(label, span, extent(value for _, values in curves for value in values), "small")
    plot.y_axis(ticks(plot.y, short_gain, 4))
    plot.x_axis(month_ticks(first, last))
    for place, (days, values) in enumerate(curves):
        plot.line(days, values, f"series strategy{place % 8}")
    return plot


def _surface(block: Shape, percentiles: Sequence[int]) -> Plot:
    half = (percentiles[1] - percentiles[0]) / 2
    plot = Plot(block.label, (-half, 100 + half), (-half, 100 + half), "small map")
    largest = float(np.abs(block.effect).max())
    for size, row in zip(percentiles, np.array(block.effect), strict=True):
        for own, effect in zip(percentiles, row, strict=True):
            plot.box(
                (own - half, own + half), (size - half, size + half), heat(effect, largest), gain(effect, 2)
            )
    plot.y_axis([(5, "Small"), (95, "Large")], grid=False)
    plot.x_axis(RANKS)
    return plot
