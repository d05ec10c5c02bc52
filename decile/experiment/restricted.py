"""Reading `restricted.csv`, and recording each change of it."""

from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np

from config.clock import new_york_day
from config.errors import BadInputError
from decile.home import Home
from execution.restricted import spelling
from market.io.columns import ROW_NAMES, Columns, Notation
from market.io.dates import infer_date_order
from market.io.files import open_sheet
from market.io.numbers import is_missing
from market.io.sheets import Sheet, heading_key
from state import events as ev
from state.journal import Journal
from state.records import Restriction

HEADINGS = {
    "symbol": ("symbol", "ticker"),
    "from": ("from", "fromdate", "start", "startdate"),
    "to": ("to", "todate", "end", "enddate", "until"),
    "side": ("side",),
}
"""Each column's headings, without letter case, spaces or punctuation."""
COMMENT_HEADINGS = ("name", "company", "reason", "note", "notes", "comment", "comments", "description")
"""The only other columns that are allowed, since any other could change what a row means."""


def read_restricted(home: Home) -> list[Restriction]:
    """The home's restricted list. It is empty if there is no file."""
    path = home.restricted_file
    if not path.exists():
        return []
    with open_sheet(path, list(chain(*HEADINGS.values()))) as sheet:
        position = _match_columns(sheet)
        table = Columns(sheet, position, (), Notation(home.settings.market.date_order))
        if table.notation.date_order == "auto":
            dates = [text for name in ("from", "to") if name in position for text in table.texts(name)]
            table = replace(
                table, notation=Notation(infer_date_order([text for text in dates if not is_missing(text)]))
            )
        symbols, blank = table.texts("symbol"), [None] * len(table)
        first, last = (
            table.days(n, blanks=True).tolist() if n in position else blank for n in ("from", "to")
        )
        sides = (
            [text.lower() or "both" for text in table.texts("side")]
            if "side" in position
            else ["both"] * len(table)
        )
        table.refuse(np.array([not symbol for symbol in symbols], bool), "symbol", "but every row needs one.")
        table.refuse(
            np.isin(sides, ("long", "short", "both"), invert=True), "side", "not long, short or both."
        )
        backwards = [bool(a and b and b < a) for a, b in zip(first, last, strict=True)]
        table.refuse(np.array(backwards, bool), "to", "which is before its from.")
    rows = zip(map(spelling, symbols), first, last, sides, strict=True)
    return msgspec.convert(
        [dict(zip(Restriction.__struct_fields__, row, strict=True)) for row in rows], list[Restriction]
    )


def _match_columns(sheet: Sheet) -> dict[str, int]:
    """Return the index of each column of `HEADINGS` that `sheet` has."""
    names = {heading: name for name, headings in HEADINGS.items() for heading in headings}
    position: dict[str, int] = {}
    for index, heading in enumerate(sheet.headings):
        name = names.get(heading_key(heading))
        if name in position:
            raise BadInputError(f"{sheet.path} has two columns that stand for {name}. Keep one.")
        if name:
            position[name] = index
        elif ROW_NAMES.fullmatch(heading):
            if index and sheet.cells(index).null_count < len(
                sheet.rows
            ):  # Only the first can be row numbers.
                raise BadInputError(
                    f"In {sheet.path}, column {index + 1} has values and no heading. Add one."
                )
        elif heading_key(heading) not in COMMENT_HEADINGS:
            raise BadInputError(
                f"{sheet.path} has the unknown heading {heading[:40]!r}. Name that column one of "
                f"{', '.join(HEADINGS)}, or one of {', '.join(COMMENT_HEADINGS)} if it is only a comment."
            )
    if "symbol" not in position:
        raise BadInputError(f"{sheet.path} has no column symbol. Add one with the tickers.")
    return position


def record_restricted(home: Home, journal: Journal) -> None:
    """Record the list if it has changed. A file that can't be read raises, and the last list stands."""
    if (rows := read_restricted(home)) != journal.state.restricted:
        journal.record(ev.HOME, ev.RestrictionsChanged(new_york_day(home.clock.now()), rows))
