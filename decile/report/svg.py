"""Small SVG charts that stretch to any width.

Marks are drawn in a stretched inner picture, and labels are placed by percentages in the outer one, so that
text keeps its size on a phone. Colours come from CSS classes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10

from markupsafe import Markup

SPAN = 1000

Ticks = Iterable[tuple[float, str]]


@dataclass
class Plot:
    """`x` runs left to right, and `y` bottom to top. `shape` is the CSS class that sets height and margins."""

    label: str
    x: tuple[float, float]
    y: tuple[float, float]
    shape: str = "tall"
    height: int | None = None
    _marks: list[Markup] = field(default_factory=list)
    _labels: list[Markup] = field(default_factory=list)

    def line(self, xs: Iterable[float], ys: Iterable[float], css: str) -> None:
        self._marks.append(Markup('<polyline class="{}" points="{}"/>').format(css, self._points(xs, ys)))

    def band(self, xs: Sequence[float], low: Sequence[float], high: Sequence[float], css: str) -> None:
        points = self._points([*xs, *reversed(xs)], [*low, *reversed(high)])
        self._marks.append(Markup('<polygon class="{}" points="{}"/>').format(css, points))

    def box(self, x: Sequence[float], y: Sequence[float], css: str, title: str = "") -> None:
        """Between two x and two y. The title shows on hover."""
        (left, right), (top, bottom) = sorted(map(self._across, x)), sorted(map(self._down, y))
        shape = Markup('<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>')
        tip = Markup("<title>{}</title>").format(title) if title else ""
        self._marks.append(shape.format(css, left, top, right - left, bottom - top, tip))

    def dot(self, x: float, y: float, css: str) -> None:
        shape = Markup('<circle class="{}" cx="{:.2%}" cy="{:.2%}" r="3.5"/>')
        self._labels.append(shape.format(css, self._across(x) / SPAN, self._down(y) / SPAN))

    def text(self, x: float, y: float, words: str, css: str) -> None:
        shape = Markup('<text class="{}" x="{:.2%}" y="{:.2%}">{}</text>')
        self._labels.append(shape.format(css, self._across(x) / SPAN, self._down(y) / SPAN, words))

    def y_axis(self, ticks: Ticks, *, grid: bool = True) -> None:
        for y, words in ticks:
            self.text(self.x[0], y, words, "left")
            if grid:
                self.line(self.x, (y, y), "grid" if y else "zero")

    def x_axis(self, ticks: Ticks, *, grid: bool = False) -> None:
        for x, words in ticks:
            self.text(x, self.y[0], words, "below")
            if grid:
                self.line((x, x), self.y, "grid" if x else "zero")

    def __html__(self) -> Markup:
        return Markup(
            '<div class="plot {}"><svg role="img" aria-label="{}"{}>'
            '<svg viewBox="0 0 {span} {span}" preserveAspectRatio="none">{}</svg>{}</svg></div>'
        ).format(
            self.shape,
            self.label,
            Markup(' height="{}"').format(self.height) if self.height else "",
            Markup().join(self._marks),
            Markup().join(self._labels),
            span=SPAN,
        )

    def _points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        return " ".join(f"{self._across(x):.1f},{self._down(y):.0f}" for x, y in zip(xs, ys, strict=True))

    def _across(self, x: float) -> float:
        return SPAN * (x - self.x[0]) / ((self.x[1] - self.x[0]) or 1)

    def _down(self, y: float) -> float:
        return SPAN * (self.y[1] - y) / ((self.y[1] - self.y[0]) or 1)


def extent(values: Iterable[float], margin: float = 0.06) -> tuple[float, float]:
    """Wide enough for the values, and for zero."""
    known = [0.0, *values]
    room = (max(known) - min(known)) * margin or 0.01
    return min(known) - room, max(known) + room


def round_steps(low: float, high: float, most: int = 5) -> list[float]:
    rough = (high - low) / most
    step = next(step for size in (1, 2, 5, 10) if (step := size * 10.0 ** floor(log10(rough))) >= rough)
    steps = [step * count for count in range(ceil(low / step), floor(high / step) + 1)]
    return steps if len(steps) > 1 else round_steps(low, high, most + 1)


def ticks(limits: tuple[float, float], name: Callable[[float], str], most: int = 5) -> Ticks:
    return [(value, name(value)) for value in round_steps(*limits, most)]
