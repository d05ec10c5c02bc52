"""A column of dates. dateutil reads each, and the column must settle the order of day, month and year."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa

from config.clock import NEW_YORK
from config.months import Month
from market.arrays import Days, Ints, as_date, as_days
from market.calendar import sessions_by
from market.io.sheets import Sheet, distinct

YEARS = range(1900, 2200)
ORDERS = {"mdy": "%m", "dmy": "%d", "ymd": "%y"}
"""With the field that comes first in each."""
UNORDERED = re.compile(r"(\d\d?)[-/. ]\d\d?[-/. ]\d")
FIELDS = re.compile(r"\d{8}|\d+|[A-Za-z]{3,}")
SERIAL, SERIAL_ZERO = re.compile(r"([3-7]\d{4})(\.\d+)?"), date(1899, 12, 30)
"""A spreadsheet's count of days, from 1982 on. A smaller one could as well be Stata's or SAS's."""
SPELLINGS = {
    r"^(\d{4})m?(\d\d?)(\.0)?$": r"\1-\2",
    r"^(\d{8})\.0$": r"\1",
    r"^([A-Za-z]{3,})[- ](\d\d)$": r"\1 '\2",
    r"^(\d\d[A-Za-z]{3}\d{4}):": r"\1 ",
}
"""The forms of CRSP, Stata, Excel and SAS that dateutil does not know."""


def read_dates(sheet: Sheet, at: int, order: str, *, sessions: bool = False) -> tuple[Days, Ints]:
    """The column's different values as days, and which of them each row has.

    `order` settles a column that reads well in several. A month stands for its last day, or with `sessions` for
    its last trading day.
    """
    values, codes = distinct(sheet.cells(at))
    if values.type == pa.date32() and not values.null_count:
        days = np.from_dlpack(values.view(pa.int32())).astype("M8[D]")
        if np.isin(days.astype("M8[Y]").astype(int) + 1970, YEARS).all():
            return days, codes
    readings = _read_in_every_order([str(value).strip() for value in values.to_pylist()], sessions)
    fitting = {name: days for name, days in readings.items() if not np.isnat(days).any()}
    if not fitting:
        unread = min(map(np.isnat, readings.values()), key=np.count_nonzero)
        problem = "which is not a date, or not in the order of the others. Write it like 2024-06-28."
        raise sheet.error(int(unread[codes].argmax()), at, problem)
    days, *others = [fitting[order]] if order in fitting else fitting.values()
    for other in others:
        if (differs := days != other).any():
            row = int(differs[codes].argmax())
            problem = (
                f"which could be {days[codes[row]]} or {other[codes[row]]}. Write dates like 2024-06-28, or "
                f"set market.date_order to {' or '.join(fitting)}."
            )
            raise sheet.error(row, at, problem)
    return days, codes


def infer_date_order(texts: Sequence[str]) -> str:
    """Return the only one of `ORDERS` in which all `texts` are dates, or else `auto`."""
    readings = _read_in_every_order(texts, sessions=False)
    orders = [order for order, days in readings.items() if not np.isnat(days).any()]
    return orders[0] if len(orders) == 1 else "auto"


def _read_in_every_order(texts: Sequence[str], sessions: bool) -> dict[str, Days]:
    numbers = np.array([_readings(text, sessions) for text in texts], np.int64).reshape(-1, len(ORDERS))
    return dict(zip(ORDERS, numbers.view("M8[D]").T, strict=True))


@lru_cache(maxsize=50_000)
def _readings(text: str, sessions: bool) -> list[int]:
    """The day in each of `ORDERS`, as NumPy counts it, or NaT."""
    if serial := SERIAL.fullmatch(text):
        text = str(SERIAL_ZERO + timedelta(int(serial[1])))
    for pattern, spelling in SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    fields = FIELDS.findall(text)
    if first := UNORDERED.match(text):
        read = ((_parse(text, order), field) for order, field in ORDERS.items())
        days = [day if day and int(day.strftime(field)) == int(first[1]) else None for day, field in read]
    elif len(fields) == 2 and len(fields[0]) != 8:
        month = _parse(f"1 {text}" if "'" in text else text, "mdy")
        end = month and Month.of(month).last_day
        days = [as_date(sessions_by(as_days([end]))[0]) if end and sessions else end] * len(ORDERS)
    else:
        days = [_parse(text, "mdy") if fields[1:] or len(text) == 8 else None] * len(ORDERS)
    numbers: list[int] = np.array(days, "M8[D]").view(np.int64).tolist()
    return numbers


def _parse(text: str, order: str) -> date | None:
    """A midnight labels a day in any zone. Another moment with a zone falls on New York's day."""
    from dateutil.parser import parse

    try:
        moment = parse(
            text,
            default=datetime.min,  # noqa: DTZ901
            dayfirst=order == "dmy",
            yearfirst=order == "ymd",
            tzinfos=lambda _, offset: offset,
        )
        if moment.tzinfo and moment.time() != time.min:
            moment = moment.astimezone(NEW_YORK)
    except (ValueError, ArithmeticError):
        return None
    return moment.date() if moment.year in YEARS else None
