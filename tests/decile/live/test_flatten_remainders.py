"""The positions that a flatten can't close, and what is reported of them."""

import pytest

from config.errors import ServiceError
from tests.cli import done
from tests.decile.live.helpers import a_long, a_short, at_order, close_of, oct_


def file_cash_merger(paper, symbol, day, rate):
    paper.exchange.tape.announce(
        "cash_mergers", day, 0, acquiree_symbol=symbol, acquiree_cusip="0", effective_date=str(day), rate=rate
    )


def test_a_day_is_marked_when_the_only_holding_left_has_stopped_trading(october):
    symbol = a_long(october)
    october.exchange.delist(symbol, oct_(2))
    reply = october.at(oct_(2), 11).flatten()[-1]
    assert list(october.book) == [symbol]
    assert "decile accept SYMBOL --price P" in reply
    october.tick(oct_(2), 17)
    assert october.account.mark.day == oct_(2)


def test_a_day_with_no_bars_is_not_marked_however_few_holdings_are_left(october):
    symbol, former_symbols = a_long(october), list(october.account.tickers.current.values())
    october.exchange.delist(symbol, oct_(2))
    october.at(oct_(2), 11).flatten()
    october.exchange.tape.halts.update((each, oct_(2)) for each in former_symbols)
    with pytest.raises(ServiceError, match="Only 0 of 1 holdings"):
        october.tick(oct_(2), 17)


def test_suspended_shares_under_a_booked_merger_are_not_called_foreign(october):
    symbol = a_long(october)
    shares = october.book[symbol]
    file_cash_merger(october, symbol, oct_(2), close_of(october, symbol, oct_(1)) * 1.1)
    october.exchange.tape.halts.update((symbol, oct_(day)) for day in range(2, 12))
    october.run_through(oct_(9))
    reply = october.at(oct_(10), 11).flatten()[-1]
    october.tick()
    (alert,) = october.inbox.about("The flatten has finished")
    assert october.exchange.positions == {symbol: shares}
    for text in (reply, alert):
        assert f"The broker still lists {shares:,} {symbol}" in text
        assert "not ours" not in text
        assert "differs" not in text

    october.run_through(oct_(14))
    assert "our books have gained 1 position since" in october.snapshot().flatten


def test_a_doubtful_merger_that_is_booked_again_at_another_price_is_alerted_again(october):
    symbol = a_short(october)
    rate = round(close_of(october, symbol, oct_(1)) * 1.8)
    october.exchange.merge(symbol, oct_(2), cash=rate)
    october.run_through(oct_(3))

    def correct_rate(call):
        if call.endpoint == "actions":
            for row in call.reply["corporate_actions"].get("cash_mergers", []):
                row["rate"] = rate + 20

    october.exchange.after_request.append(correct_rate)
    october.run_through(oct_(7))
    first_alert, second_alert = october.inbox.about("A merger can't be valued")
    assert f"${rate}.00" in first_alert
    assert f"${rate + 20}.00" in second_alert


def test_review_does_not_count_unconfirmed_positions_as_open(october):
    summaries = []
    at_order(october, 4, lambda: summaries.append(october.review()["resuming"]["summary"]))
    october.at(oct_(2), 11).flatten()
    assert "up to 10 positions may stay open" in summaries[0]


def test_the_loss_since_the_peak_states_the_distribution_that_it_excludes(october):
    symbol = a_long(october)
    october.exchange.spin_off(symbol, "NEWCO", oct_(2), fraction=0.3)
    october.exchange.delist("NEWCO", oct_(1))
    october.run_through(oct_(2))
    october.halt()
    fall = close_of(october, symbol, oct_(1)) - close_of(october, symbol, oct_(2))
    credit = october.book[symbol] * fall
    assert october.review()["losses"]["excluded_credit"] == pytest.approx(credit)
    assert f"That excludes ${credit:,.0f} of unconfirmed" in done("review", "--home", october.path).out
