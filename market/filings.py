"""Checks that a fundamentals table holds fiscal years, dated by when they became public."""

from pathlib import Path

import numpy as np

from config.errors import BadInputError
from market.records import Records

YEARLY_FIGURES = ("assets", "equity", "cash", "revenue", "gross_profit", "net_income")
FURTHER_FIGURES = (
    "operating_income",
    "operating_cash_flow",
    "capital_spending",
    "research",
    "buybacks",
    "inventory",
    "receivables",
    "current_assets",
    "current_liabilities",
    "fixed_assets",
    "long_term_debt",
)
QUARTERLY_FIGURES = ("assets", "equity", "revenue", "net_income")

SAFE_LAG = np.timedelta64(90, "D")
"""The SEC's longest deadline for a 10-K."""
SHORT_YEAR_DAYS = 200
MAX_SHORT_SHARE = 0.2
"""A company that moves its year end has one short year."""


def yearly_as_filed(filings: Records, path: Path) -> Records:
    """As `as_filed`, and refuses quarters."""
    dated = as_filed(filings, path)
    _refuse_quarters(dated, path)
    return dated


def as_filed(filings: Records, path: Path) -> Records:
    """Refuses a table with no filing dates. A stray row without one is known after a safe lag."""
    undated = filings.known == filings.period
    if undated.mean() > 0.5:
        raise BadInputError(
            f"In {path}, filed equals period_end in {undated.sum():,} of {len(undated):,} rows, which would look "
            "ahead: accounts come out weeks after their period. Give the day on which each became public, or "
            "else period_end plus 90 days."
        )
    known = np.where(undated, filings.period + SAFE_LAG, filings.known)
    order = np.argsort(known, kind="stable")
    values = {name: series[order] for name, series in filings.values.items()}
    return Records(known[order], filings.column[order], filings.period[order], values)


def _refuse_quarters(filings: Records, path: Path) -> None:
    periods = np.unique(np.column_stack([filings.column, filings.period.astype(np.intp)]), axis=0)
    listing_step, gaps = np.diff(periods, axis=0).T
    short = gaps[listing_step == 0] < SHORT_YEAR_DAYS
    if short.sum() > max(1, MAX_SHORT_SHARE * len(short)):
        raise BadInputError(
            f"{path} has quarters: {short.sum():,} of {len(short):,} periods end under {SHORT_YEAR_DAYS} days "
            "after the one before, and a quarter's income would be read as a year's. Keep one row a fiscal year, "
            "and put quarters in a table of that name."
        )
