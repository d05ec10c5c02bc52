"""Placing, cancelling and finding orders: the real client over HTTP, against the stand-in."""

import socket
from datetime import timedelta

import pytest

from config.errors import ServiceError
from tests.execution.alpaca_rig import DAY, EARLIER, NEXT_DAY, START, in_process, over_http
from tests.standins.exchange_tape import new_york
from tests.standins.trading import venue_for


@pytest.fixture
def rig():
    with over_http() as rig:
        yield rig


def test_a_short_sale_from_receipt_to_position(rig):
    receipt = rig.send("BBB", -7, "mine")
    assert (receipt.status, receipt.filled, receipt.quantity) == ("open", 0, -7)
    report = rig.venue.lookup("mine")
    assert (report.status, report.filled, report.symbol, report.day) == ("filled", -7, "BBB", DAY)
    assert report.average_price == pytest.approx((rig.exchange.cash - 1e6) / 7)
    assert rig.venue.orders(EARLIER) == [report]
    assert rig.venue.orders(None) == []
    assert [(e.broker_id, e.symbol) for e in rig.venue.executions(START)] == [(receipt.broker_id, "BBB")]
    assert rig.venue.positions() == {"BBB": -7}


@pytest.mark.parametrize("transport", ["http", "in-process"])
@pytest.mark.parametrize(
    "fault",
    [
        *("500", "504", "timeout", "html", "html_404", "redirect"),
        *("500_after", "504_after", "timeout_after", "cut_after", "html_after"),
    ],
)
def test_in_any_doubt_an_order_is_unknown_and_has_left_once(rig, transport, fault):
    rig = rig if transport == "http" else in_process()
    if "timeout" in fault:
        rig.connect(timeout_seconds=0.4)
    rig.faults.always(fault)
    report = rig.send()
    assert report.status == "unknown"
    assert ("Timeout" in report.reason) == ("timeout" in fault)
    assert rig.exchange.calls == {"submit": 1}
    assert len(rig.exchange.orders) == fault.endswith("_after")


@pytest.mark.parametrize("reply", [None, [], {}, {"id": "x", "client_order_id": "another"}])
def test_a_receipt_for_no_such_order_is_unknown(rig, reply):
    rig.rewrite("submit", lambda _: reply)
    assert rig.send().status == "unknown"


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (403, b"<html>Forbidden</html>"),
        (422, {"message": "no code"}),
        (408, {"code": 40810000, "message": "request timeout"}),
        (422, ["message"]),
    ],
)
def test_a_refusal_that_may_not_be_final_is_unknown(rig, status, reply):
    rig.rewrite("submit", lambda _: reply, status)
    assert rig.send().status == "unknown"


def test_a_repeated_id_is_unknown_under_either_code(rig):
    rig.faults.next("no_fill")
    rig.send(client_id="mine")
    assert {rig.send(client_id="mine").status for _ in range(12)} == {"unknown"}
    assert {call.reply["code"] for call in rig.calls[1:]} == {40010001, 42210000}
    assert len(rig.exchange.orders) == 1


def test_certain_refusals_are_rejections_with_the_reason(rig):
    rig.send("AAA", 10)
    rig.faults.next("no_fill")
    rig.send("CCC", 10)
    rig.exchange.lose_borrow("BBB")
    rig.exchange.delist("DDD", DAY)
    for order, reason in [
        (("AAA", -11), "insufficient qty available for order (requested: 11, available: 10)"),
        (("AAA", 20_000), "insufficient buying power"),
        (("BBB", -1), 'asset "BBB" cannot be sold short'),
        (("CCC", -1), "potential wash trade detected. use complex orders"),
        (("DDD", 1), "asset DDD is not active"),
        (("ZZZ", 1), 'asset "ZZZ" not found'),
        (("AAA", 1, "x" * 129), "client_order_id must be no more than 128 characters"),
    ]:
        report = rig.send(*order)
        assert (report.status, report.reason) == ("rejected", reason)
    assert len(rig.exchange.orders) == 2


def test_a_rate_limit_is_waited_out(rig):
    rig.exchange.rate_limit = 20
    assert {rig.send(quantity=1).status for _ in range(25)} == {"open"}
    assert any(call.status == 429 for call in rig.calls)
    assert rig.exchange.positions == {"AAA": 25}


def test_a_halt_during_a_rate_limit_holds_the_order_back(rig):
    rig.faults.next("429")
    assert rig.send(may_send=lambda: rig.clock.now() == START).status == "unsent"
    assert (len(rig.calls), rig.exchange.orders) == (1, [])


def test_leave_is_asked_after_the_wait_for_a_turn(rig):
    statuses = [rig.send(may_send=lambda: rig.clock.now() == START).status for _ in range(6)]
    assert statuses == ["open"] * 5 + ["unsent"]


def test_an_endless_rate_limit_leaves_the_order_unsent(rig):
    rig.faults.always("429")
    assert rig.send().status == "unsent"
    assert timedelta(seconds=60) < rig.clock.now() - START < timedelta(seconds=90)


def test_refused_keys_and_a_refused_connection_leave_the_order_unsent(rig):
    rig.exchange.reset(new_keys=True)
    assert rig.send().status == "unsent"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        rig.venue = venue_for(rig.exchange, f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert rig.send().status == "unsent"


def test_only_alpacas_own_404_means_absent(rig):
    assert rig.venue.lookup("mine") is None
    rig.faults.always("html_404")
    with pytest.raises(ServiceError, match=r"404 .*: an error page"):
        rig.venue.lookup("mine")
    rig.faults.clear()
    rig.rewrite("lookup", lambda _: {"code": 40410000, "message": "endpoint not found"})
    with pytest.raises(ServiceError, match="endpoint not found"):
        rig.venue.lookup("mine")


def test_a_cancel_is_only_a_request_and_too_late_is_no_error(rig):
    rig.faults.next("partial_fill")
    broker_id = rig.send(quantity=100).broker_id
    rig.faults.next("504_after", on="cancel")
    rig.venue.cancel(broker_id)
    [working] = rig.venue.orders(None)
    assert 0 < working.filled < 100
    rig.clock.sleep(1)
    [ended] = rig.venue.orders(EARLIER)
    assert (ended.status, ended.filled) == ("cancelled", working.filled)
    rig.venue.cancel(broker_id)
    assert rig.calls[-1].status == 422


@pytest.mark.parametrize("fault", ["redirect", "html_404", "html_after", "500"])
def test_a_cancel_that_was_not_acknowledged_is_an_error(rig, fault):
    broker_id = rig.send().broker_id
    rig.faults.always(fault)
    with pytest.raises(ServiceError):
        rig.venue.cancel(broker_id)


def test_an_empty_id_never_becomes_a_cancel_of_all(rig):
    with pytest.raises(ValueError, match="everyone's orders"):
        rig.venue.cancel("")
    assert not rig.calls


def test_an_order_expires_at_the_close_and_a_later_one_waits_for_the_open(rig):
    rig.faults.next("no_fill")
    rig.send(client_id="early")
    rig.clock.set(new_york(DAY, 21))
    rig.send(client_id="late")
    assert [(r.status, r.day) for r in rig.venue.orders(EARLIER)] == [("cancelled", DAY), ("open", DAY)]
    rig.clock.set(new_york(NEXT_DAY, 9, 30))
    assert (rig.venue.lookup("late").status, rig.venue.lookup("late").day) == ("filled", NEXT_DAY)


@pytest.mark.parametrize(("tied", "fills"), [(1, True), (7, True), (1200, True), (7, False), (600, False)])
def test_orders_are_paged_across_ties(rig, tied, fills):
    rig.exchange.foreign_order("AAA", 1)
    rig.clock.sleep(0.1)
    placed = []
    for number in range(1200):
        rig.clock.sleep(0 if number % tied else 0.3)
        placed.append(rig.exchange.foreign_order("AAA", 1, fills=fills).id)
    assert [report.broker_id for report in rig.venue.orders(START if fills else None)] == placed


def test_a_page_that_never_turns_is_an_error_and_not_part_of_a_list(rig):
    for _ in range(600):
        rig.exchange.foreign_order("AAA", 1)
    rig.exchange.before_request.append(
        lambda call: [call.query.pop(k, 0) for k in ("after_order_id", "page_token")]
    )
    for read in (rig.venue.orders, rig.venue.executions):
        with pytest.raises(ServiceError, match="same page"):
            read(EARLIER)


def test_fills_are_paged_and_a_repeated_one_counts_once(rig):
    rig.exchange.foreign_order("BBB", 1)
    rig.clock.sleep(0.5)
    rig.faults.chance("repeated_fill", 0.3)
    placed = [rig.exchange.foreign_order("AAA", 1).id for _ in range(250)]
    assert [fill.broker_id for fill in rig.venue.executions(rig.clock.now())] == placed


def test_fractional_and_notional_orders_of_others_parse(rig):
    rig.exchange.foreign_order("AAA", 2.5)
    rig.exchange.foreign_order("BBB", notional=50)
    assert [(r.status, r.quantity, r.filled) for r in rig.venue.orders(EARLIER)] == [
        ("filled", 2, 2),
        ("filled", 0, 0),
    ]
    assert rig.venue.positions() == rig.exchange.positions


@pytest.mark.parametrize(
    ("change", "status", "filled"),
    [
        ({"status": "pending_review"}, "open", 10),
        ({"status": "done_for_day"}, "open", 10),
        ({"status": None}, "open", 10),
        ({"status": "replaced"}, "cancelled", 10),
        ({"filled_avg_price": None}, "open", 0),
        ({"filled_qty": "NaN"}, "open", 0),
        ({"filled_qty": "0"}, "open", 0),
        ({"side": ""}, "open", 0),
        (
            {"asset_class": "new", "qty": [], "submitted_at": 5, "filled_at": "0001-01-01T00:00:00Z"},
            "filled",
            10,
        ),
    ],
)
def test_an_odd_order_breaks_no_list_and_ends_only_when_legible(rig, change, status, filled):
    rig.send("AAA")
    rig.send("BBB")
    rig.rewrite("orders", lambda rows: [rows[0] | change, "junk", {}, rows[1]])
    assert [(r.status, r.filled) for r in rig.venue.orders(EARLIER)] == [(status, filled), ("filled", 10)]
