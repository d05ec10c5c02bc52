"""A paper account to which a little of everything happens, against the stand-in exchange.

2024-09  the handover; orders fill in parts, and some shorts can't be borrowed
2024-10  a halt over the first two days, so the rebalance is late; then a split that the broker ignores
2024-11  one name's orders are all rejected; flattened in mid-month, and left halted
2024-12  halted throughout the rebalance, and then resumed
2025-01  the daemon is down for the first week
2025-02  an ordinary month
2025-03  a second experiment, with smaller legs, takes the book over
2025-04  a holding's price halves, with no split reported
"""

from datetime import date

from decile.experiment.freeze import freeze
from decile.live.outcome import Outcome
from decile.operations import control
from tests.paper import Paper
from tests.standins.exchange_tape import new_york

HOSTILE = '<img src=x onerror="alert(1)"> =1+1 </script>'


def tell_story(path, market) -> Paper:
    paper = Paper.make(path, market, halts__daily_loss=0.5)
    exchange, faults = paper.exchange, paper.exchange.faults

    def act(action, day, reason):
        paper.clock.set(new_york(day, 11))
        action(paper.home, "operator", reason, Outcome(), paper.venue)

    def live_through(day):
        paper.tick(day, 16, 30)

    exchange.hard_to_borrow.update(sorted(exchange.tape.listings)[::2])
    faults.chance("partial_fill", 0.5)
    paper.run_through(date(2024, 9, 3))
    faults.clear()
    exchange.hard_to_borrow.clear()
    live_through(date(2024, 9, 27))

    act(control.halt, date(2024, 9, 30), HOSTILE)
    paper.run_through(date(2024, 10, 2))
    act(control.resume, date(2024, 10, 3), "The data is mended.")
    paper.run_through(date(2024, 10, 4))
    exchange.split(max(paper.book, key=paper.book.get), 2)
    paper.run_through(date(2024, 10, 9))
    live_through(date(2024, 10, 31))

    _reject_first_name(exchange)
    paper.run_through(date(2024, 11, 1))
    exchange.before_request.clear()
    live_through(date(2024, 11, 13))
    act(control.flatten, date(2024, 11, 14), "Going on leave.")
    live_through(date(2024, 11, 29))
    paper.run_through(date(2024, 12, 9))
    act(control.resume, date(2024, 12, 10), "Back again.")

    live_through(date(2024, 12, 31))
    live_through(date(2025, 1, 31))
    paper.run_through(date(2025, 2, 3))
    live_through(date(2025, 2, 28))

    settings = paper.home.settings_file
    settings.write_text(
        settings.read_text(encoding="utf-8").replace("leg = 0.5", "leg = 0.4"), encoding="utf-8"
    )
    freeze(paper.home, new=True, reason="Smaller legs.")
    paper.restart()
    paper.run_through(date(2025, 3, 3))
    live_through(date(2025, 3, 31))
    paper.run_through(date(2025, 4, 1))
    exchange.split(max(paper.book, key=paper.book.get), 2, late_days=None)
    paper.run_through(date(2025, 4, 3))
    return paper


def _reject_first_name(exchange):
    doomed = []

    def hook(call):
        if call.endpoint == "submit":
            doomed.append(call.body["symbol"])
            if call.body["symbol"] == doomed[0]:
                exchange.faults.next("reject")

    exchange.before_request.append(hook)
