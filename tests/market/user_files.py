"""A small market folder, written by pandas in the ways that people write theirs."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from market.io.french import FIVE_FACTORS, MOMENTUM

FIGURES = ["assets", "equity", "cash", "revenue", "gross_profit", "net_income"]


def tables(seed=0, days=30):
    random = np.random.default_rng(seed)
    ids = [7, 12, 10001, 10002]
    securities = pd.DataFrame(
        {
            "id": ids,
            "symbol": ["NA", "TRUE", "AAA", "BRK.B"],
            "name": ["Nestlé; Bank", 'O\'Neil "Cars"', "Alpha, Inc.", None],
            "kind": ["common", "adr", "common", "common"],
            "company": [None, None, 55, 55],
            "sic": [6020, None, 3826, 3826],
            "delisting_return": [-0.35, None, None, None],
        }
    )
    prices = grid(pd.bdate_range("2024-01-02", periods=days), ids)
    prices["close"] = random.uniform(990, 1010, len(prices)).round(2)
    prices["volume"] = random.integers(1, 10**7, len(prices)).astype(float)
    prices["shares"], prices["split"], prices["dividend"] = 25_000_000, 1.0, 0.0
    prices.loc[5, "volume"], prices.loc[9, "dividend"], prices.loc[13, "split"] = np.nan, 0.25, 2.0
    prices.loc[(prices.index >= 13) & (prices["id"] == 12), "close"] //= 2
    fundamentals = grid(pd.to_datetime(["2021-12-31", "2022-12-31"]), ids, "period_end")
    fundamentals["filed"] = fundamentals["period_end"] + pd.Timedelta(days=50)
    fundamentals[FIGURES] = random.normal(1e6, 1e6, (8, 6)).round(1)
    fundamentals.loc[2, "cash"] = np.nan
    own = grid(pd.to_datetime(["2023-11-30", "2023-12-29"]), ids)
    own[["quality", "short_interest"]] = random.normal(size=(8, 2)).round(4)
    return {"securities": securities, "prices": prices, "fundamentals": fundamentals, "characteristics": own}


def grid(days, ids, name="date"):
    return pd.MultiIndex.from_product([days, ids], names=[name, "id"]).to_frame(index=False)


def french_text(headings, percent, first="2020-01"):
    months = pd.period_range(first, periods=len(percent), freq="M")
    header = "," + ",".join(headings)
    rows = [
        f"{m.strftime('%Y%m')}," + ",".join(f"{v:8.2f}" for v in r)
        for m, r in zip(months, percent, strict=True)
    ]
    notes = ["Made up for a test using the 202402 CRSP database.", "Mom is, as ever, a factor", ""]
    years = [
        "",
        " Annual Factors: January-December ",
        header,
        "  2020" + ",   12.50" * len(headings),
        "",
        "The end",
    ]
    return "\r\n".join([*notes, header, *rows, *years]) + "\r\n"


def write_french(folder, seed=0):
    """Returns the percent that it wrote: five factors, the bill rate and momentum."""
    percent = np.random.default_rng(seed).normal(0, 3, (50, 7)).round(2)
    five = french_text(["Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF"], percent[:, :6])
    (folder / f"{FIVE_FACTORS}.csv").write_text(five, newline="")
    (folder / f"{MOMENTUM}.csv").write_text(french_text(["Mom   "], percent[:, 6:]), newline="")
    return percent


def write(folder, frames=None, *, parquet=False, **changed):
    """A table given as text is written as it is, and one given as None is left out."""
    folder.mkdir(exist_ok=True)
    write_french(folder)
    for name, frame in ((frames or tables()) | changed).items():
        if isinstance(frame, str):
            (folder / f"{name}.csv").write_text(frame, encoding="utf-8", newline="")
        elif frame is not None and parquet:
            frame.to_parquet(folder / f"{name}.parquet")
        elif frame is not None:
            frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


def assert_same(one, other):
    np.testing.assert_equal(asdict(one) | {"stamp": ""}, asdict(other) | {"stamp": ""})
