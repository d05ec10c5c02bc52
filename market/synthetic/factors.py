"""Synthetic factors with one break."""

import numpy as np

from config.months import Month
from market.arrays import Floats
from market.factors import SIX_FACTORS, Factors

FIRST = Month.parse("1963-07")
BREAK = Month.parse("2001-12")
"""The last month in which all six factors are priced. After it only MKT and RMW are."""

EARLY_PREMIA = np.array([0.006, 0.004, 0.005, 0.003, 0.004, 0.009])
EARLY_VOLATILITY = np.array([0.050, 0.034, 0.032, 0.014, 0.022, 0.045])
LATE_PREMIA = np.array([0.011, 0.0, 0.0, 0.006, 0.0, 0.0])
LATE_VOLATILITY = np.array([0.036, 0.018, 0.018, 0.020, 0.012, 0.022])
BILL = 0.002


def draw_factors(rng: np.random.Generator, last: Month) -> Factors:
    late = np.array([month > BREAK for month in FIRST.through(last)])[:, None]
    shocks = rng.standard_normal((len(late), len(SIX_FACTORS)))
    returns = np.where(late, LATE_PREMIA + LATE_VOLATILITY * shocks, EARLY_PREMIA + EARLY_VOLATILITY * shocks)
    return Factors(FIRST, SIX_FACTORS, returns.round(4), np.full(len(late), BILL), "synthetic")


def spread_over_days(rng: np.random.Generator, month: Floats, days: int) -> Floats:
    """Daily factor returns that compound to the month's."""
    noise = rng.standard_normal((days, len(month))) * LATE_VOLATILITY / np.sqrt(days)
    daily: Floats = np.expm1(noise - noise.mean(axis=0) + np.log1p(month) / days)
    return daily


def french_text(factors: Factors, columns: dict[str, Floats]) -> str:
    """In the layout of Ken French's files."""
    table = np.column_stack(list(columns.values())) * 100
    months = factors.first.through(factors.last)
    rows = [
        ",".join([str(month).replace("-", ""), *(f"{value:8.2f}" for value in row)])
        for month, row in zip(months, table.tolist(), strict=True)
    ]
    return "\n".join(["Synthetic factor returns, made by Decile.", "", "," + ",".join(columns), *rows, ""])
