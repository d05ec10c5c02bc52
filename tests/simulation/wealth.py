"""What equity should be: the exchange's own figure, plus all that a paper account is never paid."""

from state import events as ev
from tests.standins.exchange_tape import day_of


class Wealth:
    def __init__(self, paper):
        self._paper, self._exchange = paper, paper.exchange
        self.knowable = True
        """False once someone has put shares or money in, or taken them out."""
        self._owed = sum(paper.account.portfolio.off_broker.values())
        self._marks_before = len(paper.events(ev.Marked))
        self._ignored_splits, self._slack = [], 1.0

    def pay(self, symbol, per_share):
        """Call it on the eve of the action."""
        self._owed += self._exchange.positions.get(symbol, 0) * per_share

    def allow(self, symbol, per_share):
        self._slack += abs(self._exchange.positions.get(symbol, 0)) * per_share

    def split(self, symbol, ratio, day):
        held = self._exchange.positions.get(symbol, 0)
        # The fraction of a share is paid at one day's price or another's.
        self._slack += 0.2 * self._exchange.price(symbol) / ratio
        if held and not self._exchange.apply_splits:
            self._ignored_splits.append((symbol, held * (ratio - 1), day))

    def error(self):
        """Our last mark less the truth, or 0 within rounding."""
        exchange, account = self._exchange, self._paper.account
        fees = sum(activity.amount for activity in exchange.activities if activity.type == "FEE")
        borrow = sum(mark.borrow_fee for mark in self._paper.events(ev.Marked)[self._marks_before :])
        unpaid = sum(shares * self._sold_at(symbol, day) for symbol, shares, day in self._ignored_splits)
        error = account.equity - (exchange.equity - fees - borrow + self._owed + unpaid)
        return error if abs(error) > self._slack else 0.0

    def _sold_at(self, symbol, day):
        """We choose when to turn a split's shares into cash, but not the price: the market must have had it."""
        account, tape = self._paper.account, self._exchange.tape
        changes = [change for event in self._paper.events(ev.Adjusted) for change in event.adjustments]
        ours = [each.price for each in changes if each.kind == "match" and account.symbol(each.id) == symbol]
        days = tape.days_between(day, day_of(self._paper.clock.now()))
        seen = [tape.bar(symbol, each)[0] for each in days]
        return min(max(ours[-1] if ours else seen[-1], 0.997 * min(seen)), 1.003 * max(seen))
