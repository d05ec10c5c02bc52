"""The price files whose closes are as traded: EODHD's, Tiingo's, SimFin's and zipline's csvdir."""

from market.vendors.download import Download
from market.vendors.rows import Rows
from market.vendors.ticker_files import read_daily_prices


def read_eodhd(rows: Rows, into: Download) -> None:
    """It has no actions, and its volume is restated for later splits."""
    into.note(
        "EODHD's prices have no splits or dividends. They are derived from its adjusted close, so no independent "
        "column checks those returns."
    )
    into.files_without_actions.add(into.file)
    _add_prices(rows, into, adjusted_close="adjustedclose")


def read_tiingo(rows: Rows, into: Download) -> None:
    _add_prices(rows, into, adjusted_close="adjclose", dividend="divcash", split="splitfactor")


def read_simfin(rows: Rows, into: Download) -> None:
    """It has no splits, which come from its adjusted close."""
    _add_prices(rows, into, adjusted_close="adjclose", dividend="dividend", shares="sharesoutstanding")


def read_csvdir(rows: Rows, into: Download) -> None:
    _add_prices(rows, into, dividend="dividend", split="split")


def _add_prices(rows: Rows, into: Download, **headings: str) -> None:
    """`headings` has the vendor's heading for each optional column that its file can have."""
    prices = read_daily_prices(rows, into, close="close", volume="volume", **headings)
    listing, day = prices["listing"].to_numpy(), prices["day"].to_numpy("M8[D]")
    names = ["close", "volume", "shares", "adjusted_close", "split", "dividend"]
    close, volume, shares, adjusted_close, split, dividend = prices.reindex(columns=names).to_numpy(float).T
    into.lacks_counts |= "shares" not in headings
    into.add_prices(listing, day, close, volume, shares, adjusted_close)
    into.add_actions(listing, day, split, dividend=dividend)
