"""Alpaca's assets, daily bars and corporate actions, on the free plan."""

import re
import uuid
from bisect import bisect_left, bisect_right
from datetime import UTC, date, datetime, timedelta
from functools import cache

import msgspec
import numpy as np
from flask import Blueprint, request

from tests.standins.world import KEY_ID, NEW_YORK, SECRET_KEY

SYMBOL = re.compile(r"[A-Z][A-Z0-9]*(\.[A-Z]+)?")
PAID_AFTER = timedelta(days=20)
MAX_URL = 8192


def assets_api(world):
    """Apart from the rest, because a stand-in for the trading API may bring its own."""
    api = _guarded("assets", world)

    @api.get("/v2/assets")
    def assets():
        today = world.today
        known = [
            s for s in world.stocks if s.first <= today and (s.listed_on(today) or s.in_assets_when_dead)
        ]
        return _json([_asset(stock, today) for stock in known])

    return api


def data_api(world):
    api = _guarded("data", world)

    @api.get("/v2/stocks/bars")
    def bars():
        query = request.args
        symbols = sorted(query["symbols"].split(","))
        if len(request.url) > MAX_URL:
            return "URI Too Long", 414
        if invalid := [symbol for symbol in symbols if not SYMBOL.fullmatch(symbol)]:
            return {"message": f"invalid symbol: {invalid[0]}"}, 400
        start, end = _moment(query["start"]), _moment(query["end"])
        if query.get("feed") == "sip" and end > world.now - timedelta(minutes=15):
            return {"message": "subscription does not permit querying recent SIP data"}, 403
        if (query["timeframe"], query.get("feed"), query.get("adjustment", "raw")) != ("1Day", "sip", "raw"):
            return {"message": "this stand-in has only raw daily SIP bars"}, 400
        first = (start.astimezone(NEW_YORK) - timedelta.resolution).date() + timedelta(1)
        span = np.datetime64(first), np.datetime64(end.astimezone(NEW_YORK).date())
        asof = query.get("asof", str(world.today))
        holders = {symbol: [] for symbol in symbols}
        for stock in world.stocks:
            for symbol in {stock.symbol, *stock.renames.values()} & holders.keys():
                holders[symbol].append(stock)
        skip = int(query.get("page_token", 0))
        stop = skip + min(int(query.get("limit", 1000)), world.page_size)
        page, seen = {}, 0
        for symbol in symbols:
            for stock, rows in _rows(holders[symbol], symbol, asof, span):
                if len(wanted := rows[max(skip - seen, 0) : max(stop - seen, 0)]):
                    page.setdefault(symbol, []).extend(_bars(stock, wanted))
                seen += len(rows)
            if seen > stop:
                break
        return _json({"bars": page, "next_page_token": str(stop) if seen > stop else None})

    @api.get("/v1/corporate-actions")
    def corporate_actions():
        query = request.args
        first, last = (date.fromisoformat(query.get(key, str(world.today))) for key in ("start", "end"))
        records = [record for stock in world.stocks for record in _actions(stock, first, last, world.today)]
        records += [(kind, one) for kind, one in world.actions if first <= one["process_date"] <= last]
        records.sort(key=lambda record: record[1]["process_date"])
        skip = int(query.get("page_token", 0))
        stop, page = skip + min(int(query.get("limit", 100)), 1000, world.page_size), {}
        for kind, record in records[skip:stop]:
            page.setdefault(kind, []).append({"id": _uuid(repr(record))} | record)
        return _json(
            {"corporate_actions": page, "next_page_token": str(stop) if stop < len(records) else None}
        )

    return api


def _guarded(name, world):
    api = Blueprint(name, __name__)

    @api.before_request
    def guard():
        keys = request.headers.get("APCA-API-KEY-ID"), request.headers.get("APCA-API-SECRET-KEY")
        answer = world.admit("alpaca", ({"code": 42910000, "message": "rate limit exceeded"}, 429))
        return answer or (None if keys == (KEY_ID, SECRET_KEY) else ({"message": "unauthorized."}, 401))

    return api


def _asset(stock, today):
    listed = stock.listed_on(today)
    flags = dict.fromkeys(("tradable", "marginable", "shortable", "fractionable"), listed)
    return flags | {
        "id": _uuid(stock.id),
        "class": "us_equity",
        "exchange": "NYSE",
        "symbol": stock.symbol_on(today),
        "name": stock.name,
        "status": "active" if listed else "inactive",
    }


def _rows(holders, symbol, asof, span):
    """The whole history of whoever had `symbol` on `asof`; failing that, the days of anyone under it."""
    day = None if asof == "-" else date.fromisoformat(asof)
    meant = [stock for stock in holders if day and stock.listed_on(day) and stock.symbol_on(day) == symbol]
    for stock in meant[:1] or sorted(holders, key=lambda stock: stock.first):
        rows = np.arange(bisect_left(stock.days, span[0]), bisect_right(stock.days, span[1]))
        if not meant and stock.renames:
            rows = rows[[stock.symbol_on(day) == symbol for day in stock.days[rows].tolist()]]
        yield stock, rows


def _bars(stock, rows):
    columns = (stock.days[rows].tolist(), stock.close[rows].tolist(), stock.volume[rows].astype(int).tolist())
    return [
        {
            "c": close,
            "h": close,
            "l": close,
            "n": 1,
            "o": close,
            "t": _midnight(day),
            "v": volume,
            "vw": close,
        }
        for day, close, volume in zip(*columns, strict=True)
    ]


def _actions(stock, first, last, today):
    """Those processed from `first` to `last`. Nothing is announced more than a week ahead."""
    last_known = today + timedelta(7)
    for day, ratio in stock.splits.items():
        if first <= day <= min(last, last_known):
            split = {"symbol": stock.symbol_on(day), "ex_date": day, "process_date": day}
            split |= {"new_rate": ratio, "old_rate": 1}
            if ratio > 1:
                yield "forward_splits", split | {"cusip": ""}
            else:
                yield "reverse_splits", split | {"old_cusip": "", "new_cusip": ""}
    earliest, latest = first - PAID_AFTER, min(last - PAID_AFTER, last_known)
    for day, rate in stock.dividends.items():
        if earliest <= day <= latest:
            paid = {"symbol": stock.symbol_on(day), "ex_date": day, "process_date": day + PAID_AFTER}
            yield "cash_dividends", paid | {"rate": rate, "cusip": "", "special": False, "foreign": False}
    for day, old in stock.renames.items():
        if first <= day <= min(last, today):
            change = {"old_symbol": old, "new_symbol": stock.symbol_on(day), "process_date": day}
            yield "name_changes", change | {"old_cusip": "", "new_cusip": ""}
    day = stock.pending or stock.ended
    if stock.cash is not None and first <= day <= min(last, today):
        merger = {"acquiree_symbol": stock.symbol, "acquiree_cusip": "", "rate": stock.cash}
        yield "cash_mergers", merger | {"effective_date": day, "process_date": day}


@cache
def _midnight(day):
    return f"{datetime(day.year, day.month, day.day, tzinfo=NEW_YORK).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _moment(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _uuid(text):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, text))


def _json(document):
    return msgspec.json.encode(document), {"Content-Type": "application/json"}
