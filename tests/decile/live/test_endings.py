"""Paper holdings that stop trading, against a twin account to which nothing happens."""

import pytest

from config.errors import BadInputError
from decile.operations.verify import verify
from state import events as ev
from tests.decile.live.helpers import a_long, a_short, close_of, id_of, oct_
from tests.simulation.template import FIRST
from tests.standins.exchange_tape import split_row

DAY = oct_(2)
FIFTH_SILENT_DAY = oct_(8)


@pytest.fixture(scope="module")
def twin_equity(template, tmp_path_factory):
    """By day."""
    paper = template.trading(tmp_path_factory.mktemp("twin") / "home")
    paper.tick(FIRST)
    paper.halt()
    paper.tick(oct_(18), 17)
    return {mark.day: mark.equity for mark in paper.events(ev.Marked)}


@pytest.fixture
def halted(october):
    """Halted, so that no trim changes the comparison with the twin."""
    october.halt()
    yield october
    assert verify(october.home.journal()).ok


class Position:
    """One holding, with the closes that it would have had."""

    def __init__(self, paper, pick):
        self.paper, self.tape, self.symbol = paper, paper.exchange.tape, pick(paper)
        self.shares, self.last_close = paper.book[self.symbol], close_of(paper, self.symbol, FIRST)
        self.closes = {
            day: close_of(paper, self.symbol, day) for day in self.tape.days_between(DAY, oct_(18))
        }

    def announce_merger(self, premium):
        row = {
            "acquiree_symbol": self.symbol,
            "rate": self.last_close * (1 + premium),
            "effective_date": str(DAY),
        }
        self.tape.announce("cash_mergers", DAY, 0, **row)

    def suspend(self, last):
        self.tape.halts |= {(self.symbol, day) for day in self.tape.days_between(DAY, last)}

    def assert_valued_at(self, price, twin_equity, day):
        """The tolerance covers the borrow fee of a short that has another value."""
        expected = twin_equity[day] + self.shares * (price - self.closes[day])
        assert self.paper.account.mark.day == day
        assert self.paper.account.equity == pytest.approx(expected, abs=15 if self.shares < 0 else 1e-6)


def test_a_merger_is_not_booked_for_a_halt_on_its_date(halted, twin_equity):
    position = Position(halted, a_long)
    position.announce_merger(0.1)
    position.suspend(DAY)
    halted.exchange.move_price(position.symbol, 0.6, oct_(3))
    halted.run_through(DAY)
    position.assert_valued_at(position.last_close, twin_equity, DAY)
    halted.run_through(oct_(3))
    position.assert_valued_at(0.6 * position.closes[oct_(3)], twin_equity, oct_(3))
    assert halted.at(oct_(4), 10).flatten()[-1] == "Every position is closed."
    assert not halted.exchange.positions


@pytest.mark.parametrize("pick", [a_long, a_short])
@pytest.mark.parametrize("is_daemon_running", [True, False])
def test_a_merger_booked_after_five_days_is_reversed_by_a_trade(halted, twin_equity, pick, is_daemon_running):
    position = Position(halted, pick)
    position.announce_merger(0.1)
    position.suspend(oct_(9))
    halted.exchange.move_price(position.symbol, 0.6, oct_(10))
    if is_daemon_running:
        halted.run_through(oct_(7))
        position.assert_valued_at(position.last_close, twin_equity, oct_(7))
        halted.run_through(FIFTH_SILENT_DAY)
        position.assert_valued_at(1.1 * position.last_close, twin_equity, FIFTH_SILENT_DAY)
        assert position.symbol not in halted.book
        halted.run_through(oct_(17))
    halted.tick(oct_(18), 17)
    position.assert_valued_at(0.6 * position.closes[oct_(18)], twin_equity, oct_(18))
    assert halted.book == halted.exchange.positions
    assert not halted.account.custody.excluded_shares
    assert len(halted.inbox.about(f"The position in {position.symbol} is restored")) == 1


def test_flatten_closes_a_restored_position_on_the_day_that_it_trades_again(halted):
    position = Position(halted, a_long)
    position.announce_merger(0.1)
    position.suspend(oct_(9))
    halted.run_through(oct_(9))
    halted.at(oct_(10), 11).flatten()
    assert halted.exchange.positions == halted.book == {}


def test_a_restored_position_keeps_a_split_that_the_broker_ignored(halted, twin_equity):
    position = Position(halted, a_long)
    halted.exchange.split(position.symbol, 2, DAY)
    position.tape.halts |= {(position.symbol, day) for day in position.tape.days_between(oct_(3), oct_(10))}
    row = {
        "acquiree_symbol": position.symbol,
        "rate": position.last_close / 2,
        "effective_date": str(oct_(3)),
    }
    position.tape.announce("cash_mergers", oct_(3), 0, **row)
    halted.run_through(oct_(10))
    assert position.symbol not in halted.book
    halted.run_through(oct_(11))
    assert halted.account.equity == pytest.approx(twin_equity[oct_(11)])
    assert halted.book[position.symbol] == 2 * position.shares
    assert halted.trips == ["manual"]


def test_a_withdrawn_merger_is_reversed_while_the_stock_is_still_halted(halted, twin_equity):
    position = Position(halted, a_long)
    position.announce_merger(0.1)
    position.suspend(oct_(18))
    halted.run_through(oct_(9))
    position.tape.withdraw(position.symbol)
    halted.run_through(oct_(10))
    position.assert_valued_at(position.last_close, twin_equity, oct_(10))
    assert halted.book[position.symbol] == position.shares


def test_a_position_that_the_broker_removes_confirms_its_merger_and_halts_nothing(halted, twin_equity):
    position = Position(halted, a_long)
    position.announce_merger(0.1)
    position.suspend(oct_(4))
    halted.at(DAY, 8).exchange.set_position(position.symbol, 0)
    halted.run_through(DAY)
    position.assert_valued_at(1.1 * position.last_close, twin_equity, DAY)
    halted.run_through(oct_(7))
    position.assert_valued_at(1.1 * position.last_close, twin_equity, oct_(7))
    assert halted.trips == ["manual"]
    assert halted.inbox.about(f"The merger of {position.symbol} is in doubt"), "its ticker trades again"


@pytest.mark.parametrize(
    ("pick", "premium", "booked_premium"),
    [(a_short, 0.8, 0.8), (a_long, 0.8, 0), (a_short, -0.7, 0), (a_long, -0.7, -0.7)],
)
def test_doubtful_terms_are_booked_against_the_holder_until_settled(
    halted, twin_equity, pick, premium, booked_premium
):
    position = Position(halted, pick)
    halted.exchange.merge(position.symbol, DAY, cash=position.last_close * (1 + premium))
    halted.run_through(DAY)
    position.assert_valued_at(position.last_close * (1 + booked_premium), twin_equity, DAY)
    assert len(halted.inbox.about("worse for this account")) == 1
    halted.accept(position.symbol, price=position.last_close * (1 + premium))
    halted.run_through(oct_(4))
    position.assert_valued_at(position.last_close * (1 + premium), twin_equity, oct_(4))


@pytest.mark.parametrize("stated_price", [None, 1.5])
def test_a_later_plan_that_names_a_closed_holding_leaves_its_price_alone(halted, twin_equity, stated_price):
    position = Position(halted, a_short)
    id_ = id_of(halted, position.symbol)
    halted.exchange.merge(position.symbol, DAY, cash=position.last_close * 1.8)
    halted.run_through(DAY)
    if stated_price:
        halted.accept(position.symbol, price=position.last_close * stated_price)
    planned = ev.Planned("2024-10", "rebalance", oct_(3), "", 500_000, {}, {id_: -0.2}, {})
    halted.home.journal().record(ev.PAPER, planned)
    halted.run_through(oct_(3))
    assert not halted.account.plan.deferred
    halted.run_through(oct_(4))
    position.assert_valued_at(position.last_close * (stated_price or 1.8), twin_equity, oct_(4))


def test_a_price_for_the_whole_position_is_refused(halted):
    position = Position(halted, a_long)
    halted.exchange.delist(position.symbol, DAY)
    halted.tick(FIFTH_SILENT_DAY, 17)
    with pytest.raises(BadInputError, match="Give dollars for one share"):
        halted.accept(position.symbol, price=position.shares * position.last_close)
    assert halted.book[position.symbol] == position.shares


def test_an_override_settles_doubtful_terms(halted, twin_equity):
    position = Position(halted, a_long)
    halted.exchange.merge(position.symbol, DAY, cash=position.last_close * 1.8)
    halted.run_through(DAY)
    (halted.path / "overrides.toml").write_text(f"[{position.symbol}]\ndelisting_return = 0.8\n")
    halted.run_through(oct_(3))
    position.assert_valued_at(position.last_close * 1.8, twin_equity, oct_(3))


@pytest.mark.parametrize(("earlier_factor", "expected_factor"), [(7.3, 0.7), (1, 1)])
def test_a_stock_that_stops_under_half_of_its_high_is_written_down(halted, earlier_factor, expected_factor):
    position = Position(halted, a_long)
    # The high is older than the prices that an ordinary tick fetches.
    halted.exchange.move_price(position.symbol, earlier_factor, FIRST.replace(year=2022))
    halted.exchange.move_price(position.symbol, 1 / earlier_factor, FIRST.replace(month=1, day=2))
    halted.exchange.delist(position.symbol, DAY)
    halted.tick(oct_(7), 17)
    assert get_carrying_price(halted, position.symbol) == pytest.approx(position.last_close)
    for day in (FIFTH_SILENT_DAY, oct_(9)):
        halted.tick(day, 17)
        assert get_carrying_price(halted, position.symbol) == pytest.approx(
            expected_factor * position.last_close
        )
    halted.accept(position.symbol)
    closure = halted.events(ev.Adjusted)[-1].adjustments[0]
    assert closure.kind == ("vanished" if expected_factor == 1 else "presumed_failed")


def test_a_split_is_no_fall_from_the_high(halted):
    position = Position(halted, a_long)
    halted.exchange.move_price(position.symbol, 4, FIRST.replace(year=2022))
    halted.exchange.split(position.symbol, 4, FIRST.replace(month=2))
    halted.exchange.delist(position.symbol, DAY)
    halted.tick(FIFTH_SILENT_DAY, 17)
    assert get_carrying_price(halted, position.symbol) == pytest.approx(position.last_close)


@pytest.mark.parametrize(("accept_day", "hour"), [(oct_(9), 15), (oct_(10), 8), (oct_(10), 15)])
def test_a_position_that_a_reviewer_accepts_is_kept_when_it_trades_again(
    halted, twin_equity, accept_day, hour
):
    position = Position(halted, a_long)
    position.suspend(oct_(9))
    halted.run_through(FIFTH_SILENT_DAY)
    halted.at(accept_day, hour).accept(position.symbol)
    halted.run_through(oct_(10))
    assert halted.account.equity == pytest.approx(twin_equity[oct_(10)])
    assert halted.book == halted.exchange.positions


def test_the_loss_limits_see_a_fall_that_is_credited_as_a_distribution(october):
    symbol = a_long(october)
    equity, value = (
        october.account.portfolio.equity(),
        october.book[symbol] * close_of(october, symbol, FIRST),
    )
    october.exchange.move_price(symbol, 0.2, DAY)
    october.exchange.tape.announce("reverse_splits", DAY, 0, **split_row(symbol, 0.25, DAY)[1])
    october.run_through(DAY)
    assert october.account.equity == pytest.approx(equity, rel=0.02)
    assert october.account.unconfirmed_credit == pytest.approx(0.8 * value, rel=0.02)
    assert october.trips == ["daily_loss"]
    assert october.inbox.about("of distributions of unknown value, which are not confirmed")
    assert october.review()["losses"]["holdings"][0]["symbol"] == symbol
    october.accept(symbol, dividend=0.8 * close_of(october, symbol, FIRST), on=DAY)
    assert october.account.unconfirmed_credit == pytest.approx(0, abs=1e-6)
    assert october.account.equity == pytest.approx(equity, rel=0.02)


def get_carrying_price(paper, symbol):
    account = paper.account
    return next(price for id_, price in account.mark.prices.items() if account.symbol(id_) == symbol)
