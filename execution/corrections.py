"""A reviewer's word on what happened to a holding. It wins over the vendor's."""

from dataclasses import astuple, dataclass
from datetime import date
from math import exp, isclose, isfinite, log, prod

from config.errors import BadInputError
from config.formats import dollars
from execution import corporate
from execution.paper_actions import Holding
from market.rulebook.actions import SHARE_KINDS
from market.rulebook.endings import FAILURE_RETURN, MAX_DELISTING_RETURN, ExitValue
from market.rulebook.readings import usual_ratio
from state import events as ev
from state.entitlements import Booked

MAX_SPLIT_MISFIT = log(4 / 3)


@dataclass(frozen=True)
class Terms:
    """What `decile accept` was told. It is false if that was nothing."""

    split: float | None = None
    dividend: float | None = None
    on: date | None = None
    price: float | None = None

    def __post_init__(self) -> None:
        amounts = {"--split": self.split, "--dividend": self.dividend, "--price": self.price}
        for flag, amount in amounts.items():
            if amount is not None and not (isfinite(amount) and amount >= 0):
                raise BadInputError(f"{flag} is {amount}. Give a number that is not negative.")
        if self.split == 0:
            raise BadInputError("--split is new shares per old: 2 for two-for-one, and 1 for none.")
        if self.price is not None and (self.split, self.dividend, self.on) != (None, None, None):
            raise BadInputError("--price closes a holding, and takes no --split, --dividend or --on.")
        if self.dividend is not None and self.on is None:
            raise BadInputError("--dividend needs its ex-date: add --on YYYY-MM-DD.")
        if self.on and self.split is None and self.dividend is None:
            raise BadInputError("Say what happened on that day, with --split or --dividend.")

    def __bool__(self) -> bool:
        return any(value is not None for value in astuple(self))


def correction(holding: Holding, terms: Terms, by: str, reason: str, *, differs: bool) -> list[ev.Event]:
    """With no terms, the move in question was real, or a dead holding was worth its carrying price.

    `differs` says that the broker's quantity is not ours, as when it has removed a dead holding.
    """
    account, id_, today = holding.account, holding.id, holding.feed.last
    question = account.price_exceptions.get(id_)
    events: list[ev.Event]
    if terms.split is not None or terms.dividend is not None:
        corrected = _corrected(holding, terms, by)
        detail, events = _describe(holding.symbol, corrected), [corrected]
    elif terms.price is not None:
        if id_ in account.portfolio.positions and _still_trades(holding) and not differs:
            raise BadInputError(f"{holding.symbol} still trades, so its price is the market's.")
        _require_plausible_price(holding, terms.price)
        events = corporate.end(
            account, corporate.Ending(id_, today, "written_off", ExitValue(terms.price), reason)
        )
        if not events:
            raise BadInputError(f"{holding.symbol} is not held, and was not closed at another price.")
        detail = f"{holding.symbol} is closed at {dollars(terms.price, 2)} a share."
    elif question and question.price is not None:
        detail = f"The move in {holding.symbol} on {question.day} was real."
        events = []
    elif _still_trades(holding):
        detail, events = f"{holding.symbol} trades again, so it stays in our books at the market's price.", []
    else:
        price, history = account.portfolio.prices[id_], holding.feed.history(holding.symbol)
        is_written_down = len(history) and isclose(price, history.close[-1] * (1 + FAILURE_RETURN))
        kind: ev.AdjustmentKind = "presumed_failed" if is_written_down else "vanished"
        detail = f"{holding.symbol} is closed at its carrying price, {dollars(price, 2)} a share."
        events = corporate.end(account, corporate.Ending(id_, today, kind, None, reason))
    accepted = ev.Accepted(today, ev.ReconciliationBreak("price", holding.symbol, detail, ""), by, reason)
    return [accepted, *events, *([ev.Questioned(today, id_, "")] if question and not terms.split else [])]


def _require_plausible_price(holding: Holding, price: float) -> None:
    history = holding.feed.history(holding.symbol)
    last_close = (
        float(history.close[-1]) if len(history) else holding.account.portfolio.prices.get(holding.id)
    )
    if last_close and price > last_close * (1 + MAX_DELISTING_RETURN):
        raise BadInputError(
            f"--price is {dollars(price, 2)}, over {1 + MAX_DELISTING_RETURN:g} times the last close of "
            f"{holding.symbol}, {dollars(last_close, 2)}. Give dollars for one share."
        )


def _still_trades(holding: Holding) -> bool:
    history, mark = holding.feed.history(holding.symbol), holding.account.mark
    return len(history) > 0 and (mark is None or history.day(-1) >= mark.day)


def _corrected(holding: Holding, terms: Terms, by: str) -> ev.Corrected:
    if terms.on is None:
        assert terms.split is not None
        day, ratio = _jump_explained_by(holding, terms.split)
        return ev.Corrected(day, holding.id, ratio, None, by)
    if terms.on < holding.first or holding.feed.close(holding.symbol, terms.on) is None:
        raise BadInputError(
            f"{holding.symbol} has no trade on {terms.on} that can be corrected. Give a trading day from "
            f"{holding.first} on."
        )
    earlier = holding.account.entitlements.corrections.get(holding.id, {}).get(terms.on)
    split = earlier.split if earlier and terms.split is None else terms.split
    dividend = earlier.dividend if earlier and terms.dividend is None else terms.dividend
    return ev.Corrected(terms.on, holding.id, split, dividend, by)


def _jump_explained_by(holding: Holding, split: float) -> tuple[date, float]:
    """The doubtful day whose price `split` fits best, and that day's whole ratio.

    A reviewer may mean the whole ratio, or what it takes to undo the one that was booked or filed.
    """
    history, booked = holding.feed.history(holding.symbol), holding.account.entitlements.booked
    filed = [each for each in holding.feed.actions(holding.symbol) if each.kind in SHARE_KINDS]
    fits = []
    for ruling in holding.rulings():
        if ruling.finding or ruling.split != 1:
            move = float(history.moves[history.bar_from(ruling.day)])
            ours = booked.get(holding.id, {}).get(ruling.day, Booked()).ratio
            theirs = prod(usual_ratio(each) for each in filed if each.day == ruling.day)
            fits += [
                (abs(move + log(split * base)), ruling.day, split * base, move) for base in (1, ours, theirs)
            ]
    if not fits:
        raise BadInputError(f"{holding.symbol} has no jump for --split to explain. Name its day with --on.")
    misfit, day, ratio, move = min(fits)
    if misfit > MAX_SPLIT_MISFIT:
        raise BadInputError(
            f"--split is new shares per old, and the jump on {day} suggests about {exp(-move):.3g}."
        )
    return day, ratio


def _describe(symbol: str, corrected: ev.Corrected) -> str:
    said = []
    if corrected.split is not None:
        said.append("did not split" if corrected.split == 1 else f"split {corrected.split:.5g} for 1")
    if corrected.dividend is not None:
        said.append(f"paid ${corrected.dividend:,.4g} a share")
    return f"On {corrected.day}, {symbol} {' and '.join(said)}."
