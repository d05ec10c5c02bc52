"""A market folder's table as Arrow, through the product's own reader."""

import pyarrow as pa

from market.io.columns import AUTO
from market.io.sheets import TEXT
from market.io.tables import DAY, LAYOUTS, NUMBER, open_table


def read_table(folder, name, renames, notation=AUTO):
    """With every column of its layout in the layout's type; absent optional ones are null."""
    with open_table(folder, name, renames, notation) as table:
        types = LAYOUTS[name].types | dict.fromkeys(table.numeric, NUMBER)
        rate = name in ("securities", "characteristics")
        return pa.table({column: _typed(table, column, kind, rate) for column, kind in types.items()})


def _typed(table, column, kind, rate):
    if kind == DAY:
        return pa.array(table.days(column), DAY)
    if kind == NUMBER:
        return pa.array(table.numbers(column, rate=rate), from_pandas=True)
    labels, codes = table.labels(column)
    texts = pa.array([label or None for label in labels], TEXT).take(codes)
    return texts.dictionary_encode() if column == "id" else texts
