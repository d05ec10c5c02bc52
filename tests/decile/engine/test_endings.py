"""Listings that stop trading, in the simulated account, the shadow portfolio and the labels alike."""

from datetime import date

import numpy as np
import pytest

from config.clock import SystemClock
from config.months import Month
from config.settings import Settings
from decile.engine.replay import Replay
from market.arrays import compound
from state import events as ev
from state.audit import audit
from state.journal import Journal
from state.records import ShadowBook
from strategy import shadow
from strategy.targets import Targets
from tests.decile.engine.test_replay import BOOK, DAYS, FREE, MARCH, START, Script, flat
from tests.markets import make_market, row_of

LONG, SHORT = 0, 10
STOP_ROW = row_of(DAYS, MARCH)
LAST = date(2023, 4, 28)
STREAM = "backtest-0"


def replay_markets(tmp_path, *markets_and_last_days):
    """Buy BOOK in January, and replay each market through its day, as the directory grows."""
    journal, first = Journal(tmp_path / "ledger.db", SystemClock()), START
    for market, last in markets_and_last_days:
        Replay(journal, STREAM, 0, Settings().changed(FREE), market).run(
            Script(market, {"2023-01": BOOK}), first, last
        )
        first = DAYS[row_of(DAYS, last) + 1].item()
    assert audit(row.entry() for row in journal.ledger.verified()) == 1
    return journal


def settle_shadow_months(market, count):
    """The summaries of BOOK's shadow portfolio, retaken in March and then left alone."""
    book, summaries = ShadowBook({}, BOOK), []
    for offset in range(1, count + 1):
        month = Month.of(MARCH) + offset
        book, summary = shadow.advance(
            market.before(month), month, lambda *_: Targets({}, []), None, book, None
        )
        summaries.append(summary)
    return summaries


def set_one(column, value):
    values = np.full(20, np.nan)
    values[column] = value
    return values


def make_stopped_closes(column, last_close, earlier_high=None):
    """The stock is at `last_close` from the start, and trades last on the day before MARCH."""
    close = flat()
    close[:, column] = last_close
    close[:10, column] = earlier_high or last_close
    close[STOP_ROW:, column] = np.nan
    return close


@pytest.mark.parametrize("column", [LONG, SHORT])
@pytest.mark.parametrize(
    ("last_close", "earlier_high", "stated_return", "expected_return"),
    [
        (4, None, np.nan, -0.3),
        (5, None, np.nan, 0),
        (100, 201, np.nan, -0.3),
        (100, 199, np.nan, 0),
        (4, None, 0, 0),
        (4, None, -0.9, -0.9),
    ],
)
def test_a_delisting_without_a_return_is_a_loss_only_for_a_failed_stock(
    tmp_path, column, last_close, earlier_high, stated_return, expected_return
):
    close = make_stopped_closes(column, last_close, earlier_high)
    market, weight = make_market(DAYS, close, final=set_one(column, stated_return)), BOOK[f"{column:03d}"]
    account = replay_markets(tmp_path, (market, LAST)).state.accounts[STREAM]
    assert account.equity == pytest.approx(1e6 + 500_000 * weight * expected_return)
    assert [summary.earned for summary in settle_shadow_months(market, 2)] == pytest.approx(
        [weight * expected_return, 0]
    )
    label = compound(market.prices.get_holding_returns(market.rows(Month.of(MARCH)), np.array([column])))
    assert label.item() == pytest.approx(expected_return)


def test_a_split_is_no_fall_from_the_high(tmp_path):
    market = make_market(DAYS, make_stopped_closes(LONG, 100, 400), actions=[(DAYS[10].item(), LONG, 4, 0)])
    assert replay_markets(tmp_path, (market, LAST)).state.accounts[STREAM].equity == pytest.approx(1e6)


@pytest.mark.parametrize("silent_days", [4, 5, 20])
def test_a_write_down_is_reversed_when_the_stock_trades_again(tmp_path, silent_days):
    close = make_stopped_closes(LONG, 4)
    close[STOP_ROW + silent_days :, LONG] = 3.6
    market = make_market(DAYS, close)
    journal = replay_markets(tmp_path, (market, LAST))
    lowest_equity = min(event.equity for event in journal.events(STREAM) if isinstance(event, ev.Marked))
    assert lowest_equity == pytest.approx(995_000 if silent_days < 5 else 985_000)
    assert journal.state.accounts[STREAM].equity == pytest.approx(995_000)
    assert sum(summary.earned for summary in settle_shadow_months(market, 2)) == pytest.approx(-0.01)
    assert np.nanmin(market.prices.returns[:, LONG]) == pytest.approx(-0.1), (
        "characteristics see trades alone"
    )


def test_a_write_down_does_not_depend_on_whether_the_stock_trades_later():
    stopped = make_stopped_closes(LONG, 4)
    resumed = stopped.copy()
    resumed[STOP_ROW + 20 :, LONG] = 4
    march_returns = [
        settle_shadow_months(make_market(DAYS, close), 1)[0].earned for close in (stopped, resumed)
    ]
    assert march_returns == pytest.approx([-0.03, -0.03])


def test_a_write_down_in_the_next_month_reaches_a_name_that_could_not_be_sold():
    close = flat()
    close[:, LONG] = 4
    close[row_of(DAYS, date(2023, 3, 30)) :, LONG] = np.nan
    market, april = make_market(DAYS, close), Month.parse("2023-04")
    others = {id_: weight for id_, weight in BOOK.items() if id_ != "000"}
    _, summary = shadow.advance(
        market.before(april + 1), april + 1, lambda *_: Targets({}, []), None, ShadowBook(BOOK, others), None
    )
    assert summary.earned == pytest.approx(-0.03)


@pytest.mark.parametrize(
    ("column", "disputed_return", "expected_return"),
    [(SHORT, 0.8, 0.8), (LONG, 0.8, 0), (SHORT, -0.7, 0), (LONG, -0.7, -0.7)],
)
def test_disputed_terms_are_booked_against_the_holder(tmp_path, column, disputed_return, expected_return):
    close, weight = make_stopped_closes(column, 100), BOOK[f"{column:03d}"]
    disputed = make_market(DAYS, close, disputed=set_one(column, disputed_return))
    account = replay_markets(tmp_path, (disputed, LAST)).state.accounts[STREAM]
    assert account.equity == pytest.approx(1e6 + 500_000 * weight * expected_return)
    assert settle_shadow_months(disputed, 1)[0].earned == pytest.approx(weight * expected_return)


def test_a_later_delisting_return_settles_disputed_terms(tmp_path):
    close = make_stopped_closes(LONG, 100)
    disputed, settled = (
        make_market(DAYS, close, **{key: set_one(LONG, 0.8)}) for key in ("disputed", "final")
    )
    journal = replay_markets(tmp_path, (disputed, date(2023, 3, 31)), (settled, LAST))
    assert journal.state.accounts[STREAM].equity == pytest.approx(1_040_000)


def test_a_merger_that_is_called_off_is_reversed_when_the_directory_has_a_later_trade(tmp_path):
    close = make_stopped_closes(LONG, 100)
    merged = make_market(DAYS, close, final=set_one(LONG, 0.1))
    close[row_of(DAYS, date(2023, 4, 5)) :, LONG] = 70
    journal = replay_markets(tmp_path, (merged, date(2023, 3, 31)), (make_market(DAYS, close), LAST))
    account = journal.state.accounts[STREAM]
    assert account.equity == pytest.approx(985_000)
    assert account.portfolio.positions["000"] == 500


@pytest.mark.parametrize(
    ("fallen_columns", "expected_trips"), [([0, 1], ["daily_loss"]), ([0], []), ([10, 11], [])]
)
def test_the_loss_limits_exclude_distributions_of_unknown_value(tmp_path, fallen_columns, expected_trips):
    close = flat()
    close[STOP_ROW:, fallen_columns] = 40
    market = make_market(DAYS, close, actions=[(MARCH, column, 0.25, 0) for column in fallen_columns])
    events = replay_markets(tmp_path, (market, MARCH)).events(STREAM)
    net_weight = sum(BOOK[f"{column:03d}"] for column in fallen_columns)
    adjustments = [
        change for event in events if isinstance(event, ev.Adjusted) for change in event.adjustments
    ]
    assert [event.trip for event in events if isinstance(event, ev.WouldHalt)] == expected_trips
    assert sum(change.unconfirmed for change in adjustments) == pytest.approx(500_000 * net_weight * 0.6)
    assert settle_shadow_months(market, 1)[0].unconfirmed == pytest.approx(net_weight * 0.6)


def test_unconfirmed_credits_add_up_to_a_drawdown(tmp_path):
    close, days = flat(), DAYS[STOP_ROW : STOP_ROW + 7].tolist()
    for column in range(7):
        close[STOP_ROW + column :, column] = 40
    market = make_market(DAYS, close, actions=[(day, column, 0.25, 0) for column, day in enumerate(days)])
    journal = Journal(tmp_path / "ledger.db", SystemClock())
    settings = Settings().changed(FREE | {"risk.max_net": 1})
    Replay(journal, STREAM, 0, settings, market).run(Script(market, {"2023-01": BOOK}), START, days[-1])
    trips = [(event.trip, event.day) for event in journal.events(STREAM) if isinstance(event, ev.WouldHalt)]
    assert trips == [("drawdown", days[6])]
    assert journal.state.accounts[STREAM].equity == pytest.approx(1e6)
