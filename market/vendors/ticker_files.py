"""What the price files that name stocks by ticker have in common."""

import numpy as np
import pandas as pd

from config.errors import BadInputError
from market.arrays import Ints
from market.vendors.download import Download
from market.vendors.rows import Rows

TICKER_HEADINGS = "ticker|symbol|code"


def identify_listings(rows: Rows, into: Download) -> tuple[Rows, Ints]:
    """Return the rows that have a ticker, and each one's listing. With no such column, the file name is the ticker."""
    if rows.has(TICKER_HEADINGS):
        labels, codes = rows.labels(TICKER_HEADINGS)
    else:
        labels, codes = [rows.sheet.path.stem], np.zeros(len(rows), np.intp)
    tickers = [label.upper().removesuffix(".US") for label in labels]
    listing = np.array([into.number(ticker) if ticker else -1 for ticker in tickers], np.intp)[codes]
    return into.keep(rows, listing >= 0, "rows with no id"), listing[listing >= 0]


def read_daily_prices(rows: Rows, into: Download, **headings: str) -> pd.DataFrame:
    """Return one row for each `listing` and `day`, in that order, with a column for each of `headings`.

    Raises `BadInputError` if a stock has two different closes on one day.
    """
    rows, listing = identify_listings(rows.with_decimal_mark(*headings.values()), into)
    columns = {name: rows.number(heading) for name, heading in headings.items()}
    frame = pd.DataFrame(columns | {"listing": listing, "day": rows.day("date")})
    frame = frame.sort_values(["listing", "day", "close"], na_position="first")
    is_repeat = frame.duplicated(["listing", "day"])
    if (is_conflict := is_repeat & (frame["close"].diff() > 0)).any():
        index = frame.index[is_conflict][0]
        raise BadInputError(
            f"{rows.sheet.path}, row {rows.sheet.rows[index]}: {into.ids[listing[index]]} has two prices on "
            f"{frame['day'][index]:%Y-%m-%d}. Download daily prices, with a ticker column for several stocks."
        )
    return frame.drop_duplicates(["listing", "day"], keep="last")


def refuse_intraday(rows: Rows, into: Download) -> None:
    raise BadInputError(f"{rows.sheet.path} has intraday prices. Download daily ones, with interval='1d'.")
