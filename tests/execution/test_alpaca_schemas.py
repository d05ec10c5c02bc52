"""The stand-in, our requests and our parsing, against Alpaca's OpenAPI files."""

import json
from datetime import date
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from execution.alpaca import replies
from market.sources.action_records import corporate_actions
from market.sources.alpaca_api import read_row
from state.events import Order
from tests.execution.alpaca_rig import DAY, EARLIER, NEXT_DAY, in_process, over_http
from tests.shared import DATA
from tests.standins.exchange_endpoints import ENDPOINTS
from tests.standins.exchange_tape import new_york
from tests.standins.small_market import small_market

SPECS = DATA / "samples" / "alpaca"
TRADING, MARKET_DATA = "trading-api.json", "market-data-api.json"
pytestmark = pytest.mark.skipif(not SPECS.is_dir(), reason="no OpenAPI files: set DECILE_TEST_DATA")


@cache
def spec(name):
    return json.loads((SPECS / name).read_text("utf-8"))


def resolve(name, node):
    if "$ref" not in node:
        return node
    _, _, section, key = node["$ref"].split("/")
    return spec(name)["components"][section][key]


def errors(name, schema, value):
    whole = schema | {"components": spec(name)["components"]}
    validator = Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER)
    return [error.message for error in validator.iter_errors(value)]


def operation(call):
    name = MARKET_DATA if call.endpoint in ("latest", "quotes", "bars", "actions") else TRADING
    template = "{order_id}" if call.endpoint == "cancel" else "{activity_type}"
    path = call.path.removesuffix(call.tail) + template if call.tail else call.path
    return name, spec(name)["paths"][path][call.method.lower()]


def examples(name, schema):
    described = spec(name)["components"]["schemas"][schema]
    return described.get("examples") or [described["example"]]


@pytest.fixture(scope="module")
def calls():
    """Two days on which every kind of reply is given."""
    with over_http(small_market(tuple("ABCDEFGH"), dividends={("A", NEXT_DAY): 1})) as rig:
        exchange, venue = rig.exchange, rig.venue
        for fault in ("partial_fill", "late_reject", "no_fill", "reject", "429", "500"):
            rig.faults.next(fault)
            rig.send("A", 50)
        rig.send("B", -5, "mine")
        rig.faults.next("no_fill")
        venue.cancel(rig.send("C").broker_id)
        exchange.foreign_order("D", notional=50)
        exchange.lose_borrow("B")
        exchange.split("A", 2)
        exchange.split("B", 0.1)
        exchange.rename("C", "NEW")
        exchange.spin_off("D", "KID")
        exchange.merge("E", cash=9)
        exchange.merge("F", acquirer="A", shares=2)
        exchange.merge("G", cash=1, acquirer="A", shares=2)
        exchange.data_page_size = 5
        for moment in (rig.clock.now(), new_york(NEXT_DAY, 17)):
            rig.clock.set(moment)
            venue.now(), venue.sessions(DAY, NEXT_DAY), venue.account(), venue.positions(), venue.assets()
            venue.orders(EARLIER), venue.orders(None), venue.lookup("mine"), venue.lookup("none")
            venue.executions(EARLIER), venue.cash_activities(DAY), venue.latest_prices("ABC", EARLIER)
            (
                venue.bars("ABC", date(2024, 7, 29), NEXT_DAY),
                venue.corporate_actions("ABCDEFG", DAY, NEXT_DAY),
            )
            venue.indicative_prices(["A", "B"], EARLIER)
            rig.send("H")
            venue.send(Order(f"limit{moment:%d}", "drill", DAY, "H", "H", 1, 0.0, 0.0), lambda: True, 1.234)
    assert {call.endpoint for call in rig.calls} == set(ENDPOINTS)
    return rig.calls


def test_every_reply_fits_its_schema(calls):
    for call in calls:
        name, described = operation(call)
        if call.status == 204:
            assert "204" in described["responses"]
            continue
        schema = {"$ref": "#/components/schemas/Error"}
        if call.status == 200:
            schema = described["responses"]["200"]["content"]["application/json"]["schema"]
        if call.tail == "FILL":
            # The file says `oneOf` two schemas that require nothing, so that no fill could ever pass.
            schema = {"type": "array", "items": {"$ref": "#/components/schemas/TradingActivities"}}
        assert errors(name, schema, call.reply) == [], call
        assert errors(name, schema, "junk")


def test_every_request_fits_its_schema(calls):
    for call in calls:
        name, described = operation(call)
        parameters = {p["name"]: p for p in (resolve(name, p) for p in described.get("parameters", []))}
        assert {n for n, p in parameters.items() if p.get("required") and p["in"] == "query"} <= set(
            call.query
        )
        for key, value in call.query.items():
            typed = int(value) if key in ("limit", "page_size") else value
            if call.endpoint != "calendar":  # The file asks for times, but alpaca-py too sends days.
                assert errors(name, parameters[key]["schema"], typed) == [], (call, key)
            assert key in parameters
        if call.body:
            schema = resolve(name, described["requestBody"]["content"]["application/json"]["schema"])
            assert errors(name, schema, call.body) == []
            assert set(call.body) <= set(schema["properties"])


def test_the_files_example_orders_parse():
    content = spec(TRADING)["paths"]["/v2/orders/{order_id}"]["get"]["responses"]["200"]["content"]
    rows = [
        resolve(TRADING, example)["value"] for example in content["application/json"]["examples"].values()
    ]
    assert len(rows) >= 5
    for row in rows:
        report = read_row(row, replies.OrderRow).report()
        assert (report.broker_id, report.client_id) == (row["id"], row["client_order_id"])
        assert abs(report.quantity) == int(float(row["qty"] or 0)) or not row["side"]
        assert report.day


def test_the_files_example_account_assets_positions_and_activities_parse():
    rig = in_process()
    for row in examples(TRADING, "Account"):
        assert read_row(row, replies.AccountRow).account().buying_power == float(row["regt_buying_power"])
    for row in examples(TRADING, "Assets"):
        assert read_row(row, replies.AssetRow).tradability().borrowable == (
            row["shortable"] and row["borrow_status"] == "easy_to_borrow"
        )
    for row in examples(TRADING, "Position"):
        assert read_row(row, replies.PositionRow).shares == float(row["qty"])
    rig.rewrite("clock", lambda _: examples(TRADING, "legacy_clock")[0])
    assert str(rig.venue.now().date()) == examples(TRADING, "legacy_clock")[0]["timestamp"][:10]
    rig.rewrite("activities", lambda _: examples(TRADING, "TradingActivities"))
    assert [fill.symbol for fill in rig.venue.executions(new_york(date(2022, 1, 1)))] == ["AAPL"]
    rig.rewrite("activities", lambda _: examples(TRADING, "NonTradeActivities"))
    assert rig.venue.cash_activities(DAY) == {"DIV": 1.02}


def test_the_files_example_bars_and_trades_parse():
    rig, long_ago = in_process(), date(2016, 1, 1)
    [bar], [trade] = examples(MARKET_DATA, "stock_bar"), examples(MARKET_DATA, "stock_trade")
    rig.rewrite("bars", lambda _: {"bars": {"AAA": [bar]}})
    rig.rewrite("latest", lambda _: {"trades": {"AAA": trade}})
    assert list(rig.venue.bars(["AAA"], long_ago, DAY)["AAA"].values()) == [(bar["c"], bar["v"])]
    assert rig.venue.latest_prices(["AAA"], new_york(long_ago)) == {"AAA": trade["p"]}


@pytest.mark.parametrize(
    ("schema", "kinds"),
    [
        ("forward_split", ["split"]),
        ("reverse_split", ["split"]),
        ("stock_dividend", ["stock dividend"]),
        ("cash_dividend", ["dividend"]),
        ("capital_gains_distribution", ["special dividend"]),
        ("spin_off", ["spin-off"]),
        ("rights_distribution", ["spin-off"]),
        ("cash_merger", ["merger"]),
        ("stock_merger", ["merger"]),
        ("stock_and_cash_merger", ["merger"]),
        ("redemption", ["merger"]),
        ("worthless_removal", ["merger"]),
        ("unit_split", ["merger"]),
        ("name_change", ["rename"]),
    ],
)
def test_the_files_example_corporate_actions_parse(schema, kinds):
    for row in examples(MARKET_DATA, schema):
        actions = corporate_actions([{f"{schema}s": [row]}])
        assert [action.kind for action in actions] == kinds
        assert {str(a.day) for a in actions} == {
            row.get("ex_date") or row.get("effective_date") or row["process_date"]
        }
