"""The real engine, ledger and simulated broker, on prices and decisions made by hand."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pytest

from config.clock import SystemClock
from config.settings import Settings
from decile.analytics import history
from decile.engine.replay import Replay
from market.view import Market
from state import events as ev
from state.audit import audit
from state.journal import Journal
from state.records import Gate
from strategy.decision import Decision
from tests.markets import make_market, row_of, weekdays

DAYS = weekdays("2022-12-01", "2024-03-29")
START, MARCH = date(2023, 1, 2), date(2023, 3, 15)
BOOK = {f"{column:03d}": 0.1 if column < 10 else -0.1 for column in range(20)}
FREE = {"costs.slippage_bps": 0, "costs.per_share": 0, "costs.borrow_rate": 0}


@dataclass
class Script:
    """The gate is open in the months that have a book."""

    market: Market
    books: dict

    def universe(self, month):
        return list(self.market.securities.ids)

    def decide(self, month, held, restrictions):
        is_open = str(month) in self.books
        gate = Gate(0.0, 0.0, 36, 1.0, 0.005, is_open, "cleared" if is_open else "cost", "Scripted.")
        return Decision(self.books.get(str(month), BOOK), [], None, gate)


@pytest.fixture
def replay(tmp_path):
    def run(market, books=None, last=date(2023, 4, 28), settings=FREE):
        journal = Journal(tmp_path / f"{len(list(tmp_path.iterdir()))}.db", SystemClock())
        simulation = Replay(journal, "backtest-0", 0, Settings().changed(settings), market)
        simulation.run(Script(market, books or {"2023-01": BOOK}), START, last)
        assert audit(row.entry() for row in journal.ledger.verified()) == 1
        return history.in_sample(journal, 0)[0], journal.state.accounts["backtest-0"]

    return run


def flat():
    return np.full((len(DAYS), 20), 100.0)


def wandering(seed=0):
    return 100 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.01, (len(DAYS), 20)), axis=0)


def equity(segment):
    return np.array([day.mark.equity for day in segment.days()])


def test_orders_are_whole_shares_at_the_close_with_slippage_commission_and_borrow(replay):
    close = flat() * 0.7
    segment, account = replay(make_market(DAYS, close), last=date(2023, 1, 9), settings={})
    assert {(fill.day, fill.quantity, round(fill.price, 6)) for fill in segment.fills()} == {
        (START, 714, 70.035),
        (START, -714, 69.965),
    }
    trading, borrow = 20 * 714 * (0.035 + 0.004), 10 * 714 * 70 * 0.003 * 7 / 365
    assert account.equity == pytest.approx(1e6 - trading - borrow)


def test_equity_changes_only_by_price_moves_dividends_and_costs(replay):
    close, paid = wandering(), np.zeros((len(DAYS), 20))
    paid[row_of(DAYS, MARCH), [0, 15]] = 1.25
    paid[row_of(DAYS, date(2023, 2, 1)), 3] = 0.5  # On a rebalance day, it goes to the old position.
    market = make_market(
        DAYS, close, actions=[(DAYS[r].item(), c, 1, paid[r, c]) for r, c in np.argwhere(paid)]
    )
    flipped = {id_: -weight for id_, weight in BOOK.items()}
    segment, _ = replay(market, {"2023-01": BOOK, "2023-02": flipped, "2023-04": BOOK}, settings={})
    traded = np.zeros_like(close)
    for fill in segment.fills():
        traded[row_of(DAYS, fill.day), int(fill.id)] += fill.quantity
    overnight = np.cumsum(traded, axis=0)[:-1]
    moves = (overnight * (np.diff(close, axis=0) + paid[1:])).sum(axis=1)
    costs = (np.abs(traded) * (close * 0.0005 + 0.004)).sum(axis=1)[1:]
    borrow = (np.minimum(overnight, 0) * close[:-1]).sum(axis=1) * 0.003 * np.diff(DAYS).astype(int) / 365
    expected = 1e6 + np.cumsum(moves - costs + borrow)[row_of(DAYS, START) - 1 :]
    np.testing.assert_allclose(equity(segment), expected[: len(equity(segment))], atol=1e-5, rtol=0)


def test_a_split_changes_nothing(replay):
    close, split = wandering(), wandering()
    split[row_of(DAYS, MARCH) :, [2, 12]] /= 4
    segment, account = replay(make_market(DAYS, split, actions=[(MARCH, 2, 4, 0), (MARCH, 12, 4, 0)]))
    plain, unsplit = replay(make_market(DAYS, close))
    np.testing.assert_allclose(equity(segment), equity(plain), rtol=1e-12)
    assert account.portfolio.positions["012"] == 4 * unsplit.portfolio.positions["012"]


def test_a_reverse_split_pays_its_fraction_in_cash_even_on_a_day_with_no_price(replay):
    close = flat()
    close[row_of(DAYS, MARCH) :, [0, 10]] *= 7
    close[row_of(DAYS, MARCH), 0] = np.nan
    segment, account = replay(make_market(DAYS, close, actions=[(MARCH, 0, 1 / 7, 0), (MARCH, 10, 1 / 7, 0)]))
    assert (account.portfolio.positions["000"], account.portfolio.positions["010"]) == (71, -71)
    np.testing.assert_allclose(equity(segment), 1e6)


@pytest.mark.parametrize(
    ("final", "day", "kind", "loss"),
    [(-0.3, MARCH, "delisting", 15_000), (np.nan, date(2023, 3, 21), "vanished", 0)],
)
def test_a_name_that_stops_trading_is_closed(replay, final, day, kind, loss):
    close = flat()
    close[row_of(DAYS, MARCH) :, 0] = np.nan
    close[row_of(DAYS, MARCH) : row_of(DAYS, MARCH) + 4, 1] = np.nan
    segment, account = replay(make_market(DAYS, close, final=final))
    (closure,) = segment.of(ev.Adjusted)
    assert (closure.day, closure.adjustments[0].kind) == (day, kind)
    assert "001" in account.portfolio.positions
    assert account.equity == pytest.approx(1e6 - loss)


@pytest.mark.parametrize("factor", [1, 0.2])
def test_a_suspension_takes_no_delisting_return_and_hides_no_move(replay, factor):
    close, start = flat(), row_of(DAYS, MARCH)
    close[start:, 0] *= factor
    close[start : start + 12, 0] = close[-3:, 0] = np.nan
    _, account = replay(make_market(DAYS, close, final=-0.9), last=date(2023, 4, 28))
    assert (account.equity, account.portfolio.positions["000"]) == (
        pytest.approx(950_000 + 50_000 * factor),
        500,
    )


@pytest.mark.parametrize("factor", [2, 4.5, 9, 32])
def test_a_shorts_loss_is_booked_at_once_and_in_full(replay, factor):
    close = flat()
    close[row_of(DAYS, MARCH) :, 10] *= factor
    segment, _ = replay(make_market(DAYS, close))
    on_the_day = next(mark for mark in segment.of(ev.Marked) if mark.day == MARCH)
    assert on_the_day.equity == pytest.approx(1e6 - 50_000 * (factor - 1))
    assert any(fill.id == "010" and fill.day == date(2023, 3, 16) for fill in segment.fills()) == (factor > 4)


@pytest.mark.parametrize(("days", "gain"), [(4, 0), (5, 50_000)])
def test_a_gain_that_looks_like_a_split_waits_five_days_and_no_longer(replay, days, gain):
    close = flat()
    close[row_of(DAYS, MARCH) :, 0] *= 2
    _, account = replay(make_market(DAYS, close), last=DAYS[row_of(DAYS, MARCH) + days].item())
    assert account.equity == pytest.approx(1e6 + gain)


def test_a_price_that_spikes_for_a_day_is_neither_a_gain_nor_traded(replay):
    close = flat()
    close[row_of(DAYS, MARCH), 0] *= 100
    segment, _ = replay(make_market(DAYS, close))
    np.testing.assert_allclose(equity(segment), 1e6)
    assert {fill.day for fill in segment.fills()} == {START}


def test_a_name_with_no_price_on_the_day_is_bought_when_it_has_one(replay):
    close = flat()
    close[row_of(DAYS, START) : row_of(DAYS, START) + 2, 0] = np.nan
    segment, _ = replay(make_market(DAYS, close))
    assert [fill.day for fill in segment.fills() if fill.id == "000"] == [date(2023, 1, 4)]
    assert [finished.outcome for finished in segment.of(ev.Finished)] == ["done"]


def test_a_book_held_through_twelve_shut_months_is_trimmed_and_then_closed(replay):
    close = flat()
    close[row_of(DAYS, MARCH) :, 0] *= 4.9
    close[row_of(DAYS, date(2023, 6, 15)) :, 10:] *= 1.25
    close[row_of(DAYS, date(2023, 9, 15)) :] *= 1.45
    segment, account = replay(make_market(DAYS, close), last=date(2024, 3, 29))
    plans = [(plan.purpose, plan.day) for plan in segment.of(ev.Planned)]
    assert plans == [
        ("rebalance", START),
        ("trim", date(2023, 3, 23)),
        ("trim", date(2023, 9, 18)),
        ("expiry", date(2024, 1, 1)),
    ]
    reasons = [plan.reason for plan in segment.of(ev.Planned)]
    assert ("4x the target weight" in reasons[1], "gross exposure" in reasons[2]) == (True, True)
    assert all(fill.quantity * BOOK[fill.id] < 0 for fill in segment.fills() if fill.day > START), (
        "reduce-only"
    )
    assert not account.portfolio.positions
    assert sum(not decided.gate.open for decided in segment.of(ev.Decided)) == 14


def test_a_renewed_book_gets_twelve_more_months(replay):
    _, account = replay(make_market(DAYS, flat()), {"2023-01": BOOK, "2024-01": BOOK}, last=date(2024, 3, 29))
    assert len(account.portfolio.positions) == 20


def test_a_replay_marks_where_it_would_have_halted_and_goes_on(replay):
    close = flat()
    close[row_of(DAYS, MARCH) :, :10] *= 0.88
    segment, _ = replay(make_market(DAYS, close), {"2023-01": BOOK, "2023-04": BOOK})
    assert [(trip.day, trip.trip) for trip in segment.of(ev.WouldHalt)] == [(MARCH, "daily_loss")]
    assert segment.fills()[-1].day == date(2023, 4, 3)
