"""A market folder written out as each vendor would give it. Listing 7 is PERMNO 10007, or the ticker T10007."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

SHARE_CODES = {"common": 11, "adr": 31, "foreign": 12, "fund": 44, "other": 71}
CATEGORIES = {
    "common": "Domestic Common Stock",
    "adr": "ADR Common Stock",
    "foreign": "Canadian Common Stock",
    "fund": "CEF",
    "other": "Domestic Preferred Stock",
}


@dataclass
class Tables:
    prices: pd.DataFrame
    securities: pd.DataFrame
    accounts: pd.DataFrame
    factors: list[Path]

    @classmethod
    def of(cls, folder):
        path = next(folder.glob("securities.*"))
        read = (
            pd.read_parquet
            if path.suffix == ".parquet"
            else lambda p: pd.read_csv(p, keep_default_na=False, na_values=[""])
        )
        frames = (
            pd.read_parquet(folder / "prices.parquet"),
            read(path),
            pd.read_parquet(folder / "fundamentals.parquet"),
        )
        prices, securities, accounts = (frame.assign(id=frame["id"].astype(int) + 10_000) for frame in frames)
        prices = prices.sort_values(["id", "date"], ignore_index=True).astype(
            {"volume": float, "shares": float}
        )
        by_id = prices.groupby("id")
        prices["before"] = by_id["close"].shift()
        prices["ret"] = (prices["close"] + prices["dividend"]) * prices["split"] / prices["before"] - 1
        prices["basis"] = by_id["split"].transform("prod") / by_id["split"].cumprod()
        prices["is_last"] = by_id.cumcount(ascending=False) == 0
        securities = securities.assign(delisting_return=securities.get("delisting_return", np.nan))
        return cls(prices, securities.set_index("id"), accounts, sorted(folder.glob("F-F*")))

    def until(self, last, first=None):
        """The download of a span of days. It is restated as of the end of the whole table."""
        days = self.prices["date"]
        return Tables(
            self.prices[(days <= last) & (days >= (first or days.min()))],
            self.securities,
            self.accounts,
            self.factors,
        )

    def each_row(self, column):
        return self.prices["id"].map(self.securities[column])


def save(path, frame=None, **columns):
    table = pa.Table.from_pandas(pd.DataFrame(columns) if frame is None else frame, preserve_index=False)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="needed"))
    return path


def tickers(ids):
    return "T" + pd.Series(ids).astype(str)


def thousands_by_class(t):
    """The whole company's count, shared out among the classes that trade that day."""
    common = t.each_row("company").where((t.each_row("kind") == "common") & t.prices["shares"].notna())
    return t.prices["shares"] / 1000 / t.prices.groupby([common, "date"])["id"].transform("size").fillna(1)


def compustat(t, folder):
    a = t.accounts
    items = {
        "at": "assets",
        "seq": "equity",
        "che": "cash",
        "revt": "revenue",
        "gp": "gross_profit",
        "ni": "net_income",
    }
    funda = {
        "gvkey": a["id"].map("{:06d}".format),
        "datadate": a["period_end"],
        "fdate": a["filed"],
        "indfmt": "INDL",
    }
    funda = pd.DataFrame(funda | {item: a[name] / 1e6 for item, name in items.items()})
    ids = t.securities.index
    return [
        save(folder / "funda.csv", pd.concat([funda, funda.head(3).assign(indfmt="FS", at=1.0)])),
        save(folder / "link.csv", gvkey=ids, LINKTYPE="LC", LPERMNO=ids, LINKDT="19900101", LINKENDDT="E"),
    ]


def crsp(t, folder):
    p, final = t.prices, t.each_row("delisting_return").where(t.prices["is_last"])
    rows = pd.DataFrame(
        {
            "PERMNO": p["id"],
            "date": p["date"],
            "SHRCD": t.each_row("kind").map(SHARE_CODES),
            "SICCD": t.each_row("sic"),
            "TICKER": t.each_row("symbol"),
            "PERMCO": t.each_row("company"),
            "DLRET": final,
            "PRC": p["close"].mask(p["volume"] == 0, -p["close"]),
            "VOL": p["volume"].fillna(-99),
            "RET": pa.array(p["ret"].round(6), from_pandas=True)
            .cast(pa.string())
            .fill_null("C")
            .to_pandas()
            .array,
            "SHROUT": thousands_by_class(t),
        }
    )
    paid = rows.assign(DISTCD=1232, DIVAMT=p["dividend"] * p["split"], FACPR=0.0)[p["dividend"] > 0]
    split = rows.assign(DISTCD=5523, DIVAMT=0.0, FACPR=p["split"] - 1)[p["split"] != 1]
    quiet = rows[(p["dividend"] == 0) & (p["split"] == 1)]
    return [
        save(folder / "a.csv", pd.concat([quiet, paid, split]).sort_index(kind="stable")),
        *compustat(t, folder),
    ]


def ciz(t, folder):
    p, kind = t.prices, t.each_row("kind")
    rows = pd.DataFrame(
        {
            "PERMNO": p["id"],
            "PERMCO": t.each_row("company"),
            "DlyCalDt": p["date"],
            "DlyDelFlg": "N",
            "Ticker": t.each_row("symbol"),
            "SICCD": t.each_row("sic"),
            "ShareType": kind.map({"adr": "AD", "other": "UG"}).fillna("NS"),
            "SecurityType": kind.map({"fund": "FUND"}).fillna("EQTY"),
            "USIncFlg": kind.map({"foreign": "N"}).fillna("Y"),
            "DlyPrc": p["close"],
            "DlyVol": p["volume"],
            "DlyRet": p["ret"].round(6),
            "DlyOrdDivAmt": p["dividend"] * p["split"],
            "DlyFacPrc": p["split"],
            "ShrOut": thousands_by_class(t),
        }
    )
    final = t.each_row("delisting_return")
    ends = rows.assign(DlyDelFlg="Y", DlyPrc=0.0, DlyRet=final)[p["is_last"] & final.notna()]
    ends["DlyCalDt"] = (pd.to_datetime(ends["DlyCalDt"]) + pd.offsets.BDay()).dt.date
    return [save(folder / "b.csv", pd.concat([rows, ends]).sort_values("DlyCalDt")), *compustat(t, folder)]


def sharadar(t, folder):
    p, s, a = t.prices, t.securities, t.accounts
    ticker, grown = tickers(p["id"]), (1 + p["ret"].fillna(0)).groupby(p["id"]).cumprod()
    restated = (p["shares"] * p["basis"]).fillna(0)
    counted = ~np.isclose(restated, restated.groupby(p["id"]).shift(), rtol=1e-13, atol=0)
    eve = (pd.to_datetime(p["date"][counted]) - pd.Timedelta(days=1)).dt.date
    counts = pd.DataFrame(
        {
            "ticker": ticker[counted],
            "dimension": "ART",
            "datekey": eve,
            "reportperiod": eve,
            "sharesbas": restated[counted],
        }
    )
    names = {
        "period_end": "reportperiod",
        "filed": "datekey",
        "cash": "cashneq",
        "gross_profit": "gp",
        "net_income": "netinc",
    }
    years = a.rename(columns=names).assign(ticker=tickers(a["id"]), dimension="ARY").drop(columns="id")
    acts = pd.DataFrame({"date": p["date"], "ticker": ticker})
    splits = acts.assign(action="split", value=p["split"])[p["split"] != 1]
    paid = acts.assign(action="dividend", value=p["dividend"] / p["basis"])[p["dividend"] > 0]
    filings = s["company"].map("https://example.com/?CIK={:010.0f}".format, na_action="ignore")
    listed = s.assign(
        table="SEP", permaticker=s.index, ticker=tickers(s.index).array, category=s["kind"].map(CATEGORIES)
    )
    return [
        save(
            folder / "c.csv",
            ticker=ticker,
            date=p["date"],
            close=p["close"] / p["basis"],
            volume=p["volume"] * p["basis"],
            closeadj=50 * grown,
            closeunadj=p["close"],
        ),
        save(folder / "d.csv", pd.concat([years, counts, years.assign(dimension="MRY", assets=1.0)])),
        save(folder / "e.csv", pd.concat([splits, paid])),
        save(
            folder / "f.csv",
            listed[["table", "permaticker", "ticker", "name", "category"]].assign(
                siccode=s["sic"], secfilings=filings
            ),
        ),
    ]


def yahoo_frame(t, *, auto_adjust):
    p = t.prices
    close, paid = p["close"] / p["basis"], p["dividend"] / p["basis"]
    drop = (1 - paid / close.groupby(p["id"]).shift()).fillna(1)
    adjusted = close * drop.groupby(p["id"]).transform("prod") / drop.groupby(p["id"]).cumprod()
    closes = {"Close": adjusted} if auto_adjust else {"Close": close, "Adj Close": adjusted}
    actions = {"Dividends": paid, "Stock Splits": p["split"].replace(1, 0)}
    return pd.DataFrame(
        {
            "Date": p["date"],
            "Ticker": tickers(p["id"]),
            **closes,
            "Volume": p["volume"] * p["basis"],
            **actions,
        }
    )


def what_yahoo_lacks(t, folder):
    p, s = t.prices, t.securities
    shares = p["shares"].fillna(0)
    changed = (shares != shares.groupby(p["id"]).shift()) | (p["split"] != 1)
    return [
        save(
            folder / "h.csv",
            date=p["date"][changed],
            ticker=tickers(p["id"])[changed],
            shares=shares[changed],
        ),
        save(folder / "i.csv", s.drop(columns="symbol").assign(ticker=tickers(s.index).array)),
    ]


def yahoo(t, folder):
    return [save(folder / "g.csv", yahoo_frame(t, auto_adjust=False)), *what_yahoo_lacks(t, folder)]


def yahoo_by_ticker(t, folder):
    wide = yahoo_frame(t, auto_adjust=True).pivot(index="Date", columns="Ticker")
    wide.rename_axis(columns=["Price", "Ticker"]).to_csv(folder / "g.csv")
    return [folder / "g.csv", *what_yahoo_lacks(t, folder)]


def write_yahooquery(tables, directory):
    frame = yahoo_frame(tables, auto_adjust=False).rename(
        columns={"Ticker": "symbol", "Stock Splits": "splits"}
    )
    return [save(directory / "g.csv", frame.rename(columns=str.lower)), *what_yahoo_lacks(tables, directory)]


def make_traded_prices(tables):
    """With an adjusted close that compounds the total returns, as CRSP's method does."""
    prices = tables.prices
    growth = (1 + prices["ret"].fillna(0)).groupby(prices["id"]).cumprod()
    last_close, last_growth = (
        values.groupby(prices["id"]).transform("last") for values in (prices["close"], growth)
    )
    return prices.assign(ticker=tickers(prices["id"]), adjusted=growth * last_close / last_growth)


def write_eodhd(tables, directory):
    prices = make_traded_prices(tables)
    columns = {"Date": prices["date"], "Code": prices["ticker"], "Close": prices["close"]}
    columns |= {"Adjusted_close": prices["adjusted"], "Volume": prices["volume"] * prices["basis"]}
    return [save(directory / "g.csv", **columns), *what_yahoo_lacks(tables, directory)]


def write_tiingo(tables, directory):
    headings = {"adjusted": "adjClose", "dividend": "divCash", "split": "splitFactor"}
    frame = make_traded_prices(tables)[["ticker", "date", "close", "volume", *headings]]
    return [save(directory / "g.csv", frame.rename(columns=headings)), *what_yahoo_lacks(tables, directory)]


def write_simfin(tables, directory):
    headings = {"id": "SimFinId", "adjusted": "Adj. Close", "shares": "Shares Outstanding"}
    frame = make_traded_prices(tables)[["ticker", "date", "close", "volume", "dividend", *headings]]
    return [save(directory / "g.csv", frame.rename(columns=headings)), what_yahoo_lacks(tables, directory)[1]]


def write_csvdir(tables, directory):
    prices = make_traded_prices(tables).set_index("ticker")[["date", "close", "volume", "dividend", "split"]]
    paths = [
        save(directory / f"{ticker}.csv", frame.reset_index(drop=True))
        for ticker, frame in prices.groupby("ticker")
    ]
    return [*paths, *what_yahoo_lacks(tables, directory)]
