"""Writing to the terminal. Results go to stdout, notes and progress to stderr, and all text stays text."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO, TypeVar

import msgspec

from config.codec import to_json

T = TypeVar("T")

SYNTHETIC = "SYNTHETIC DATA: these numbers come from a made-up market and say nothing about a real one."

UNLIMITED = 100_000
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+$]*\d[\d,.]*(%| bp|x)?( \+/- .*)?|-|")


def say(text: str = "") -> None:
    _write(text, sys.stdout)


def note(text: str) -> None:
    _write(text, sys.stderr)


def emit(document: object) -> None:
    """Print dicts, lists, dataclasses and events as JSON. NaN becomes null."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(to_json(document)) + b"\n")
    sys.stdout.flush()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Numbers align right, and a terminal wraps what is too wide for it."""
    from rich.box import Box
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    body = [[_CONTROL.sub(" ", str(cell)).replace("\n", " ") for cell in row] for row in rows]
    ruled = Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
    grid = Table(box=ruled, show_header=any(header), show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for index, title in enumerate(header):
        is_numeric = all(_NUMBER.fullmatch(row[index]) for row in body)
        grid.add_column(Text(title), justify="right" if is_numeric else "left", overflow="fold")
    for row in body:
        grid.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else UNLIMITED, color_system=None)
    with console.capture() as drawn:
        console.print(Padding(grid, (0, 0, 0, 2), expand=False))
    say("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def label_synthetic(synthetic: bool) -> None:
    if synthetic:
        say(SYNTHETIC + "\n")


def print_list(header: list[str], rows: Sequence[Sequence[object]], shown: int | None = None) -> None:
    """Nothing, if there are no rows."""
    if rows:
        say()
        table(header, rows[:shown])
        if shown and len(rows) > shown:
            say(f"  and {len(rows) - shown:,} more; add --all")


def progress(items: Sequence[T], label: str, /) -> Iterable[T]:
    """A bar on a terminal; one line in a log or a pipe."""
    if len(items) < 2:
        return items
    if not sys.stderr.isatty():
        note(f"{label} ({len(items):,})...")
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, label, console=Console(stderr=True), transient=True)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(_CONTROL.sub(" ", text).encode(encoding, "replace").decode(encoding), file=stream, flush=True)
