from datetime import date, timedelta

from config.clock import NEW_YORK


def oct_(day):
    return date(2024, 10, day)


def a_long(paper):
    return next(symbol for symbol, held in sorted(paper.book.items()) if held > 0)


def a_short(paper):
    return next(symbol for symbol, held in sorted(paper.book.items()) if held < 0)


def id_of(paper, symbol):
    return next(id_ for id_, known in paper.account.tickers.current.items() if known == symbol)


def close_of(paper, symbol, day):
    return paper.exchange.tape.bar(symbol, day)[0]


def new_york_time(moment):
    return f"{moment.astimezone(NEW_YORK):%m-%d %H:%M}"


def at_order(paper, number, action):
    """Call `action` once, when the broker has just taken so many orders."""
    start = paper.exchange.calls["submit"]

    def hook(call):
        if call.endpoint == "submit" and paper.exchange.calls["submit"] == start + number:
            action()

    paper.exchange.after_request.append(hook)


def sink(paper, loss, day):
    """Move every holding against us, so that equity falls by about `loss`."""
    for symbol, held in paper.book.items():
        paper.exchange.move_price(symbol, 1 - loss if held > 0 else 1 + loss, day)


def minutes(count):
    return timedelta(minutes=count)
