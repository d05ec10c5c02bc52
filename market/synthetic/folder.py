"""Writing the synthetic market as an ordinary market folder."""

from datetime import date, timedelta
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from config.months import Month
from market.calendar import trading_days
from market.io.french import FIVE_FACTORS, MOMENTUM
from market.store import SYNTHETIC_MARKER
from market.synthetic.factors import draw_factors, french_text
from market.synthetic.stocks import Firms, Paths, draw_firms, draw_paths

SIC_CODES = (1311, 2086, 2834, 3571, 3674, 3711, 4911, 5331, 6021, 6798, 7372, 8062)


def write_synthetic_market(
    folder: Path,
    names: int = 1150,
    seed: int = 0,
    first: date = date(2014, 1, 2),
    last: date = date(2026, 6, 30),
    alpha: float = 0.016,
) -> Path:
    """`alpha` is the planted decile spread, a month, before it fades."""
    rng, days = np.random.default_rng(seed), trading_days(first, last)
    factors = draw_factors(rng, Month.of(last))
    firms = draw_firms(rng, names, len(days))
    paths = draw_paths(rng, firms, days, factors, alpha)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SYNTHETIC_MARKER).write_text(f"Made-up data, from seed {seed}.\n", encoding="utf-8")
    pq.write_table(_prices(firms, paths, days), folder / "prices.parquet")
    pq.write_table(_securities(rng, firms, len(days)), folder / "securities.parquet")
    pq.write_table(_fundamentals(rng, firms, first.year - 2, last), folder / "fundamentals.parquet")
    five = dict(zip(("Mkt-RF", "SMB", "HML", "RMW", "CMA"), factors.returns.T, strict=False)) | {
        "RF": factors.bill
    }
    for name, columns in ((FIVE_FACTORS, five), (MOMENTUM, {"Mom": factors.returns[:, 5]})):
        (folder / f"{name}.csv").write_text(french_text(factors, columns), encoding="utf-8")
    return folder


def _prices(firms: Firms, paths: Paths, days: tuple[date, ...]) -> pa.Table:
    rows = np.arange(len(days))[:, None]
    listed = (rows >= firms.listed) & (rows < firms.delisted)
    row, id_ = np.nonzero(listed)
    columns = {name: matrix[listed] for name, matrix in vars(paths).items()}
    return pa.table({"date": np.array(days, "M8[D]")[row], "id": id_.astype(np.int32), **columns})


def _securities(rng: np.random.Generator, firms: Firms, days: int) -> pa.Table:
    ids = np.arange(len(firms.cap))
    # Five letters from Z on, so that none is mistaken for a real company's ticker.
    symbols = ["ZZ" + "".join(ascii_uppercase[id_ // 26**place % 26] for place in (2, 1, 0)) for id_ in ids]
    final = rng.choice([-0.3, 0.0, np.nan], len(ids))
    return pa.table(
        {
            "id": ids,
            "symbol": symbols,
            "name": [f"Synthetic {symbol} Inc. Common Stock" for symbol in symbols],
            "kind": ["common"] * len(ids),
            "company": ids + 1,
            "sic": rng.choice(SIC_CODES, len(ids)),
            "delisting_return": pa.array(final, mask=np.isnan(final) | (firms.delisted == days)),
        }
    )


def _fundamentals(rng: np.random.Generator, firms: Firms, first_year: int, last: date) -> pa.Table:
    names, years = len(firms.cap), []
    assets = firms.cap * np.exp(0.5 * firms.value - 0.3)
    for year in range(first_year, last.year):
        wobble = 0.2 * rng.standard_normal((4, names))
        assets = assets * np.exp(0.06 + 0.05 * (firms.investment + wobble[0]))
        margin = 0.3 * np.exp(0.4 * (firms.profitability + wobble[1]))
        dollars = {
            "assets": assets,
            "equity": 0.4 * assets,
            "cash": assets * 0.1 * np.exp(0.5 * (firms.cash + wobble[2])),
            "revenue": assets * (0.5 + margin),
            "gross_profit": assets * margin,
            "net_income": assets * (margin / 5 + 0.1 * wobble[3]),
        }
        end = date(year, 12, 31)
        filed = [end + timedelta(days=int(lag)) for lag in rng.integers(35, 75, names)]
        keys = {"id": np.arange(names), "period_end": [end] * names, "filed": filed}
        table = pa.table(keys | {name: values.round() for name, values in dollars.items()})
        years.append(table.filter([day <= last for day in filed]))
    return pa.concat_tables(years)
