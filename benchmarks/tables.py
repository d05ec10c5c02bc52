"""The rows that cases give, and their Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.processes import Usage


@dataclass(frozen=True)
class Row:
    table: str
    cells: dict[str, str]
    """By column heading."""


def race(work: str, peer: str, ours: float, theirs: float, target: float) -> Row:
    cells = {"Work": work, "Peer": peer, "Decile": duration(ours), "The peer": duration(theirs)}
    verdict = {"Ratio": f"{_figure(theirs / ours)}x", "Target": f"{target:g}x"}
    return Row("Beside peers (CPU time)", cells | verdict | _result(theirs / ours >= target))


def budget(work: str, measured: float | None, limit: float | None, unit: str = " s") -> Row:
    """With no limit, the figure is only reported."""
    cells = {"Work": work, "Measured": "-" if measured is None else _figure(measured) + unit}
    if limit is None or measured is None:
        return Row("Against limits (wall time)", cells | {"Limit": "-", "Result": "-"})
    return Row(
        "Against limits (wall time)", cells | {"Limit": f"{limit:,g}{unit}"} | _result(measured <= limit)
    )


def cost(usage: Usage, *, cpu: bool = False) -> str:
    memory = "" if usage.megabytes is None else f", {usage.megabytes:,.0f} MB"
    return duration(usage.cpu_seconds if cpu else usage.wall_seconds) + memory


def duration(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 0.1 else f"{_figure(seconds * 1000)} ms"


def markdown(rows: Iterable[Row]) -> str:
    tables: dict[str, list[dict[str, str]]] = {}
    for row in rows:
        tables.setdefault(row.table, []).append(row.cells)
    return "\n\n".join(f"### {title}\n\n{_table(cells)}" for title, cells in tables.items())


def _table(rows: list[dict[str, str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (rows[0], *(row.values() for row in rows))]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _result(met: bool) -> dict[str, str]:
    return {"Result": "met" if met else "MISSED"}


def _figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
