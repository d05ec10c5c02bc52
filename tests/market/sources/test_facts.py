from datetime import date

import msgspec
import pytest

from market.sources.facts import CompanyFacts, extract_facts


def filing(filed, year, form="10-K", **values):
    """Tags with rows for the calendar year `year`."""
    row = {"end": f"{year}-12-31", "start": f"{year}-01-01", "filed": filed, "form": form}
    return [(tag, row | {"val": value}) for tag, value in values.items()]


def years(*filings):
    tags = {}
    for tag, row in (pair for rows in filings for pair in rows):
        tags.setdefault(tag, {"units": {"USD": []}})["units"]["USD"].append(row)
    reply = msgspec.json.encode({"facts": {"us-gaap": tags}})
    return extract_facts(msgspec.json.decode(reply, type=CompanyFacts)).years


def test_a_repeat_adds_no_row_and_a_restatement_keeps_what_it_leaves_out():
    found = years(
        filing("2021-02-01", 2020, Assets=9, NetIncomeLoss=2),
        filing("2022-02-01", 2020, Assets=9, NetIncomeLoss=2),
        filing("2023-02-01", 2020, NetIncomeLoss=1),
    )
    assert [(year.filed.year, year.assets, year.net_income) for year in found] == [(2021, 9, 2), (2023, 9, 1)]


def test_a_restated_total_under_a_new_tag_replaces_a_larger_old_one():
    found = years(
        filing("2018-02-01", 2017, Assets=9, SalesRevenueNet=100, CostOfGoodsSold=50, CostOfServices=10),
        filing("2019-02-01", 2017, Revenues=80, CostOfRevenue=50),
    )
    assert [(year.revenue, year.gross_profit) for year in found] == [(100, 40), (80, 30)]


def test_an_8k_fills_a_gap_and_replaces_nothing():
    found = years(
        filing("2021-02-01", 2020, Assets=9, CostOfRevenue=60),
        filing("2021-03-01", 2020, "8-K", Assets=1, Revenues=100),
    )
    assert [(year.filed.month, year.assets, year.gross_profit) for year in found] == [
        (2, 9, None),
        (3, 9, 40),
    ]


def test_a_footnotes_cost_gives_no_gross_profit():
    (year,) = years(filing("2021-02-01", 2020, Assets=9, Revenues=67_000, CostOfGoodsAndServicesSold=49))
    assert year.gross_profit is None


@pytest.mark.parametrize("form", ["DEF 14A", "8-K", "10-Q", "20-F"])
def test_only_annual_reports_give_years(form):
    assert years(filing("2021-02-01", 2020, form, Assets=9, NetIncomeLoss=2)) == []


def test_quarters_stray_balances_and_future_periods_are_no_years():
    quarter = ("NetIncomeLoss", {"start": "2020-10-01", "end": "2020-12-31", "val": 1})
    acquisition = ("Assets", {"end": "2021-01-15", "val": 20})
    odd = [(tag, row | {"filed": "2021-02-01", "form": "10-K"}) for tag, row in (quarter, acquisition)]
    annual = filing("2021-02-01", 2020, Assets=9, NetIncomeLoss=4)
    (year,) = years(annual, odd, filing("2021-02-01", 2021, Assets=1, NetIncomeLoss=1))
    assert (year.period_end, year.assets, year.net_income) == (date(2020, 12, 31), 9, 4)
