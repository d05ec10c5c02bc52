"""One history of prices and Alpaca's records, taken through every path by which it can reach a holder."""

from dataclasses import dataclass, field
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd

from config.progress import silent
from config.settings import Settings
from decile.engine.choices import Choices, ChoiceTimeline
from decile.engine.replay import Replay
from decile.home import Home
from decile.live.session import open_session
from decile.live.syncing import sync_home
from market.folder import load_market
from market.io import price_table
from state import events as ev
from state.audit import audit
from state.journal import Journal
from state.portfolio import Portfolio
from tests.market.user_files import write
from tests.markets import make_market, row_of, weekdays
from tests.standins.clocks import FakeClock
from tests.standins.exchange import Exchange
from tests.standins.exchange_tape import new_york
from tests.standins.server import serve
from tests.standins.sources import init_home, sources_app
from tests.standins.trading import venue_for
from tests.standins.world import World, evening_of, made_up, made_up_factors

DAYS = weekdays("2016-11-01", "2017-03-31")
BOUGHT, DAY, LAST = date(2017, 3, 1), date(2017, 3, 15), date(2017, 3, 31)
ROW = row_of(DAYS, DAY)
HELD = 1_000_000


@dataclass
class Stock:
    close: np.ndarray
    records: list = field(default_factory=list)
    """Alpaca's, as (group, row)."""
    filed: dict = field(default_factory=dict)
    """By day, the same records as a folder's (split, dividend)."""


def flat(before, after):
    return np.where(np.arange(len(DAYS)) < ROW, float(before), float(after))


def record(group, day=DAY, **fields):
    return group, {"ex_date": str(day), "process_date": str(day), **fields}


def split(symbol, ratio, day=DAY):
    group = "forward_splits" if ratio > 1 else "reverse_splits"
    return record(group, day, symbol=symbol, new_rate=ratio, old_rate=1)


def dividend(symbol, rate, day=DAY, **fields):
    return record("cash_dividends", day, symbol=symbol, rate=rate, **{"special": False} | fields)


def spin_off(symbol, child, shares):
    return record("spin_offs", source_symbol=symbol, source_rate=1, new_symbol=child, new_rate=shares)


@dataclass(frozen=True)
class Outcome:
    """Days from the one after `BOUGHT`, by symbols."""

    returns: pd.DataFrame
    splits: pd.DataFrame


def through_every_path(stocks, folder):
    """`stocks` are by symbol. One with no close before `DAY` is a spun-off company, and is not held."""
    held = [symbol for symbol, stock in stocks.items() if np.isfinite(stock.close[0])]
    synced = _synced(stocks, folder / "synced")
    return {
        "sync": _of_market(synced, held),
        "folder": _of_market(_own_folder(stocks, folder / "own"), held),
        "simulator": _simulated(synced, held, folder / "simulated.db"),
        "paper": _on_paper(stocks, held, folder / "paper"),
    }


def _synced(stocks, path):
    world = World([], [], made_up_factors(2017), evening_of(LAST))
    for cik, (symbol, stock) in enumerate(stocks.items(), 1):
        days = DAYS[np.isfinite(stock.close)].tolist()
        listed, world.filers[cik] = made_up(symbol, cik, days[0], days[-1])
        listed.close, listed.volume = stock.close[np.isfinite(stock.close)], np.full(len(days), 1e6)
        world.stocks.append(listed)
        for group, row in stock.records:
            dated = {"process_date": date.fromisoformat(row["process_date"])}
            world.actions.append((group, {"id": str(len(world.actions))} | row | dated))
    with serve(sources_app(world)) as url:
        init_home(path, url)
        sync_home(Home.at(path), world.now, silent)
    return load_market(path / "market")


def _own_folder(stocks, path):
    frames = []
    for symbol, stock in stocks.items():
        frame = pd.DataFrame(
            {"date": DAYS, "id": symbol, "close": stock.close, "volume": 1e6, "shares": np.nan}
        )
        terms = [stock.filed.get(day, (1.0, 0.0)) for day in DAYS.tolist()]
        frames.append(frame.join(pd.DataFrame(terms, columns=["split", "dividend"])).dropna(subset="close"))
    securities = pd.DataFrame({"id": list(stocks), "symbol": list(stocks), "name": "", "kind": "common"})
    figures = dict.fromkeys(["assets", "equity", "cash", "revenue", "gross_profit", "net_income"], 1e9)
    year = {"id": next(iter(stocks)), "period_end": "2015-12-31", "filed": "2016-02-20"} | figures
    tables = {"prices": pd.concat(frames), "securities": securities.assign(company="", sic=3571)}
    write(path, tables | {"fundamentals": pd.DataFrame([year])})
    # With so many bad records and so few good ones, the folder as a whole would be refused.
    with mock.patch.object(price_table, "check_prices"):
        return load_market(path)


def _of_market(market, held):
    prices, symbols = market.prices, list(market.securities.symbols)
    splits = np.ones_like(prices.close)
    splits[prices.actions.row, prices.actions.column] = prices.actions.split
    frames = (pd.DataFrame(each, prices.days.tolist(), symbols) for each in (prices.returns, splits))
    return Outcome(*(frame.loc[frame.index > BOUGHT, held] for frame in frames))


def _bought(journal, stream, prices, symbols, broker_account=None):
    orders = [ev.Order(id_, "2017-03", BOUGHT, id_, symbols[id_], HELD, p, p) for id_, p in prices.items()]
    fills = [ev.Fill(id_, BOUGHT, id_, HELD, price, 0.0) for id_, price in prices.items()]
    cash = HELD * sum(prices.values())
    journal.record(
        stream,
        ev.Opened(BOUGHT, cash, broker_account),
        ev.Intended(orders),
        ev.Reported([ev.OrderUpdate(id_, "filled") for id_ in prices], fills),
        ev.Marked(BOUGHT, cash, cash, 0.0, 0.0, prices),
    )


def _simulated(market, held, path):
    journal, securities = Journal(path, FakeClock(evening_of(LAST))), market.securities
    symbols = {
        id_: symbol for id_, symbol in zip(securities.ids, securities.symbols, strict=True) if symbol in held
    }
    closes = market.prices.close[row_of(market.prices.days, BOUGHT)]
    _bought(journal, "replayed-1", {id_: closes.item(securities.column[id_]) for id_ in symbols}, symbols)
    halted = ChoiceTimeline(Choices((), Settings().halts, model_seconds=1, is_halted=True))
    Replay(journal, "replayed-1", 1, Settings(), market, halted).run(None, date(2017, 3, 2), LAST)
    return _of_ledger(journal, "replayed-1", held)


def _on_paper(stocks, held, path):
    """A tick in each day's window, and one after its close."""
    market = make_market(
        DAYS, np.column_stack([stock.close for stock in stocks.values()]), symbols=tuple(stocks)
    )
    clock = FakeClock(new_york(BOUGHT, 17))
    exchange = Exchange(market, clock)
    exchange.inherit("account", 0.0, dict.fromkeys(held, HELD))
    for group, row in (each for stock in stocks.values() for each in stock.records):
        fields = {key: value for key, value in row.items() if key not in ("id", "process_date")}
        exchange.tape.announce(group, date.fromisoformat(row["process_date"]), 0, **fields)
    path.mkdir()
    home = Home(path, clock)
    journal = home.journal()
    journal.record(ev.HOME, ev.Frozen(1, BOUGHT, "", Settings().values(), "", {}, "", True))
    prices = {symbol: stocks[symbol].close.item(row_of(DAYS, BOUGHT)) for symbol in held}
    _bought(journal, ev.PAPER, prices, {symbol: symbol for symbol in held}, "account")
    venue = venue_for(exchange)
    for day, hour in [(date(2017, 3, 14), 17), (DAY, 15), (DAY, 17), (date(2017, 3, 16), 17), (LAST, 17)]:
        clock.set(new_york(day, hour))
        open_session(home, journal, venue).bookkeeper.catch_up()
    return _of_ledger(journal, ev.PAPER, held)


def _of_ledger(journal, stream, held):
    """From the marks and the cash alone: a day's return is what the holding gained, over what it was worth."""
    assert audit(row.entry() for row in journal.ledger.verified()) == 1
    account, books, before = journal.state.accounts[stream], Portfolio(0.0), None
    returns, splits, paid = {}, {}, {}
    for event in journal.events(stream):
        for fill in event.fills if isinstance(event, ev.Reported) else ():
            books.fill(fill)
        for change in event.adjustments if isinstance(event, ev.Adjusted) else ():
            books.adjust(change)
            paid[change.id] = paid.get(change.id, 0.0) + change.cash
        if isinstance(event, ev.Marked):
            books.mark(event)
            now = books.values(), dict(books.positions)
            if before:
                returns[event.day] = {
                    i: (now[0].get(i, 0) + paid.get(i, 0)) / v - 1 for i, v in before[0].items()
                }
                splits[event.day] = {i: now[1].get(i, shares) / shares for i, shares in before[1].items()}
            before, paid = now, {}
    frames = (
        pd.DataFrame.from_dict(each, "index").rename(columns=account.symbol) for each in (returns, splits)
    )
    return Outcome(*(frame[held] for frame in frames))
