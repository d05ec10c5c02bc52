"""What each of the stand-in exchange's endpoints replies, in Alpaca's shapes."""

import re
from bisect import bisect_left, bisect_right
from datetime import UTC, date, datetime, timedelta
from itertools import islice

from config.clock import NEW_YORK
from tests.standins.exchange import FINAL, RefusalError
from tests.standins.exchange_tape import day_of, id_of, new_york

SYMBOL = re.compile(r"[A-Z][A-Z0-9.]*")
ENDINGS = {"filled": "filled_at", "canceled": "canceled_at", "expired": "expired_at", "rejected": "failed_at"}


def stamp(moment):
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def parse(text):
    """A bare date is midnight in UTC."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def shares(quantity):
    return f"{quantity:.9f}".rstrip("0").rstrip(".")


def limit(call, name, default, most):
    if not 1 <= (value := int(call.query.get(name, default))) <= most:
        raise RefusalError(422, 40010001, f"invalid {name}")
    return value


def clock(exchange, call):
    now, tape = exchange.now, exchange.tape
    session = tape.current_session(now)
    is_open = now >= session.open
    next_open = tape.session(tape.day_after(session.day)).open if is_open else session.open
    times = {"timestamp": now, "next_open": next_open, "next_close": session.close}
    return {"is_open": is_open} | {
        name: time.astimezone(NEW_YORK).isoformat() for name, time in times.items()
    }


def calendar(exchange, call):
    first, last = (parse(call.query.get(*k)).date() for k in (("start", "1970-01-01"), ("end", "2029-12-31")))
    return [
        {
            "date": str(day),
            "open": "09:30",
            "close": f"{exchange.tape.session(day).close.astimezone(NEW_YORK).hour}:00",
            "session_open": "0400",
            "session_close": "2000",
            "settlement_date": str(day + timedelta(3 if day.weekday() == 4 else 1)),
        }
        for day in exchange.tape.days_between(first, last)
    ]


def account(exchange, call):
    (long, short), cash, power = exchange.market_values(), exchange.cash, exchange.buying_power()
    equity = cash + long + short
    dollars = {"cash": cash, "equity": equity, "long_market_value": long, "short_market_value": short}
    dollars |= {"regt_buying_power": power, "buying_power": power + 2 * max(0, equity)}
    return {
        "id": exchange.account_id,
        "status": "ACTIVE",
        "currency": "USD",
        "multiplier": "4",
        "shorting_enabled": equity >= 2000,
        "trading_blocked": False,
        "account_blocked": False,
        "trade_suspended_by_user": False,
        **{name: f"{amount:.2f}" for name, amount in dollars.items()},
        **exchange.account_fields,
    }


def positions(exchange, call):
    """Cost and profit are not modelled."""
    rows = []
    for symbol, quantity in exchange.shown_positions().items():
        mark = exchange.mark(symbol)
        price, value = f"{mark:.4f}", f"{quantity * mark:.2f}"
        rows.append(
            {
                "asset_id": id_of(symbol),
                "symbol": symbol,
                "exchange": "NYSE",
                "asset_class": "us_equity",
                "asset_marginable": True,
                "qty": shares(quantity),
                "side": "long" if quantity > 0 else "short",
                "avg_entry_price": price,
                "current_price": price,
                "lastday_price": price,
                "market_value": value,
                "cost_basis": value,
                "change_today": "0",
                "unrealized_pl": "0",
                "unrealized_plpc": "0",
                "unrealized_intraday_pl": "0",
                "unrealized_intraday_plpc": "0",
            }
        )
    return rows


def assets(exchange, call):
    rows, today = [], day_of(exchange.now)
    for symbol, listing in exchange.tape.listings.items():
        status = "active" if today <= listing.last else "inactive"
        if today < listing.first or call.query.get("status", status) != status:
            continue
        easy = symbol not in exchange.hard_to_borrow
        borrow = {"borrow_status": "easy_to_borrow" if easy else "hard_to_borrow"}
        rows.append(
            {
                "id": id_of(symbol),
                "class": "us_equity",
                "exchange": "NYSE",
                "symbol": symbol,
                "name": symbol,
                "status": status,
                "tradable": status == "active" and symbol not in exchange.close_only,
                "marginable": True,
                "shortable": True,
                "fractionable": True,
                **({"easy_to_borrow": easy} if exchange.old_borrow_flag else borrow),
            }
        )
    return rows


def order_row(order, progress):
    if order.shown[0] is not progress:
        submitted, updated = stamp(order.submitted_at), stamp(progress.at)
        row = {
            "id": order.id,
            "client_order_id": order.client_id,
            "created_at": submitted,
            "submitted_at": submitted,
            "updated_at": updated,
            **{name: updated if status == progress.status else None for status, name in ENDINGS.items()},
            "asset_id": id_of(order.symbol),
            "asset_class": "us_equity",
            "symbol": order.symbol,
            "notional": shares(abs(order.notional)) if order.notional else None,
            "qty": None if order.notional else shares(abs(order.quantity)),
            "filled_qty": shares(abs(progress.filled)),
            "filled_avg_price": shares(progress.dollars / progress.filled) if progress.filled else None,
            "order_class": "",
            "type": "market" if order.limit is None else "limit",
            "side": "buy" if order.quantity > 0 else "sell",
            "time_in_force": "day",
            "status": progress.status,
            "extended_hours": False,
            "legs": None,
        }
        order.shown = (progress, row)
    return dict(order.shown[1])


def submit(exchange, call):
    body = call.body
    if (body.get("type"), body.get("time_in_force")) != (
        "limit" if "limit_price" in body else "market",
        "day",
    ):
        raise RefusalError(422, 40010001, "the stand-in takes only market and limit orders for the day")
    quantity = float(body.get("qty", 0))
    if quantity <= 0 or body.get("side") not in ("buy", "sell"):
        raise RefusalError(422, 40010001, "qty must be > 0, and side must be buy or sell")
    signed = (quantity if quantity % 1 else int(quantity)) * (1 if body["side"] == "buy" else -1)
    price = float(body["limit_price"]) if "limit_price" in body else None
    order = exchange.submit(body.get("client_order_id"), body.get("symbol"), signed, price)
    return order_row(order, order.history[0])


def cancel(exchange, call):
    exchange.cancel(call.tail)


def orders(exchange, call):
    query, listed = call.query, exchange.listed
    start, stop = 0, len(listed)
    if "after_order_id" in query:
        if "after" in query or "until" in query:
            raise RefusalError(422, 40010001, "after_order_id can't be combined with after or until")
        start = listed.index(exchange.by_id[query["after_order_id"]]) + 1
    if "after" in query:
        start = bisect_right(listed, parse(query["after"]), key=lambda order: order.submitted_at)
    if "until" in query:
        stop = bisect_left(listed, parse(query["until"]), key=lambda order: order.submitted_at)
    chosen = listed[start:stop][:: 1 if query.get("direction") == "asc" else -1]
    unwanted = {"open": True, "closed": False, "all": None}[query.get("status", "open")]
    seen = ((order, order.seen(exchange.now)) for order in chosen)
    rows = (order_row(order, state) for order, state in seen if state and (state.status in FINAL) != unwanted)
    return list(islice(rows, limit(call, "limit", 50, 500)))


def lookup(exchange, call):
    client_id = call.query.get("client_order_id")
    if (order := exchange.by_client_id.get(client_id)) and (progress := order.seen(exchange.now)):
        return order_row(order, progress)
    raise RefusalError(404, 40410000, f"order not found for {client_id}")


def activity_row(activity):
    row, order, at = {"id": activity.id, "activity_type": activity.type}, activity.order, stamp(activity.at)
    if order is None:
        return row | {
            "date": at,
            "created_at": at,
            "net_amount": f"{activity.amount:.2f}",
            "status": "executed",
        }
    left = order.quantity - activity.progress.filled
    return row | {
        "transaction_time": at,
        "type": "partial_fill" if left else "fill",
        "order_id": order.id,
        "order_status": activity.progress.status,
        "symbol": order.symbol,
        "side": "buy" if order.quantity > 0 else "sell_short" if order.reserved_per_share else "sell",
        "price": shares(activity.price),
        "qty": shares(abs(activity.amount)),
        "cum_qty": shares(abs(activity.progress.filled)),
        "leaves_qty": shares(abs(left)),
    }


def activities(exchange, call):
    query, listed = call.query, exchange.activities
    if "after" in query:
        listed = listed[bisect_right(listed, parse(query["after"]), key=lambda activity: activity.at) :]
    ascending, token = query.get("direction") == "asc", query.get("page_token")
    trades = {"trade_activity": True, "non_trade_activity": False}.get(query.get("category"))
    rows = (
        activity_row(a)
        for a in (listed if ascending else reversed(listed))
        if call.tail in ("", a.type)
        and trades in (None, a.order is not None)
        and (not token or (a.id > token if ascending else a.id < token))
        and (not a.order or a.at + a.order.lags[1] <= exchange.now)
        for _ in range(2 if a.order and a.order.repeated else 1)
    )
    return list(islice(rows, limit(call, "page_size", 100, 100)))


def symbols(call):
    names = call.query.get("symbols", "").split(",")
    for name in names:
        if not SYMBOL.fullmatch(name):
            raise RefusalError(400, None, f"invalid symbol: {name}")
    return sorted(set(names))


def check_feed(call, recent):
    """Stricter than Alpaca, whose default feed is in doubt: one must be named."""
    if "feed" not in call.query:
        raise RefusalError(400, None, "the stand-in has no default feed")
    if call.query["feed"] == "sip" and recent:
        raise RefusalError(403, None, "subscription does not permit querying recent SIP data")


def page_of(exchange, call, items, default, most):
    start = int(call.query.get("page_token", 0))
    stop = start + min(limit(call, "limit", default, most), exchange.data_page_size)
    return items[start:stop], str(stop) if stop < len(items) else None


def latest(exchange, call):
    check_feed(call, recent=True)
    trades, phase = {}, exchange.tape.phase(exchange.now)
    times = {}
    for symbol in symbols(call):
        if symbol not in exchange.off_iex and (trade := exchange.tape.last_trade(symbol, phase)):
            day, price = trade
            if day not in times:
                times[day] = stamp(min(exchange.now, exchange.tape.session(day).close))
            trades[symbol] = {"t": times[day], "p": price, "s": 100, "x": "V", "c": ["@"], "i": 1, "z": "A"}
    return {"trades": trades}


def quotes(exchange, call):
    check_feed(call, recent=True)
    found, spread = {}, exchange.quote_spread
    for symbol in symbols(call):
        if trade := exchange.tape.last_trade(symbol, exchange.tape.phase(exchange.now)):
            day, price = trade
            bid, ask = (price, 0) if spread is None else (price * (1 - spread / 2), price * (1 + spread / 2))
            at = stamp(min(exchange.now, exchange.tape.session(day).close))
            found[symbol] = {
                "t": at,
                "bp": bid,
                "ap": ask,
                "bs": 1,
                "as": 1,
                "bx": "V",
                "ax": "V",
                "c": ["R"],
                "z": "A",
            }
    return {"quotes": found}


def bars(exchange, call):
    """Daily and unadjusted, each under the ticker of its day."""
    tape, free = exchange.tape, exchange.now - timedelta(minutes=15)
    start, end = parse(call.query["start"]), parse(call.query["end"]) if "end" in call.query else free
    check_feed(call, recent=end > free)
    if call.query.get("timeframe") != "1Day" or call.query.get("adjustment", "raw") != "raw" or end < start:
        raise RefusalError(400, None, "the stand-in has only raw daily bars, from start to end")
    today, is_open = tape.phase(free if call.query["feed"] == "sip" else exchange.now)
    days = [
        d for d in tape.days_between(day_of(start), min(today, day_of(end))) if start <= new_york(d) <= end
    ]
    stamps = {day: stamp(new_york(day)) for day in days}
    found = [
        (s, d, bar) for s in symbols(call) for d in days if (bar := tape.bar(s, d, is_open and d == today))
    ]
    page, token = page_of(exchange, call, found, 1000, 10_000)
    grouped = {}
    for symbol, day, (c, volume) in page:
        bar = {
            "t": stamps[day],
            "o": c,
            "h": c,
            "l": c,
            "c": c,
            "vw": c,
            "v": int(volume),
            "n": int(volume > 0),
        }
        grouped.setdefault(symbol, []).append(bar)
    return {"bars": grouped, "next_page_token": token}


def actions(exchange, call):
    today, wanted = day_of(exchange.now), set(symbols(call))
    first, last = (date.fromisoformat(call.query.get(name, str(today))) for name in ("start", "end"))
    found = [
        notice
        for notice in exchange.tape.known_notices(first, last, today)
        if any(name.endswith("symbol") and value in wanted for name, value in notice.row.items())
    ]
    page, token = page_of(exchange, call, found, 100, 1000)
    grouped = {}
    for notice in page:
        grouped.setdefault(notice.group, []).append(dict(notice.row))
    return {"corporate_actions": grouped, "next_page_token": token}


ENDPOINTS = {
    endpoint.__name__: endpoint
    for endpoint in (
        *(clock, calendar, account, positions, assets, submit, cancel, orders, lookup, activities),
        *(latest, quotes, bars, actions),
    )
}
