"""The market that the stand-ins for Alpaca's data, the SEC and French's library all describe."""

import io
import time
import zipfile
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from threading import Lock
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from flask import request

from market.arrays import as_date
from market.folder import load_market
from market.io.french import FIVE_FACTORS, MOMENTUM
from tests.tables import read_table

NEW_YORK = ZoneInfo("America/New_York")
FIRST_DAY = date(2016, 1, 1)
KEY_ID, SECRET_KEY = "PKSTANDINKEY", "stand-in-secret-key"


@dataclass
class Stock:
    id: str
    symbol: str
    """Its last. `renames` has the earlier ones."""
    name: str
    cik: int | None
    days: np.ndarray
    close: np.ndarray
    volume: np.ndarray
    splits: dict[date, float] = field(default_factory=dict)
    dividends: dict[date, float] = field(default_factory=dict)
    renames: dict[date, str] = field(default_factory=dict)
    """The day on which it gave up each earlier symbol."""
    ended: date | None = None
    pending: date | None = None
    """The provisional day of a merger that is on record, and has not happened."""
    cash: float | None = None
    """Paid for a share when it ended. With None, no merger is on record."""
    in_assets_when_dead: bool = True

    @property
    def first(self):
        return as_date(self.days[0])

    def symbol_on(self, day):
        return next((old for until, old in sorted(self.renames.items()) if day < until), self.symbol)

    def move(self, day, factor):
        """Multiply the price from `day` on."""
        self.close = np.where(self.days >= np.datetime64(day), self.close * factor, self.close)

    def fall(self, day, by):
        self.move(day, 1 - by / self.close[self.days.searchsorted(np.datetime64(day))])

    def listed_on(self, day):
        return self.first <= day < (self.ended or date.max)


@dataclass
class Filer:
    cik: int
    name: str
    sic: int | None = 3571
    annual_form: str = "10-K"
    counts: list[tuple[date, float]] = field(default_factory=list)
    """Each quarterly report's day and share count."""
    years: list[dict] = field(default_factory=list)
    """Rows of a fundamentals table."""
    former_names: list[str] = field(default_factory=list)
    size: float = 1e9
    """Its total assets in the frames."""
    ticker: str | None = None
    """In its reports' file names. By default, its stock's symbol of the day."""
    facts: bytes | None = None
    submissions: bytes | None = None
    """Recorded replies, served as they are."""


@dataclass(frozen=True)
class Request:
    service: str
    time: float
    path: str
    query: dict
    headers: dict


class World:
    """Tests move `now`, edit `stocks` and `filers`, add `actions` and `faults`, and read `log`."""

    def __init__(self, stocks, filers, factors, now):
        self.stocks = stocks
        self.filers = {filer.cik: filer for filer in filers}
        self.factors = factors
        """The text of each of French's files, by name."""
        self.vix = "DATE,OPEN,HIGH,LOW,CLOSE\n01/02/2024,13.2,14.2,13.1,13.25\n"
        self.now = now
        self.actions = []
        """Further corporate actions, as (type, record)."""
        self.faults = []
        """Functions of a `Request`. One that returns a reply answers in the service's place."""
        self.limits = {}
        """By service, the requests allowed and in how many seconds. Unlimited by default."""
        self.latency = 0.0
        self.page_size = 10_000
        self.log = []
        self.throttled = 0
        self._times = defaultdict(deque)
        self._lock = Lock()

    @property
    def today(self):
        return self.now.astimezone(NEW_YORK).date()

    def stock(self, id_):
        return next(stock for stock in self.stocks if stock.id == id_)

    def requests(self, fragment):
        return [entry for entry in self.log if fragment in entry.path]

    def admit(self, service, throttled):
        """Log the current request. Returns the reply of a fault or a rate limit, if there is one."""
        with self._lock:
            entry = Request(
                service, time.monotonic(), request.path, dict(request.args), dict(request.headers)
            )
            self.log.append(entry)
            if service in self.limits:
                limit, seconds = self.limits[service]
                times = self._times[service]
                while times and times[0] <= entry.time - seconds:
                    times.popleft()
                if len(times) >= limit:
                    self.throttled += 1
                    return throttled
                times.append(entry.time)
        time.sleep(self.latency)
        return next(filter(None, (fault(entry) for fault in self.faults)), None)


def evening_of(day):
    """A time at which the day's bars are final."""
    return datetime(day.year, day.month, day.day, 21, tzinfo=NEW_YORK).astimezone(UTC)


def made_up(symbol, cik, first, last, shares=100e6, price=50.0, id_=None, name=None):
    """A stock on a random walk, and a filer that reports for it every quarter."""
    rng = np.random.default_rng([cik, *(id_ or symbol).encode()])
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    days = days[np.is_busday(days)]
    close = np.round(price * np.exp(np.cumsum(rng.normal(0, 0.01, len(days)))), 2)
    volume = np.round(shares * rng.uniform(0.002, 0.008, len(days)))
    name = name or f"{(id_ or symbol).title()} Works"
    stock = Stock(id_ or symbol, symbol, f"{name} Inc. Common Stock", cik, days, close, volume)
    reports = [first + timedelta(offset) for offset in range(cik % 91 - 91, (last - first).days, 91)]
    figures = {
        "assets": 9e9,
        "equity": 4e9,
        "cash": 1e9,
        "revenue": 5e9,
        "gross_profit": 2e9,
        "net_income": 5e8,
    }
    years = [
        {"period_end": date(year - 1, 12, 31), "filed": date(year, 2, 20), **figures}
        for year in range(first.year, last.year + 1)
        if first < date(year, 2, 20) < last
    ]
    return stock, Filer(cik, f"{name.upper()} INC", counts=[(day, shares) for day in reports], years=years)


def made_up_factors(last_year):
    rng = np.random.default_rng(0)
    months = [f"{year}{month:02}" for year in range(2000, last_year + 1) for month in range(1, 13)]

    def text(*columns):
        rows = [
            ",".join([month, *(f"{x:8.2f}" for x in rng.normal(0.3, 3, len(columns)))]) for month in months
        ]
        return "\r\n".join(
            [f"Made up, as of the {months[-1]} CRSP database.", "", "," + ",".join(columns), *rows]
        )

    return {FIVE_FACTORS: text("Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF"), MOMENTUM: text("Mom")}


def world_of(folder: Path) -> World:
    """A market folder as the services would tell it, from 2016 and as of the evening of its last day."""
    market = load_market(folder)
    prices, column = market.prices, market.securities.column
    rows = read_table(folder, "securities", {}).to_pylist()
    years = defaultdict(list)
    for row in read_table(folder, "fundamentals", {}).to_pylist():
        years[row.pop("id")].append(row)
    companies = sorted({row["company"] or f"of {row['id']}" for row in rows})
    ciks = {company: 1000 + number for number, company in enumerate(companies)}
    stocks, filers, covered = [], {}, defaultdict(list)
    dollars = np.nansum(prices.close * prices.volume, axis=0)
    # A company files one count and one set of accounts, however many classes it lists: its most traded one's.
    for row in sorted(rows, key=lambda row: -dollars[column[row["id"]]]):
        at, cik = column[row["id"]], ciks[row["company"] or f"of {row['id']}"]
        if (stock := _stock(market, at, row, cik)) is None:
            continue
        stocks.append(stock)
        form = {"adr": "20-F", "foreign": "20-F", "fund": "N-CSR"}.get(row["kind"], "10-K")
        sic = int(row["sic"]) if row["sic"] else None
        filer = filers.setdefault(cik, Filer(cik, (row["name"] or row["symbol"]).upper(), sic, form))
        filer.former_names += [stock.name] if covered[cik] else []
        counts = _counts(prices, at, stock)
        filer.counts += [count for count in counts if not any(a <= count[0] <= b for a, b in covered[cik])]
        covered[cik] += [(counts[0][0], as_date(stock.days[-1]))] if counts else []
        periods = {year["period_end"] for year in filer.years}
        filer.years += [year for year in years[row["id"]] if year["period_end"] not in periods]
    _give_earlier_symbols(stocks)
    factors = {name: _text(next(folder.glob(f"{name}*"))) for name in (FIVE_FACTORS, MOMENTUM)}
    return World(stocks, filers.values(), factors, evening_of(market.last_day))


def _stock(market, at, row, cik):
    prices, actions = market.prices, market.prices.actions
    kept = np.isfinite(prices.close[:, at]) & (prices.days >= np.datetime64(FIRST_DAY))
    if not kept.any():
        return None
    name = (row["name"] or "") + (" Units" if row["kind"] == "other" else "")
    # Every bar of Alpaca's has a volume, so a missing one is served as the one before.
    volume = pd.Series(prices.volume[kept, at]).ffill().fillna(0).round().to_numpy()
    stock = Stock(row["id"], row["symbol"], name, cik, prices.days[kept], prices.close[kept, at], volume)
    for index in np.flatnonzero(actions.column == at):
        day = as_date(prices.days[actions.row[index]])
        if actions.split[index] != 1:
            stock.splits[day] = float(actions.split[index])
        if actions.dividend[index]:
            stock.dividends[day] = float(actions.dividend[index])
    if stock.days[-1] < prices.days[-1]:
        stock.ended = as_date(stock.days[-1]) + timedelta(1)
        stock.cash = float(stock.close[-1] * (1 + (row["delisting_return"] or 0)))
        # Alpaca's list omits many of the dead, which must then be found from their mergers and reports.
        only_class = (market.securities.company == market.securities.company[at]).sum() == 1
        stock.in_assets_when_dead = at % 2 == 0 or row["kind"] != "common" or not only_class
    return stock


def _give_earlier_symbols(stocks):
    """A folder has only each listing's last symbol, but two can't hold one at the same time."""
    holders = {}
    for number, stock in enumerate(sorted(stocks, key=lambda stock: stock.ended or date.max)):
        if (before := holders.get(stock.symbol)) and before.ended and stock.first <= before.ended:
            stock.renames[before.ended + timedelta(1)] = f"WAS{number}"
        holders[stock.symbol] = stock


def _counts(prices, at, stock):
    """A report on the eve of each change that no split explains, and at least one a quarter."""
    kept = np.isfinite(prices.shares[:, at]) & (prices.days >= stock.days[0])
    days, shares = prices.days[kept], prices.shares[kept, at]
    split = np.ones(len(days) + 1)
    for day, ratio in stock.splits.items():
        if day >= stock.first:
            split[days.searchsorted(np.datetime64(day))] *= ratio
    before = shares / split[:-1]
    changed = ~np.isclose(before, np.r_[0, shares[:-1]], rtol=1e-7, atol=0)
    new_quarter = np.diff(days.astype(int) // 91, prepend=0) > 0
    reported = np.flatnonzero(changed | new_quarter)
    return list(zip((days[reported] - 1).tolist(), before[reported].tolist(), strict=True))


def _text(path):
    if path.suffix != ".zip":
        return path.read_bytes().decode("latin-1")
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        return archive.read(archive.namelist()[0]).decode("latin-1")
