"""The record's charts, each drawn from its part of the document."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from itertools import groupby
from math import ceil, exp, log

from config.months import Month
from decile.analytics.exposures import IndustryExposure
from decile.report.formats import SOURCES, gain, heat, percent, short_gain, term_name
from decile.report.gating import GateMonth
from decile.report.models import Picks, RegimeHistory
from decile.report.performance import Curve
from decile.report.svg import Plot, Ticks, extent, round_steps, ticks
from strategy.uncertainty import Estimate

ROW_PIXELS = 22
RUIN = 1e-3
"""Where a logarithmic axis draws an account that has lost everything."""


def equity(curve: Curve, name: str) -> Plot:
    """On a logarithmic axis, so that equal slopes are equal returns."""
    predicted = curve.range
    low, middle, high = map(
        _logs, (predicted.low, predicted.middle, predicted.high) if predicted else ([], [], [])
    )
    growth = _logs(curve.growth)
    plot = _timeline(f"{name}: growth", curve, extent([*growth, *low, *high]), "tall")
    plot.y_axis(_growth_ticks(*plot.y))
    if predicted:
        days = _ordinals(predicted.days)
        plot.band(days, low, high, "range")
        plot.line(days, middle, "expected")
    for source, days, values in _runs(curve, growth):
        plot.line(days, values, f"series {source}")
    return plot


def drawdown(curve: Curve, name: str) -> Plot:
    predicted = curve.range
    limits = extent([*curve.drawdown, *(predicted.drawdown if predicted else [])])[0], 0.0
    plot = _timeline(f"{name}: drawdown", curve, limits, "short")
    plot.y_axis(ticks(limits, short_gain, 4))
    if predicted:
        days = _ordinals(predicted.days)
        plot.band(days, predicted.drawdown, [0.0] * len(days), "range")
    for source, days, values in _runs(curve, curve.drawdown):
        values[0] *= source != "replayed"
        plot.band(days, values, [0.0] * len(days), f"under {source}")
    plot.x_axis(_calendar_ticks(*plot.x))
    return plot


def gate(months: Sequence[GateMonth]) -> Plot:
    """Alpha with one standard error either side, against the cost that it had to clear."""
    gates = [(_span(each.month), each.gate) for each in months if each.gate]
    alphas = [(span, g.alpha, g.se) for span, g in gates if g.alpha is not None and g.se is not None]
    reach = [alpha + side * se for _, alpha, se in alphas for side in (-1, 1)]
    plot = _monthly("Alpha against cost", months, extent([*reach, *(g.cost for _, g in gates)]), "tall")
    plot.y_axis(ticks(plot.y, short_gain))
    for span, alpha, se in alphas:
        plot.box(span, (alpha - se, alpha + se), "doubt")
    plot.line(*_steps([(span, g.cost) for span, g in gates]), "series cost")
    plot.line(*_steps([(span, alpha) for span, alpha, _ in alphas]), "series alpha")
    return plot


def gate_states(months: Sequence[GateMonth]) -> Plot:
    plot = Plot("Whether the gate was open", _month_limits([each.month for each in months]), (0, 1), "strip")
    for each in months:
        found = each.gate
        state = (
            "none"
            if not found
            else "open"
            if found.open
            else "history"
            if found.cause == "history"
            else "shut"
        )
        reason = found.reason if found else each.missed or "Not decided."
        plot.box(_span(each.month), (0, 1), f"cell {state}", f"{each.month}. {reason}")
    return plot


def savings(months: Sequence[GateMonth]) -> Plot:
    shut = [(each, each.saved) for each in months if each.saved is not None]
    plot = _monthly("What shutting saved or missed", months, extent(saved for _, saved in shut), "short")
    plot.y_axis(ticks(plot.y, short_gain, 4))
    for each, saved in shut:
        css = "history" if each.gate and each.gate.cause == "history" else "up4" if saved > 0 else "down4"
        plot.box(_span(each.month), (0, saved), f"cell {css}", f"{each.month}: {gain(saved, 2)}")
    plot.x_axis(_calendar_ticks(*plot.x))
    return plot


def month_axis(months: Sequence[GateMonth]) -> Plot:
    plot = Plot("Months", _month_limits([each.month for each in months]), (0, 1), "axis")
    plot.x_axis(_calendar_ticks(*plot.x))
    return plot


def regimes(section: RegimeHistory) -> Plot:
    return _grid(
        "The regime's factors", section.months, section.chosen, lambda chosen: "up2" if chosen else ""
    )


def picks(section: Picks) -> Plot:
    """Blue and orange are the two signs, and the deepest colour is the model's largest term."""
    sizes = {term_name(term.term): term.sizes for term in section.terms}
    largest = max(abs(size) for row in sizes.values() for size in row)
    return _grid(
        "Terms by month", section.months, sizes, lambda size: heat(size, largest) if size else "", "wide"
    )


def industries(rows: Sequence[IndustryExposure]) -> Plot:
    plot = by_row(
        "Industry exposures",
        [row.industry for row in rows],
        [side for row in rows for side in (row.long, row.short)],
    )
    for place, row in enumerate(rows):
        title = f"{row.industry}: long {percent(row.long)}, short {percent(row.short)}"
        for side, css in ((row.long, "up2"), (row.short, "down2")):
            plot.box((0, side), (place - 0.32, place + 0.32), css, title)
        plot.dot(row.net, place, "point")
    return plot


def intervals(label: str, found: Mapping[str, Estimate], name: Callable[[float], str]) -> Plot:
    """Each value with one standard error either side."""
    ends = [(each.value - each.se, each.value + each.se) for each in found.values()]
    plot = by_row(label, list(found), [end for pair in ends for end in pair], name, "narrow")
    for place, (each, pair) in enumerate(zip(found.values(), ends, strict=True)):
        plot.line(pair, (place, place), "whisker")
        plot.dot(each.value, place, "point")
    return plot


def by_row(
    label: str,
    names: Sequence[str],
    values: Sequence[float],
    name: Callable[[float], str] = short_gain,
    shape: str = "wide",
) -> Plot:
    """An empty chart with a row for each name, the first on top."""
    plot = Plot(label, extent(values), (len(names) - 0.5, -0.5), f"rows {shape}", ROW_PIXELS * len(names))
    plot.x_axis(ticks(plot.x, name, 4), grid=True)
    plot.y_axis(enumerate(names), grid=False)
    return plot


def bar(value: float, largest: float) -> Plot:
    """For a table's cell."""
    plot = Plot(gain(value, 2), (-largest, largest), (0, 1), "inline")
    plot.line((0, 0), (0, 1), "zero")
    plot.box((0, value), (0.2, 0.8), "up4" if value > 0 else "down4")
    return plot


def month_ticks(first: Month, last: Month) -> Ticks:
    return _calendar_ticks(*_month_limits([first, last]))


def _grid(
    label: str,
    months: Sequence[Month],
    rows: Mapping[str, Sequence[float]],
    css: Callable[[float], str],
    shape: str = "",
) -> Plot:
    plot = Plot(
        label, _month_limits(months), (len(rows) - 0.5, -0.5), f"rows {shape}", ROW_PIXELS * len(rows)
    )
    spans = [_span(month) for month in months]
    for place, values in enumerate(rows.values()):
        plot.box(plot.x, (place - 0.4, place + 0.4), "track")
        for colour, run in groupby(zip(map(css, values), spans, strict=True), lambda cell: cell[0]):
            if colour:
                cells = list(run)
                plot.box((cells[0][1][0], cells[-1][1][1]), (place - 0.4, place + 0.4), colour)
    plot.y_axis(enumerate(rows), grid=False)
    plot.x_axis(_calendar_ticks(*plot.x, most=4))
    return plot


def _timeline(label: str, curve: Curve, limits: tuple[float, float], shape: str) -> Plot:
    runs = _runs(curve, curve.growth)
    plot = Plot(label, (runs[0][1][0], runs[-1][1][-1]), limits, shape)
    for source, days, _ in runs:
        _shade(plot, source, days[0], days[-1])
    return plot


def _monthly(label: str, months: Sequence[GateMonth], limits: tuple[float, float], shape: str) -> Plot:
    plot = Plot(label, _month_limits([each.month for each in months]), limits, shape)
    for source, run in groupby(months, lambda each: str(each.source)):
        _shade(plot, source, *_month_limits([each.month for each in run]))
    return plot


def _shade(plot: Plot, source: str, start: float, end: float) -> None:
    plot.box((start, end), plot.y, f"period {source}")
    # A short period has no room for its name, which the legend gives as well.
    if plot.shape == "tall" and end - start > 0.19 * (plot.x[1] - plot.x[0]):
        plot.text(start, plot.y[1], SOURCES[source], f"inside {source}")


def _runs(curve: Curve, values: Sequence[float]) -> list[tuple[str, list[float], list[float]]]:
    """Each period's points, starting from the last point of the one before. Every series starts at zero."""
    days, points, runs, first = _ordinals([curve.start, *curve.days]), [0.0, *values], [], 0
    for source, run in groupby(curve.sources):
        last = first + len(list(run))
        runs.append((source, days[first : last + 1], points[first : last + 1]))
        first = last
    return runs


def _steps(levels: Sequence[tuple[tuple[float, float], float]]) -> tuple[list[float], list[float]]:
    return [day for span, _ in levels for day in span], [level for span, level in levels for _ in span]


def _growth_ticks(low: float, high: float) -> Ticks:
    if high - low < log(4):
        gains = round_steps(exp(low) - 1, exp(high) - 1, 6)
        return [(log(1 + each), short_gain(each)) for each in gains]
    step = ceil((high - low) / log(2) / 6)
    doublings = range(ceil(low / log(2) / step) * step, ceil(high / log(2)), step)
    return [(each * log(2), f"{2.0**each:.3g}\N{MULTIPLICATION SIGN}") for each in doublings]


def _calendar_ticks(first: float, last: float, most: int = 7) -> Ticks:
    start, end = (Month.of(date.fromordinal(int(day))) for day in (first, last))
    months = [month for month in start.through(end) if first <= month.first_day.toordinal() < last]
    for step in (1, 3, 6, 12, 24, 60, 120, 240):
        shown = [month for month in months if month.index % step == 0]
        if len(shown) <= (most if step >= 12 else most - 3):
            break
    return [(month.first_day.toordinal(), str(month if step < 12 else month.year)) for month in shown]


def _span(month: Month) -> tuple[float, float]:
    return month.first_day.toordinal(), (month + 1).first_day.toordinal()


def _month_limits(months: Sequence[Month]) -> tuple[float, float]:
    return _span(months[0])[0], _span(months[-1])[1]


def _ordinals(days: Sequence[date]) -> list[float]:
    return [day.toordinal() for day in days]


def _logs(growth: Sequence[float]) -> list[float]:
    return [log(max(value, RUIN)) for value in growth]
