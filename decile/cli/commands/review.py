"""`decile review`"""

from typing import Annotated

import typer

from config.formats import dollars, gain, percent
from decile.cli.commands.status import print_status
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.printing import risk_rows
from decile.cli.terminal import emit, print_list, say
from decile.home import Home
from decile.operations import review as reviewing
from decile.operations.broker_check import BrokerCheck
from decile.operations.open_breaks import write_shown_breaks

SHOWN = 10


def review(
    home: HomeOption = HERE,
    everything: Annotated[bool, typer.Option("--all", help=f"Every row, not the first {SHOWN}.")] = False,
    json: JsonOption = False,
) -> None:
    reviewed_home = Home.at(home)
    found = reviewing.review(reviewed_home)
    if found.broker_check:
        write_shown_breaks(reviewed_home, found.open_breaks)
    if json:
        emit(found.document())
        return
    shown = None if everything else SHOWN
    print_status(found.snapshot)
    document = found.evidence
    if book := document.book:
        label = "Book, by confirmed fills only" if document.orders else "Book"
        say(f"{label}: {dollars(book.long)} long, {dollars(book.short)} short, {dollars(book.cash)} cash.")
        say(f"The drawdown limit counts {percent(book.drawdown)}, from {dollars(book.peak)}.")
        print_list(["", ""], risk_rows(found.risk, "equity"))
        holdings = [[row.symbol, f"{row.quantity:,}", dollars(row.value)] for row in book.holdings]
        print_list(["Largest", "Shares", "Value"], holdings, shown)
        print_list(["Set aside", "Shares"], [list(pair) for pair in book.set_aside.items()], shown)
    orders = [[row.symbol, row.quantity, row.filled, row.status] for row in document.orders]
    print_list(["Open order", "Shares", "Filled", "Status"], orders, shown)
    if found.broker_check:
        _print_broker(found.broker_check, shown)
        if document.orders:
            say("A name with an open order from today is not compared until its fills are confirmed.")
    if document.returns:
        _print_returns(document.returns)
    if losses := document.losses:
        say(
            f"\nFrom its peak on {losses.since} to {losses.through}, equity changed by {dollars(losses.amount)}."
        )
        if losses.excluded_credit:
            say(
                f"That excludes {dollars(losses.excluded_credit)} of unconfirmed distributions of unknown value."
            )
        lost = [
            [e.symbol, dollars(e.amount), str(e.worst_day), dollars(e.on_worst_day)] for e in losses.holdings
        ]
        print_list(["Holding", "Loss", "Worst day", "On that day"], lost, shown)
    if resuming := document.resuming:
        say(f"\nOn resuming: {resuming.summary}")
        print_list(
            ["Symbol", "Held", "Target"],
            [[t.symbol, t.held, t.target] for t in resuming.trades],
            shown,
        )


def _print_broker(check: BrokerCheck, shown: int | None) -> None:
    when = (
        f"as recorded on {check.recorded_on}, since it can't be asked ({check.error})"
        if check.error
        else "now"
    )
    say(f"\nDifferences from the broker, {when}: {len(check.differences) or 'none'}.")
    if check.settling:
        say(
            f"Just filled, and not yet in the broker's positions: {', '.join(check.settling)}. That is no break."
        )
    print_list(
        ["Accept as", "Break"],
        [[each.name, each.detail] for each in check.differences],
        shown,
    )
    cash = [[cause, dollars(amount, 2)] for cause, amount in check.cash.items()]
    print_list([f"Broker's cash less ours, {check.recorded_on}", "Amount"], cash, None)


def _print_returns(returns: reviewing.Returns) -> None:
    before = returns.in_sample
    span = f"nine in ten invested months lay from {percent(before.low)} to {percent(before.high)}"
    if before.low is None:
        span = f"only {before.invested_months} months were invested, too few for a range"
    say(f"\nIn sample, {span}.")
    say(f"Its worst day was {percent(before.worst_day)}, and its drawdown {percent(before.max_drawdown)}.")
    say(f"Since the cutoff, the deepest drawdown is {percent(returns.max_drawdown)}.")
    words = {True: "inside", False: "OUTSIDE", None: "-"}
    months = [[f"{m.month} {m.source}", gain(m.return_), words[m.in_range]] for m in returns.months]
    days = [[str(day.day), gain(day.return_), ""] for day in returns.days]
    print_list(["Recently", "Return", "Range"], months + days, None)
