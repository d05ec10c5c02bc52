"""A table of monthly returns in calendar order."""

import numpy as np

from config.errors import BadInputError
from config.months import Month
from market.arrays import Floats
from market.io.columns import Columns, Repeats

EPOCH = Month.parse("1970-01")


def by_month(table: Columns, values: dict[str, Floats]) -> tuple[Month, Floats]:
    """The first month, and months by the columns in `values`.

    Months at either end that lack a value are dropped, since series start and stop at different times.
    """
    days = table.days("month")
    month = days.astype("M8[M]").astype(np.intp)
    if len(np.unique(days)) > 2 * len(np.unique(month)):
        raise BadInputError(f"{table.sheet.path} has daily or weekly returns. Use a file of monthly ones.")
    repeats = Repeats.find(table, month, "month")
    returns = np.column_stack([repeats.agreed(name, series) for name, series in values.items()])
    complete = np.isfinite(returns).all(axis=1)
    if not complete.any():
        raise BadInputError(f"{table.sheet.path} has no month with a value for each of {', '.join(values)}.")
    first, last = month[complete].min(), month[complete].max()
    inside = (month >= first) & (month <= last)
    for name, series in values.items():
        table.refuse(inside & ~np.isfinite(series), name, "but the months around it have values. Fill it in.")
    months, rows = np.unique(month[inside], return_index=True)
    if len(gaps := np.setdiff1d(np.arange(first, last), months)):
        raise BadInputError(f"{table.sheet.path} lacks {EPOCH + int(gaps[0])}. Months must be consecutive.")
    return EPOCH + int(first), returns[inside][rows]
